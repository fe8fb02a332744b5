"""Frame-mAP and video-mAP (Gkioxari and Malik 2015), with Pascal VOC's all-point AP.

A clip's detections are one N x 8 array: frame, track id, class index, score, x1, y1, x2, y2.
Every frame counts, so a box on a frame without annotation is a false alarm.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Sequence

import numpy as np

from oad_models.data.tubes import Tube, TubeClip
from oad_models.errors import OadError
from oad_models.metrics.linking import BOX, CLASS, COLUMNS, FRAME, SCORE, form_tubes, link
from oad_models.metrics.ranking import UNMATCHED, all_point_ap, match
from oad_models.streaming.boxes import areas

__all__ = ["VIDEO_IOUS", "ClassScores", "TubeScores", "link", "score_tubes"]

_TUBE_IOUS = np.array([20, *range(50, 100, 5)]) / 100
# Each reported figure is the mean over these of _TUBE_IOUS.
VIDEO_IOUS = {"0.2": slice(1), "0.5": slice(1, 2), "0.75": slice(6, 7), "0.5:0.95": slice(1, None)}


@dataclass(frozen=True)
class ClassScores:
    """`boxes` and `tubes` count the annotation. `video_ap` has the keys of VIDEO_IOUS."""

    boxes: int
    tubes: int
    frame_ap: float
    video_ap: dict[str, float]
    actors_found: float


@dataclass(frozen=True)
class TubeScores:
    """Shares from 0 to 1. A class with no annotation is left out of `classes` and of the means.

    actors_found: the share of annotated boxes on which there is a box of any class and score.
    """

    frame_map: float
    video_map: dict[str, float]
    actors_found: float
    classes: dict[str, ClassScores]


def score_tubes(
    clips: Sequence[TubeClip],
    detections: Sequence[np.ndarray],
    classes: Sequence[str],
    untrimmed: bool = False,
    frame_iou: float = 0.5,
) -> TubeScores:
    """`detections` has an array for each clip. With `untrimmed`, tracks are cut in time."""
    if len(clips) != len(detections):
        raise ValueError(f"{len(detections)} arrays of detections for {len(clips)} clips")
    if not any(clip.tubes for clip in clips):
        raise OadError("there are no annotated clips to score")
    by_frame, by_tube = [], []
    boxes: Counter[str] = Counter()
    found: Counter[str] = Counter()
    for clip, given in zip(clips, detections):
        rows = np.asarray(given, np.float64).reshape(-1, COLUMNS)
        if not np.isfinite(rows).all():
            raise OadError(f"the detections of {clip.name} are not all finite numbers")
        truth = [(tube, classes.index(tube.action)) for tube in clip.tubes]
        outcomes, seen = _match_frames(rows, truth, frame_iou)
        by_frame.append(outcomes)
        by_tube.append(_match_tubes(*form_tubes(rows, untrimmed), truth))
        for tube, count in zip(clip.tubes, seen):
            boxes[tube.action] += len(tube.boxes)
            found[tube.action] += count
    tubes = Counter(tube.action for clip in clips for tube in clip.tubes)
    frames, videos = np.vstack(by_frame), np.vstack(by_tube)
    scores = {}
    for index, name in enumerate(classes):
        if tubes[name]:
            (frame_ap,), video_ap = (
                _aps(frames, index, boxes[name]),
                _aps(videos, index, tubes[name]),
            )
            means = {key: float(np.mean(video_ap[part])) for key, part in VIDEO_IOUS.items()}
            share = found[name] / boxes[name]
            scores[name] = ClassScores(boxes[name], tubes[name], frame_ap, means, share)
    return TubeScores(
        float(np.mean([each.frame_ap for each in scores.values()])),
        {key: float(np.mean([s.video_ap[key] for s in scores.values()])) for key in VIDEO_IOUS},
        sum(found.values()) / sum(boxes.values()),
        scores,
    )


def _aps(outcomes: np.ndarray, index: int, truths: int) -> list[float]:
    """An outcome is a row of class, score, and whether it is right at each IoU."""
    scores, *hits = outcomes[outcomes[:, 0] == index, 1:].T
    return [all_point_ap(scores, each, truths) for each in hits]


def _match_frames(
    rows: np.ndarray, truth: list[tuple[Tube, int]], threshold: float
) -> tuple[np.ndarray, list[int]]:
    """Each row's outcome, and on how many frames of each true tube there is any box."""
    frames = rows[:, FRAME].astype(int)
    overlaps, own = _overlaps(rows, truth)
    close = overlaps >= threshold
    found, tubes = np.nonzero(close & own)
    hits = match(rows[:, SCORE], found, frames[found] * len(truth) + tubes, overlaps[found, tubes])
    seen = [len(np.unique(frames[column])) for column in close.T]
    return np.column_stack([rows[:, [CLASS, SCORE]], hits != UNMATCHED]), seen


def _match_tubes(rows: np.ndarray, tubes: np.ndarray, truth: list[tuple[Tube, int]]) -> np.ndarray:
    """Each tube's outcome."""
    _, starts, lengths = np.unique(tubes, return_index=True, return_counts=True)
    first, end = rows[starts, FRAME, None], rows[starts + lengths - 1, FRAME, None] + 1
    scores = np.bincount(tubes, rows[:, SCORE]) / lengths
    span = np.maximum(end, [tube.end for tube, _ in truth])
    span -= np.minimum(first, [tube.first for tube, _ in truth])
    # The IoU in time, times the mean IoU of the frames that both cover, is this sum over `span`.
    overlaps = np.add.reduceat(np.multiply(*_overlaps(rows, truth)), starts) / span
    hits = []
    for threshold in _TUBE_IOUS:
        pairs = np.nonzero(overlaps >= threshold)
        hits.append(match(scores, pairs[0], pairs[1], overlaps[pairs]) != UNMATCHED)
    return np.column_stack([rows[starts, CLASS], scores, *hits])


def _overlaps(rows: np.ndarray, truth: list[tuple[Tube, int]]) -> tuple[np.ndarray, np.ndarray]:
    """Rows x true tubes: the IoU on the row's frame, and whether the class is the same."""
    overlaps = np.zeros((len(rows), len(truth)))
    for column, (tube, _) in zip(overlaps.T, truth):
        during = (rows[:, FRAME] >= tube.first) & (rows[:, FRAME] < tube.end)
        ours = rows[during, BOX]
        theirs = tube.boxes[rows[during, FRAME].astype(int) - tube.first].astype(np.float64)
        sides = np.minimum(ours[:, 2:], theirs[:, 2:]) - np.maximum(ours[:, :2], theirs[:, :2])
        shared = np.maximum(sides, 0).prod(axis=1)
        column[during] = shared / np.maximum(areas(ours) + areas(theirs) - shared, 1e-9)
    return overlaps, rows[:, CLASS, None] == [index for _, index in truth]
