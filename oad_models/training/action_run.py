"""The second half of a training run: from a model that sees people to one that names actions."""

from __future__ import annotations

import logging
import shutil
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Mapping, Sequence

import torch

import oad_models
from oad_models.data.catalogue import load_clips
from oad_models.data.postures import posture_photos
from oad_models.data.rooms import room_photos
from oad_models.evaluation.workers import Workers
from oad_models.manifest import ActionSpec
from oad_models.networks.detector import ActionDetector
from oad_models.networks.export import export
from oad_models.teaching import bank
from oad_models.training import processes
from oad_models.training.bank import make_bank
from oad_models.training.colar_stage import train_colar
from oad_models.training.people_run import describe
from oad_models.training.recipe import Recipe
from oad_models.training.recording import Job, record
from oad_models.training.thresholds import choose_thresholds
from oad_models.training.tracks import TrackStore

_LOG = logging.getLogger(__name__)
# About this many retakes or puppets go in a shard, which is what a kill can lose.
_SHARD = 100
_BACKDROPS = 25


class ActionRun:
    def __init__(
        self, recipe: Recipe, data: Path, work: Path, device: torch.device, jobs: int
    ) -> None:
        self.recipe, self.data, self.work, self.device, self.jobs = recipe, data, work, device, jobs
        self.clips = load_clips(data, [name for name, use in recipe.videos.items() if use.takes])
        self._observer = work / "observer"

    def run(self, model: ActionDetector, out: Path) -> None:
        self.record(model)
        self.colar(model)
        if processes.is_first():
            self.export(model, self.thresholds(model), out, self.bank())

    def record(self, model: ActionDetector) -> None:
        """Colar is untrained in the bundle that records, and is not run."""
        with processes.first_process_first():
            if not self._observer.exists():
                self.export(model, self.recipe.actions, self._observer)
            (self.work / "tracks").mkdir(exist_ok=True)
            jobs = [job for _, jobs in self.groups.values() for job in jobs]
            missing = [job for job in jobs if not job.shard.exists()]
            if missing:
                _LOG.info("recording %d shards of tracks", len(missing))
                with self._workers(self._observer) as workers:
                    workers.map(record, missing, "recording")

    def colar(self, model: ActionDetector) -> None:
        store = self.store
        _LOG.info("%d tracks, %d steps", len(store.lengths), len(store.targets))
        model.to(self.device)
        schedule = self.recipe.schedules["colar"]
        train_colar(model, store, self.recipe.actions, schedule, self.work / "colar.pt")

    def thresholds(self, model: ActionDetector) -> list[ActionSpec]:
        untuned = self.work / "untuned"
        shutil.rmtree(untuned, ignore_errors=True)
        self.export(model, self.recipe.actions, untuned)
        with self._workers(untuned) as workers:
            return choose_thresholds(workers, [clip for clip in self.clips if clip.split == "val"])

    def bank(self) -> dict[str, bytes]:
        return {bank.FILE: make_bank(self.store)}

    def export(
        self,
        model: ActionDetector,
        actions: Sequence[ActionSpec],
        folder: Path,
        extras: Mapping[str, bytes] | None = None,
    ) -> None:
        export(model, {**self.description(), "actions": actions}, folder, extras)

    def description(self) -> dict[str, Any]:
        return describe(self.recipe)

    @cached_property
    def store(self) -> TrackStore:
        groups = [(share, [job.shard for job in jobs]) for share, jobs in self.groups.values()]
        return TrackStore(groups, self.device)

    @cached_property
    def groups(self) -> dict[str, tuple[float, list[Job]]]:
        """Each kind of track's share of the training draws, and the jobs that record it."""
        recipe, groups = self.recipe, {}

        def job(name: str, number: int, takes: int, **material: Sequence) -> Job:
            shard = self.work / "tracks" / f"{name}-{number}.pt"
            return Job(shard, self._observer, takes, alone=True, **material)

        for name, use in recipe.videos.items():
            clips = [clip for clip in self.clips if (clip.source, clip.split) == (name, "train")]
            count = min(len(clips) * use.takes // _SHARD + 1, len(clips))
            jobs = [job(name, n, use.takes, clips=clips[n::count]) for n in range(count)]
            groups[name] = use.track_share, jobs
        photos = posture_photos(self.data, recipe.postures.count) if recipe.postures.count else []
        count = -(-len(photos) // _SHARD)
        jobs = [job("postures", n, 1, photos=photos[n::count]) for n in range(count)]
        groups["postures"] = recipe.postures.track_share, jobs
        rooms = room_photos(self.data, "train") if recipe.puppets.count else []
        stride = len(rooms) // _BACKDROPS + 1
        jobs = [
            job(
                "puppets",
                n,
                min(_SHARD, recipe.puppets.count),
                backdrops=rooms[n % stride :: stride],
            )
            for n in range(-(-recipe.puppets.count // _SHARD))
        ]
        groups["puppets"] = recipe.puppets.track_share, jobs
        return groups

    def _workers(self, bundle: Path) -> Workers:
        return Workers(partial(oad_models.load, bundle, threads=1), self.jobs)
