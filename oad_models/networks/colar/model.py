"""Colar: both branches, their fusion (Eq. 14) and their loss (Eq. 11 to 13).

The paper's features come from snippets of video. Ours come from single steps, and its attention
knows no order, so a few dilated causal convolutions come first. The robot's classes are
independent, since people walk and wave at once: there, sigmoids and Bernoulli terms stand in for
the paper's softmax.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from oad_models.networks.colar.causal import CausalConv
from oad_models.networks.colar.dynamic import DynamicBranch
from oad_models.networks.colar.static import StaticBranch
from oad_models.networks.presets import Architecture


class Colar(nn.Module):
    def __init__(self, sizes: Architecture, classes: int) -> None:
        super().__init__()
        channels = sizes.step_channels
        self.beta, self.exclusive = sizes.beta, sizes.exclusive
        self._snippet = [CausalConv(channels, channels, dilation) for dilation in sizes.dilations]
        self.snippet = nn.ModuleList(self._snippet)
        self.dropout = nn.Dropout(0.15)
        self.dynamic = DynamicBranch(channels, classes, sizes.window)
        self.static = StaticBranch(channels, classes, sizes.exemplars_per_class)
        self.rows = [conv.rows for conv in self._snippet] + self.dynamic.rows

    def forward(self, steps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Dynamic logits, static logits and embeddings for every step of B x T x C."""
        for conv in self._snippet:
            steps = steps + self.dropout(torch.relu(conv(steps)))
        # A branch with no share of the score is left out, and the other stands for it.
        logits = [self.dynamic(steps)] if self.beta < 1 else []
        if self.beta > 0:
            logits.append(self.static(steps.flatten(0, 1)).unflatten(0, steps.shape[:2]))
        return logits[0], logits[-1], steps

    def step(
        self, newest: Tensor, history: Tensor, age: Tensor, prior: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Probabilities, embedding and new history for one step. Age 0 clears the history.

        `prior` is added to both branches' logits.
        """
        history = torch.where(age[:, None] > 0, history, history.new_zeros(()))
        past = list(history.split(self.rows, dim=1))
        for index, conv in enumerate(self._snippet):
            change, past[index] = conv.step(newest, past[index])
            newest = newest + torch.relu(change)
        convs = len(self._snippet)
        logits = [self.static(newest)] if self.beta > 0 else []
        if self.beta < 1:
            dynamic, past[convs:] = self.dynamic.step(newest, past[convs:], age)
            logits.append(dynamic)
        logits = logits if prior is None else [each + prior for each in logits]
        return self.fuse(logits[-1], logits[0]), newest, torch.cat(past, dim=1)

    def fuse(self, dynamic: Tensor, static: Tensor) -> Tensor:
        dynamic, static = (probabilities(each, self.exclusive) for each in (dynamic, static))
        return self.beta * static + (1 - self.beta) * dynamic


def with_background(logits: Tensor) -> Tensor:
    """A softmax has one logit to spare, so the background's is fixed at 0."""
    return torch.cat([logits, torch.zeros_like(logits[..., :1])], dim=-1)


def probabilities(logits: Tensor, exclusive: bool) -> Tensor:
    return with_background(logits).softmax(-1)[..., :-1] if exclusive else logits.sigmoid()


def colar_loss(
    dynamic: Tensor, static: Tensor, targets: Tensor, weights: Tensor, consistency: float
) -> Tensor:
    """Both branches' cross-entropy plus their symmetric KL divergence. Weight 0 masks a label."""
    entropy = functional.binary_cross_entropy_with_logits
    losses = entropy(dynamic, targets, reduction="none") + entropy(
        static, targets, reduction="none"
    )
    # KL(p||q) + KL(q||p) for two Bernoulli variables.
    divergence = (dynamic.sigmoid() - static.sigmoid()) * (dynamic - static)
    return ((losses + consistency * divergence) * weights).sum() / weights.sum().clamp(min=1)
