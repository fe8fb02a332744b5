"""Inverse warping, ACDnet's Eq. 1 and 2.

The paper measures flow in each level's cells. Here the image spans -1 to 1, so one field serves
every level. By default points outside the key frame take its border's value, where the paper
takes zero.
"""

from __future__ import annotations

from torch import Tensor, nn
from torch.nn import functional

from oad_models.networks.layers import cell_centres


class Warp(nn.Module):
    """Samples maps of one size bilinearly, at each cell plus its flow."""

    centres: Tensor

    def __init__(self, height: int, width: int, outside: str = "border") -> None:
        super().__init__()
        self.outside = outside
        self.register_buffer("centres", cell_centres(height, width), persistent=False)

    def forward(self, maps: Tensor, flow: Tensor) -> Tensor:
        return self.at(maps, flow.permute(0, 2, 3, 1))

    def at(self, maps: Tensor, offsets: Tensor) -> Tensor:
        """The same, for flow laid out as B x H x W x 2."""
        grid = self.centres + offsets
        return functional.grid_sample(maps, grid, padding_mode=self.outside, align_corners=False)
