"""One person's step as a few numbers for taught actions: where each part is, and what moves.

It has no weights. Colar's own features keep what its classes need and little else, so actions
taught on them were confused more often. This also lets a bank outlive a retraining of Colar.
It is not in the graphs, because a model with nothing taught should not pay for it.
"""

from __future__ import annotations

import numpy as np

from oad_models.streaming.observation import GEOMETRY

_GRID = 4
# Beyond the box, where the crop spans 2. What lies farther out is a neighbour's.
_FADE = (0.1, 0.3)
# Keeps the place of a part that is not seen at the centre, instead of at the noise.
_LEAST_PART = 0.05
# Keeps the root's slope finite, so that FP16's rounding is not magnified.
_LEAST_MOTION = 1e-4
_SPEEDS = slice(GEOMETRY.index("left_speed"), GEOMETRY.index("bottom_speed") + 1)


def embed(motion: np.ndarray, pooled: np.ndarray, geometry: np.ndarray) -> np.ndarray:
    """B x C from the person encoder's inputs."""
    people, cells = len(motion), motion.shape[-1]
    centres = (np.arange(cells, dtype=np.float32) * 2 + 1) / cells - 1
    own = (_FADE[1] - np.abs(centres) + geometry[:, :2, None]) / (_FADE[1] - _FADE[0])
    own = own.clip(0, 1)
    own = own[:, None, 0, None, :] * own[:, None, 1, :, None]
    parts = (pooled[:, :-1] * own).reshape(people, -1, cells * cells)
    speed = motion[:, :3] * geometry[:, 2:3, None, None]
    speed = speed / np.sqrt(np.abs(speed) + 1) * own * pooled[:, -1:]
    # Each direction has a map, or a swing to and fro would average to nothing.
    moves = np.maximum(np.concatenate([speed, -speed[:, :2]], axis=1), 0)

    shares = parts * parts
    shares /= shares.sum(axis=2, keepdims=True) + _LEAST_PART
    x, y = np.tile(centres, cells), centres.repeat(cells)
    places = shares @ np.column_stack([x, y, np.abs(x), y * y])
    by_part = shares @ moves.reshape(people, -1, cells * cells).transpose(0, 2, 1)
    to_grid = np.eye(_GRID, dtype=np.float32).repeat(cells // _GRID, axis=1) * _GRID / cells
    by_cell = to_grid @ moves @ to_grid.T
    amounts = np.hstack([by_part.reshape(people, -1), by_cell.reshape(people, -1)])
    columns = [places.reshape(people, -1), parts.max(axis=2), np.sqrt(amounts + _LEAST_MOTION)]
    return np.hstack([*columns, geometry[:, :2], geometry[:, _SPEEDS]])
