"""ACDnet's sub-networks, and the two paths by which a frame gets its features.

Beside boxes, a 1 x 1 layer reads body parts off the finest level. They are the appearance that
Colar sees: unlike raw features, they hold nothing of the room or the clothes.
"""

from __future__ import annotations

from typing import Any, Sequence

from torch import Tensor, nn
from torch.nn import functional

from oad_models.networks.acdnet.features import STRIDES, FeatureNet
from oad_models.networks.acdnet.flow import SceneFlow
from oad_models.networks.acdnet.head import DetectionHead
from oad_models.networks.acdnet.memory import MemoryAggregation
from oad_models.networks.acdnet.warp import Warp
from oad_models.networks.presets import Architecture

PARTS = ("head", "shoulder", "elbow", "wrist", "hip", "knee", "ankle", "body")


def _at_every_level(finest: Tensor) -> list[Tensor]:
    levels = [finest]
    for _ in STRIDES[1:]:
        levels.append(functional.avg_pool2d(levels[-1], 2))
    return levels


class ACDnet(nn.Module):
    def __init__(self, sizes: Architecture, classes: int = 1, pretrained: bool = False) -> None:
        super().__init__()
        height, width = sizes.image_size
        channels = sizes.feature_channels
        self.level_shapes = [(channels, height // s, width // s) for s in STRIDES]
        self.sizes, self.features = sizes, FeatureNet(sizes, pretrained)
        self.flow = SceneFlow(height // 2, width // 2, sizes.scene_flow_channels)
        self.warps = nn.ModuleList(Warp(*shape[1:]) for shape in self.level_shapes)
        self.scales = nn.ModuleList(
            nn.Conv2d(sizes.scene_flow_channels[0], channels, 1) for _ in STRIDES
        )
        for scale in self.scales:
            nn.init.zeros_(scale.get_parameter("weight"))
            nn.init.ones_(scale.get_parameter("bias"))
        self.memories = nn.ModuleList(MemoryAggregation(channels) for _ in STRIDES)
        self.head = DetectionHead(channels, classes, height, width)
        # The context is a fourth map. It is warped and weighed as the level of its size is.
        self._like = list(range(len(STRIDES)))
        if sizes.context:
            self._like.append(self.features.context_level)
            cells = self.level_shapes[self._like[-1]][1:]
            self.level_shapes.append((self.features.context_channels, *cells))
        self.parts = nn.Conv2d(channels, len(PARTS), 1)
        nn.init.constant_(self.parts.get_parameter("bias"), -4.0)

    def warp(self, levels: Sequence[Tensor], flow: Tensor) -> list[Tensor]:
        flows = _at_every_level(flow)
        return [self.warps[like](level, flows[like]) for level, like in zip(levels, self._like)]

    def aggregate(
        self, fresh: Sequence[Tensor], memory: Sequence[Tensor], flow: Tensor, keep: Tensor
    ) -> list[Tensor]:
        """A key frame's features. `flow` points from it to the key frame before."""
        if not self.sizes.memory:
            return list(fresh)
        warped = self.warp(memory, flow)
        blends: Any = self.memories
        if not self.sizes.context:
            return [blend(new, old, keep) for blend, new, old in zip(blends, fresh, warped)]
        # Old features help to name an action but blur a quick actor, so only the context has them.
        like = self._like[-1]
        weight = blends[like].weight(fresh[like], warped[like], keep)
        return [*fresh[:-1], fresh[-1] + weight * (warped[-1] - fresh[-1])]

    def approximate(self, memory: Sequence[Tensor], flow: Tensor, hidden: Tensor) -> list[Tensor]:
        """Any other frame's features, from N_flow's outputs."""
        levels = self.warp(memory, flow)
        if self.sizes.scale_map:
            for index, (scale, maps) in enumerate(zip(self.scales, _at_every_level(hidden))):
                levels[index] = levels[index] * scale(maps)
        return levels
