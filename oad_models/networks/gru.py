"""A GRU in Colar's place: the baseline to beat, after MiniROAD (An et al. 2023)."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from oad_models.networks.colar.model import probabilities
from oad_models.networks.presets import Architecture


class GruHead(nn.Module):
    """It has Colar's methods. Its one set of logits stands for both branches."""

    def __init__(self, sizes: Architecture, classes: int) -> None:
        super().__init__()
        self.exclusive, self.rows = sizes.exclusive, [1]
        self.cell = nn.GRUCell(sizes.step_channels, sizes.step_channels)
        self.classify = nn.Sequential(nn.Dropout(0.15), nn.Linear(sizes.step_channels, classes))

    def forward(self, steps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        states = [torch.zeros_like(steps[:, 0])]
        for step in steps.unbind(1):
            states.append(self.cell(step, states[-1]))
        embeddings = torch.stack(states[1:], dim=1)
        logits = self.classify(embeddings)
        return logits, logits, embeddings

    def step(
        self, newest: Tensor, history: Tensor, age: Tensor, prior: Tensor | float = 0.0
    ) -> tuple[Tensor, Tensor, Tensor]:
        state = self.cell(newest, torch.where(age > 0, history[:, 0], history.new_zeros(())))
        return probabilities(self.classify(state) + prior, self.exclusive), state, state[:, None]
