"""From frames to tracked people and, at Colar's rate, observations of them.

Training records these same observations, so Colar learns from what it will see on the robot.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Collection

import numpy as np

from oad_models.streaming.frame import Frame
from oad_models.streaming.observation import Observation, observe
from oad_models.streaming.runner import Runner
from oad_models.streaming.scene import Scene, View
from oad_models.streaming.settings import StreamSettings
from oad_models.streaming.tracker import Tracker

_UNKNOWN_BOX = np.full(4, np.nan)


@dataclass(frozen=True)
class Step:
    ids: list[int]
    observation: Observation
    appearance: Any


class Perception:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        manifest = runner.manifest
        self._timing, self._period = manifest.timing, manifest.timing.step
        crops = manifest.graphs[manifest.graphs_for("act")[0]].inputs.get("crops")
        self._crop_size = crops.shape[-1] if crops else 1
        self.tracker = Tracker()
        self.reset()

    def reset(self) -> None:
        self._scene = Scene(self._runner)
        self._now = self._step_due = 0.0
        self._forget_people()

    def _forget_people(self) -> None:
        self.tracker.reset()
        self._last_step: tuple[Frame, float, dict[int, np.ndarray]] | None = None

    def update(
        self, frame: Frame, now: float, settings: StreamSettings, busy: Collection[int] = ()
    ) -> tuple[View, Step | None]:
        """`now` starts at 0 after a reset. `busy` people are kept when there are too many."""
        elapsed, self._now = now - self._now, now
        interval = settings.key_interval or self._timing.key_interval
        view = self._scene.update(frame, now, elapsed, self.tracker.tracks["box"], interval)
        if view.cut:
            self._forget_people()
        if view.people is None:
            self.tracker.coast(frame, now, view.shift)
        else:
            threshold = settings.person_threshold or self._runner.manifest.person_threshold
            strangers = self.tracker.update(view.people, frame, now, view.shift, threshold)
            # Warped features hold no one new, so a stranger among them is a double.
            if view.fresh:
                self.tracker.admit(strangers, frame, settings.max_people, busy)
            self._warped_boxes = self.tracker.tracks["box"].copy()
        if self._timing.first_step and self._last_step is None:
            self._last_step = frame, now - self._period, {}
            return view, self._step(frame, now, view)
        # The slack keeps jitter in the stamps from putting a step off by a whole frame.
        overdue = now - self._step_due + 0.12 * self._period
        # A fast camera's next frame has no warp to pay for, so a step there keeps latency flat.
        busy_frame = view.people is not None and max(elapsed, overdue + 0.01) < 0.45 * self._period
        return view, None if overdue < 0 or busy_frame else self._step(frame, now, view)

    def _step(self, frame: Frame, now: float, view: View) -> Step | None:
        self._step_due = max(self._step_due + self._period, now + 0.6 * self._period)
        ids, boxes = self.tracker.tracks["id"].tolist(), self.tracker.tracks["box"].copy()
        last = self._last_step
        self._last_step = (frame.keep(), now, dict(zip(ids, boxes))) if ids else None
        if last is None or not ids:
            return None
        earlier, then, known = last
        earlier_boxes = np.array([known.get(person, _UNKNOWN_BOX) for person in ids])
        observation = observe((frame, earlier), boxes, earlier_boxes, now - then, self._crop_size)
        # The appearance is the last warp's, so it is read where people were then.
        drift = (boxes - self._warped_boxes)[:, :2]
        observation.windows[:, :2] -= drift / frame.greys[1].shape[::-1]
        return Step(ids, observation, view.appearance)
