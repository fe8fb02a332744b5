"""UCF101-24 (Soomro et al. 2012), with the corrected boxes of Singh et al. 2017.

In finalAnnots.mat, frames, classes and pixels count from 1, and a box is x, y, width and height.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, Collection

import numpy as np

from oad_models.data.faults import Faults
from oad_models.data.tube_sets.checks import (
    box_faults,
    find_set,
    measure_clip,
    read_lines,
    read_variable,
)
from oad_models.data.tubes import Tube, TubeSet
from oad_models.manifest import DataSource

CLASSES = (
    "Basketball", "BasketballDunk", "Biking", "CliffDiving", "CricketBowling", "Diving", "Fencing",
    "FloorGymnastics", "GolfSwing", "HorseRiding", "IceDancing", "LongJump", "PoleVault",
    "RopeClimbing", "SalsaSpin", "SkateBoarding", "Skiing", "Skijet", "SoccerJuggling", "Surfing",
    "TennisSwing", "TrampolineJumping", "VolleyballSpiking", "WalkingWithDog",
)  # fmt: skip
_CREDIT = DataSource(
    name="ucf24",
    credit="UCF101, Soomro et al. 2012; boxes corrected by Singh et al. 2017",
    terms="research only (unconfirmed); the footage is from YouTube",
)
_NAME = re.compile(r"(\w+)[/\\]((v_\w+_g\d+)_c\d+)(?:\.avi)?")


def read(root: Path) -> TubeSet:
    folder, faults = find_set(root, "UCF101-24", "finalAnnots.mat"), Faults()
    title, path = f"UCF101-24 in {folder}", folder / "finalAnnots.mat"
    entries = read_annotations(path, faults)
    tested = _read_test_list(folder / "testlist01.txt", entries, faults)
    videos = folder / "UCF-101" if (folder / "UCF-101").is_dir() else folder
    clips = []
    for name, (entry, length, tubes) in sorted(entries.items()):
        flat, nested = videos / f"{name}.avi", videos / name.split("_")[1] / f"{name}.avi"
        video, group = flat if flat.exists() else nested, name.rpartition("_")[0]
        if clip := measure_clip(video, length, group, tubes, (path, entry), faults):
            clips.append(clip)
    faults.raise_if_any(title)
    train = [clip for clip in clips if clip.name not in tested]
    test = [clip for clip in clips if clip.name in tested]
    # Only the first of UCF101's splits is used with boxes, so no training clip is ever tested.
    return TubeSet("ucf24", CLASSES, train, test, train, _CREDIT, untrimmed=True)


def read_annotations(path: Path, faults: Faults) -> dict[str, tuple[int, int, list[Tube]]]:
    """By clip name: the number of its entry, its length in frames, and its tubes."""
    entries: dict[str, tuple[int, int, list[Tube]]] = {}
    annot = read_variable(path, "annot", faults)
    if annot is not None and not _structs(annot):
        faults.add(path, None, "annot holds no entries")
    for number, entry in enumerate(_structs(annot), 1):
        try:
            kind, name = _parse_name(str(entry["name"]))
            length, given = _whole(entry, "num_imgs"), _structs(entry["tubes"])
            if kind not in CLASSES:
                raise ValueError(f"unknown class {kind!r}")
            if name in entries:
                raise ValueError(f"{name} is entry {entries[name][0]} too")
            entries[name] = number, length, []
            if not given:
                raise ValueError(f"{name} has no tubes")
        except (KeyError, ValueError) as error:
            faults.add(path, number, _cause(error))
            continue
        for index, tube in enumerate(given, 1):
            try:
                entries[name][2].append(_tube(tube, kind, length))
            except (KeyError, ValueError) as error:
                faults.add(path, number, f"{name}, tube {index}: {_cause(error)}")
    return entries


def _tube(tube: dict[str, Any], kind: str, length: int) -> Tube:
    first, last, number = (_whole(tube, field) for field in ("sf", "ef", "class"))
    if number > len(CLASSES):
        raise ValueError(f"unknown class {number}")
    if CLASSES[number - 1] != kind:
        raise ValueError(f"class {number} is {CLASSES[number - 1]}, not {kind}")
    if not first <= last <= length:
        raise ValueError(f"frames {first} to {last} are not within the video's {length}")
    given = np.atleast_2d(tube["boxes"])
    if given.shape != (last - first + 1, 4) or given.dtype.kind not in "iuf":
        raise ValueError(f"frames {first} to {last} need 4 numbers each, not {given.shape}")
    boxes = given.astype(np.float32)  # Most are uint8, in which x + width overflows.
    boxes[:, :2] -= 1
    boxes[:, 2:] += boxes[:, :2]
    if wrong := box_faults(boxes):
        more = f", like {len(wrong) - 1} more" if len(wrong) > 1 else ""
        raise ValueError(f"on frame {first + wrong[0][0]}, {wrong[0][1]}{more}")
    return Tube(kind, first - 1, boxes)


def _read_test_list(path: Path, annotated: Collection[str], faults: Faults) -> set[str]:
    tested = set()
    for number, line in read_lines(path, faults):
        try:
            kind, name = _parse_name(line.strip('"'))
            if kind not in CLASSES:
                raise ValueError(f"unknown class {kind!r}; use the list beside finalAnnots.mat")
            if annotated and name not in annotated:
                raise ValueError(f"{name} is not in finalAnnots.mat")
            tested.add(name)
        except ValueError as error:
            faults.add(path, number, str(error))
    return tested


def _parse_name(text: str) -> tuple[str, str]:
    """The class and the clip's name."""
    found = _NAME.fullmatch(text)
    if not found:
        raise ValueError(f"expected a name like Biking/v_Biking_g01_c01, not {text!r}")
    return found[1], found[2]


def _structs(value: Any) -> list[dict[str, Any]]:
    """SciPy gives an array of one struct as that struct."""
    return [x for x in (value if isinstance(value, list) else [value]) if isinstance(x, dict)]


def _whole(struct: dict[str, Any], field: str) -> int:
    value = struct[field]
    if not isinstance(value, (int, float)) or value < 1 or not float(value).is_integer():
        raise ValueError(f"{field} must be a whole number from 1 up, not {value}")
    return int(value)


def _cause(error: Exception) -> str:
    return f"the field {error} is missing" if isinstance(error, KeyError) else str(error)
