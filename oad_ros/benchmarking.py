"""`oad eval` on a research benchmark, for a bundle or for a network that is not exported."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import Any, List, Sequence, Tuple

from oad_models import OadError, bundle
from oad_models.evaluation.benchmark_floors import FRAME_MEASURES, TUBE_MEASURES
from oad_models.evaluation.benchmark_report import (
    BenchmarkReport,
    Trial,
    format_benchmark,
    prepare_trial,
)
from oad_models.evaluation.floors import failures
from oad_models.evaluation.workers import Workers
from oad_models.networks.saved import DESCRIPTION, read_network
from oad_ros.commands.options import load_model

# A dataclass with every figure, the same as text, and the floors that were missed.
Outcome = Tuple[Any, str, List[str]]


def benchmark_of(model: str | None) -> str | None:
    """The benchmark that a model was trained for."""
    return _describe(_folder(model))[0] if model else None


def score_benchmark(args: argparse.Namespace) -> Outcome:
    split, folder = args.split or "test", _folder(args.model)
    system = read_network(folder).system if (folder / DESCRIPTION).is_file() else None
    if system not in (None, "acdnet", "frames"):
        raise OadError(f"{folder / DESCRIPTION} names an unknown system, {system!r}")
    if split == "all":
        raise OadError("a benchmark is scored on one part: --split test, val or train")
    in_torch = system or args.paper_protocol
    if in_torch and args.jobs > 1:
        raise OadError("--jobs is for a bundle's stream, and this model is scored in PyTorch")
    measures = FRAME_MEASURES if system == "frames" else TUBE_MEASURES
    for floor in args.fail_below:
        if floor.measure not in measures:
            raise OadError(f"--fail-below takes {', '.join(measures)} here, not {floor.measure}")
    if system == "frames":
        return _score_frames(folder, args, split)
    report = _score_paper(folder, args, split) if in_torch else _score_stream(args, split)
    scores: Any = report.scores
    return report, format_benchmark(report), failures(scores, args.fail_below)


def _folder(model: str | None) -> Path:
    return Path(model or bundle.DEFAULT).expanduser()


def _describe(folder: Path) -> tuple[str | None, Sequence[str]]:
    """A model's benchmark and classes, without loading its networks."""
    if (folder / DESCRIPTION).is_file():
        saved = read_network(folder)
        return saved.benchmark, saved.classes
    manifest = bundle.read(folder).manifest
    return manifest.benchmark, [action.name for action in manifest.trained_actions()]


def _trial(args: argparse.Namespace, split: str, own: str | None, classes: Sequence[str]) -> Trial:
    benchmark = args.benchmark or own
    if not benchmark:
        raise OadError("this model was not trained for a benchmark; name one with --benchmark")
    return prepare_trial(benchmark, args.data, split, classes, own, args.limit)


def _score_stream(args: argparse.Namespace, split: str) -> BenchmarkReport:
    with Workers(partial(load_model, args), args.jobs) as workers:
        trial = _trial(args, split, workers.model.manifest.benchmark, workers.model.classes)
        return trial.play(workers, args.key_interval or 0)


def _score_paper(folder: Path, args: argparse.Namespace, split: str) -> BenchmarkReport:
    from oad_models.evaluation.paper import detect_clips  # needs torch

    trial = _trial(args, split, *_describe(folder))
    detections = detect_clips(folder, trial.clips, args.key_interval or 0)
    name = f"{folder.resolve().name} (the paper's protocol)"
    return trial.report(name, detections, args.key_interval)


def _score_frames(folder: Path, args: argparse.Namespace, split: str) -> Outcome:
    if args.limit or args.key_interval or args.paper_protocol:
        raise OadError("--limit, --key-interval and --paper-protocol are for benchmarks with boxes")
    from oad_models.evaluation.frames import evaluate, format_scores  # needs torch

    benchmark = args.benchmark or read_network(folder).benchmark
    scores: Any = evaluate(folder, benchmark, args.data, split)
    return scores, format_scores(scores), failures(scores, args.fail_below)
