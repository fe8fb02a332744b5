"""Getting the public sets that a recipe names, and checking them before anything slow starts."""

from __future__ import annotations

from pathlib import Path
from typing import Collection

from oad_models.data.catalogue import READERS, load_clips
from oad_models.data.fetching import fetch_sources
from oad_models.data.sources import SOURCES
from oad_models.data.stills import PHOTO_SETS
from oad_models.errors import OadError
from oad_models.training import processes

# Fetched sets that add to another.
_COMPANIONS = {"kth_more": "kth", "jhmdb_masks": "jhmdb"}


def gather(names: Collection[str], data: Path) -> None:
    """What is there already is checked first, so that a fault costs no download."""
    sources = [source for source in SOURCES if _COMPANIONS.get(source.name, source.name) in names]
    with processes.first_process_first():
        absent = {source.name for source in sources if not (data / source.name).exists()}
        for name in sorted(set(names) - absent):
            if not (data / name).is_dir():
                raise OadError(f"{data / name} is missing; docs/data.md says where to get it")
            _check(name, data)
        fetch_sources(data, sources)
        for name in sorted(absent & set(names)):
            _check(name, data)


def _check(name: str, data: Path) -> None:
    if name in READERS:
        if not any(clip.split == "train" for clip in load_clips(data, [name])):
            raise OadError(f"{data / name} holds no clips of the train split")
        return
    try:
        first = next(PHOTO_SETS[name](data / name), None)
    except (OSError, LookupError, ValueError) as error:
        raise OadError(f"{data / name} is not laid out as expected: {error}") from None
    if first is None:
        raise OadError(f"{data / name} holds no photos; delete the folder to have them fetched")
