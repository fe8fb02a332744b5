"""Colar on whole frames, as published: a softmax over the classes and, last, the background.

As in the authors' code, the dynamic branch has two key/value blocks, of kernel 1 and kernel 3,
and only the newest step consults the others. The second block is the robot's `DynamicBranch`.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from oad_models.networks.colar.dynamic import DynamicBranch
from oad_models.networks.colar.history import History
from oad_models.networks.colar.static import StaticBranch


@dataclass(frozen=True)
class HeadSizes:
    """`beta` is the static branch's share of the fused score."""

    channels: int = 1024
    window: int = 64
    exemplars_per_class: int = 10
    beta: float = 0.3

    def __post_init__(self) -> None:
        if min(self.channels, self.window - 1, self.exemplars_per_class) < 1:
            raise ValueError("sizes must be positive, and the window at least 2")
        if not 0 <= self.beta <= 1:
            raise ValueError("beta must be between 0 and 1")


class FrameColar(nn.Module):
    def __init__(self, sizes: HeadSizes, inputs: int, classes: int) -> None:
        super().__init__()
        self.sizes = sizes
        self.first = nn.Linear(inputs, 2 * sizes.channels)
        self.history = History(sizes.window)
        self.dynamic = DynamicBranch(sizes.channels, classes + 1, sizes.window, project=False)
        self.static = StaticBranch(
            sizes.channels, classes, sizes.exemplars_per_class, inputs, score_background=True
        )
        # The window's oldest key is convolved from the steps before it.
        self.context = sizes.window + self.dynamic.key_and_value.rows

    def forward(self, steps: Tensor, absent: Tensor) -> tuple[Tensor, Tensor]:
        """Dynamic and static logits for the last step of B x `context` x inputs.

        `absent`, B x `context`, marks the padding before a video's start.
        """
        return self.windowed(steps, absent), self.static(steps[:, -1])

    def windowed(self, steps: Tensor, absent: Tensor) -> Tensor:
        """The dynamic logits, with the whole window projected anew as in the paper."""
        both = self.first(steps)
        newest = self.history.newest(both, absent)[:, None]
        return self.dynamic.newest(torch.cat([_plain(both[:, :-1]), newest], dim=1), absent)

    def fuse(self, dynamic: Tensor, static: Tensor) -> Tensor:
        """Eq. 14."""
        return torch.lerp(dynamic.softmax(-1), static.softmax(-1), self.sizes.beta)


class FrameStream(nn.Module):
    """A trained model, one step at a time. Each step and each exemplar is projected once."""

    keys: Tensor
    values: Tensor

    def __init__(self, colar: FrameColar) -> None:
        super().__init__()
        self.colar = colar
        for name, table in zip(("keys", "values"), colar.static.keys_and_values()):
            self.register_buffer(name, table.detach())

    def start(self, videos: int) -> list[Tensor]:
        """The past before a video's first step."""
        sizes = [*self.colar.history.rows, *self.colar.dynamic.rows]
        return [self.keys.new_zeros(videos, rows, self.colar.sizes.channels) for rows in sizes]

    def forward(
        self, feature: Tensor, past: list[Tensor], age: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """Probabilities for B x inputs, and the new past. `age`, B x 1, counts earlier steps."""
        colar = self.colar
        both = colar.first(feature)
        newest, first = colar.history.step(both, past[:2], age)
        dynamic, second = colar.dynamic.step(newest, past[2:], age, kept=_plain(both))
        return self.score(dynamic, feature), [*first, *second]

    def score(self, dynamic: Tensor, feature: Tensor) -> Tensor:
        return self.colar.fuse(dynamic, self.colar.static.consult(feature, self.keys, self.values))


def _plain(both: Tensor) -> Tensor:
    """What the first block makes of a step that is not the newest: its value alone."""
    return torch.relu(both.chunk(2, dim=-1)[1])


def frame_losses(dynamic: Tensor, static: Tensor, targets: Tensor) -> dict[str, Tensor]:
    """Eq. 11 and 12. `targets` is N x (classes + 1); a step's labels share its probability."""
    shares = targets / targets.sum(-1, keepdim=True)
    # KL(p||q) + KL(q||p); the softmaxes' normalisers cancel.
    divergence = ((dynamic.softmax(-1) - static.softmax(-1)) * (dynamic - static)).sum(-1)
    return {
        "dynamic": functional.cross_entropy(dynamic, shares),
        "static": functional.cross_entropy(static, shares),
        "consistency": divergence.mean(),
    }
