"""Tracks: what Colar trains on. Each is one person's observations and labels, step by step."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

import numpy as np
import torch
from torch import Tensor

from oad_models.data.clips import Span
from oad_models.errors import OadError
from oad_models.manifest import ActionSpec
from oad_models.training import loop

MASKED = -1
HOW_TO_LOOK = "oad detect CLIP --video FILE shows what the model sees"
# Seconds. An action takes a moment to show, and may be reported a little after it is over.
_ONSET = 0.15
_AFTERMATH = 0.5
_MOMENTARY_HOLD = 0.25
_MOMENTARY_ONSET_SHARE = 0.25


@dataclass(frozen=True)
class Track:
    motion: Tensor
    pooled: Tensor
    geometry: Tensor
    context: Tensor
    targets: Tensor


def label_steps(
    stamps: np.ndarray,
    spans: Sequence[Span],
    unknown: Sequence[Span],
    actions: Sequence[ActionSpec],
) -> np.ndarray:
    """Steps x actions of 1, 0 or MASKED."""
    targets = np.zeros((len(stamps), len(actions)), np.int8)
    for column, action in zip(targets.T, actions):
        for span in (*unknown, *spans):
            if span.action == action.name:
                column[(stamps >= span.start) & (stamps <= span.end + _AFTERMATH)] = MASKED
        for span in (span for span in spans if span.action == action.name):
            start, end = span.start + _ONSET, span.end
            if action.momentary:
                start += min(_MOMENTARY_ONSET_SHARE * (span.end - span.start), 0.35)
                end += _MOMENTARY_HOLD
            column[(stamps >= start) & (stamps <= end)] = 1
    return targets


def save_shard(tracks: Sequence[Track], path: Path) -> None:
    joined = {
        name: torch.cat([getattr(track, name) for track in tracks])
        for name in (Track.__annotations__ if tracks else ())
    }
    loop.save({**joined, "lengths": torch.tensor([len(track.targets) for track in tracks])}, path)


class TrackStore:
    """All steps end to end. `weights` says how often each track is drawn.

    `context` is as it was recorded, until the probe's scores are put in its place.
    """

    def __init__(
        self, groups: Sequence[tuple[float, Sequence[Path]]], device: torch.device
    ) -> None:
        """A group is a share of the draws and its shards. Within it, rare actions are favoured."""
        shards, weights = [], []
        self.group_steps: list[int] = []
        for share, paths in groups:
            loaded = [torch.load(path, mmap=True, weights_only=True) for path in paths]
            loaded = [shard for shard in loaded if len(shard["lengths"])]
            if not loaded:
                continue
            shown = [
                (targets == 1).any(dim=0)
                for shard in loaded
                for targets in shard["targets"].split(shard["lengths"].tolist())
            ]
            _, kinds, counts = torch.stack(shown).unique(
                dim=0, return_inverse=True, return_counts=True
            )
            weight = (counts[kinds] + 0.02 * len(kinds)).rsqrt()
            weights.append(weight * share / weight.sum())
            shards += loaded
            self.group_steps.append(sum(len(shard["targets"]) for shard in loaded))
        if not shards:
            raise OadError(f"found nobody in the clips; {HOW_TO_LOOK}")

        def joined(name: str) -> Tensor:
            return torch.cat([shard[name] for shard in shards]).to(device)

        self.motion, self.pooled = joined("motion"), joined("pooled")
        self.geometry, self.targets = joined("geometry"), joined("targets")
        self.context = joined("context")
        self.lengths, self.weights = joined("lengths"), torch.cat(weights).to(device)
        self.starts = self.lengths.cumsum(0) - self.lengths
