"""A recipe of the paper's ACDnet."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from pydantic import ConfigDict, Field, PositiveInt
from typing_extensions import Annotated

from oad_models.data.tube_sets import TUBE_BENCHMARKS
from oad_models.data.tubes import TubeClip, TubeSet
from oad_models.networks.paper.architecture import PaperArchitecture
from oad_models.training.paper.samples import evenly
from oad_models.training.recipe_files import check_names
from oad_models.training.schedule import Positive, Schedule


@dataclass(frozen=True)
class Recipe:
    """docs/acdnet.md explains each field."""

    __pydantic_config__ = ConfigDict(extra="forbid")

    benchmark: str
    schedule: Schedule
    frames_per_clip: PositiveInt
    frozen_blocks: Annotated[int, Field(ge=0, le=5)]
    architecture: PaperArchitecture = PaperArchitecture()  # noqa: RUF009  (it is frozen)
    pretrained: bool = True
    flownet: Path | None = None
    freeze_flownet: bool = False
    trunk_share: Positive = 1.0
    augment: bool = True
    hold_out: bool = False
    most_clips: PositiveInt | None = None

    def __post_init__(self) -> None:
        check_names("benchmark", [self.benchmark], TUBE_BENCHMARKS)
        sizes = self.architecture
        if self.pretrained and sizes.detector == "ssd" and sizes.width != 1:
            raise ValueError("a narrow VGG16 has no ImageNet weights; set pretrained: false")
        if self.frozen_blocks and not self.pretrained:
            raise ValueError("frozen blocks would stay random; set frozen_blocks: 0")

    def clips(self, tubes: TubeSet) -> list[TubeClip]:
        """Those to train on."""
        clips = tubes.held_out()[0] if self.hold_out else tubes.train
        return evenly(clips, self.most_clips or len(clips))
