"""The recipes of the robot's model, and of its first half, which only finds people."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Mapping

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt

from oad_models.data.catalogue import READERS
from oad_models.data.clips import ACTIONS
from oad_models.data.stills import PHOTO_SETS
from oad_models.manifest import ActionSpec
from oad_models.networks.presets import PRESETS
from oad_models.training import recipe_files
from oad_models.training.recipe_files import check_names
from oad_models.training.schedule import NonNegative, Schedule

DEFAULT = recipe_files.FOLDER / "edge.yaml"
_WITH_JOINTS_OR_MASKS = {"lsp", "ccp", "jhmdb"}


@dataclass(frozen=True)
class FrameUse:
    """How often ACDnet draws from a set of video, and how many runs of frames it takes."""

    share: NonNegative
    runs: PositiveInt


@dataclass(frozen=True)
class VideoUse(FrameUse):
    """Also how often Colar draws the set's tracks, and how many retakes each clip gets."""

    track_share: NonNegative = 0
    takes: NonNegativeInt = 0


@dataclass(frozen=True)
class TrackUse:
    track_share: NonNegative
    count: NonNegativeInt


@dataclass(frozen=True, kw_only=True)
class PerceptionRecipe:
    __pydantic_config__ = ConfigDict(extra="forbid")
    stages: ClassVar[tuple[str, ...]] = (
        "part_teacher", "detector", "scene_flow", "warp", "person_flow",
    )  # fmt: skip

    preset: str
    photos: Annotated[dict[str, NonNegative], Field(min_length=1)]
    videos: Annotated[Mapping[str, FrameUse], Field(min_length=1)]
    lying_sets: list[str]
    person_threshold: Annotated[float, Field(gt=0, le=1)]
    schedules: dict[str, Schedule]
    most_stills: PositiveInt | None = None

    def __post_init__(self) -> None:
        check_names("preset", [self.preset], PRESETS)
        check_names("photos", self.photos, PHOTO_SETS)
        check_names("videos", self.videos, READERS)
        check_names("lying_sets", self.lying_sets, [*PHOTO_SETS, *READERS])
        check_names("schedules", self.schedules, self.stages)
        for stage in self.stages:
            if stage not in self.schedules:
                raise ValueError(f"schedules: {stage!r} is missing")
        if not _WITH_JOINTS_OR_MASKS & {*self.photos, *self.videos}:
            raise ValueError("photos: body parts are learnt from lsp or ccp, and neither is here")


@dataclass(frozen=True, kw_only=True)
class Recipe(PerceptionRecipe):
    stages = (*PerceptionRecipe.stages, "colar")

    videos: Annotated[Mapping[str, VideoUse], Field(min_length=1)]
    postures: TrackUse
    puppets: TrackUse
    actions: Annotated[list[ActionSpec], Field(min_length=1)]

    def __post_init__(self) -> None:
        super().__post_init__()
        names = [action.name for action in self.actions]
        # Without the public videos, the classes are a user's own.
        check_names("actions", names if self.videos else [], ACTIONS)
        if len(set(names)) < len(names):
            raise ValueError("actions: two have the same name")


def read(path: Path) -> Recipe:
    return recipe_files.check(Recipe, recipe_files.read_fields(path), path)
