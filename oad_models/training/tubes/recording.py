"""Makes a benchmark's tracks: what the stream observes of everyone whom it follows."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Sequence

import cv2
import numpy as np
import torch

from oad_models.data import conditions
from oad_models.data.tubes import TubeClip
from oad_models.model import Model
from oad_models.streaming.boxes import iou
from oad_models.streaming.settings import StreamSettings
from oad_models.training.observer import Observer, observer_for
from oad_models.training.tracks import MASKED, Track, save_shard

# A box with more overlap than the first is the actor's. With less than the second, it is not.
_ACTOR, _BYSTANDER = 0.45, 0.25
_LONGEST = 7.0


@dataclass(frozen=True)
class Job:
    """One shard: a take of each clip. Take 0 is the clip as it is."""

    shard: Path
    bundle: Path
    clips: Sequence[TubeClip]
    take: int


class Take:
    """A clip at another speed, in another frame and in another light."""

    def __init__(self, clip: TubeClip, number: int) -> None:
        self._clip, self._plain = clip, number == 0
        rng = np.random.default_rng([zlib.crc32(clip.name.encode()), number])
        vary = float(not self._plain)
        self._rate = clip.fps * np.exp(rng.uniform(-0.2, 0.2) * vary)
        longest = round(_LONGEST * clip.fps)
        self._first = int(rng.uniform(0, max(clip.length - longest, 0.2 * clip.length)) * vary)
        self._last = self._first + longest
        scales = np.exp((rng.uniform(-0.25, 0.25) + rng.uniform(-0.08, 0.08, 2)) * vary)
        shift = rng.uniform(-1, 1, 2) * (np.abs(scales - 1) / 2 + 0.04) * vary
        scales[0] *= -1 if number % 2 else 1
        self._matrix = np.column_stack([np.diag(scales), ((1 - scales) / 2 + shift) * clip.size])
        gains = np.exp(rng.uniform(-0.3, 0.15) + rng.normal(0, 0.08, 3))
        tones = (np.arange(256)[:, None] / 255) ** np.exp(rng.uniform(-0.3, 0.3)) * gains * 255
        self._tones = tones.clip(0, 255).astype(np.uint8)[None]

    def frames(self) -> Iterator[conditions.Frame]:
        for index, rgb in zip(range(self._last), self._clip.frames()):
            if index >= self._first:
                if not self._plain:
                    rgb = cv2.warpAffine(cv2.LUT(rgb, self._tones), self._matrix, self._clip.size)
                yield rgb, index / self._rate

    def targets(self, boxes: np.ndarray, stamp: float, classes: Sequence[str]) -> np.ndarray:
        """People x classes of 1, 0 or MASKED."""
        truth, actions = self._clip.boxes_at(round(stamp * self._rate))
        targets = np.zeros((len(boxes), len(classes)), np.int8)
        if actions:
            moved = np.array([conditions.move_box(box, self._matrix) for box in truth])
            overlaps = iou(boxes, moved.clip(0, self._clip.size * 2))
            for row, each in zip(targets, overlaps):
                row[classes.index(actions[each.argmax()])] = each.max() > _ACTOR
                if _BYSTANDER < each.max() <= _ACTOR:
                    row[:] = MASKED
        return targets


@torch.no_grad()
def record(model: Model, job: Job) -> None:
    observer = observer_for(job.bundle)
    takes = (Take(clip, job.take) for clip in job.clips)
    save_shard([track for take in takes for track in _tracks(model, observer, take)], job.shard)


def _tracks(model: Model, observer: Observer, take: Take) -> Iterator[Track]:
    def label(stamp: float, boxes: np.ndarray, _: object) -> list[np.ndarray]:
        return [take.targets(boxes, stamp, model.classes)]

    for seen, (targets,) in observer.follow(model, take.frames(), StreamSettings(), label):
        if (targets != MASKED).any():
            yield observer.track(seen, targets)
