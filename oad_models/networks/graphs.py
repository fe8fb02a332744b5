"""The model as the three graphs that a stream runs, with fixed shapes and explicit state."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from oad_models.networks.acdnet.flow import FLOW_STRIDE
from oad_models.networks.acdnet.model import PARTS
from oad_models.networks.acdnet.warp import Warp
from oad_models.networks.graph import Graph
from oad_models.networks.layers import double_size
from oad_models.streaming.observation import CROPS, GEOMETRY

if TYPE_CHECKING:
    from oad_models.networks.detector import ActionDetector


class _Part(Graph):
    def __init__(self, model: ActionDetector, batch: int = 1) -> None:
        super().__init__()
        self.acdnet, self.person, self.colar = model.acdnet, model.person, model.colar
        self.context, self.sizes, self.batch = model.context, model.sizes, batch
        self.cells = self.acdnet.level_shapes[0][1:]
        self.level_sizes = [math.prod(shape) for shape in self.acdnet.level_shapes]

    def _scene_state(self) -> dict[str, Tensor]:
        return {
            "memory": torch.zeros(sum(self.level_sizes)),
            "flow": torch.zeros(1, 2, *self.cells),
        }

    def _levels(self, memory: Tensor) -> list[Tensor]:
        pieces = memory.split(self.level_sizes)
        return [piece.reshape(1, *shape) for piece, shape in zip(pieces, self.acdnet.level_shapes)]

    def _read(self, levels: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        boxes, logits = self.acdnet.head(levels)
        detections = torch.cat([boxes, logits.sigmoid()], dim=2)[0]
        parts = self.acdnet.parts(levels[0]).sigmoid()
        if self.context is None:
            return detections, parts
        # The context travels with the parts, as further maps of their size.
        return detections, torch.cat([parts, levels[-1].reshape(1, -1, *self.cells)], dim=1)


class KeyGraph(_Part):
    """N_feat, memory aggregation and N_det."""

    role = "key"
    outputs = ("detections", "appearance", "next_memory")

    def example(self) -> dict[str, Tensor]:
        image = torch.zeros(1, *self.sizes.image_size, 3, dtype=torch.uint8)
        past = {**self._scene_state(), "keep": torch.zeros(1)} if self.sizes.memory else {}
        return {"image": image, **past}

    def forward(
        self,
        image: Tensor,
        memory: Tensor | None = None,
        flow: Tensor | None = None,
        keep: Tensor | None = None,
    ) -> tuple[Tensor, ...]:
        levels = self.acdnet.features(image.float().permute(0, 3, 1, 2))
        if memory is not None and flow is not None and keep is not None:
            levels = self.acdnet.aggregate(levels, self._levels(memory), flow, keep)
        return (*self._read(levels), torch.cat([level.flatten() for level in levels]))


class WarpGraph(_Part):
    """N_flow, the warp, the scale maps and N_det. `mismatch` is what flow does not explain."""

    role = "warp"
    outputs = ("detections", "appearance", "next_flow", "mismatch")

    def __init__(self, model: ActionDetector, batch: int = 1) -> None:
        super().__init__(model, batch)
        self.halved = Warp(2 * self.cells[0], 2 * self.cells[1])

    def example(self) -> dict[str, Tensor]:
        size = [cells * FLOW_STRIDE for cells in self.cells]
        greys = {name: torch.zeros(1, 1, *size, dtype=torch.uint8) for name in ("grey", "key_grey")}
        return {**greys, **self._scene_state()}

    def forward(
        self, grey: Tensor, key_grey: Tensor, memory: Tensor, flow: Tensor
    ) -> tuple[Tensor, ...]:
        grey, key_grey = grey.float(), key_grey.float()
        flow, hidden = self.acdnet.flow(grey, key_grey, flow)
        levels = self.acdnet.approximate(self._levels(memory), flow, hidden)
        # At half the size, which is a quarter of the cost and enough to judge the warp by.
        now, then = (functional.avg_pool2d(image, 2) for image in (grey, key_grey))
        change = functional.avg_pool2d(now - self.halved(then, double_size(flow)), FLOW_STRIDE // 2)
        mismatch = (change - change.mean()).abs()[0, 0]
        return (*self._read(levels), flow, mismatch)


class ActGraph(_Part):
    """One Colar step for a batch of people. Taught actions read `motion` and `pooled`."""

    role = "act"
    outputs = ("scores", "motion", "pooled", "next_history")

    def example(self) -> dict[str, Tensor]:
        people, side = self.batch, self.sizes.crop_size
        maps = len(PARTS) + self.sizes.context * self.level_sizes[-1] // math.prod(self.cells)
        return {
            "crops": torch.zeros(people, CROPS, side, side, dtype=torch.uint8),
            "windows": torch.zeros(people, 4),
            "geometry": torch.zeros(people, len(GEOMETRY)),
            "age": torch.zeros(people, 1),
            "appearance": torch.zeros(1, maps, *self.cells),
            "history": torch.zeros(
                people, sum(self.colar.rows) + self.sizes.context, self.sizes.step_channels
            ),
        }

    def forward(
        self,
        crops: Tensor,
        windows: Tensor,
        geometry: Tensor,
        age: Tensor,
        appearance: Tensor,
        history: Tensor,
    ) -> tuple[Tensor, ...]:
        pooled = self.person.pool(appearance[:, : len(PARTS)], windows)
        motion = self.person.motion(crops.float())
        encoded = self.person(motion, pooled, geometry)
        if self.context is None:
            scores, _, history = self.colar.step(encoded, history, age)
            return scores, motion, pooled, history
        # The history's last row starts with the probe's running mean.
        probed = self.context(self.context.pool(appearance, windows, geometry))
        classes = self.context.linear.out_features
        prior, mean = self.context.step(probed, history[:, -1, :classes], age)
        scores, _, past = self.colar.step(encoded, history[:, :-1], age, prior)
        last = torch.cat([mean, torch.zeros_like(encoded[:, classes:])], dim=1)
        return scores, motion, pooled, torch.cat([past, last[:, None]], dim=1)
