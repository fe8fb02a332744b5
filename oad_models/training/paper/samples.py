"""The paper's training samples: a labelled frame, its key frame and the key frame before."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Sequence, TypeVar

import numpy as np
import torch
from torch import Tensor
from torchvision import tv_tensors
from torchvision.transforms import v2

from oad_models.data.tubes import TubeClip
from oad_models.networks.paper.architecture import PaperArchitecture
from oad_models.training.paper.frame_store import FrameStore

Item = TypeVar("Item")

_IMAGENET_GREY = (124, 116, 104)


def evenly(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` of them, evenly spaced from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(count, len(items)))
    return [items[place] for place in places.round().astype(int)]


def ssd_augmentation() -> list[v2.Transform]:
    """Each draws its parameters once, so frames that are stacked as one image change alike."""
    return [
        v2.RandomPhotometricDistort(),
        v2.RandomZoomOut(fill=_IMAGENET_GREY),
        v2.RandomIoUCrop(),
        # After the resize, this would also drop boxes that rounding puts just past the edge.
        v2.SanitizeBoundingBoxes(),
        v2.RandomHorizontalFlip(),
    ]


@dataclass(frozen=True)
class Batch:
    """images: B x 3 x 3 x side x side, of I_mem, I_k and I_i, from 0 to 255.

    apart: B x 2, whether I_k is later than I_mem, and I_i than I_k.
    targets: the `boxes` and `labels` of each I_i. Labels count from 1.
    """

    images: Tensor
    apart: Tensor
    targets: list[dict[str, Tensor]]


class Samples:
    """Only frames with a box are sampled: the multibox loss learns nothing from any other."""

    def __init__(
        self,
        clips: Sequence[TubeClip],
        classes: Sequence[str],
        per_clip: int,
        sizes: PaperArchitecture,
        augment: bool,
        folder: Path,
    ) -> None:
        self._classes, self._store = classes, FrameStore(folder)
        self._memory_gap = sizes.interval if sizes.memory else 0
        self._longest_offset = sizes.interval if sizes.approximation else 0
        self._chosen = {clip: evenly(_labelled(clip), per_clip) for clip in clips}
        self.frames = [(clip, frame) for clip, frames in self._chosen.items() for frame in frames]
        # Without antialiasing, like the stream's OpenCV.
        resize = v2.Resize((sizes.side, sizes.side), antialias=False)
        self._transform = v2.Compose([*(ssd_augmentation() if augment else []), resize])

    def prepare(self, jobs: int) -> None:
        """Store every frame that a draw can ask for."""
        reach = self._memory_gap + self._longest_offset
        wanted = {
            clip: {frame - back for frame in frames for back in range(min(reach, frame) + 1)}
            for clip, frames in self._chosen.items()
        }
        self._store.fill(wanted, jobs)

    def draw(self, count: int, device: torch.device) -> Batch:
        images, apart, targets = [], [], []
        for _ in range(count):
            clip, current = self.frames[int(torch.randint(len(self.frames), ()))]
            key = max(current - int(torch.randint(self._longest_offset + 1, ())), 0)
            earlier = max(key - self._memory_gap, 0)
            sample = self._load(clip, (earlier, key, current))
            images.append(sample.pop("images").as_subclass(Tensor))
            apart.append([earlier < key, key < current])
            targets.append({name: x.as_subclass(Tensor).to(device) for name, x in sample.items()})
        stacked = torch.stack(images).to(device).float()
        return Batch(stacked, torch.tensor(apart, device=device), targets)

    def _load(self, clip: TubeClip, frames: Sequence[int]) -> dict[str, Tensor]:
        images = torch.from_numpy(self._store.read(clip, frames)).permute(0, 3, 1, 2)
        boxes, actions = clip.boxes_at(frames[-1])
        sample = {
            "images": tv_tensors.Image(images),
            "boxes": tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=images.shape[2:]),
            "labels": torch.tensor([self._classes.index(action) + 1 for action in actions]),
        }
        return self._transform(sample)


def _labelled(clip: TubeClip) -> list[int]:
    return sorted({frame for tube in clip.tubes for frame in range(tube.first, tube.end)})
