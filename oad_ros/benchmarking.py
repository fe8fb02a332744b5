"""`oad eval` on a research benchmark, for a bundle or for a network that is not exported."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from oad_models import OadError, bundle
from oad_models.evaluation.benchmark_floors import FRAME_MEASURES, TUBE_MEASURES
from oad_models.evaluation.benchmark_report import BenchmarkReport, format_benchmark, prepare_trial
from oad_models.evaluation.floors import failures
from oad_models.evaluation.workers import Workers
from oad_models.networks.saved import DESCRIPTION, Saved, read_network
from oad_ros.commands.options import load_model


def benchmark_of(model: str | None) -> str | None:
    """The benchmark that a model was trained for."""
    if not model:
        return None
    saved = _saved(model)
    return saved.benchmark if saved else bundle.read(Path(model).expanduser()).manifest.benchmark


def score_benchmark(args: argparse.Namespace) -> tuple[Any, str, list[str]]:
    """A dataclass with every figure, the same as text, and the floors that were missed."""
    split, saved = args.split or "test", _saved(args.model)
    if split == "all":
        raise OadError("a benchmark is scored on one part: --split test, val or train")
    if saved and args.jobs > 1:
        raise OadError(f"--jobs is for bundles, and {saved.folder} is not one")
    whole_frames = saved is not None and saved.system == "frames"
    measures = FRAME_MEASURES if whole_frames else TUBE_MEASURES
    for floor in args.fail_below:
        if floor.measure not in measures:
            raise OadError(f"--fail-below takes {', '.join(measures)} here, not {floor.measure}")
    if saved and whole_frames:
        return _score_frames(saved, args, split)
    report = _score_network(saved, args, split) if saved else _score_bundle(args, split)
    scores: Any = report.scores
    return report, format_benchmark(report), failures(scores, args.fail_below)


def _saved(model: str | None) -> Saved | None:
    folder = Path(model or bundle.DEFAULT).expanduser()
    return read_network(folder) if (folder / DESCRIPTION).is_file() else None


def _score_bundle(args: argparse.Namespace, split: str) -> BenchmarkReport:
    with Workers(partial(load_model, args), args.jobs) as workers:
        own, classes = workers.model.manifest.benchmark, workers.model.classes
        benchmark = args.benchmark or own
        if not benchmark:
            raise OadError("this model was not trained for a benchmark; name one with --benchmark")
        trial = prepare_trial(benchmark, args.data, split, classes, own, args.limit)
        return trial.play(workers, args.key_interval or 0)


def _score_network(saved: Saved, args: argparse.Namespace, split: str) -> BenchmarkReport:
    if saved.system != "acdnet":
        raise OadError(f"{saved.folder / DESCRIPTION} names an unknown system, {saved.system!r}")
    from oad_models.evaluation.paper import detect_clips  # needs torch

    benchmark = args.benchmark or saved.benchmark
    trial = prepare_trial(benchmark, args.data, split, saved.classes, saved.benchmark, args.limit)
    detections = detect_clips(saved.folder, trial.clips, args.key_interval or 0)
    return trial.report(saved.folder.resolve().name, detections, args.key_interval)


def _score_frames(saved: Saved, args: argparse.Namespace, split: str) -> tuple[Any, str, list[str]]:
    if args.limit or args.key_interval:
        raise OadError("--limit and --key-interval are for the benchmarks with boxes")
    from oad_models.evaluation.frames import evaluate, format_scores  # needs torch

    scores: Any = evaluate(saved.folder, args.benchmark or saved.benchmark, args.data, split)
    return scores, format_scores(scores), failures(scores, args.fail_below)
