"""The settings of Colar on whole frames."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

from pydantic import ConfigDict, Field, PositiveFloat, PositiveInt
from typing_extensions import Annotated

from oad_models.data.frame_sets import FRAME_BENCHMARKS
from oad_models.networks.colar.frames import HeadSizes
from oad_models.networks.i3d import WIDTH, I3DSizes
from oad_models.training.recipe_files import check_names
from oad_models.training.schedule import NonNegative, Positive, Schedule


@dataclass(frozen=True)
class Epochs:
    """Adam, with its rate multiplied by `drop` every `drop_every` epochs."""

    epochs: Positive
    batch: PositiveInt
    rate: Positive
    drop_every: Positive
    drop: Annotated[float, Field(gt=0, le=1)] = 0.1
    decay: NonNegative = 1e-4
    clip: PositiveFloat = 1.0
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0

    def in_steps(self, samples: float) -> Schedule:
        """`samples` is how many windows each process draws in an epoch."""
        steps, period = (
            math.ceil(epochs * samples / self.batch) for epochs in (self.epochs, self.drop_every)
        )
        return Schedule(
            steps=steps,
            batch=self.batch,
            rate=self.rate,
            decay=self.decay,
            seed=self.seed,
            optimiser="adam",
            # The last is at the end or after it. With none, the schedule would be a cosine.
            drops=tuple(range(period, steps + period, period)),
            drop=self.drop,
            clip=self.clip,
        )


@dataclass(frozen=True)
class Backbone:
    """Without a `checkpoint`, the I3D is inflated from ImageNet."""

    checkpoint: Path | None = None
    size: Annotated[int, Field(ge=64)] = 224
    width: PositiveInt = WIDTH

    def __post_init__(self) -> None:
        if self.width != WIDTH and not self.checkpoint:
            raise ValueError(f"a width other than {WIDTH} needs a checkpoint")

    def sizes(self) -> I3DSizes:
        return I3DSizes(self.size, self.width, inflated=not self.checkpoint)


@dataclass(frozen=True)
class Recipe:
    """With `i3d` it trains on videos, and without on pre-extracted `features`."""

    __pydantic_config__ = ConfigDict(extra="forbid")

    benchmark: str
    schedule: Epochs
    head: HeadSizes = HeadSizes()  # noqa: RUF009 (it is frozen)
    consistency: NonNegative = 1.0
    features: tuple[str, ...] = ()
    i3d: Backbone | None = None
    hold_out: bool = False

    def __post_init__(self) -> None:
        check_names("benchmark", [self.benchmark], FRAME_BENCHMARKS)
        if self.i3d and self.features:
            raise ValueError("give either features or i3d")
        if self.i3d and self.benchmark != "thumos14":
            raise ValueError("i3d reads videos, and only those of thumos14")
