"""The steps of all training videos, numbered end to end, and the draws made from them."""

from __future__ import annotations

from typing import Sequence

import numpy as np
import torch
from torch import Tensor

from oad_models.data.frame_sets.labelled import LabelledVideo


class Steps:
    """`targets` has the background last. `usable` lists the steps that are not ambiguous."""

    def __init__(self, videos: Sequence[LabelledVideo]) -> None:
        self._videos = videos
        lengths = torch.tensor([len(video) for video in videos])
        self._starts = lengths.cumsum(0) - lengths
        self._owners = torch.repeat_interleave(lengths)
        actions = torch.from_numpy(np.concatenate([video.targets for video in videos]))
        self.targets = torch.cat([actions, ~actions.any(1, keepdim=True)], dim=1).float()
        ambiguous = np.concatenate([video.ambiguous for video in videos])
        self.usable = torch.from_numpy(np.flatnonzero(~ambiguous))

    def rows(self, steps: Tensor) -> Tensor:
        """The features of `steps`, which are in rising order."""
        owners, counts = self._owners[steps].unique_consecutive(return_counts=True)
        parts = [
            self._videos[owner].rows((part - self._starts[owner]).numpy())
            for owner, part in zip(owners.tolist(), steps.split(counts.tolist()))
        ]
        return torch.from_numpy(np.concatenate(parts))

    def draw_windows(self, count: int, length: int) -> tuple[Tensor, Tensor]:
        """`count` x `length` steps that end at random, and which of them are only padding.

        A window may end at a video's first step, since scoring starts there.
        """
        newest = self.usable[torch.randint(len(self.usable), (count, 1))]
        steps, first = newest + torch.arange(1 - length, 1), self._starts[self._owners[newest]]
        return torch.maximum(steps, first), steps < first

    def draw_per_class(self, most: int) -> Tensor:
        """Up to `most` steps of each class and of the background, in rising order."""
        shuffled = self.usable[torch.randperm(len(self.usable))]
        members = self.targets[shuffled].bool().T
        return torch.cat([shuffled[each][:most] for each in members]).unique()
