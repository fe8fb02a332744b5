"""JHMDB's actor boxes, as frames x 4 corners: from the authors' masks, or from a table."""

from __future__ import annotations

import csv
from collections import defaultdict
from pathlib import Path
from typing import Collection, Mapping, Sequence, Tuple

import numpy as np

from oad_models.data.faults import Faults
from oad_models.data.tube_sets.checks import SIZE, box_faults, read_lines, read_variable
from oad_models.labels.label import action_name

ClipKey = Tuple[str, str]  # class and name
_COLUMNS = ("action", "video", "frame", "x1", "y1", "x2", "y2")


def read_mask_boxes(
    folder: Path, clips: Sequence[ClipKey], faults: Faults
) -> dict[ClipKey, np.ndarray]:
    """The tightest box around each frame's mask."""
    if not folder.is_dir():
        faults.add(folder, None, "it is missing, and there is no boxes.csv in its place")
        return {}
    boxes = {}
    for kind, name in clips:
        path = folder / kind / name / "puppet_mask.mat"
        masks = read_variable(path, "part_mask", faults)
        if masks is None:
            continue
        masks = np.atleast_3d(masks)
        if masks.shape[-2::-1] != SIZE or not masks.size or masks.dtype.kind not in "biuf":
            faults.add(path, None, f"part_mask must be 240 x 320 x frames, not {masks.shape}")
            continue
        columns, rows = (np.asarray(masks.any(axis=axis)) for axis in (0, 1))
        for frame in np.flatnonzero(~rows.any(axis=0)).tolist():
            faults.add(path, frame + 1, "this frame's mask is empty")
        starts = [filled.argmax(axis=0) for filled in (columns, rows)]
        ends = [len(filled) - filled[::-1].argmax(axis=0) for filled in (columns, rows)]
        boxes[kind, name] = np.column_stack(starts + ends).astype(np.float32)
    return boxes


def read_table_boxes(
    path: Path, classes: Collection[str], listed: Mapping[ClipKey, tuple[Path, int]], faults: Faults
) -> dict[ClipKey, np.ndarray]:
    """`listed` has the file and line that name each clip which needs boxes."""
    clips: dict[ClipKey, dict[int, tuple[int, list[float]]]] = defaultdict(dict)
    rows = _rows(path, faults)
    for line, (action, name, *numbers) in rows:
        kind = action if action in classes else action_name(action)
        try:
            frame, *corners = map(float, numbers)
            if frame < 0 or not frame.is_integer():
                raise ValueError
        except ValueError:
            faults.add(path, line, f"expected a frame from 0 and four corners, not {numbers}")
            continue
        if kind not in classes:
            faults.add(path, line, f"unknown class {action!r}")
        elif frame in clips[kind, name]:
            faults.add(path, line, f"frame {frame:g} of {name} has a box already")
        else:
            clips[kind, name][int(frame)] = line, corners
    boxes = {}
    for key, frames in clips.items():
        lines = [frames[frame][0] for frame in sorted(frames)]
        boxes[key] = np.array([frames[frame][1] for frame in sorted(frames)], np.float32)
        for index, cause in box_faults(boxes[key]):
            faults.add(path, lines[index], cause)
        gap = next((index for index in range(len(frames)) if index not in frames), None)
        if gap is not None:
            faults.add(path, lines[gap], f"{key[1]} has no box for frame {gap}")
    for key, place in listed.items() if rows else ():
        if key not in boxes:
            faults.add(*place, f"{key[1]} has no boxes in {path.name}")
    return boxes


def _rows(path: Path, faults: Faults) -> list[tuple[int, list[str]]]:
    """Each row's line, and its cells in the order of _COLUMNS. A title may precede the header."""
    rows, delimiter, header = [], "", list(_COLUMNS)
    lines = read_lines(path, faults)
    for number, line in lines:
        if not delimiter:
            for mark in ",;\t|":
                cells = [cell.lower() for cell in _cells(line, mark)]
                if set(_COLUMNS) <= set(cells):
                    delimiter, header = mark, cells
            continue
        cells = _cells(line, delimiter)
        named = dict(zip(header, cells))
        if any(cells[len(header) :]) or not all(map(named.get, _COLUMNS)):
            faults.add(path, number, f"expected a value for each of {', '.join(_COLUMNS)}")
        elif named["frame"].lower() != "frame":  # Joined files repeat the header.
            rows.append((number, [named[column] for column in _COLUMNS]))
    if lines and not rows:
        faults.add(path, None, f"it needs the header {','.join(_COLUMNS)} and rows below it")
    return rows


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter))
    return [cell.strip() for cell in cells]
