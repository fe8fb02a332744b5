"""THUMOS14 (Jiang et al. 2014) as its authors distribute it: videos, and a file of spans per class.

The field trains on the validation videos, since the training ones are trimmed.
"""

from __future__ import annotations

import logging
import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

import numpy as np

from oad_models.data.faults import Faults
from oad_models.data.frame_sets.labelled import FrameSet, LabelledVideo
from oad_models.data.frame_sets.listing import AMBIGUOUS
from oad_models.data.tube_sets.checks import read_lines
from oad_models.errors import OadError
from oad_models.video import probe

CLASSES = (
    "BaseballPitch", "BasketballDunk", "Billiards", "CleanAndJerk", "CliffDiving", "CricketBowling",
    "CricketShot", "Diving", "FrisbeeCatch", "GolfSwing", "HammerThrow", "HighJump", "JavelinThrow",
    "LongJump", "PoleVault", "Shotput", "SoccerPenalty", "TennisSwing", "ThrowDiscus",
    "VolleyballSpiking",
)  # fmt: skip
PARTS = {"train": "val", "test": "test"}
_VIDEO_SUFFIXES = (".mp4", ".avi", ".mkv", ".mov", ".webm")
_GAP, _SECONDS = r'[\s,;|"]+', r"(\d+(?:\.\d*)?|\.\d+)"
_SPAN = re.compile(rf'"?([\w.-]+){_GAP}{_SECONDS}{_GAP}{_SECONDS}(?:{_GAP})?')
_CLASS = re.compile(rf'"?\d+{_GAP}(\w+)(?:{_GAP})?')


@dataclass(frozen=True)
class Span:
    """Seconds, with the file and line that give them."""

    action: str
    start: float
    end: float
    place: tuple[Path, int]


def read_thumos14(root: Path, splits: Sequence[str], step: float) -> FrameSet:
    """Check the videos of all `splits`, and return the last split's. A `step` is in seconds."""
    files, faults = _files_under(root), Faults()
    classes = read_classes(files, faults)
    paths = defaultdict(list)
    for path in files:
        if path.suffix.lower() in _VIDEO_SUFFIXES:
            paths[path.stem.lower()].append(path)
    for split in splits:
        spans = read_spans(_annotation_folder(root, files, classes, split), classes, split, faults)
        found = [_label(n, spans[n], paths[n], classes, step, faults) for n in sorted(spans)]
    faults.raise_if_any(f"THUMOS14 in {root}")
    return FrameSet(classes, [video for video in found if video])


def read_classes(files: Sequence[Path], faults: Faults) -> tuple[str, ...]:
    """Those of detclasslist.txt, or the 20 of the challenge if there is no such file."""
    for path in (path for path in files if path.name == "detclasslist.txt"):
        rows = [(number, _CLASS.fullmatch(line)) for number, line in read_lines(path, faults)]
        for number in (number for number, row in rows if not row):
            faults.add(path, number, "expected a class's number and its name")
        return tuple(dict.fromkeys(row[1] for _, row in rows if row))
    return CLASSES


def read_spans(
    folder: Path, classes: Sequence[str], split: str, faults: Faults
) -> dict[str, list[Span]]:
    """Each video's spans. A cliff dive is in the files of both CliffDiving and Diving."""
    suffix, spans = f"_{PARTS[split]}.txt", defaultdict(list)
    for path in sorted(folder.glob(f"[!.]*{suffix}")):
        if path.name[: -len(suffix)] not in (*classes, AMBIGUOUS):
            faults.add(path, None, f"unknown class {path.name[: -len(suffix)]!r}")
    for action in (*classes, AMBIGUOUS):
        path = folder / (action + suffix)
        if action == AMBIGUOUS and path.is_file() and not path.stat().st_size:
            continue
        for number, line in read_lines(path, faults):
            row = _SPAN.fullmatch(line)
            if not row:
                faults.add(path, number, f"expected a video, a start and an end: {line!r}")
            elif float(row[3]) <= float(row[2]):
                faults.add(path, number, f"the end {row[3]} is not after the start {row[2]}")
            else:
                span = Span(action, float(row[2]), float(row[3]), (path, number))
                spans[row[1].lower()].append(span)
    return spans


def step_targets(
    spans: Sequence[Span], classes: Sequence[str], steps: int, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """Steps x classes, and the ambiguous steps. A step takes the labels of its middle."""
    middles, columns = (np.arange(steps) + 0.5) * step, [*classes, AMBIGUOUS]
    flags = np.zeros((steps, len(columns)), bool)
    for span in spans:
        flags[:, columns.index(span.action)] |= (span.start <= middles) & (middles < span.end)
    return flags[:, :-1], flags[:, -1]


def _label(
    name: str,
    spans: Sequence[Span],
    paths: Sequence[Path],
    classes: Sequence[str],
    step: float,
    faults: Faults,
) -> LabelledVideo | None:
    try:
        if len(paths) != 1:
            twice = f"{name} is both {' and '.join(map(str, paths))}"
            raise OadError(twice if paths else f"the video {name}.mp4 is missing")
        duration = probe(paths[0]).duration
        if duration < step:
            raise OadError(f"{paths[0]} is shorter than one step, {step} s")
    except OadError as error:
        faults.add(*spans[0].place, str(error))
        return None
    if late := [span for span in spans if span.start >= duration]:
        # Not a fault, since the authors' own files have such spans.
        logging.getLogger(__name__).warning(
            "%s:%d: %s ends at %.1f s, so %d of its spans are left out",
            *late[0].place, name, duration, len(late),
        )  # fmt: skip
    targets = step_targets(spans, classes, int(duration / step + 1e-6), step)
    return LabelledVideo(name, *targets, path=paths[0])


def _files_under(root: Path) -> list[Path]:
    """The archives unpack to folders of many names, and users link them in."""
    walk = os.walk(root, followlinks=True)
    return sorted(Path(top, name) for top, _, names in walk for name in names if name[0] != ".")


def _annotation_folder(
    root: Path, files: Sequence[Path], classes: Sequence[str], split: str
) -> Path:
    names = [f"{action}_{PARTS[split]}.txt" for action in (AMBIGUOUS, *classes)]
    folders = sorted({path.parent for path in files if path.name in names})
    if not folders:
        raise OadError(f"{root} does not hold THUMOS14's annotations, such as {names[-1]}")
    if len(folders) > 1:
        raise OadError(f"{folders[0]} and {folders[1]} both hold annotations; keep one of them")
    return folders[0]
