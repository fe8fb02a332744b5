"""The SSD model as the graphs that a stream runs.

A stream tracks people and then asks what each is doing. So `key` and `warp` report anyone who is
not background, and `act` looks up the actions of the anchors that lie on a tracked person.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from oad_models.networks.acdnet.warp import Warp
from oad_models.networks.graph import Graph
from oad_models.networks.paper.architecture import SSD_SIDE
from oad_models.streaming.observation import GEOMETRY

if TYPE_CHECKING:
    from oad_models.networks.paper.model import PaperDetector

_IMAGE = (1, SSD_SIDE, SSD_SIDE, 3)
# The warp is judged on cells of this many pixels, a side that divides the image's.
_MISMATCH_STRIDE = 5
# An anchor's vote on a person grows from this IoU on.
_VOTING_IOU = 0.3


def _planes(image: Tensor) -> Tensor:
    return image.float().permute(0, 3, 1, 2)


class _SceneGraph(Graph):
    def __init__(self, model: PaperDetector) -> None:
        super().__init__()
        self.sizes, self.detector = model.sizes, model.detector
        self.shapes = model.detector.backbone.shapes
        self.level_sizes = [math.prod(shape) for shape in self.shapes]
        if model.sizes.has_flow:
            self.propagation = model.propagation

    def _pair(self) -> dict[str, Tensor]:
        images = {name: torch.zeros(_IMAGE, dtype=torch.uint8) for name in ("image", "key_image")}
        return {**images, "memory": torch.zeros(sum(self.level_sizes))}

    def _levels(self, memory: Tensor) -> list[Tensor]:
        return [x.reshape(1, *s) for x, s in zip(memory.split(self.level_sizes), self.shapes)]

    def _read(self, levels: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """In `appearance` the image spans -1 to 1, as it does in the `act` graph's windows."""
        boxes, actions = self.detector(levels)
        detections = torch.cat([boxes, actions.sum(1, keepdim=True)], dim=1)
        return detections, torch.cat([boxes * (2 / SSD_SIDE) - 1, actions], dim=1)


class KeyGraph(_SceneGraph):
    """N_feat, memory aggregation and N_det."""

    role = "key"
    outputs = ("detections", "appearance", "next_memory")

    def example(self) -> dict[str, Tensor]:
        pair = self._pair()
        return {**pair, "keep": torch.zeros(1)} if self.sizes.memory else {"image": pair["image"]}

    def forward(
        self,
        image: Tensor,
        key_image: Tensor | None = None,
        memory: Tensor | None = None,
        keep: Tensor | None = None,
    ) -> tuple[Tensor, ...]:
        levels = self.detector.backbone(_planes(image))
        if key_image is not None and memory is not None and keep is not None:
            pair = _planes(image), _planes(key_image)
            levels = self.propagation.aggregate(levels, self._levels(memory), *pair, keep)
        return (*self._read(levels), torch.cat([level.flatten() for level in levels]))


class WarpGraph(_SceneGraph):
    """N_flow, the warp, the scale maps and N_det. `mismatch` is what flow does not explain."""

    role = "warp"
    outputs = ("detections", "appearance", "next_flow", "mismatch")

    def __init__(self, model: PaperDetector) -> None:
        super().__init__(model)
        self.cells = (SSD_SIDE // _MISMATCH_STRIDE,) * 2
        self.coarse = Warp(*self.cells)

    def example(self) -> dict[str, Tensor]:
        return self._pair()

    def forward(self, image: Tensor, key_image: Tensor, memory: Tensor) -> tuple[Tensor, ...]:
        pair = _planes(image), _planes(key_image)
        levels, flow = self.propagation.approximate(self._levels(memory), *pair)
        now, then = (functional.avg_pool2d(x.mean(1, True), _MISMATCH_STRIDE) for x in pair)
        change = now - self.coarse(then, functional.interpolate(flow, self.cells, mode="bilinear"))
        change = functional.avg_pool2d(change, 2)[0, 0]
        return (*self._read(levels), flow, (change - change.mean()).abs())


class ActGraph(Graph):
    """The probability of each action, given that there is a person. It has no weights."""

    role = "act"
    outputs = ("scores",)

    def __init__(self, model: PaperDetector, batch: int) -> None:
        super().__init__()
        self.batch = batch
        self.appearance_shape = (len(model.detector.get_buffer("anchors")), 4 + model.classes)

    def example(self) -> dict[str, Tensor]:
        return {
            "windows": torch.zeros(self.batch, 4),
            "geometry": torch.zeros(self.batch, len(GEOMETRY)),
            "appearance": torch.zeros(self.appearance_shape),
        }

    def forward(self, windows: Tensor, geometry: Tensor, appearance: Tensor) -> tuple[Tensor, ...]:
        # A window is a square around the box, and the geometry starts with the box's share of it.
        centres, halves = windows[:, None, :2], (windows[:, 2:] * geometry[:, :2])[:, None]
        near, far, actions = appearance[:, :2], appearance[:, 2:4], appearance[:, 4:]
        sides = (
            torch.minimum(centres + halves, far) - torch.maximum(centres - halves, near)
        ).relu()
        shared, own, other = (x[..., 0] * x[..., 1] for x in (sides, 2 * halves, far - near))
        overlap = shared / (own + other - shared).clamp(min=1e-4)
        # Most anchors are background, and what they make of the action is noise.
        votes = ((overlap - _VOTING_IOU).relu() * actions.sum(1)) @ actions
        return (votes / (votes.sum(1, keepdim=True) + 1e-4),)
