"""Tunes a detector of people to find a benchmark's actors, boxed as it boxes them.

Bystanders have no box, so their scores fall. The backbone stays as it is, and so does the
context. The untuned detector's body parts are the targets for the tuned one's.
"""

from __future__ import annotations

import copy
from pathlib import Path
from typing import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from oad_models.data.tubes import TubeClip
from oad_models.networks.acdnet.model import ACDnet
from oad_models.training import acdnet_stages, loop
from oad_models.training.draws import Draws, affine, grid, invert, sample
from oad_models.training.photometric import distort

_MOST_ACTORS = 12


def gather_frames(clips: Sequence[TubeClip], per_clip: int, path: Path) -> None:
    """Store evenly spaced frames as JPEG. Their boxes span -1 to 1, and end in 1 where real."""
    pictures, boxes = [], []
    for clip in tqdm(clips, "sampling frames", leave=False, disable=None):
        chosen = set(np.linspace(0, clip.length - 1, per_clip).round().tolist())
        for index, rgb in enumerate(clip.frames()):
            if index in chosen:
                pictures.append(torch.from_numpy(cv2.imencode(".jpg", rgb)[1]))
                corners = clip.boxes_at(index)[0][:_MOST_ACTORS] * 2 / (clip.size * 2) - 1
                boxes.append(np.zeros((_MOST_ACTORS, 5), np.float32))
                boxes[-1][: len(corners)] = np.column_stack([corners, np.ones(len(corners))])
    most = max(int(each[:, 4].sum()) for each in boxes)
    loop.save({"pictures": pictures, "boxes": torch.from_numpy(np.array(boxes)[:, :most])}, path)


class _Views:
    """Stored frames as other cameras might have framed and lit them."""

    def __init__(self, path: Path, size: tuple[int, int], draws: Draws) -> None:
        stored = loop.load(path)
        self._pictures, self._boxes = stored["pictures"], stored["boxes"].to(draws.device)
        self._size, self._draws = size, draws

    def draw(self) -> tuple[Tensor, Tensor]:
        draws = self._draws
        chosen = torch.randint(len(self._pictures), (draws.count,))
        decoded = np.array([self._decode(index) for index in chosen.tolist()])
        images = torch.from_numpy(decoded).to(draws.device).permute(0, 3, 1, 2)
        zoom, stretch = draws.log_uniform(0.65, 1.35), draws.log_uniform(0.88, 1.14)
        shift = draws.uniform(-1, 1, 2) * ((zoom[:, None] - 1).abs() + 0.15)
        placement = affine(draws.sign() * zoom * stretch, zoom / stretch, zoom * 0, shift)
        images = sample(images, grid(invert(placement), self._size))
        boxes = self._boxes[chosen]
        scales = placement.diagonal(dim1=1, dim2=2)[:, None, None, :2]
        corners = boxes[..., :4].unflatten(2, (2, 2)) * scales + shift[:, None, None]
        corners = corners.sort(dim=2).values.clamp(-1, 1)
        shown = (corners[:, :, 1] - corners[:, :, 0]).amin(dim=2, keepdim=True) > 0.03
        pixels = (corners + 1) * corners.new_tensor(self._size[::-1]) / 2
        return distort([images], draws)[0], torch.cat(
            [pixels.flatten(2), boxes[..., 4:] * shown], 2
        )

    def _decode(self, index: int) -> np.ndarray:
        rgb = np.asarray(cv2.imdecode(self._pictures[index].numpy(), cv2.IMREAD_COLOR))
        return cv2.resize(rgb, self._size[::-1])


def train_actors(acdnet: ACDnet, frames: Path, schedule: loop.Schedule, checkpoint: Path) -> None:
    acdnet.eval()
    backbone = acdnet.features.backbone
    untuned = copy.deepcopy(acdnet, {id(backbone): backbone})
    fresh = max(schedule.batch // acdnet_stages.reuse_of(acdnet), 1)
    views = _Views(frames, acdnet.sizes.image_size, Draws(fresh, acdnet.head.centres.device))

    @torch.no_grad()
    def draw(progress: float) -> tuple[list[Tensor], Tensor, Tensor]:
        images, boxes = views.draw()
        stages = acdnet_stages.backbone_stages(acdnet, images)
        with loop.mixed_precision(images.device):
            parts = untuned.parts(untuned.features.pyramid(stages)[0])
        return stages, boxes, parts.float().sigmoid()

    acdnet_stages.train_neck(acdnet, draw, schedule, checkpoint)
