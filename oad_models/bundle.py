"""A model on disk: one folder with a manifest, weights and graphs."""

from __future__ import annotations

import hashlib
import io
import json
import os
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Mapping

import numpy as np
from pydantic import ValidationError

from oad_models import hub
from oad_models.errors import OadError, first_fault
from oad_models.manifest import FORMAT_VERSION, Manifest

DEFAULT = Path(__file__).parent / "bundles" / "edge"
MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"
BACKBONE = "backbone.safetensors"


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    def graph_path(self, graph: str) -> Path:
        return self.folder / self.manifest.graphs[graph].file

    def untaught(self) -> Bundle:
        """The bundle as its networks know it, without the taught actions."""
        fields = {"actions": self.manifest.trained_actions(), "taught": []}
        return Bundle(self.folder, self.manifest.model_copy(update=fields))

    def contents(self, files: Iterable[str]) -> dict[str, bytes]:
        return {file: (self.folder / file).read_bytes() for file in files}

    def arrays(self, file: str, names: Iterable[str]) -> dict[str, np.ndarray]:
        """Read what `pack_arrays` wrote."""
        try:
            with np.load(self.folder / file, allow_pickle=False) as stored:
                return {name: stored[name] for name in names}
        except (EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
            raise OadError(f"{self.folder / file} is damaged: {error}") from None


def pack_arrays(arrays: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read(folder: Path) -> Bundle:
    """Open a bundle and verify every file in it."""
    if not (folder / MANIFEST).is_file():
        raise OadError(f"{folder} is not a model bundle: it has no {MANIFEST}")
    manifest = _read_manifest(folder / MANIFEST)
    # A name with a path in it is not taken for absent, so that it is refused.
    absent = {n for n in manifest.hub if Path(n).name == n and not (folder / n).exists()}
    _verify(folder, manifest, [name for name in manifest.files if name not in absent])
    if absent:
        folder = _completed(folder, manifest)
    # Runtimes refuse weights behind a link, and `colcon build --symlink-install` makes links.
    return Bundle((folder / WEIGHTS).resolve().parent, manifest)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "oad_ros"


def _verify(folder: Path, manifest: Manifest, names: Iterable[str]) -> None:
    for name in names:
        if Path(name).name != name or not (folder / name).is_file():
            raise OadError(f"the bundle {folder} is damaged: {name} is missing")
        if checksum((folder / name).read_bytes()) != manifest.files[name]:
            raise OadError(f"the bundle {folder} is damaged: {name} does not match its checksum")


def _completed(folder: Path, manifest: Manifest) -> Path:
    """A copy in the cache that has the hub's files too, since runtimes want them side by side."""
    whole = cache_folder() / "bundles" / checksum(json.dumps(manifest.files).encode())[:16]
    if not whole.exists():
        files = Bundle(folder, manifest).contents(set(manifest.files) - set(manifest.hub))
        for name, source in manifest.hub.items():
            files[name] = hub.download(source).read_bytes()
            if checksum(files[name]) != manifest.files[name]:
                raise OadError(f"{source.repository} has changed since {folder} was trained on it")
        try:
            write(whole, manifest, files)
        except (OSError, OadError) as error:
            # Unless another process was quicker.
            if not whole.exists():
                raise OadError(f"cannot write {whole}: {error}; set XDG_CACHE_HOME") from None
    _verify(whole, manifest, manifest.files)
    return whole


def _read_manifest(path: Path) -> Manifest:
    try:
        fields = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise OadError(f"{path} is damaged: {error}") from None
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise OadError(
            f"the bundle {path.parent} has format {version}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade oad_ros"
        )
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        raise OadError(f"{path} is damaged: {first_fault(error)}") from None


def check_free(folder: Path) -> None:
    if os.path.lexists(folder):
        raise OadError(f"{folder} already exists")


def write(folder: Path, manifest: Manifest, files: Mapping[str, bytes]) -> None:
    described = (manifest.model_dump_json(indent=1, exclude_none=True) + "\n").encode()
    write_folder(folder, {**files, MANIFEST: described})


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """The folder appears whole or not at all, and never replaces another."""
    check_free(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
        draft = Path(scratch) / folder.name
        draft.mkdir()
        for name, content in files.items():
            with (draft / name).open("wb") as file:
                file.write(content)
                # A robot is often switched off at the mains.
                file.flush()
                os.fsync(file.fileno())
        draft.rename(folder)
