"""A stage's losses over its steps, as progress lines, a table and a plot."""

from __future__ import annotations

import csv
import logging
import math
from collections import defaultdict
from datetime import timedelta
from pathlib import Path
from statistics import fmean
from typing import Iterable, Mapping

from matplotlib.figure import Figure

_LOG = logging.getLogger(__name__)
_MOST_ROWS = 500
_LOG_EVERY = 15.0
_PLOT_EVERY = 60.0
_AXES = ("step", "seconds", "rate")


def means(samples: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """Each term's mean over the samples that have it."""
    values = defaultdict(list)
    for sample in samples:
        for name, value in sample.items():
            values[name].append(value)
    return {name: fmean(each) for name, each in values.items()}


class Curves:
    """A row holds the means since the row before. The files lie beside the checkpoint.

    The rows are kept in the checkpoint, so steps that a kill lost are not in the table twice.
    """

    def __init__(self, checkpoint: Path) -> None:
        self._checkpoint = checkpoint
        self._rows: list[dict[str, float]] = []
        self._pending: list[dict[str, float]] = []
        self._unlogged: list[dict[str, float]] = []
        self._logged = self._plotted = self._seconds = self._progress = 0.0

    def add(
        self, step: int, seconds: float, progress: float, rate: float, terms: dict[str, float]
    ) -> None:
        self._pending.append(terms)
        self._unlogged.append(terms)
        self._seconds, self._progress = seconds, progress
        if progress * _MOST_ROWS >= len(self._rows) + 1 or progress >= 1:
            self._rows.append({**dict(zip(_AXES, (step, seconds, rate))), **means(self._pending)})
            self._pending = []
        if seconds - self._logged > _LOG_EVERY or progress >= 1:
            text = " ".join(f"{name} {mean:.4f}" for name, mean in means(self._unlogged).items())
            left = timedelta(seconds=round(seconds * (1 - progress) / progress))
            stage = self._checkpoint.stem
            _LOG.info("%s %3.0f%% step %d, %s left: %s", stage, progress * 100, step, left, text)
            self._unlogged, self._logged = [], seconds

    def write(self) -> None:
        columns = list(dict.fromkeys([*_AXES, *(name for row in self._rows for name in row)]))
        with self._checkpoint.with_suffix(".csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, columns, lineterminator="\n")
            writer.writeheader()
            for row in self._rows:
                writer.writerow({name: f"{value:.8g}" for name, value in row.items()})
        if self._rows and (self._seconds - self._plotted > _PLOT_EVERY or self._progress >= 1):
            self._plot(columns[len(_AXES) :])
            self._plotted = self._seconds

    def _plot(self, terms: list[str]) -> None:
        figure = Figure(figsize=(7, 5))
        above, below = figure.subplots(2, sharex=True, height_ratios=(3, 1))
        steps = [row["step"] for row in self._rows]
        for name in terms:
            above.plot(steps, [row.get(name, math.nan) for row in self._rows], label=name)
        above.set(title=self._checkpoint.stem, ylabel="loss")
        above.legend(loc="upper right")
        below.plot(steps, [row["rate"] for row in self._rows], color="grey")
        below.set(xlabel="step", ylabel="rate")
        figure.savefig(self._checkpoint.with_suffix(".svg"))

    def state_dict(self) -> dict[str, list]:
        return {"rows": self._rows, "pending": self._pending}

    def load_state_dict(self, state: Mapping[str, list]) -> None:
        self._rows, self._pending = state["rows"], state["pending"]
