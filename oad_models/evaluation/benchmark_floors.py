"""Figures that a model must reach on a benchmark."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from oad_models.evaluation.floors import Floor
from oad_models.metrics.tubes import VIDEO_IOUS

TUBE_MEASURES = ("frame_map", *(f"video_map@{key}" for key in VIDEO_IOUS))
_FRAME_FIELDS = {"map": "mean_ap", "mcap": "mean_calibrated_ap"}
FRAME_MEASURES = tuple(_FRAME_FIELDS)


class BenchmarkFloor(Floor):
    """The least value of a mean over classes. `measure` is one of those above."""

    @classmethod
    def parse(cls, text: str) -> BenchmarkFloor:
        measure, _, least = text.partition("=")
        if measure in TUBE_MEASURES + FRAME_MEASURES:
            with suppress(ValueError):
                return cls(None, measure, Floor.parse(f"recall={least}").least)
        known = ", ".join(TUBE_MEASURES + FRAME_MEASURES)
        raise ValueError(f"must be like frame_map=0.56 or map=56%, for {known}; not {text!r}")

    @staticmethod
    def is_meant(text: str) -> bool:
        return bool(re.match(r"(\w+_)?mc?ap\b", text, re.IGNORECASE))

    def value_in(self, scores: Any) -> float | None:
        name, _, key = self.measure.partition("@")
        value = getattr(scores, _FRAME_FIELDS.get(name, name))
        return value[key] if key else value
