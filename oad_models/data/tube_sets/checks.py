"""What the readers share. Each function adds what is wrong to `faults`, and goes on."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, Sequence

import numpy as np
from scipy.io import loadmat

from oad_models.data.faults import Faults
from oad_models.data.tubes import MISSING_FRAMES, Tube, TubeClip
from oad_models.errors import OadError
from oad_models.video import probe

# Both sets are annotated at this width and height.
SIZE = (320, 240)
# Pixels. Copies of an annotation differ in whether they count from 0 or from 1.
_OVERHANG = 1


def find_set(root: Path, title: str, marker: str) -> Path:
    """`root`, or the one folder in it, that has a match for the glob `marker`."""
    if any(root.glob(marker)):
        return root
    found = [path for path in sorted(root.iterdir()) if path.is_dir() and any(path.glob(marker))]
    if not found:
        raise OadError(f"{root} does not hold {title}: no {marker} is in it, or in a folder of it")
    if len(found) > 1:
        raise OadError(f"{found[0]} and {found[1]} both hold {title}; name one of them")
    return found[0]


def read_lines(path: Path, faults: Faults) -> list[tuple[int, str]]:
    """The lines that are neither empty rows nor comments, with their numbers."""
    try:
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        faults.add(path, None, error.strerror or str(error))
        return []
    except UnicodeDecodeError as error:
        faults.add(path, data.count(b"\n", 0, error.start) + 1, "this is not UTF-8")
        return []
    numbered = enumerate(map(str.strip, text.splitlines()), 1)
    lines = [(n, line) for n, line in numbered if not re.fullmatch(r'[\s,;|"]*|#(\s.*)?', line)]
    if not lines:
        faults.add(path, None, "it is empty")
    return lines


def read_variable(path: Path, name: str, faults: Faults) -> Any:
    """A variable of a MATLAB file, with structs as dicts, or None."""
    try:
        with path.open("rb") as file:
            return loadmat(file, variable_names=[name], simplify_cells=True)[name]
    except KeyError:
        faults.add(path, None, f"it has no variable {name!r}")
    except Exception as error:  # SciPy raises a dozen kinds for a damaged file.
        cause = getattr(error, "strerror", None) or f"it is not a MATLAB 5 file, or is cut: {error}"
        faults.add(path, None, cause)
    return None


def box_faults(boxes: np.ndarray) -> list[tuple[int, str]]:
    """The index of each of N x 4 corners that is empty or outside the image, and why."""
    empty = np.flatnonzero((boxes[:, 2:] <= boxes[:, :2]).any(axis=1))
    inside = (boxes >= -_OVERHANG) & (boxes <= np.add(SIZE * 2, _OVERHANG))
    causes = dict.fromkeys(empty.tolist(), "has no area")
    for index in np.flatnonzero(~inside.all(axis=1)).tolist():
        causes[index] = f"is outside the {SIZE[0]} x {SIZE[1]} image"
    return [
        (index, f"the box with corners {', '.join(f'{x:g}' for x in boxes[index])} {cause}")
        for index, cause in sorted(causes.items())
    ]


def measure_clip(
    video: Path,
    length: int,
    group: str,
    tubes: Sequence[Tube],
    listed: tuple[Path, int],
    faults: Faults,
) -> TubeClip | None:
    """Check the video, and scale the tubes to it. `listed` is the file and line that name it."""
    try:
        info = probe(video)
    except OadError as error:
        faults.add(*listed, str(error))
        return None
    if info.frames + MISSING_FRAMES < length:
        faults.add(*listed, f"{video} has {info.frames} frames, but {length} are labelled")
        return None
    scale = np.divide(info.size * 2, SIZE * 2)
    scaled = tuple(
        replace(tube, boxes=(np.clip(tube.boxes, 0, SIZE * 2) * scale).astype(np.float32))
        for tube in tubes
    )
    return TubeClip(video.stem, video, info.fps, length, info.size, group, scaled)
