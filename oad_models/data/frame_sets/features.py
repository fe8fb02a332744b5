"""Pre-extracted features and targets: TRN's and LSTR's folders, or OadTR's and Colar's pickles."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterator, Sequence

import numpy as np

from oad_models.data.faults import Faults
from oad_models.data.frame_sets.arrays import holds_numbers, read_npy, read_pickle
from oad_models.data.frame_sets.labelled import FrameSet, LabelledVideo
from oad_models.data.frame_sets.listing import FILE, Listing, read_listing
from oad_models.data.frame_sets.thumos14 import PARTS
from oad_models.data.tube_sets.checks import find_set
from oad_models.errors import OadError

_TARGET_FOLDERS = ("target_perframe", "target")
_FEATURE_PICKLE = "thumos_all_feature_{}_{}.pickle"


class _Source:
    """One array for each video: a folder of .npy files, or one field of a pickle's entries."""

    def __init__(self, path: Path, entries: dict[str, Any] | None = None, field: str = "") -> None:
        self._path, self._entries, self._field = path, entries, field

    def place(self, video: str) -> str:
        inside = f"[{video!r}][{self._field!r}]" if self._field else f"/{video}.npy"
        return f"{self._path}{inside}"

    def array(self, video: str, faults: Faults) -> np.ndarray | None:
        found: Any
        if not self._field:
            found = read_npy(self._path / f"{video}.npy", faults)
        elif self._entries is None:  # The pickle is at fault, and has been reported.
            found = None
        else:
            entry = self._entries.get(video)
            found = entry.get(self._field, ()) if isinstance(entry, dict) else ()
        if found is None or holds_numbers(found):
            return found
        faults.add(self.place(video), None, "it is missing, or is not an array of numbers")
        return None


def read_features(
    benchmark: str, root: Path, splits: Sequence[str], features: Sequence[str] = ()
) -> FrameSet:
    """Check the videos of all `splits`, train or test, and return the last split's.

    `features` names folders or pickles. If it is empty, those that are there are taken.
    """
    folder, faults = find_set(root, f"features of {benchmark}", FILE), Faults()
    listing, features = read_listing(folder, benchmark), tuple(features) or _find_features(folder)
    widths: list[int] = []
    for split in splits:
        videos: list[LabelledVideo] = []  # Frees the other split's gigabytes first.
        videos.extend(_read_split(folder, listing, split, features, widths, faults))
    faults.raise_if_any(f"the features of {benchmark} in {folder}")
    return FrameSet(listing.classes, videos, features)


def _find_features(folder: Path) -> tuple[str, ...]:
    pattern = _FEATURE_PICKLE.format("*", "*")
    pickles = {path.stem.split("_", 4)[4] for path in folder.glob(pattern)}
    folders = {path.parent.name for path in folder.glob("*/*.npy")} - set(_TARGET_FOLDERS)
    # One pickle holds both colour and flow, and a folder holds one of them.
    kinds = [name.split("_")[0] for name in folders]
    if len(set(kinds)) == len(kinds) and 0 < 2 * len(pickles) + len(folders) <= 2:
        return tuple(sorted(pickles | folders, reverse=True))
    found = ", ".join(sorted(pickles | folders))
    if not found:
        raise OadError(f"{folder} has no folder of .npy features, and no {pattern}")
    raise OadError(f"{folder} has the features {found}; name some in the recipe's `features`")


def _read_split(
    folder: Path,
    listing: Listing,
    split: str,
    features: Sequence[str],
    widths: list[int],
    faults: Faults,
) -> Iterator[LabelledVideo]:
    """`widths` is filled from the first whole video, and the others must match it."""
    labels = _target_source(folder, split, faults)
    sources = [each for name in features for each in _feature_sources(folder, split, name, faults)]
    for video in listing.videos[split]:
        columns, before = labels.array(video, faults), len(faults)
        if columns is not None:
            columns = _check_targets(columns, len(listing.columns), labels.place(video), faults)
        streams = []
        for index, source in enumerate(sources):
            stream = source.array(video, faults)
            if stream is not None:
                streams.append(stream)
                width = widths[index] if widths else None
                if cause := _stream_fault(stream, columns, width):
                    faults.add(source.place(video), None, cause)
        if columns is not None and len(faults) == before and len(streams) == len(sources):
            widths[:] = [stream.shape[1] for stream in streams]
            targets = columns[:, 1 : 1 + len(listing.classes)]
            ambiguous = columns[:, -1] & listing.has_ambiguous
            yield LabelledVideo(video, targets, ambiguous, tuple(streams))


def _target_source(folder: Path, split: str, faults: Faults) -> _Source:
    for name in _TARGET_FOLDERS:
        if (folder / name).is_dir():
            return _Source(folder / name)
    path = folder / f"thumos_{PARTS[split]}_anno.pickle"
    if not path.exists():
        raise OadError(f"{folder} has no targets: no {', '.join(_TARGET_FOLDERS)} or {path.name}")
    return _Source(path, read_pickle(path, faults), "anno")


def _feature_sources(folder: Path, split: str, name: str, faults: Faults) -> list[_Source]:
    if (folder / name).is_dir():
        return [_Source(folder / name)]
    path = folder / _FEATURE_PICKLE.format(PARTS[split], name)
    if not path.exists():
        raise OadError(f"{folder} lacks the features {name}: no such folder, and no {path.name}")
    entries = read_pickle(path, faults)
    return [_Source(path, entries, field) for field in ("rgb", "flow")]


def _check_targets(array: np.ndarray, count: int, place: str, faults: Faults) -> np.ndarray | None:
    """Steps x `count` flags, from such flags or, as in HDD, from a class index for each step."""
    if array.ndim == 1:
        wrong = np.flatnonzero(~np.isin(array, range(count)))
        if not wrong.size:
            return array[:, None] == np.arange(count)
        cause = f"row {wrong[0]}: unknown class {array[wrong[0]]}; the last is {count - 1}"
    elif array.shape[1:] != (count,):
        cause = f"its shape is {array.shape}, but {count} classes are listed"
    else:
        wrong = np.flatnonzero(~np.isin(array, (0, 1)).all(axis=1))
        if not wrong.size:
            return np.asarray(array) == 1
        cause = f"row {wrong[0]}: a target is neither 0 nor 1"
    faults.add(place, None, cause)
    return None


def _stream_fault(stream: np.ndarray, targets: np.ndarray | None, width: int | None) -> str:
    if stream.ndim != 2:
        return f"its shape is {stream.shape}, and not steps x features"
    if targets is not None and len(stream) != len(targets):
        return f"it has {len(stream)} steps, but its targets have {len(targets)}"
    if width and stream.shape[1] != width:
        return f"it has {stream.shape[1]} features a step, but earlier videos have {width}"
    wrong = np.flatnonzero(~np.isfinite(stream).all(axis=1))
    return f"row {wrong[0]}: a feature is not finite" if wrong.size else ""
