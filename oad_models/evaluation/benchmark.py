"""Playing a benchmark's clips through the deployed stream."""

from __future__ import annotations

import time
from typing import Callable

import numpy as np

from oad_models.data.tubes import TubeClip
from oad_models.errors import OadError
from oad_models.metrics.linking import COLUMNS
from oad_models.model import Model
from oad_models.streaming.settings import StreamSettings


def play_tubes(model: Model, clip: TubeClip, settings: StreamSettings | None = None) -> np.ndarray:
    """A row for each frame, person and class: frame, id, class index, score, x1, y1, x2, y2.

    A new stream sees the frames in order, from the first. The score is the person's times the
    action's probability.
    """
    return time_tubes(model, clip, settings)[0]


def time_tubes(
    model: Model,
    clip: TubeClip,
    settings: StreamSettings | None = None,
    clock: Callable[[], float] = time.perf_counter,
) -> tuple[np.ndarray, float]:
    """Those rows, and the seconds that the stream took."""
    # Decoded first, since a key frame would otherwise be extracted meanwhile, off the clock.
    frames, stream = list(clip.frames()), model.stream(settings)
    started = clock()
    results = [stream.update(rgb, index / clip.fps) for index, rgb in enumerate(frames)]
    stream.close()
    seconds = clock() - started
    if any(result.fault for result in results):
        raise OadError(f"the model gave numbers that are not finite on {clip.path}")
    rows = [
        (frame, person.id, index, person.score * person.actions[name], *person.box)
        for frame, result in enumerate(results)
        for person in result.people
        for index, name in enumerate(model.classes)
    ]
    return np.array(rows, np.float64).reshape(-1, COLUMNS), seconds
