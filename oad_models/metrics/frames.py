"""Scores for whole frames: per-frame AP, and the calibrated AP of De Geest et al. (2016).

Precision is not interpolated, as in the code behind the published figures.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

import numpy as np
from sklearn.metrics import average_precision_score

from oad_models.data.frame_sets.labelled import LabelledVideo
from oad_models.errors import OadError

PORTIONS = 10


@dataclass(frozen=True)
class ClassScores:
    """`steps` counts the class's own. `by_portion` is the calibrated AP of each tenth."""

    steps: int
    ap: float
    calibrated_ap: float
    by_portion: list[float | None]


@dataclass(frozen=True)
class FrameScores:
    """Means are over `classes`, which are those that occur. `steps` counts the scored ones."""

    videos: int
    steps: int
    mean_ap: float
    mean_calibrated_ap: float
    by_portion: list[float | None]
    classes: dict[str, ClassScores]


def calibrated_ap(truth: np.ndarray, scores: np.ndarray) -> float:
    """AP as if there were as many positives as negatives, so that chance is one half."""
    ratio = max(int((~truth).sum()), 1) / int(truth.sum())
    return float(average_precision_score(truth, scores, sample_weight=np.where(truth, ratio, 1)))


def portions(truth: np.ndarray) -> np.ndarray:
    """Steps x 10 flags: the tenths of each run of one video's `truth`.

    A run shorter than ten steps lends a step to several tenths, so it counts in all of them.
    """
    flags = np.zeros((len(truth), PORTIONS), bool)
    edges = np.flatnonzero(np.diff(truth, prepend=False, append=False))
    for start, end in edges.reshape(-1, 2):
        bounds = start + (end - start) * np.arange(PORTIONS + 1) // PORTIONS
        for tenth, (first, last) in enumerate(zip(bounds, bounds[1:])):
            flags[first : max(last, first + 1), tenth] = True
    return flags


def score_frames(
    videos: Sequence[LabelledVideo], probabilities: Sequence[np.ndarray], classes: Sequence[str]
) -> FrameScores:
    """`probabilities` has steps x classes for each video. Ambiguous steps are left out."""
    kept = ~np.concatenate([video.ambiguous for video in videos])
    truths = np.concatenate([video.targets for video in videos])[kept]
    scores, found = np.concatenate(probabilities)[kept], {}
    for index, name in enumerate(classes):
        if truths[:, index].any():
            tenths = np.concatenate([portions(video.targets[:, index]) for video in videos])
            found[name] = _score_class(truths[:, index], scores[:, index], tenths[kept])
    if not found:
        raise OadError("no step of these videos has an action, so there is nothing to score")
    by_portion = zip(*(each.by_portion for each in found.values()))
    known = [[value for value in values if value is not None] for values in by_portion]
    return FrameScores(
        videos=len(videos),
        steps=len(truths),
        mean_ap=float(np.mean([each.ap for each in found.values()])),
        mean_calibrated_ap=float(np.mean([each.calibrated_ap for each in found.values()])),
        by_portion=[float(np.mean(values)) if values else None for values in known],
        classes=found,
    )


def _score_class(truth: np.ndarray, scores: np.ndarray, tenths: np.ndarray) -> ClassScores:
    """Each tenth is ranked against all the steps that are not of the class."""
    by_portion = [
        calibrated_ap(truth[tenth | ~truth], scores[tenth | ~truth]) if tenth.any() else None
        for tenth in tenths.T
    ]
    ap = float(average_precision_score(truth, scores))
    return ClassScores(int(truth.sum()), ap, calibrated_ap(truth, scores), by_portion)
