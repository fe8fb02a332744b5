"""The recipe of a model for JHMDB or UCF101-24."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt

from oad_models.data.tube_sets import TUBE_BENCHMARKS
from oad_models.networks.presets import PRESETS, Architecture
from oad_models.training.recipe_files import check_names
from oad_models.training.schedule import NonNegative, Schedule

Share = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Head:
    """Colar's sizes, as in `Architecture`, and how it is trained."""

    __pydantic_config__ = ConfigDict(extra="forbid")

    schedule: Schedule
    beta: Share = 0.3
    consistency: NonNegative = 1.0
    gru: bool = False


@dataclass(frozen=True)
class Recipe:
    """See docs/jhmdb.md."""

    __pydantic_config__ = ConfigDict(extra="forbid")

    benchmark: str
    preset: str
    frames_per_clip: PositiveInt
    actors: Schedule
    takes: PositiveInt
    colar: Head
    person_threshold: Annotated[float, Field(ge=0.1, le=1)]
    ridge: NonNegative
    key_interval: NonNegativeInt = 0
    hold_out: bool = False
    approximation: bool = True
    scale_map: bool = True
    memory: bool = True

    def __post_init__(self) -> None:
        check_names("benchmark", [self.benchmark], TUBE_BENCHMARKS)
        check_names("preset", [self.preset], PRESETS)

    def sizes(self) -> Architecture:
        return replace(
            PRESETS[self.preset],
            context=True,
            exclusive=True,
            **{name: getattr(self.colar, name) for name in ("beta", "gru")},
            **{name: getattr(self, name) for name in ("approximation", "scale_map", "memory")},
        )
