"""Videos with a label for each step."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

_VAL_EVERY = 5


@dataclass(frozen=True, eq=False)
class LabelledVideo:
    """`targets` is steps x classes, and a step with no class is background.

    `ambiguous` marks the steps that are neither trained on nor scored. A video has `streams` of
    features with a row per step, or else a `path`.
    """

    name: str
    targets: np.ndarray = field(repr=False)
    ambiguous: np.ndarray = field(repr=False)
    streams: tuple[np.ndarray, ...] = field(default=(), repr=False)
    path: Path = Path()

    def __len__(self) -> int:
        return len(self.targets)

    def rows(self, steps: np.ndarray) -> np.ndarray:
        """The streams' features at `steps`, side by side."""
        return np.concatenate([stream[steps] for stream in self.streams], 1, dtype=np.float32)


@dataclass(frozen=True)
class FrameSet:
    """The training or the test videos of a benchmark. `features` names their streams."""

    classes: tuple[str, ...]
    videos: list[LabelledVideo]
    features: tuple[str, ...] = ()

    def held_out(self) -> tuple[list[LabelledVideo], list[LabelledVideo]]:
        """Videos to fit on, and every fifth by name to choose settings on.

        THUMOS14 numbers its videos by class, so every class is on both sides.
        """
        ordered = sorted(self.videos, key=lambda video: video.name)
        val = ordered[_VAL_EVERY - 1 :: _VAL_EVERY]
        return [video for video in ordered if video not in val], val
