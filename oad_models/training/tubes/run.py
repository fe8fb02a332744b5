"""From a model that finds people to one that names a benchmark's actions."""

from __future__ import annotations

import logging
import zlib
from functools import partial
from pathlib import Path

import torch

import oad_models
from oad_models import bundle
from oad_models.data.tube_sets import read_tube_set
from oad_models.errors import OadError
from oad_models.evaluation.workers import Workers
from oad_models.manifest import ActionSpec, Timing
from oad_models.networks.detector import ActionDetector
from oad_models.networks.export import export
from oad_models.training import acdnet_stages, processes
from oad_models.training.colar_stage import train_exclusive_colar
from oad_models.training.context import Run
from oad_models.training.tracks import TrackStore
from oad_models.training.tubes import actors
from oad_models.training.tubes.probe import fit_probe
from oad_models.training.tubes.recipe import Recipe
from oad_models.training.tubes.recording import Job, record

_LOG = logging.getLogger(__name__)
# Clips in a shard, which is what a kill can lose.
_SHARD = 150
_FOLDS = 4


def train(recipe: Recipe, run: Run) -> None:
    stages = TubeRun(recipe, run)
    model = stages.start()
    stages.actors(model)
    with processes.first_process_first():
        stages.record(model)
    stages.colar(model)
    if processes.is_first():
        stages.export(model, run.out, recipe.key_interval, whole=False)


class TubeRun:
    def __init__(self, recipe: Recipe, run: Run) -> None:
        self.recipe, self.run = recipe, run
        self.data = read_tube_set(recipe.benchmark, run.data)
        self.fit, self.val = self.data.held_out()
        self.base = self._base()
        self._observer = run.work / "observer"

    def _base(self) -> bundle.Bundle:
        recipe, path = self.recipe, self.run.perception
        if path is None:
            raise OadError("this recipe needs --perception: a bundle from the recipe `people`")
        base = bundle.read(path).untaught()
        if base.manifest.architecture.get("backbone") != recipe.sizes().backbone:
            raise OadError(f"{path} does not have the backbone of the preset {recipe.preset}")
        # The robot's recipe takes its JHMDB clips from the first split's training half.
        seen = self.data.credit.name in (source.name for source in base.manifest.data)
        if seen and recipe.benchmark != "jhmdb1":
            raise OadError(f"{path} has learnt from clips that {recipe.benchmark} tests")
        return base

    def start(self) -> ActionDetector:
        model = ActionDetector(self.recipe.sizes(), len(self.data.classes))
        model.load_parts(self.base, "acdnet.", "person.flow.")
        return model.to(self.run.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def actors(self, model: ActionDetector) -> None:
        """It never sees the held-out clips, so their boxes are as loose as a test clip's."""
        frames = self.run.work / "frames.pt"
        with processes.first_process_first():
            if not frames.exists():
                actors.gather_frames(self.fit, self.recipe.frames_per_clip, frames)
        acdnet_stages.prepare(model.acdnet, self.run.device)
        actors.train_actors(model.acdnet, frames, self.recipe.actors, self.run.work / "actors.pt")

    def folds(self) -> list[list[Job]]:
        """The jobs that record each fold. No source video is in two, and the last is held out."""
        (folder := self.run.work / "tracks").mkdir(exist_ok=True)
        folds = [
            [clip for clip in self.fit if zlib.crc32(clip.group.encode()) % _FOLDS == fold]
            for fold in range(_FOLDS)
        ]
        return [
            [
                Job(folder / f"{fold}-{take}-{n}.pt", self._observer, clips[n : n + _SHARD], take)
                for take in range(self.recipe.takes)
                for n in range(0, len(clips), _SHARD)
            ]
            for fold, clips in enumerate(folds if self.recipe.hold_out else [*folds, self.val])
        ]

    def record(self, model: ActionDetector) -> None:
        """The bundle that records has an untrained Colar, and the cheaper adaptive key frames."""
        if not self._observer.exists():
            self.export(model, self._observer, key_interval=0)
        missing = [job for jobs in self.folds() for job in jobs if not job.shard.exists()]
        _LOG.info("recording %d shards of tracks", len(missing))
        with Workers(partial(oad_models.load, self._observer, threads=1), self.run.jobs) as workers:
            workers.map(record, missing, "recording")

    def probe(self, model: ActionDetector) -> TrackStore:
        """Fit the probe, and return the tracks with scores from probes that have not seen them."""
        groups = [
            (sum(len(job.clips) for job in jobs), [job.shard for job in jobs])
            for jobs in self.folds()
        ]
        store = TrackStore(groups, self.run.device)
        folds = zip(*(each.split(store.group_steps) for each in (store.context, store.targets)))
        assert model.context is not None
        store.context = torch.cat(fit_probe(model.context, list(folds), self.recipe.ridge))
        return store

    def colar(self, model: ActionDetector, name: str = "colar") -> None:
        head, checkpoint = self.recipe.colar, self.run.work / f"{name}.pt"
        store = self.probe(model.to(self.run.device))
        train_exclusive_colar(model, store, head.consistency, head.schedule, checkpoint)

    def export(
        self, model: ActionDetector, folder: Path, key_interval: int, whole: bool = True
    ) -> None:
        credits = {source.name: source for source in (*self.base.manifest.data, self.data.credit)}
        description = {
            "name": f"{self.recipe.benchmark}-{self.recipe.preset}",
            "benchmark": self.recipe.benchmark,
            "actions": [ActionSpec(name=name) for name in self.data.classes],
            "person_threshold": self.recipe.person_threshold,
            # A benchmark scores the first frame too, and does not reward the flat latency of a lag.
            "timing": Timing(first_step=True, key_lag=0, key_interval=key_interval),
            "data": list(credits.values()),
        }
        export(model, description, folder, whole=whole)
