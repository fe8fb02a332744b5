"""The benchmarks of action detection with boxes, laid out as their authors distribute them."""

from __future__ import annotations

from pathlib import Path

from oad_models.data.tube_sets import jhmdb, ucf24
from oad_models.data.tubes import TubeSet
from oad_models.errors import OadError

TUBE_BENCHMARKS = ("jhmdb1", "jhmdb2", "jhmdb3", "ucf24")


def read_tube_set(benchmark: str, root: Path) -> TubeSet:
    """`root` is the set's folder or its parent. Raise one OadError that lists every fault."""
    if benchmark not in TUBE_BENCHMARKS:
        known = ", ".join(TUBE_BENCHMARKS)
        raise OadError(f"{benchmark!r} is not a benchmark with boxes; choose from {known}")
    if not root.is_dir():
        raise OadError(f"{root} is not a folder" if root.exists() else f"{root} does not exist")
    return ucf24.read(root) if benchmark == "ucf24" else jhmdb.read(root, int(benchmark[-1]))
