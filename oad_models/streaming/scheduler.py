"""How much work a frame gets: a key frame, a warp, or only the tracker's prediction."""

from __future__ import annotations

from enum import Enum, auto
from itertools import chain, repeat

import cv2
import numpy as np

from oad_models.streaming.frame import Frame

# The warp runs at least this often, in seconds, and whenever the picture has changed by this share
# of its contrast. In between, boxes at their last speed are as good as warped ones.
WARP_PERIOD = 0.11
_CHANGED = 0.35

# A key frame's greatest age in seconds, by what has happened since.
_AGE_WHEN_STILL = 1.0
_AGE_WHEN_MOVING = 0.3
_AGE_WHEN_UNEXPLAINED = 0.13
# With frames this far apart, a late key frame would be staler than it is worth.
_SLOW_CAMERA = 0.19

# A cell is unexplained when the warp misses it by this share of the image's contrast.
_UNEXPLAINED = 0.3
_NOISE_LEVELS = 5.0
_LOST = 0.4
_STRANGER_CELLS = 6
# Of the image's height.
_SMALL = 0.3
# Someone whom the key frame scored above the first is lost below the second share of that.
_CLEAR, _FADED = 0.55, 0.75
# Shifts are shares of half the image.
_MOVED = 0.015
_TURNED = 0.125
_DROPPED = 0.06
_SAME_SCENE_CORRELATION = 0.6


class Decision(Enum):
    WARP = auto()
    KEY = auto()
    """Extract a key frame, and warp the old one until the lag has passed."""
    KEY_NOW = auto()
    """The warp is of no use: wait for a key frame, and forget the memory."""
    CUT = auto()
    """As KEY_NOW, and the people in view are no longer the same."""


class Scheduler:
    """`expected` is what N_det found in the key frame that is being warped."""

    def __init__(self) -> None:
        self._key_time = 0.0
        self._frames_since_key = 0
        self.expected = np.zeros((0, 5))

    def took_key(self, now: float) -> None:
        self._key_time, self._frames_since_key = now, 0

    def count_frame(self, interval: int) -> bool:
        """Whether this frame is `interval` frames past the key frame."""
        self._frames_since_key += 1
        return self._frames_since_key >= interval

    def decide(
        self,
        frames: tuple[Frame, Frame],
        times: tuple[float, float],
        flow: np.ndarray,
        mismatch: np.ndarray,
        boxes: tuple[np.ndarray, np.ndarray],
        interval: int,
    ) -> Decision:
        """Judge the second of two warped frames. `boxes` are the tracker's, and the warp's."""
        people, found = boxes
        is_due, contrast = self.count_frame(interval), _contrast(frames[1].greys[1])
        lost = cv2.mean(mismatch)[0] > _LOST * contrast
        if lost and _is_cut(*frames):
            return Decision.CUT
        if interval:
            return Decision.KEY if is_due else Decision.WARP
        if lost or times[1] - times[0] >= _SLOW_CAMERA or _lost_someone(self.expected, found):
            return Decision.KEY_NOW
        age = times[1] - self._key_time + 1e-3
        if age < _AGE_WHEN_UNEXPLAINED:
            return Decision.WARP
        unexplained = mismatch > max(_UNEXPLAINED * contrast, _NOISE_LEVELS)
        shift = np.abs(flow)
        oldest = _AGE_WHEN_MOVING if unexplained.any() or shift.max() > _MOVED else _AGE_WHEN_STILL
        # Someone who moves up or down is changing posture, which no warp can follow.
        dropped = np.ptp(flow[0, 1]) > _DROPPED
        if dropped or shift.mean() > _TURNED or _is_stranger(unexplained, people, frames[1]):
            oldest = _AGE_WHEN_UNEXPLAINED
        return Decision.KEY if age >= oldest else Decision.WARP


def may_coast(warped: Frame, frame: Frame, age: float, frame_period: float) -> bool:
    """Whether the warp of `age` seconds ago will do for this frame, and until the next."""
    if age + frame_period > WARP_PERIOD:
        return False
    change = cv2.norm(frame.thumbnail, warped.thumbnail, cv2.NORM_L1) / frame.thumbnail.size
    return bool(change < _CHANGED * _contrast(frame.thumbnail))


def can_wait(people: np.ndarray, frame: Frame) -> bool:
    """Whether the warp can carry everyone through a key frame's lag.

    It trails small people. With nobody in view, a lag would only keep whoever enters waiting.
    """
    sides = (people[:, 2:] - people[:, :2]).max(axis=1)
    return len(people) > 0 and bool(sides.min() > _SMALL * frame.network_size[0])


def _contrast(grey: np.ndarray) -> float:
    return float(cv2.meanStdDev(grey)[1].item() + _NOISE_LEVELS)


def _lost_someone(expected: np.ndarray, found: np.ndarray) -> bool:
    """The scale map fades out whoever is too quick for N_flow. Both are sorted by score."""
    before, after = expected[:, 4].tolist(), chain(found[:, 4].tolist(), repeat(0.0))
    return any(old > _CLEAR and new < _FADED * old for old, new in zip(before, after))


def _is_stranger(unexplained: np.ndarray, people: np.ndarray, frame: Frame) -> bool:
    """Whether something changed away from everyone who is known, as when someone enters."""
    elsewhere = unexplained.copy()
    stride = frame.rgb.shape[0] // len(unexplained)
    for left, top, right, bottom in (people / stride).astype(int).tolist():
        elsewhere[max(top - 2, 0) : bottom + 3, max(left - 2, 0) : right + 3] = False
    return int(np.count_nonzero(elsewhere)) >= _STRANGER_CELLS


def _is_cut(before: Frame, after: Frame) -> bool:
    """A fast turn or a change of light leaves the picture's middle findable, and a cut does not."""
    old, new = (
        cv2.resize(frame.greys[1], (40, 32), interpolation=cv2.INTER_AREA)
        for frame in (before, after)
    )
    correlation = cv2.matchTemplate(new, old[4:-4, 8:-8], cv2.TM_CCOEFF_NORMED)
    return bool(correlation.max() < _SAME_SCENE_CORRELATION)
