"""A taught action's scorer: a weighted sum of a step's likeness to each exemplar."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from oad_models.bundle import Bundle, pack_arrays
from oad_models.errors import OadError
from oad_models.streaming.observation import GEOMETRY
from oad_models.teaching.embedding import embed
from oad_models.teaching.trail import MEANS

_SHARPNESS = 2.0


def descriptor_size(bundle: Bundle) -> int:
    manifest = bundle.manifest
    outputs = manifest.graphs[manifest.graphs_for("act")[0]].outputs
    if "pooled" not in outputs:
        raise OadError(f"{bundle.folder} cannot be taught: its graphs give no body parts")
    motion, pooled = (np.zeros((1, *outputs[name].shape[1:])) for name in ("motion", "pooled"))
    return MEANS * embed(motion, pooled, np.zeros((1, len(GEOMETRY)))).size


def directions(descriptors: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """How each row departs from the usual, at length 1: a small bow is a bow too."""
    departures = (descriptors - centre) / spread
    return departures / np.sqrt((departures * departures).sum(axis=1, keepdims=True) + 1e-9)


def likeness(points: np.ndarray, exemplars: np.ndarray) -> np.ndarray:
    """A Gaussian kernel on directions."""
    return np.exp(_SHARPNESS * (points @ exemplars.T - 1))


@dataclass(frozen=True)
class Scorer:
    """`exemplars` are directions. `shows` marks those of the action; the rest are look-alikes."""

    centre: np.ndarray
    spread: np.ndarray
    exemplars: np.ndarray
    shows: np.ndarray
    weights: np.ndarray

    def __call__(self, descriptors: np.ndarray) -> np.ndarray:
        """A score from 0 to 1 for each row."""
        points = directions(descriptors, self.centre, self.spread)
        return np.clip(likeness(points, self.exemplars) @ self.weights, 0, 1)

    def pack(self) -> bytes:
        return pack_arrays({**vars(self), "exemplars": self.exemplars.astype(np.float16)})


def read_scorers(bundle: Bundle) -> list[Scorer]:
    """In the order of the bundle's taught actions."""
    return [_read(bundle, file) for file in (lesson.file for lesson in bundle.manifest.taught)]


def _read(bundle: Bundle, file: str) -> Scorer:
    stored = bundle.arrays(file, [field.name for field in fields(Scorer)])
    count, size = stored["weights"].size, descriptor_size(bundle)
    shapes = [(size,), (size,), (count, size), (count,), (count,)]
    if [array.shape for array in stored.values()] != shapes:
        raise OadError(f"{bundle.folder / file} does not fit the graphs: run oad teach --again")
    return Scorer(**{name: array.astype(np.float32) for name, array in stored.items()})
