"""How features travel from a key frame to a later frame: ACDnet's Eq. 1 to 3, on every level."""

from __future__ import annotations

from typing import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from oad_models.networks.acdnet.memory import MemoryAggregation
from oad_models.networks.acdnet.warp import Warp
from oad_models.networks.paper.architecture import PaperArchitecture
from oad_models.networks.paper.flownet import FLOW_UNIT, FlowNetS

# The finest branches can start from FlowNetS's own last layer, so they predict in its unit.
PRETRAINED_BRANCHES = 2


def _halve(maps: Tensor) -> Tensor:
    return functional.avg_pool2d(maps, 2, ceil_mode=True, count_include_pad=False)


class Propagation(nn.Module):
    """N_flow with a flow and a scale branch for each level, and each level's N_agg."""

    def __init__(self, sizes: PaperArchitecture, shapes: Sequence[tuple[int, int, int]]) -> None:
        super().__init__()
        # R-FCN's level has twice the stride of SSD's finest.
        self.halves_images = sizes.detector == "rfcn"
        self.flownet = FlowNetS(sizes)
        hidden = self.flownet.out_channels
        self.flows = nn.ModuleList(nn.Conv2d(hidden, 2, 3, padding=1) for _ in shapes)
        self.scales = nn.ModuleList(
            nn.Conv2d(hidden, shape[0], 1, bias=False) for shape in shapes if sizes.scale_map
        )
        # So that the warp starts as a copy.
        for parameter in (*self.flows.parameters(), *self.scales.parameters()):
            nn.init.zeros_(parameter)
        self.warps = nn.ModuleList(Warp(*shape[1:], outside="zeros") for shape in shapes)
        self.memories = nn.ModuleList(
            MemoryAggregation(shape[0], kernel=3) for shape in shapes if sizes.memory
        )
        # Each branch's unit, with the image spanning -1 to 1. The coarser ones count cells.
        fine = 2 * FLOW_UNIT * (2 if self.halves_images else 1) / sizes.side
        self.units = [fine] * PRETRAINED_BRANCHES
        self.units += [2 / shape[2] for shape in shapes[PRETRAINED_BRANCHES:]]

    def approximate(
        self, levels: Sequence[Tensor], images: Tensor, key_images: Tensor
    ) -> tuple[list[Tensor], Tensor]:
        """The key frames' `levels` as `images` would have them, and the finest flow."""
        pair = torch.cat([images, key_images], dim=1)
        hidden = self.flownet(_halve(pair) if self.halves_images else pair)
        warped, flows = [], []
        for index, level in enumerate(levels):
            hidden = _halve(hidden)
            flows.append(self.flows[index](hidden).float() * self.units[index])
            moved = self.warps[index](level, flows[-1])
            warped.append(
                moved * (1 + self.scales[index](hidden).float()) if self.scales else moved
            )
        return warped, flows[0]

    def aggregate(
        self,
        fresh: Sequence[Tensor],
        memory: Sequence[Tensor],
        images: Tensor,
        key_images: Tensor,
        keep: Tensor,
    ) -> list[Tensor]:
        """The features of new key frames. `keep` is 1, or 0 for one that has no memory."""
        warped, _ = self.approximate(memory, images, key_images)
        return [blend(new, old, keep) for blend, new, old in zip(self.memories, fresh, warped)]
