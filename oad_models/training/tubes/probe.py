"""Fits the linear probe that reads the context.

A network learns a few hundred clips by heart from their context, and then has no use for motion.
Ridge regression does better on new clips. And Colar trains on what probes that have not seen a
clip make of it, so it learns how far to trust them.
"""

from __future__ import annotations

from functools import reduce
from typing import Sequence

import torch
from torch import Tensor

from oad_models.networks.context import ContextProbe

_CHUNK = 4096


@torch.no_grad()
def fit_probe(
    probe: ContextProbe, folds: Sequence[tuple[Tensor, Tensor]], penalty: float
) -> list[Tensor]:
    """Each fold is its steps' context and targets. Return their scores from the other folds."""
    counts = (torch.cat([targets for _, targets in folds]) == 1).sum(dim=0).clamp(min=1)
    sums = [_sums(probe, context, (targets == 1).float(), counts) for context, targets in folds]
    gram, moments = (reduce(torch.add, each) for each in zip(*sums))
    unseen = []
    for (context, _), (own_gram, own_moments) in zip(folds, sums):
        _solve(probe, gram - own_gram, moments - own_moments, penalty)
        unseen.append(torch.cat([probe(chunk.float()) for chunk in context.split(_CHUNK)]))
    _solve(probe, gram, moments, penalty)
    return unseen


def _sums(
    probe: ContextProbe, context: Tensor, shown: Tensor, counts: Tensor
) -> tuple[Tensor, Tensor]:
    """The normal equations of the actors' steps, with a column of ones. Classes weigh the same."""
    gram, moments = [torch.zeros((), device=shown.device)] * 2
    for chunk, targets in zip(context.split(_CHUNK), shown.split(_CHUNK)):
        features = torch.nn.functional.pad(probe.features(chunk.float()), (0, 1), value=1)
        weighted = features * (targets / counts).sum(1, keepdim=True)
        gram, moments = gram + weighted.T @ features, moments + weighted.T @ targets
    return gram, moments


def _solve(probe: ContextProbe, gram: Tensor, moments: Tensor, penalty: float) -> None:
    """`penalty` is a share of the features' whole variance."""
    total = gram[-1, -1].clamp(min=1e-6)
    mean, prior = gram[-1, :-1] / total, moments[-1] / total
    covariance = gram[:-1, :-1] / total - torch.outer(mean, mean)
    covariance.diagonal().add_(penalty * covariance.trace() + 1e-6)
    weight = torch.linalg.solve(covariance, moments[:-1] / total - torch.outer(mean, prior))
    probe.linear.weight.copy_(weight.T)
    probe.linear.get_parameter("bias").copy_(-mean @ weight)
