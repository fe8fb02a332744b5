"""Score a model on your own labelled videos and bags, on the public video sets or a benchmark."""

from __future__ import annotations

import argparse
import json
import sys
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Callable

from oad_models import OadError
from oad_models.data.catalogue import READERS
from oad_models.data.clips import SPLITS
from oad_models.data.frame_sets import FRAME_BENCHMARKS
from oad_models.data.tube_sets import TUBE_BENCHMARKS
from oad_models.evaluation.benchmark_floors import BenchmarkFloor
from oad_models.evaluation.floors import Floor, failures
from oad_models.evaluation.playback import CONDITIONS
from oad_models.evaluation.report import CHECKS, evaluate
from oad_models.evaluation.tables import format_report
from oad_models.evaluation.workers import Workers
from oad_ros.benchmarking import Outcome, benchmark_of, score_benchmark
from oad_ros.commands.options import add_model_arguments, load_model, positive_float, positive_int
from oad_ros.outputs import new_file
from oad_ros.scoring import score_own_recordings

BELOW_FLOOR = 3  # the exit code; 1 is for bad input, and 2 for bad arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        type=Path,
        metavar="DATA",
        help="a video, a bag or a folder of them; a folder with one folder per public set; "
        "or a benchmark's folder",
    )
    parser.add_argument(
        "--jobs", type=positive_int, default=1, metavar="N", help="processes (default: 1)"
    )
    parser.add_argument(
        "--fail-below",
        type=_floor,
        action="append",
        default=[],
        metavar="SCORE=LEAST",
        help=f"exit with {BELOW_FLOOR} below recall=0.8, say, or fall.precision=0.9, "
        "or frame_map=0.56 on a benchmark; may be repeated",
    )
    parser.add_argument("--json", metavar="FILE", help="write every figure and every mistake")
    parser.add_argument("--overwrite", action="store_true", help="replace the files to write")
    own = _add_own_arguments(parser.add_argument_group("your own recordings"))
    sets = _add_set_arguments(parser.add_argument_group("the public sets"))
    parts = _add_part_arguments(parser.add_argument_group("the public sets and the benchmarks"))
    benchmarks = _add_benchmark_arguments(parser.add_argument_group("the benchmarks"))
    parser.set_defaults(options=(own, sets, parts, benchmarks))
    add_model_arguments(parser)


def _add_own_arguments(group: argparse._ArgumentGroup) -> list[str]:
    add = group.add_argument
    added = [
        add(
            "--labels",
            type=Path,
            action="append",
            metavar="FILE",
            help="a CSV, or an export of CVAT, Label Studio or ELAN; may be repeated "
            "(default: the file with the recording's name, or labels.csv)",
        ),
        add(
            "--label-fps",
            type=positive_float,
            metavar="FPS",
            help="the rate at which labels count frames, which Label Studio does not export",
        ),
        add("--skip-unknown", action="store_true", help="drop labels that the model cannot raise"),
        add("--actions", nargs="+", metavar="ACTION", help="score only these (default: all)"),
        add("--topic", help="a bag's image topic (default: its only camera)"),
        add("--recorded", action="store_true", help="score a bag's events, and not its images"),
        add("--events-topic", metavar="TOPIC", help="the same, for one of several event topics"),
        add("--params-file", type=Path, metavar="FILE", help="run with these node parameters"),
        add("--html", metavar="FILE", help="write a report, with timelines and thumbnails"),
        add(
            "--false-per-hour",
            type=_rate,
            metavar="RATE",
            help="fit each action's threshold to this rate of false alarms",
        ),
        add("--thresholds", metavar="FILE", help="write that fit as a parameter file for the node"),
    ]
    return [action.dest for action in added]


def _add_set_arguments(group: argparse._ArgumentGroup) -> list[str]:
    add = group.add_argument
    added = [
        add(
            "--sources",
            nargs="+",
            choices=READERS,
            metavar="SET",
            help=f"any of {', '.join(READERS)} (default: those in DATA)",
        ),
        add(
            "--condition",
            nargs="+",
            choices=(*CONDITIONS, *CHECKS, "all"),
            metavar="NAME",
            help=f"ways to play the clips: {', '.join(CONDITIONS)}; "
            f"further checks: {', '.join(CHECKS)}; or all (default: plain)",
        ),
    ]
    return [action.dest for action in added]


def _add_part_arguments(group: argparse._ArgumentGroup) -> list[str]:
    add = group.add_argument
    add("--split", choices=(*SPLITS, "all"), help="whose clips (default: test)")
    add("--limit", type=positive_int, metavar="N", help="play N clips at most per set and action")
    return ["split", "limit"]


def _add_benchmark_arguments(group: argparse._ArgumentGroup) -> list[str]:
    add = group.add_argument
    add(
        "--benchmark",
        choices=TUBE_BENCHMARKS + FRAME_BENCHMARKS,
        metavar="NAME",
        help="one of %(choices)s (default: the model's)",
    )
    add(
        "--key-interval",
        type=positive_int,
        metavar="N",
        help="take every Nth frame as a key frame (default: as the model does)",
    )
    add(
        "--paper-protocol",
        action="store_true",
        help="score a bundle of the paper preset in PyTorch, with NMS by class and no tracker",
    )
    return ["benchmark", "key_interval", "paper_protocol"]


def run(args: argparse.Namespace) -> int:
    own, sets, parts, benchmarks = (_given(args, names) for names in args.options)
    if benchmarks and own + sets:
        raise OadError(f"{benchmarks[0]} is for a benchmark, and {(own + sets)[0]} is not")
    if own and sets + parts:
        other = (sets + parts)[0]
        raise OadError(f"{own[0]} is for your own recordings, and {other} for the public sets")
    if args.jobs > 1:
        args.threads = args.threads or 1
    if benchmarks or (not own + sets and args.data.is_dir() and benchmark_of(args.model)):
        failed = _publish(score_benchmark, args)
    elif any(isinstance(floor, BenchmarkFloor) for floor in args.fail_below):
        raise OadError("only a benchmark has an mAP; --fail-below takes recall or precision here")
    elif sets + parts or (not own and any((args.data / name).is_dir() for name in READERS)):
        failed = _publish(_score_sets, args)
    else:
        failed = score_own_recordings(args)
    for failure in failed:
        print(f"oad: {failure}", file=sys.stderr)
    return BELOW_FLOOR if failed else 0


def _given(args: argparse.Namespace, names: list[str]) -> list[str]:
    values = {f"--{name.replace('_', '-')}": getattr(args, name) for name in names}
    return [option for option, value in values.items() if value is not None and value is not False]


def _publish(score: Callable[[argparse.Namespace], Outcome], args: argparse.Namespace) -> list[str]:
    """Claim the JSON file before the work, then write and print. Return the missed floors."""
    with ExitStack() as stack:
        draft = stack.enter_context(new_file(args.json, args.overwrite)) if args.json else None
        report, text, failed = score(args)
        if draft:
            draft.write_text(json.dumps(asdict(report), indent=1) + "\n", encoding="utf-8")
    print(text)
    return failed


def _score_sets(args: argparse.Namespace) -> Outcome:
    chosen = args.condition or ["plain"]
    tests = CONDITIONS + CHECKS if "all" in chosen else chosen
    split = None if args.split == "all" else args.split or "test"
    if args.fail_below and not set(tests) & set(CONDITIONS):
        raise OadError("--fail-below needs a condition, since the checks have no recall")
    with Workers(partial(load_model, args), args.jobs) as workers:
        report = evaluate(workers, args.data, tests, split, args.sources, args.limit)
    failed = [
        f"{name}: {failure}"
        for name, scores in report.conditions.items()
        for failure in failures(scores.events, args.fail_below)
    ]
    return report, format_report(report), failed


def _floor(text: str) -> Floor:
    try:
        return (BenchmarkFloor if BenchmarkFloor.is_meant(text) else Floor).parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _rate(text: str) -> float:
    return 0.0 if text in ("0", "0.0") else positive_float(text)
