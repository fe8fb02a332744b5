"""Colar's dynamic branch, Eq. 1 to 4: the newest step consults its own history.

The paper's convolution is centred, so each window is projected anew. Ours is causal, so each
step is projected once and kept.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from oad_models.networks.colar.causal import CausalConv
from oad_models.networks.colar.history import History


class DynamicBranch(nn.Module):
    def __init__(self, channels: int, classes: int, window: int, project: bool = True) -> None:
        """Without `project`, the caller has a first block of its own."""
        super().__init__()
        layers = [nn.Linear(channels, channels), nn.ReLU()] if project else []
        self.project = nn.Sequential(*layers)
        self.key_and_value = CausalConv(channels, 2 * channels)
        self.history = History(window)
        self.classify = nn.Linear(channels, classes)
        self.rows = [self.key_and_value.rows, *self.history.rows]

    def forward(self, features: Tensor) -> Tensor:
        """Logits for every step of B x T x C, each from the window that ends there."""
        return self.classify(self.history(self.key_and_value(self.project(features))))

    def newest(self, features: Tensor, absent: Tensor) -> Tensor:
        """Logits for the last step. `absent`, B x T, marks the padding before a video's start."""
        both = self.key_and_value(self.project(features) * ~absent[..., None])
        return self.classify(self.history.newest(both, absent))

    def step(
        self, feature: Tensor, past: list[Tensor], age: Tensor, kept: Tensor | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        """One step. `age`, B x 1, counts the track's earlier steps.

        Later steps will see `kept` in place of `feature`, if that is given.
        """
        if kept is None:
            both, projected = self.key_and_value.step(self.project(feature), past[0])
        else:
            # As one batch, since reading the weights takes longer than using them.
            pair = self.project(torch.cat([feature, kept]))
            pair, pasts = self.key_and_value.step(pair, torch.cat([past[0], past[0]]))
            (both, kept), projected = pair.chunk(2), pasts.chunk(2)[1]
        found, rows = self.history.step(both, past[1:], age, kept)
        return self.classify(found), [projected, *rows]
