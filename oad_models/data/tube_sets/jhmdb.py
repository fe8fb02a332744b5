"""JHMDB-21 (Jhuang et al. 2013): 928 trimmed clips with one actor each, in three splits."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from oad_models.data.faults import Faults
from oad_models.data.sources import credit_for
from oad_models.data.tube_sets.checks import find_set, measure_clip, read_lines
from oad_models.data.tube_sets.jhmdb_boxes import ClipKey, read_mask_boxes, read_table_boxes
from oad_models.data.tubes import Tube, TubeSet

CLASSES = (
    "brush_hair", "catch", "clap", "climb_stairs", "golf", "jump", "kick_ball", "pick", "pour",
    "pullup", "push", "run", "shoot_ball", "shoot_bow", "shoot_gun", "sit", "stand",
    "swing_baseball", "throw", "walk", "wave",
)  # fmt: skip
_SPLITS = (1, 2, 3)
_ROW = re.compile(r'"?([^/\\]+)\.avi"?[\s,;|]+"?([12])"?', re.IGNORECASE)


@dataclass(frozen=True)
class Listing:
    """A clip's line in a split."""

    tested: bool
    place: tuple[Path, int]


def read(root: Path, split: int) -> TubeSet:
    folder, faults = find_set(root, "JHMDB", "splits/*_test_split[123].txt"), Faults()
    splits = {number: read_split(folder, number, faults) for number in _SPLITS}
    listed = splits[split]
    everywhere = {key: each for listings in splits.values() for key, each in listings.items()}
    for (kind, name), each in everywhere.items() if not faults else ():
        for number in (number for number in _SPLITS if (kind, name) not in splits[number]):
            faults.add(*each.place, f"{name} is not in {kind}_test_split{number}.txt")
    boxes = read_boxes(folder, listed, faults)
    clips = {}
    for (kind, name), each in listed.items():
        tubes = [Tube(kind, 0, boxes[kind, name])] if (kind, name) in boxes else []
        # A video may go on after its last mask. The action does too, so those frames are left out.
        length = sum(len(tube.boxes) for tube in tubes)
        video, group = video_path(folder, kind, name), source_video(kind, name)
        if clip := measure_clip(video, length, group, tubes, each.place, faults):
            clips[kind, name] = clip
    faults.raise_if_any(f"JHMDB in {folder}")
    return TubeSet(
        name=f"jhmdb{split}",
        classes=CLASSES,
        train=[clip for key, clip in clips.items() if not listed[key].tested],
        test=[clip for key, clip in clips.items() if listed[key].tested],
        untested=[c for key, c in clips.items() if not any(s[key].tested for s in splits.values())],
        credit=credit_for("jhmdb"),
    )


def source_video(kind: str, name: str) -> str:
    """The film or web video that a clip was cut from."""
    return name.rsplit(f"_{kind}_", 1)[0].lower()


def read_split(folder: Path, split: int, faults: Faults) -> dict[ClipKey, Listing]:
    """Every clip of a split, sorted by class and name."""
    suffix, listed = f"_test_split{split}.txt", {}
    for path in sorted(folder.glob(f"splits/[!.]*{suffix}")):
        if path.name[: -len(suffix)] not in CLASSES:
            faults.add(path, None, f"unknown class {path.name[: -len(suffix)]!r}")
    for kind in CLASSES:
        path = folder / "splits" / (kind + suffix)
        for number, line in read_lines(path, faults):
            row = _ROW.fullmatch(line)
            if not row:
                faults.add(path, number, f"expected NAME.avi and 1 (train) or 2 (test): {line!r}")
            elif (kind, row[1]) in listed:
                faults.add(path, number, f"{row[1]} is listed twice")
            else:
                listed[kind, row[1]] = Listing(row[2] == "2", (path, number))
    return dict(sorted(listed.items()))


def read_boxes(
    folder: Path, listed: dict[ClipKey, Listing], faults: Faults
) -> dict[ClipKey, np.ndarray]:
    """Frames x 4 corners. The table comes first, since it is quicker to read than the masks."""
    if (folder / "boxes.csv").exists():
        places = {key: each.place for key, each in listed.items()}
        return read_table_boxes(folder / "boxes.csv", CLASSES, places, faults)
    return read_mask_boxes(folder / "puppet_mask", list(listed), faults)


def video_path(folder: Path, kind: str, name: str) -> Path:
    """The videos' archive holds ReCompress_Videos, and some tools unpack it under its own name."""
    choices = "ReCompress_Videos", "JHMDB_video/ReCompress_Videos", "JHMDB_video"
    videos = next((choice for choice in choices if (folder / choice).is_dir()), choices[0])
    return folder / videos / kind / f"{name}.avi"
