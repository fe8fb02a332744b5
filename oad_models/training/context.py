"""What a training run is given besides its recipe."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import torch


@dataclass(frozen=True)
class Run:
    """`out` is free, and `work` exists and holds nothing from other settings.

    `jobs` counts the processes that may prepare data. `perception` is a bundle to build on.
    """

    data: Path
    work: Path
    out: Path
    device: torch.device
    jobs: int
    perception: Path | None = None
