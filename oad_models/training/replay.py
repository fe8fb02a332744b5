"""A pool of recent samples. Making one can cost several times as much as learning from it."""

from __future__ import annotations

from typing import Sequence

import torch
from torch import Tensor

# Each pair for N_flow is learnt from this many times.
REUSE = 6


class Replay:
    def __init__(self, capacity: int = 3000) -> None:
        self._capacity = capacity
        self._pool: list[Tensor] = []
        self._added = 0

    def exchange(self, fresh: Sequence[Tensor], count: int) -> list[Tensor]:
        """Add samples and draw `count`."""
        if not self._pool:
            self._pool = [maps.new_empty(self._capacity, *maps.shape[1:]) for maps in fresh]
        device = fresh[0].device
        slots = (self._added + torch.arange(len(fresh[0]), device=device)) % self._capacity
        for pool, maps in zip(self._pool, fresh):
            pool[slots] = maps
        self._added += len(slots)
        chosen = torch.randint(min(self._added, self._capacity), (count,), device=device)
        return [pool.index_select(0, chosen) for pool in self._pool]


class FlowReplay(Replay):
    def exchange(self, fresh: Sequence[Tensor], count: int) -> list[Tensor]:
        """Mirrored at random. Each tensor is B x C x H x W, and the first is the flow."""
        drawn = super().exchange(fresh, count)
        mirrored = [axis for axis in (0, 1) if torch.rand(()) < 0.5]
        drawn = [maps.flip([3 - axis for axis in mirrored]) for maps in drawn]
        drawn[0][:, mirrored] *= -1
        return drawn
