"""Collecting a data set's faults, so that one run reports them all."""

from __future__ import annotations

import os

from oad_models.errors import OadError

_MOST_LISTED = 20


class Faults:
    def __init__(self) -> None:
        self._found: dict[str, None] = {}  # in order, and each once

    def __len__(self) -> int:
        return len(self._found)

    def add(self, path: str | os.PathLike[str], line: int | None, cause: str) -> None:
        self._found[f"{path}: {cause}" if line is None else f"{path}:{line}: {cause}"] = None

    def raise_if_any(self, title: str) -> None:
        """Raise one OadError: `title` and the count, then a line for each of the first faults."""
        if not self._found:
            return
        lines, count = list(self._found)[:_MOST_LISTED], len(self._found)
        if count > len(lines):
            lines.append(f"and {count - len(lines)} more")
        raise OadError("\n  ".join([f"{title}: {count} fault{'s' * (count > 1)}", *lines]))
