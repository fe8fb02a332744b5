"""A model's scores on one part of a benchmark with boxes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Sequence

import numpy as np

from oad_models.data.tube_sets import read_tube_set
from oad_models.data.tubes import TubeClip, TubeSet
from oad_models.errors import OadError
from oad_models.evaluation.benchmark import time_tubes
from oad_models.evaluation.playback import seed_of
from oad_models.evaluation.tables import percent, table
from oad_models.evaluation.workers import Workers
from oad_models.metrics.tubes import VIDEO_IOUS, TubeScores, score_tubes
from oad_models.streaming.settings import StreamSettings


@dataclass(frozen=True)
class BenchmarkReport:
    """`key_interval` is 0 when adaptive, and None when a model in PyTorch used its own.

    Only a bundle's stream has `ms_per_frame`.
    """

    model: str
    benchmark: str
    split: str
    clips: int
    frames: int
    key_interval: int | None
    ms_per_frame: float | None
    scores: TubeScores


@dataclass(frozen=True)
class Trial:
    """The clips that one model is scored on. `classes` are in the model's order."""

    tube_set: TubeSet
    split: str
    clips: list[TubeClip]
    classes: Sequence[str]

    def play(self, workers: Workers, key_interval: int = 0) -> BenchmarkReport:
        """Score the deployed stream. A `key_interval` of 0 leaves it to the bundle."""
        play = partial(time_tubes, settings=StreamSettings(key_interval=key_interval))
        detections, seconds = zip(*workers.map(play, self.clips, self.tube_set.name))
        manifest = workers.model.manifest
        interval = key_interval or manifest.timing.key_interval
        return self.report(manifest.name, detections, interval, sum(seconds))

    def report(
        self,
        model: str,
        detections: Sequence[np.ndarray],
        key_interval: int | None = None,
        seconds: float | None = None,
    ) -> BenchmarkReport:
        scores = score_tubes(self.clips, detections, self.classes, self.tube_set.untrimmed)
        frames = sum(clip.length for clip in self.clips)
        ms = None if seconds is None else 1000 * seconds / frames
        extent = self.tube_set.name, self.split, len(self.clips), frames
        return BenchmarkReport(model, *extent, key_interval, ms, scores)


def prepare_trial(
    benchmark: str,
    data: Path,
    split: str,
    classes: Sequence[str],
    trained_for: str | None,
    limit: int | None = None,
) -> Trial:
    """Check the data and that the model suits it. `limit` is the most clips of each class."""
    same_set = trained_for and trained_for[:-1] == benchmark[:-1]
    if split == "test" and same_set and trained_for != benchmark:
        raise OadError(
            f"the model was trained for {trained_for}, whose training half holds test clips of "
            f"{benchmark}; score it on {trained_for}, or train one for {benchmark}"
        )
    tube_set = read_tube_set(benchmark, data)
    lacking = [name for name in tube_set.classes if name not in classes]
    extra = [name for name in classes if name not in tube_set.classes]
    if lacking or extra:
        cause = f"lacks {', '.join(lacking)}" if lacking else f"also has {', '.join(extra)}"
        raise OadError(f"the model's classes are not those of {benchmark}: it {cause}")
    fit, val = tube_set.held_out()
    clips = {"train": fit, "val": val, "test": tube_set.test}[split]
    if not clips:
        raise OadError(f"{data} has no clips in the {split} split of {benchmark}")
    if limit:
        shuffled = sorted(clips, key=lambda clip: seed_of(clip.name))
        clips = [c for name in classes for c in [x for x in shuffled if x.action == name][:limit]]
    return Trial(tube_set, split, clips, classes)


def format_benchmark(report: BenchmarkReport) -> str:
    scores = report.scores
    rows = [
        _row(name, str(each.tubes), each.frame_ap, *each.video_ap.values(), each.actors_found)
        for name, each in scores.classes.items()
    ]
    rows.append(_row("mean", "", scores.frame_map, *scores.video_map.values(), scores.actors_found))
    header = ("class", "tubes", "frame AP", *(f"video AP {key}" for key in VIDEO_IOUS), "found")
    closing = f"Frame-mAP at IoU 0.5, over all frames: {percent(scores.frame_map)}."
    if report.ms_per_frame is not None:
        closing += f" {report.ms_per_frame:.2f} ms per frame, without decoding."
    if report.key_interval is not None:
        closing += f" Key interval: {report.key_interval or 'adaptive'}."
    title = f"{report.model} on {report.benchmark}, {report.split}"
    return "\n\n".join(
        [f"{title}: {report.clips} clips, {report.frames} frames", table(header, rows), closing]
    )


def _row(name: str, tubes: str, *shares: float) -> tuple[str, ...]:
    return name, tubes, *map(percent, shares)
