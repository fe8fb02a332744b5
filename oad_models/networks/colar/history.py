"""Colar's Eq. 2 and 3: a step consults the steps before it. There are no weights here.

`both` is each step's key and value, side by side. A result is the step's own value plus what it
gathered, after a ReLU.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from oad_models.networks.colar.causal import shift_in
from oad_models.networks.layers import unit_length

# A cosine is at least -1, so a step this far down gets no weight. It fits FP16.
_HIDDEN = 1000.0


class History(nn.Module):
    ages: Tensor

    def __init__(self, window: int) -> None:
        super().__init__()
        self.window = window
        self.rows = [window - 1, window - 1]
        self.register_buffer("ages", torch.arange(window - 1.0, -1.0, -1.0), persistent=False)

    def forward(self, both: Tensor) -> Tensor:
        """For every step of B x T x 2C, each from the window that ends there."""
        keys, values = _split(both)
        steps = torch.arange(both.shape[1], device=both.device)
        age = steps[:, None] - steps
        return _consult(keys, keys, values, values, (age < 0) | (age >= self.window))

    def newest(self, both: Tensor, absent: Tensor) -> Tensor:
        """For the last step alone. `absent`, B x T, marks the padding before a video's start."""
        keys, values = _split(both[:, -self.window :])
        unseen = absent[:, None, -self.window :]
        return _consult(keys[:, -1:], keys, values[:, -1:], values, unseen)[:, 0]

    def step(
        self, both: Tensor, past: list[Tensor], age: Tensor, kept: Tensor | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        """One step, B x 2C. Later steps will see `kept` in its place, if that is given."""
        key, value = _split(both[:, None])
        keys, values = torch.cat([past[0], key], dim=1), torch.cat([past[1], value], dim=1)
        found = _consult(key, keys, value, values, (self.ages > age)[:, None])[:, 0]
        if kept is None:
            return found, [keys[:, 1:], values[:, 1:]]
        return found, [shift_in(rows, row) for rows, row in zip(past, _split(kept))]


def _split(both: Tensor) -> tuple[Tensor, Tensor]:
    keys, values = both.chunk(2, dim=-1)
    return unit_length(keys, -1), values


def _consult(queries: Tensor, keys: Tensor, own: Tensor, values: Tensor, unseen: Tensor) -> Tensor:
    affinity = queries @ keys.transpose(1, 2) - unseen.float() * _HIDDEN
    return torch.relu(own + affinity.softmax(-1) @ values)
