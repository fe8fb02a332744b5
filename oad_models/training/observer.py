"""Turns what a stream's `Perception` observes into tracks, with a bundle's frozen networks."""

from __future__ import annotations

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Callable, Iterable, Iterator, NamedTuple, Sequence

import numpy as np
import torch
from torch.nn import functional

from oad_models import bundle
from oad_models.data import conditions
from oad_models.model import Model
from oad_models.networks.acdnet.model import PARTS
from oad_models.networks.detector import ActionDetector
from oad_models.streaming.frame import Frame
from oad_models.streaming.perception import Perception, Step
from oad_models.streaming.settings import StreamSettings
from oad_models.streaming.tracker import Tracker
from oad_models.training import loop
from oad_models.training.tracks import Track

_BATCH = 8
# From a step's stamp, its boxes in the image's pixels and the tracker to arrays with a row each.
Label = Callable[[float, np.ndarray, Tracker], Sequence[np.ndarray]]


class Seen(NamedTuple):
    """One person, with a row for each step. Without a context, those rows are empty."""

    crops: np.ndarray
    pooled: np.ndarray
    geometry: np.ndarray
    context: np.ndarray


class Observer:
    def __init__(self, model: ActionDetector) -> None:
        self._person = model.person.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._context = model.context

    def follow(
        self,
        model: Model,
        frames: Iterable[conditions.Frame],
        settings: StreamSettings,
        label: Label,
    ) -> Iterator[tuple[Seen, list[np.ndarray]]]:
        """For each person, what was seen of them and what `label` said."""
        perception, origin = Perception(model.runner), None
        steps: dict[int, list[tuple]] = defaultdict(list)
        for rgb, stamp in frames:
            origin = stamp if origin is None else origin
            frame = Frame(rgb, model.runner.image_size)
            _, step = perception.update(frame, round(stamp - origin, 4), settings)
            if step is not None:
                tracker = perception.tracker
                labels = label(stamp, tracker.tracks["box"] * frame.to_input, tracker)
                for person, row in zip(step.ids, zip(*self.see(step), *labels)):
                    steps[person].append(row)
        for rows in steps.values():
            columns = [np.array(column) for column in zip(*rows)]
            yield Seen(*columns[: len(Seen._fields)]), columns[len(Seen._fields) :]

    def see(self, step: Step) -> Seen:
        """Here the rows are the step's people."""
        seen, appearance = step.observation, torch.from_numpy(np.asarray(step.appearance))
        windows, geometry = torch.from_numpy(seen.windows), torch.from_numpy(seen.geometry)
        pooled = self._person.pool(appearance[:, : len(PARTS)], windows)
        context = (
            self._context.pool(appearance, windows, geometry) if self._context else windows[:, :0]
        )
        return Seen(seen.crops, pooled.numpy(), seen.geometry, context.numpy())

    def track(self, seen: Seen, targets: np.ndarray) -> Track:
        """It has as many steps as `targets`."""
        crops, pooled, geometry, context = (torch.from_numpy(each[: len(targets)]) for each in seen)
        # Kernels are tuned for each batch size, so batches have one size.
        padded = functional.pad(crops, (0, 0) * 3 + (0, -len(crops) % _BATCH))
        with loop.mixed_precision(padded.device):
            motion = torch.cat([self._person.motion(each.float()) for each in padded.split(_BATCH)])
        return Track(
            motion[: len(crops)].half(),
            (pooled * 255).round().byte(),
            geometry,
            context.half(),
            torch.from_numpy(targets),
        )


@cache
def observer_for(folder: Path) -> Observer:
    """For a worker process, which has one core."""
    torch.set_num_threads(1)
    return Observer(ActionDetector.from_bundle(bundle.read(folder)))
