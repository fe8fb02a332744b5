"""JHMDB (Jhuang et al. 2013): clips of about a second from films and the web, with actor boxes."""

from __future__ import annotations

import zlib
from pathlib import Path
from typing import Iterator

from oad_models.data.clips import Clip
from oad_models.data.faults import Faults
from oad_models.data.sets.labelling import LABELS, Labels, make_clip, throughout
from oad_models.data.tube_sets.jhmdb import read_boxes, read_split, source_video, video_path

_FPS = 30.0
_VAL_ONE_IN = 6
_ACTIONS = {
    "clap": "clap",
    "pick": "pick_up",
    "run": "run",
    "sit": "sit_down",
    "stand": "stand_up",
    "walk": "walk",
    "wave": "wave",
}
# What an actor of each class may well be doing too.
_UNKNOWN = {
    "catch": ("walk", "run", "pick_up", "fall", "lying"),  # goalkeepers dive
    "climb_stairs": ("walk", "run"),
    "jump": ("walk", "run", "fall", "stand_up"),
    "kick_ball": ("walk", "run"),
    "pick": ("walk",),
    "push": ("walk", "run"),
    "shoot_ball": ("walk", "run"),
    "shoot_gun": ("walk", "lying"),
    "sit": ("walk",),
    "stand": ("walk",),
    "swing_baseball": ("walk", "run"),
    "throw": ("walk", "run"),
    "wave": ("walk",),
}


def read(root: Path) -> Iterator[Clip]:
    folder, faults = root / "jhmdb", Faults()
    if not folder.is_dir():
        return
    listed = read_split(folder, 1, faults)
    boxes = read_boxes(folder, listed, faults)
    faults.raise_if_any(f"JHMDB in {folder}")
    waist_up_waves = (LABELS / "jhmdb_waist_up_waves.txt").read_text().split()
    tested = {source_video(*clip) for clip, listing in listed.items() if listing.tested}
    for (kind, name), listing in listed.items():
        source = source_video(kind, name)
        if listing.tested:
            split = "test"
        elif source in tested:
            continue  # The official split keeps films apart within a class only.
        else:
            split = "train" if zlib.crc32(source.encode()) % _VAL_ONE_IN else "val"
        shows = name.split("_")[-6]  # HMDB's tag: head, upper body, full body or legs
        spans = throughout(_ACTIONS[kind]) if kind in _ACTIONS else []
        yield make_clip(
            "jhmdb",
            video_path(folder, kind, name),
            Labels(spans, throughout(*_UNKNOWN.get(kind, ()))),
            _FPS,
            person=source,
            split=split,
            waist_up=name in waist_up_waves if kind == "wave" else shows in ("h", "u"),
            boxes=boxes[kind, name],
        )
