"""From boxes on frames to tubes.

A clip's detections are one N x 8 array: frame, track id, class index, score, x1, y1, x2, y2.
"""

from __future__ import annotations

import numpy as np

from oad_models.metrics.ranking import UNMATCHED, match
from oad_models.streaming.boxes import iou

FRAME, TRACK, CLASS, SCORE, BOX = 0, 1, 2, 3, slice(4, 8)
COLUMNS = 8
_LINK_IOU = 0.3
_LONGEST_GAP = 5  # frames that a tube may skip
_SHARE_OF_PEAK = 0.5


def link(detections: np.ndarray) -> np.ndarray:
    """Fill in one clip's track ids, for a detector that has no tracker, and return the array.

    It looks at no later frame. Best score first, each box extends the open track of its class
    that it overlaps most, or starts one.
    """
    order = np.argsort(detections[:, FRAME], kind="stable")
    frames, starts = np.unique(detections[order, FRAME], return_index=True)
    tips, tracks = detections[:0], 0
    for frame, indices in zip(frames, np.split(order, starts[1:])):
        rows, tips = detections[indices], tips[frame - tips[:, FRAME] <= _LONGEST_GAP + 1]
        overlaps = iou(rows[:, BOX], tips[:, BOX]) * (rows[:, CLASS, None] == tips[:, CLASS])
        pairs = np.nonzero(overlaps >= _LINK_IOU)
        matches = match(rows[:, SCORE], pairs[0], pairs[1], overlaps[pairs])
        new = matches == UNMATCHED
        rows[~new, TRACK] = tips[matches[~new], TRACK]
        rows[new, TRACK] = tracks + np.arange(new.sum())
        tracks += int(new.sum())
        detections[indices, TRACK] = rows[:, TRACK]
        tips = np.vstack([np.delete(tips, matches[~new], axis=0), rows])
    return detections


def form_tubes(detections: np.ndarray, cut: bool) -> tuple[np.ndarray, np.ndarray]:
    """The rows in order of tube and frame, and each row's tube, counting from 0.

    A tube is one class on one track. With `cut`, it is each stretch of that in which the score
    stays at half of its peak or more, short dips included.
    """
    keys = -detections[:, SCORE], *(detections[:, column] for column in (FRAME, TRACK, CLASS))
    rows = detections[np.lexsort(keys)]
    rows = rows[_changes(rows[:, [FRAME, TRACK, CLASS]])]  # A tube has one box a frame.
    starts = _changes(rows[:, [TRACK, CLASS]])
    tubes = np.cumsum(starts) - 1
    if not cut or not len(rows):
        return rows, tubes
    peaks = np.maximum.reduceat(rows[:, SCORE], np.flatnonzero(starts))
    strong = np.flatnonzero(rows[:, SCORE] >= _SHARE_OF_PEAK * peaks[tubes])
    opens = _changes(tubes[strong, None])
    opens[1:] |= np.diff(rows[strong, FRAME]) > _LONGEST_GAP + 1
    firsts, lasts = strong[opens], strong[np.roll(opens, -1)]
    indices = np.arange(len(rows))
    stretches = np.searchsorted(firsts, indices, side="right") - 1
    inside = (stretches >= 0) & (indices <= lasts[stretches])
    return rows[inside], stretches[inside]


def _changes(rows: np.ndarray) -> np.ndarray:
    """Whether each row differs from the one before it. The first one does."""
    differs = np.ones(len(rows), bool)
    differs[1:] = (rows[1:] != rows[:-1]).any(axis=1)
    return differs
