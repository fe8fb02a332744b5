"""ACDnet over time: key frames, their memory, and the warp between them."""

from __future__ import annotations

from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import numpy as np

from oad_models.backends.base import Tensors
from oad_models.streaming.boxes import suppress
from oad_models.streaming.frame import Frame
from oad_models.streaming.runner import Runner
from oad_models.streaming.scheduler import Decision, Scheduler, can_wait, may_coast
from oad_models.streaming.tracker import FOLLOW_THRESHOLD

# Seconds. Frames that arrive in a burst must not suggest a wild speed.
_SHORTEST_FRAME = 0.03
# N_flow corrects only small errors, so its guess goes on at this share of the flow's last rate.
_MOMENTUM = 0.8


@dataclass(frozen=True)
class View:
    """What ACDnet makes of one frame.

    people: corners and score, best first, or None if the frame was not warped.
    appearance: the body parts in the last frame that was.
    shift: how far the whole picture moved since the last frame, in pixels.
    key_frame: this frame went to N_feat.
    fresh: a key frame took effect, so people may appear who were not there before.
    """

    people: np.ndarray | None
    appearance: Any
    shift: np.ndarray
    key_frame: bool = False
    fresh: bool = False
    cut: bool = False


@dataclass(frozen=True)
class _PendingKey:
    outputs: Future[Tensors]
    frame: Frame
    flow: np.ndarray
    due: float


def extract(runner: Runner, frame: Frame) -> Tensors:
    """Run a key frame with no memory."""
    return runner.run(runner.key, {**runner.blank_key_inputs, "image": frame.rgb[None]})


def _people(outputs: Tensors, frame: Frame) -> np.ndarray:
    return suppress(outputs["detections"], FOLLOW_THRESHOLD, frame.size)


class Scene:
    """A key frame takes effect at a time that the stamps decide, however long it takes to extract.

    That is after the bundle's lag, or at the next warp if the people cannot wait. So extraction
    overlaps the frames that follow, and results do not depend on the machine.
    """

    _memory: Any
    _key: Frame
    _flow: np.ndarray

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._lag = runner.manifest.timing.key_lag
        self._scheduler = Scheduler()
        self._pending: _PendingKey | None = None
        self._last: tuple[Frame, float, View] | None = None
        self._stand_still()

    def _stand_still(self) -> None:
        # How fast the flow changes, and the picture's motion in pixels per second.
        self._flow_rate = self._runner.no_flow
        self._velocity = np.zeros(2)

    def update(
        self, frame: Frame, now: float, elapsed: float, people: np.ndarray, interval: int
    ) -> View:
        """`elapsed` is the time since the last frame."""
        if self._last is None or interval == 1:
            view = self._start_over(frame, now, np.zeros(2))
        elif not self._runner.warp:
            if not self._scheduler.count_frame(interval):
                return View(None, self._last[2].appearance, np.zeros(2))
            view = self._start_over(frame, now, np.zeros(2))
        else:
            last, then, view = self._last
            if not interval and may_coast(last, frame, now - then, elapsed):
                return View(None, view.appearance, self._velocity * elapsed)
            view = self._warp((last, frame), (then, now), elapsed, people, interval)
        self._last = frame.keep(), now, view
        return view

    def _warp(
        self,
        frames: tuple[Frame, Frame],
        times: tuple[float, float],
        elapsed: float,
        people: np.ndarray,
        interval: int,
    ) -> View:
        frame, (then, now) = frames[1], times
        fresh = self._pending is not None and now >= self._pending.due
        if fresh:
            self._adopt_pending()
        warped = self._runner.run(
            self._runner.warp,
            {
                "image": frame.rgb[None],
                "key_image": self._key.rgb[None],
                "grey": frame.greys[1][None, None],
                "key_grey": self._key.greys[1][None, None],
                "memory": self._memory,
                "flow": self._flow + self._flow_rate * np.float32(_MOMENTUM * (now - then)),
            },
        )
        change, period = warped["next_flow"] - self._flow, max(now - then, _SHORTEST_FRAME)
        moved = -change.reshape(2, -1).mean(axis=1) * frame.greys[1].shape[::-1]
        shift = moved - self._velocity * (now - then - elapsed)
        self._flow, self._velocity = warped["next_flow"], moved / period
        self._flow_rate = change / np.float32(period)
        found = _people(warped, frame)
        decision = self._scheduler.decide(
            frames, times, self._flow, warped["mismatch"], (people, found), interval
        )
        if decision in (Decision.KEY_NOW, Decision.CUT):
            return self._start_over(frame, now, shift, cut=decision is Decision.CUT)
        if decision is Decision.KEY:
            fresh |= self._pending is not None
            self._take_key(frame, now, self._lag if can_wait(people, frame) else 0.0)
            if not self._lag:
                warped, fresh = self._adopt_pending(), True
                found = self._scheduler.expected
        is_key = decision is Decision.KEY
        return View(found, warped["appearance"], shift, is_key, fresh)

    def _start_over(self, frame: Frame, now: float, shift: np.ndarray, cut: bool = False) -> View:
        outputs = extract(self._runner, frame)
        self._memory, self._key, self._pending = outputs["next_memory"], frame, None
        self._flow = self._runner.no_flow
        self._stand_still()
        self._scheduler.took_key(now)
        self._scheduler.expected = _people(outputs, frame)
        return View(self._scheduler.expected, outputs["appearance"], shift, True, True, cut)

    def _take_key(self, frame: Frame, now: float, lag: float) -> None:
        if self._pending:
            self._adopt_pending()
        inputs = {
            "image": frame.rgb[None],
            "key_image": self._key.rgb[None],
            "memory": self._memory,
            "flow": self._flow,
            "keep": np.ones(1, np.float32),
        }
        outputs = self._runner.start(self._runner.key, inputs)
        self._pending = _PendingKey(outputs, frame, self._flow, now + lag)
        self._scheduler.took_key(now)

    def _adopt_pending(self) -> Tensors:
        assert self._pending is not None
        pending, self._pending = self._pending, None
        outputs = pending.outputs.result()
        self._memory, self._key = outputs["next_memory"], pending.frame
        self._scheduler.expected = _people(outputs, pending.frame)
        # Near enough to the flow towards the new key frame for N_flow to refine.
        self._flow = self._flow - pending.flow
        return outputs
