"""Colar's static branch, Eq. 5 to 10: the newest step consults each class's exemplars."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from oad_models.networks.layers import unit_length


class StaticBranch(nn.Module):
    exemplars: Tensor

    def __init__(
        self,
        channels: int,
        classes: int,
        per_class: int,
        inputs: int | None = None,
        score_background: bool = False,
    ) -> None:
        """`inputs` is the features' width, if that is not `channels`."""
        super().__init__()
        inputs = inputs or channels
        # The last group is the background.
        self.register_buffer("exemplars", torch.zeros(classes + 1, per_class, inputs))
        self.exemplar_key = nn.Linear(inputs, channels)
        self.exemplar_value = nn.Linear(inputs, channels)
        self.step_key = nn.Linear(inputs, channels)
        self.step_value = nn.Linear(inputs, channels)
        self.class_weight = nn.Linear(channels, 1)
        self.classify = nn.Linear(2 * channels, classes + score_background)

    def forward(self, features: Tensor) -> Tensor:
        """Logits for N x C features."""
        return self.consult(features, *self.keys_and_values())

    def keys_and_values(self) -> tuple[Tensor, Tensor]:
        """The exemplars', Eq. 5. They are constant once training is over."""
        keys = unit_length(self.exemplar_key(self.exemplars), -1)
        return keys, self.exemplar_value(self.exemplars)

    def consult(self, features: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        affinity = unit_length(self.step_key(features), -1) @ keys.transpose(1, 2)
        per_class = affinity.softmax(-1) @ values
        weights = self.class_weight(per_class).softmax(0)
        consulted = (weights * per_class).sum(0)
        return self.classify(torch.relu(torch.cat([self.step_value(features), consulted], dim=-1)))
