"""The exemplars that Colar's static branch consults."""

from __future__ import annotations

import torch
from sklearn.cluster import KMeans
from torch import Tensor

CLUSTERED_PER_CLASS = 1500


def choose_exemplars(embeddings: Tensor, targets: Tensor, per_class: int) -> Tensor:
    """For each class and then the background, the real steps nearest its k-means centres."""
    groups = []
    for members in (*(targets == 1).T, (targets != 1).all(dim=1)):
        points = embeddings[members if members.sum() >= per_class else slice(None)]
        points = points[:CLUSTERED_PER_CLASS]
        distances = KMeans(per_class, n_init=1, random_state=0).fit_transform(points.numpy())
        groups.append(points[distances.argmin(axis=0)])
    return torch.stack(groups)
