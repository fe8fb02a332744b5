"""Makes the bank that `oad teach` tells new actions from."""

from __future__ import annotations

import numpy as np
import torch

from oad_models.teaching import bank
from oad_models.teaching.embedding import embed
from oad_models.teaching.trail import Trail
from oad_models.training.tracks import TrackStore

# About 1 MB.
_STEPS = 3600
# Earlier steps have next to no weight in a descriptor.
_LONGEST_PAST = 30


@torch.no_grad()
def make_bank(store: TrackStore, steps: int = _STEPS) -> bytes:
    """A random step each of tracks drawn as training draws them. Colar's weights play no part."""
    random = torch.Generator().manual_seed(0)
    tracks = torch.multinomial(store.weights.cpu(), steps, replacement=True, generator=random)
    starts, lengths = store.starts.cpu()[tracks], store.lengths.cpu()[tracks]
    ends = starts + 1 + (torch.rand(steps, generator=random) * lengths).long()
    descriptors = []
    for start, end in zip(starts.tolist(), ends.tolist()):
        past, trail = slice(max(start, end - _LONGEST_PAST), end), Trail()
        inputs = store.motion[past].float(), store.pooled[past] / 255, store.geometry[past]
        embeddings = embed(*(each.cpu().numpy() for each in inputs))
        descriptors.append([trail.update(row) for row in embeddings][-1])
    return bank.pack(np.array(descriptors))
