"""How long a stage trains, and at what rate."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]

_WARM_UP = 0.04


@dataclass(frozen=True)
class Schedule:
    """A stage lasts `steps`, or `minutes` if they run out first. `batch` is for each process.

    The rate warms up and falls by a cosine. With `drops` it does neither, and is multiplied by
    `drop` after each of those steps. `clip` is the largest norm of the gradient.
    """

    __pydantic_config__ = ConfigDict(extra="forbid")

    steps: PositiveInt
    batch: PositiveInt
    rate: Positive
    decay: NonNegative | None = None
    minutes: PositiveFloat = math.inf
    seed: Annotated[NonNegativeInt, Field(lt=2**32)] = 0
    optimiser: Literal["muon", "sgd", "adam"] = "muon"
    drops: tuple[PositiveInt, ...] = ()
    drop: Annotated[float, Field(gt=0, le=1)] = 0.1
    clip: PositiveFloat = 5.0

    def progress(self, step: int, seconds: float) -> float:
        return min(max(step / self.steps, seconds / 60 / self.minutes), 1)

    def rate_at(self, progress: float) -> float:
        if self.drops:
            return self.rate * self.drop ** sum(progress >= at / self.steps for at in self.drops)
        cosine = 0.505 + 0.495 * math.cos(math.pi * progress)
        return self.rate * min(progress / _WARM_UP + 0.01, cosine)
