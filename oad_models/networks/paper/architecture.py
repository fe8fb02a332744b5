"""The sizes and switches of the paper's ACDnet."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from pydantic import ConfigDict

SSD_SIDE = 300
_BACKBONES = {"ssd": r"vgg16(\.\w+)?", "rfcn": r"\w*resnet\w*(\.\w+)?"}


@dataclass(frozen=True)
class PaperArchitecture:
    """The defaults are the `paper` preset.

    backbone: timm's name for a VGG16, or for R-FCN a ResNet of any depth.
    side: of the square input, in pixels.
    width: scales every layer's channels, except a ResNet's.
    """

    __pydantic_config__ = ConfigDict(extra="forbid")

    family: Literal["paper"] = "paper"
    detector: Literal["ssd", "rfcn"] = "ssd"
    backbone: str = "vgg16.tv_in1k"
    side: int = SSD_SIDE
    width: float = 1.0
    key_interval: int = 10
    approximation: bool = True
    scale_map: bool = True
    memory: bool = True

    def __post_init__(self) -> None:
        if not re.fullmatch(_BACKBONES[self.detector], self.backbone):
            raise ValueError(f"ssd needs a vgg16 and rfcn a resnet, not {self.backbone!r}")
        if self.detector == "ssd" and self.side != SSD_SIDE:
            raise ValueError(f"SSD300's side is {SSD_SIDE}, not {self.side}")
        if not 64 <= self.side <= 1200:
            raise ValueError(f"side must be from 64 to 1200, not {self.side}")
        if not 0 < self.width <= 1:
            raise ValueError(f"width must be above 0 and at most 1, not {self.width}")
        if self.key_interval < 1:
            raise ValueError(f"key_interval must be at least 1, not {self.key_interval}")

    @property
    def interval(self) -> int:
        """The frames from one key frame to the next. Without approximation, all are key frames."""
        return self.key_interval if self.approximation else 1

    @property
    def has_flow(self) -> bool:
        return self.approximation or self.memory

    def channels(self, published: int) -> int:
        """A multiple of 4, since R-FCN and the embeddings split their channels."""
        return 4 * max(1, round(published * self.width / 4))
