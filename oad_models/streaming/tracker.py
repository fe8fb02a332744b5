"""Gives each person one id for as long as they stay in view.

Boxes are matched to tracks by overlap, distance and the colours of the clothes. Distance keeps
an id through a fall, where overlap fails; colour keeps it when two people cross.
"""

from __future__ import annotations

import math
from typing import Collection

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from oad_models.streaming.boxes import areas, intersections, iou
from oad_models.streaming.frame import Frame
from oad_models.streaming.scheduler import WARP_PERIOD

# People on the floor score low. So a detection this weak continues the track of someone who was
# once seen for sure, while any other track needs a plausible one.
FOLLOW_THRESHOLD = 0.1
_PLAUSIBLE = 0.2
_SURE = 0.7
# Someone is down when their box is wide, and lower than this share of its greatest height.
_SUNK = 0.6

# Seconds for which an unseen person is still reported, and still awaited.
_REPORT_UNSEEN = 0.35
_AWAIT_INSIDE = 2.0
_AWAIT_AT_EDGE = 0.7
# Seconds after which a track that no strong detection has confirmed is dropped.
_AWAIT_CONFIRMATION = 3.0

# Time constants in seconds.
_BOX_SMOOTHING = 0.03
_CROSSING_SMOOTHING = 0.15
_VELOCITY_SMOOTHING = 0.15
_COLOUR_SMOOTHING = 1.0
_COASTING = 1.0

_NESTED = 0.55
_CROSSING_IOU = 0.1
_CROSSING_TRUST = 0.2

_MAX_COST = 1.6
# A difference of colour this large costs as much as not overlapping at all.
_COLOUR_LEVELS = 70
_COLOUR_ROWS = np.array([0.2, 0.35, 0.5, 0.7])
_COLOUR_COLUMNS = np.array([0.38, 0.5, 0.62])

_TRACK = np.dtype(
    [
        ("id", np.int64),
        ("box", np.float64, 4),
        ("velocity", np.float64, 2),
        ("colours", np.float64, 3 * len(_COLOUR_ROWS)),
        ("score", np.float64),
        ("best", np.float64),
        ("tallest", np.float64),
        ("seen", np.float64),
        ("confirmed", np.float64),
    ]
)


class Tracker:
    """`tracks` is a record array in order of id. Boxes are in the network's pixels."""

    def __init__(self) -> None:
        self.next_id = 1
        self.reset()

    def reset(self) -> None:
        """Forget everyone. Their ids are not given out again."""
        self.tracks = np.zeros(0, _TRACK)
        self.overflow = 0
        self._now = self._looked = 0.0

    def visible(self) -> np.ndarray:
        # A model without a warp looks only at key frames, and nobody goes unseen in between.
        now = min(self._now, self._looked + WARP_PERIOD)
        seen = now - self.tracks["seen"] <= _REPORT_UNSEEN
        return self.tracks[seen if seen.all() else seen | self._on_the_floor()]

    def _on_the_floor(self) -> np.ndarray:
        """The detector often loses someone who has gone down, and they have not left."""
        sides = self.tracks["box"][:, 2:] - self.tracks["box"][:, :2]
        sunk = sides[:, 1] < _SUNK * self.tracks["tallest"]
        return sunk & (sides[:, 0] > sides[:, 1]) & (self.tracks["best"] >= _SURE)

    def coast(self, frame: Frame, now: float, shift: np.ndarray) -> None:
        """Move the known people on at their speed, and by the picture's `shift`."""
        elapsed, self._now = max(now - self._now, 0.0), now
        if len(self.tracks):
            self._predict(elapsed, shift, frame)

    def update(
        self, detections: np.ndarray, frame: Frame, now: float, shift: np.ndarray, threshold: float
    ) -> np.ndarray:
        """Follow the known people. Return the detections that are strong enough to be new ones."""
        self.coast(frame, now, shift)
        self._looked = now
        unmatched = detections[:, 4] >= threshold
        if len(self.tracks):
            if len(detections):
                colours = _colours(detections, frame)
                tracks, found = self._match(detections, colours)
                self._correct(tracks, detections[found], colours[found], threshold)
                unmatched[found] = False
            self._expire(frame)
        return detections[unmatched]

    def admit(self, strangers: np.ndarray, frame: Frame, limit: int, busy: Collection[int]) -> None:
        """Start tracks. Past `limit`, keep the `busy` ids and then the largest people."""
        if not len(strangers) and len(self.tracks) <= limit:
            self.overflow = 0
            return
        present = self.tracks["box"][self.tracks["seen"] == self._now]
        # A box that lies within a known person's, or around it, is a part of that person.
        smaller = np.minimum(areas(strangers)[:, None], areas(present))
        nested = (intersections(strangers, present) > _NESTED * smaller) & (
            iou(strangers, present) > 0.2
        )
        strangers = strangers[~nested.any(axis=1)]
        born = np.zeros(len(strangers), _TRACK)
        born["box"], born["score"] = strangers[:, :4], strangers[:, 4]
        born["best"] = born["score"]
        born["colours"] = _colours(strangers, frame)
        born["seen"] = born["confirmed"] = self._now
        tracks = np.concatenate([self.tracks, born]) if len(born) else self.tracks
        self.overflow = max(len(tracks) - limit, 0)
        if self.overflow:
            # The bonus stops two people of one size from swapping in and out.
            priority = areas(tracks["box"]) * np.where(tracks["id"] > 0, 1.3, 1.0)
            priority[self._now - tracks["seen"] > _REPORT_UNSEEN] = 0
            priority[np.isin(tracks["id"], list(busy))] = np.inf
            tracks = tracks[np.sort(np.argsort(-priority, kind="stable")[:limit])]
        new = np.flatnonzero(tracks["id"] == 0)
        tracks["id"][new] = self.next_id + np.arange(len(new))
        self.next_id += len(new)
        self.tracks = tracks

    def _predict(self, elapsed: float, shift: np.ndarray, frame: Frame) -> None:
        corners, velocity = self.tracks["box"], self.tracks["velocity"]
        step = velocity * elapsed + shift
        # A box stays partly in the image, so that it can be reported and cropped.
        step = np.minimum(step, np.subtract(frame.size, 1) - corners[:, :2])
        step = np.maximum(step, 1 - corners[:, 2:])
        corners[:, :2] += step
        corners[:, 2:] += step
        velocity[self._now - self.tracks["seen"] > _REPORT_UNSEEN] *= math.exp(-elapsed / _COASTING)

    def _match(self, detections: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        corners = self.tracks["box"]
        overlap = iou(corners, detections)
        offsets = corners[:, None] - detections[:, :4]
        size = (corners[:, 2:] - corners[:, :2]).max(axis=1, keepdims=True)
        distance = np.abs(offsets).mean(axis=2) / size
        unlike = np.abs(self.tracks["colours"][:, None] - colours).mean(axis=2) / _COLOUR_LEVELS
        unseen = np.minimum(self._now - self.tracks["seen"], 0.5)[:, None]
        cost = (1 - overlap) + distance + unlike + 0.3 * (unseen + 1 - detections[:, 4]) - 0.2
        weak = detections[:, 4] < _PLAUSIBLE
        cost[weak & ((self.tracks["best"][:, None] < _SURE) | (overlap < 0.2))] = _MAX_COST
        return _cheapest_pairs(cost)

    def _correct(
        self, rows: np.ndarray, detections: np.ndarray, colours: np.ndarray, threshold: float
    ) -> None:
        tracks = self.tracks[rows]
        gap = (self._now - tracks["seen"])[:, None]
        error = detections[:, :4] - tracks["box"]
        # Two people who cross get one box, which says little of either's speed or clothes.
        crossing = np.zeros_like(gap, bool)
        if len(self.tracks) > 1:
            crossing = (iou(tracks["box"], self.tracks["box"]) > _CROSSING_IOU).sum(
                1, keepdims=True
            ) > 1
        trust = np.where(crossing, _CROSSING_TRUST, 1.0)
        gain = -np.expm1(-gap / np.where(crossing, _CROSSING_SMOOTHING, _BOX_SMOOTHING))
        tracks["box"] += gain * error
        # Only what both sides agree on is travel. The rest is a stride, or someone in the way.
        near, far = error[:, :2], error[:, 2:]
        travel = np.maximum(np.minimum(near, far), np.minimum(np.maximum(near, far), 0))
        tracks["velocity"] += trust * gain * travel / (gap + _VELOCITY_SMOOTHING)
        tracks["colours"] += (
            (colours - tracks["colours"]) * trust * np.minimum(gap / _COLOUR_SMOOTHING, 0.15)
        )
        tracks["score"], tracks["seen"] = detections[:, 4], self._now
        tracks["best"] = np.maximum(tracks["best"], tracks["score"])
        tracks["tallest"] = np.maximum(tracks["tallest"], tracks["box"][:, 3] - tracks["box"][:, 1])
        needed = np.where(tracks["best"] < _SURE, 0.75 * threshold, _PLAUSIBLE)
        tracks["confirmed"][tracks["score"] >= needed] = self._now
        self.tracks[rows] = tracks

    def _expire(self, frame: Frame) -> None:
        tracks = self.tracks
        unseen = self._now - tracks["seen"]
        doubted = self._now - tracks["confirmed"] > _AWAIT_CONFIRMATION
        if unseen.max() > _AWAIT_AT_EDGE or doubted.any():
            at_edge = (tracks["box"][:, 0] < 2) | (tracks["box"][:, 2] > frame.size[0] - 2)
            self.tracks = tracks[
                (unseen <= np.where(at_edge, _AWAIT_AT_EDGE, _AWAIT_INSIDE)) & ~doubted
            ]


def _cheapest_pairs(cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns, each used once, where leaving a row out costs _MAX_COST."""
    rows = np.flatnonzero(cost.min(axis=1) < _MAX_COST)
    columns = cost[rows].argmin(axis=1)
    if len(set(columns.tolist())) == len(columns):
        return rows, columns
    # scipy.optimize has a solver too, but importing it takes twice the memory. This one takes a
    # cost of 0 for no edge, hence the offset.
    rows, columns = min_weight_full_bipartite_matching(csr_matrix(np.minimum(cost, _MAX_COST) + 1))
    good = cost[rows, columns] < _MAX_COST
    return rows[good], columns[good]


def _colours(boxes: np.ndarray, frame: Frame) -> np.ndarray:
    """The mean colour at a few heights down the middle of each box."""
    xs = boxes[:, :1] + (boxes[:, 2:3] - boxes[:, :1]) * _COLOUR_COLUMNS
    ys = boxes[:, 1:2] + (boxes[:, 3:4] - boxes[:, 1:2]) * _COLOUR_ROWS
    samples = frame.rgb[ys.astype(int)[:, :, None], xs.astype(int)[:, None]]
    return samples.sum(axis=2).reshape(-1, 3 * len(_COLOUR_ROWS)) / len(_COLOUR_COLUMNS)
