"""What every average precision of boxes shares: greedy matching, and the precision curve."""

from __future__ import annotations

import numpy as np

UNMATCHED = -1


def best_first(scores: np.ndarray) -> np.ndarray:
    """Indices by falling score. Ties keep their order."""
    return np.argsort(-scores, kind="stable")


def match(scores: np.ndarray, found: np.ndarray, truth: np.ndarray, fit: np.ndarray) -> np.ndarray:
    """For each of `scores`, the truth that its detection takes, or UNMATCHED.

    `found` and `truth` index the pairs that may match. Best score first, each detection takes
    the free truth of the highest `fit`, as in COCO.
    """
    order = np.lexsort((-fit, found, -scores[found]))
    taken: dict[int, int] = {}
    used = set()
    for detection, target in zip(found[order].tolist(), truth[order].tolist()):
        if detection not in taken and target not in used:
            taken[detection] = target
            used.add(target)
    matches = np.full(len(scores), UNMATCHED)
    matches[list(taken)] = list(taken.values())
    return matches


def precision_at_hits(scores: np.ndarray, hits: np.ndarray) -> np.ndarray:
    """At each right detection, best first, the highest precision at its recall or above."""
    ranks = np.flatnonzero(hits[best_first(scores)]) + 1
    precision = np.arange(1, len(ranks) + 1) / ranks
    return np.maximum.accumulate(precision[::-1])[::-1]


def all_point_ap(scores: np.ndarray, hits: np.ndarray, truths: int) -> float:
    """The area under that curve, as in Pascal VOC from 2010 on."""
    return float(precision_at_hits(scores, hits).sum() / truths)
