"""Average precision of person boxes, computed as COCO does at one IoU."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable, Iterable

import numpy as np

from oad_models.metrics.ranking import UNMATCHED, best_first, match, precision_at_hits
from oad_models.streaming.boxes import iou

_MOST_DETECTIONS = 100
_RECALL_LEVELS = np.linspace(0, 1, 101)

# From N x 4 corners and the image's height to N booleans.
Subset = Callable[[np.ndarray, int], np.ndarray]
SUBSETS: dict[str, Subset] = {
    "all": lambda boxes, _: np.ones(len(boxes), bool),
    "tall": lambda boxes, height: boxes[:, 3] - boxes[:, 1] >= height / 5,
    "wide": lambda boxes, _: boxes[:, 2] - boxes[:, 0] >= 1.3 * (boxes[:, 3] - boxes[:, 1]),
}


@dataclass(frozen=True)
class Photo:
    """`truth` is N x 4 corners. `found` is M x 5: corners and score."""

    truth: np.ndarray
    found: np.ndarray
    height: int


@dataclass(frozen=True)
class AveragePrecision:
    people: int
    value: float | None


def average_precision(
    photos: Iterable[Photo], subset: Subset = SUBSETS["all"], threshold: float = 0.5
) -> AveragePrecision:
    """People outside `subset` are ignored, as those outside one of COCO's size ranges are."""
    outcomes, people = [], 0
    for photo in photos:
        people += int(subset(photo.truth, photo.height).sum())
        outcomes.append(_outcomes(photo, subset, threshold))
    if not people:
        return AveragePrecision(0, None)
    precision = precision_at_hits(*map(np.concatenate, zip(*outcomes)))
    reached = np.searchsorted(np.arange(1, len(precision) + 1) / people, _RECALL_LEVELS)
    return AveragePrecision(people, float(np.append(precision, 0)[reached].mean()))


def _outcomes(photo: Photo, subset: Subset, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """The score of each detection that counts, and whether it is right."""
    found = photo.found[best_first(photo.found[:, 4])[:_MOST_DETECTIONS]]
    counted, overlaps = subset(photo.truth, photo.height), iou(found, photo.truth)
    rows, people = np.nonzero(overlaps >= threshold)
    fit = overlaps[rows, people] + counted[people]  # Counted people come first.
    matches = match(found[:, 4], rows, people, fit)
    hits = matches != UNMATCHED
    counts = subset(found, photo.height).copy()
    counts[hits] = counted[matches[hits]]
    return found[counts, 4], hits[counts]
