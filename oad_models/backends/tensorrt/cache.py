"""The folder of built engines, which several processes may share."""

from __future__ import annotations

import fcntl
import os
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Callable, Iterator

from oad_models.bundle import cache_folder, checksum
from oad_models.errors import OadError


def default_folder() -> Path:
    if os.environ.get("OAD_ENGINE_CACHE"):
        return Path(os.environ["OAD_ENGINE_CACHE"]).expanduser()
    return cache_folder() / "engines"


class Cache:
    """An entry starts with a checksum of its name and content, and is absent if that is wrong.

    Reading needs neither the lock nor a writable folder.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, name: str) -> bytes | None:
        try:
            seal, _, content = (self.folder / name).read_bytes().partition(b"\n")
        except OSError:
            return None
        return content if seal == _seal(name, content) else None

    def write(self, name: str, content: bytes) -> None:
        """Call this while `locked`. A reader sees the old entry or the new, never a part."""
        draft = self.folder / ".draft"
        with self._writing():
            draft.unlink(missing_ok=True)
            with draft.open("xb") as file:
                file.write(_seal(name, content) + b"\n" + content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.folder / name)

    @contextmanager
    def locked(self, on_wait: Callable[[], object]) -> Iterator[None]:
        """One builder at a time: two would spoil each other's timings, and may exhaust memory.

        The kernel drops the lock of a process that dies.
        """
        with ExitStack() as stack:
            with self._writing():
                self.folder.mkdir(parents=True, exist_ok=True)
                lock = stack.enter_context((self.folder / ".lock").open("ab"))
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    on_wait()
                    fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OadError(
                f"cannot write the engine cache {self.folder}: {error.strerror}; "
                "OAD_ENGINE_CACHE names another folder"
            ) from None


def _seal(name: str, content: bytes) -> bytes:
    return checksum(name.encode() + content).encode()
