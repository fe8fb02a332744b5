"""Memory aggregation at key frames, ACDnet's Eq. 3."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from oad_models.networks.layers import unit_length


class MemoryAggregation(nn.Module):
    """Blends one level's fresh features with the warped memory, where the two look alike.

    `kernel` is that of the embedding's middle layer: 1 in the paper, 3 in its authors' code.
    """

    def __init__(self, channels: int, kernel: int = 1) -> None:
        super().__init__()
        half = channels // 2
        self.embed = nn.Sequential(
            nn.Conv2d(channels, half, 1),
            nn.ReLU(),
            nn.Conv2d(half, half, kernel, padding=kernel // 2),
            nn.ReLU(),
            nn.Conv2d(half, channels * 2, 1),
        )

    def weight(self, fresh: Tensor, warped_memory: Tensor, keep: Tensor) -> Tensor:
        """The memory's share of each cell, B x 1 x H x W. `keep` is 1, or 0 to forget it."""
        products = unit_length(self.embed(fresh), 1) * unit_length(self.embed(warped_memory), 1)
        # A softmax over (1, cosine).
        return torch.sigmoid(products.sum(1, keepdim=True) - 1.0) * keep

    def forward(self, fresh: Tensor, warped_memory: Tensor, keep: Tensor) -> Tensor:
        return fresh + self.weight(fresh, warped_memory, keep) * (warped_memory - fresh)
