"""Windows cut from tracks and varied at random, and what the model makes of them."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from oad_models.networks.detector import ActionDetector
from oad_models.networks.person import MOTION_CHANNELS
from oad_models.streaming.observation import GEOMETRY
from oad_models.training import loop
from oad_models.training.draws import Draws, affine, grid, sample
from oad_models.training.tracks import MASKED, TrackStore

_WINDOW = 36
# These windows hold one step's pose, or a raised hand would be enough to make a wave.
_FROZEN_SHARE = 0.06
# Kernels are tuned for each batch size, so the number of steps is rounded up to few sizes.
_STEP_MULTIPLE = 256
_CLOSE_UP = slice(MOTION_CHANNELS, 2 * MOTION_CHANNELS)
_SPEEDS = [index for index, name in enumerate(GEOMETRY) if name.endswith("speed")]
_MIRRORED = [
    GEOMETRY.index(
        name.replace("left", "right") if "left" in name else name.replace("right", "left")
    )
    for name in GEOMETRY
]
_SIDEWAYS = [GEOMETRY.index(name) for name in ("left_speed", "right_speed")]


class Batches:
    """Windows cut from tracks at random. Each starts with no history, as a new track does."""

    def __init__(
        self, model: ActionDetector, store: TrackStore, size: int, postures: Tensor | None = None
    ) -> None:
        """`postures` marks the actions that hold for someone who keeps still, if any do."""
        self.length = min(_WINDOW, int(store.lengths.max()))
        self._model, self._store, self._postures = model, store, postures
        self._draws = Draws(size, store.lengths.device)

    def draw(self, augment: bool) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Dynamic logits, static logits, embeddings and targets, each windows x steps x C."""
        store, draws = self._store, self._draws
        tracks = draws.index(store.weights)
        lengths = store.lengths[tracks]
        spare = (lengths - self.length).clamp(min=0) + 0.3 * lengths.clamp(max=self.length)
        first = (draws.uniform(-0.3, 1).clamp(min=0) * spare).long()
        positions = first[:, None] + torch.arange(self.length, device=first.device)
        valid = positions < lengths[:, None]
        rows = store.starts[tracks, None] + torch.minimum(positions, lengths[:, None] - 1)
        frozen = draws.chance(_FROZEN_SHARE * (augment and self._postures is not None), 1)
        rows = torch.where(frozen, rows[:, :1], rows)
        count = -(-int(valid.sum()) // _STEP_MULTIPLE) * _STEP_MULTIPLE
        used = valid.flatten().byte().argsort(descending=True, stable=True)[:count]
        owner = used // self.length
        motion, pooled, geometry = self._inputs(rows.flatten()[used])
        if augment:
            liveliness = torch.where(frozen, 0.05, 1.0)[owner]
            motion *= liveliness[..., None, None]
            geometry[:, _SPEEDS] *= liveliness
            motion, pooled, geometry = self._augment(motion, pooled, geometry, owner)
        with loop.mixed_precision(motion.device):
            encoded = self._model.person(motion, pooled, geometry).float()
        steps = encoded.new_zeros(rows.numel(), encoded.shape[1]).index_copy(0, used, encoded)
        targets = store.targets[rows]
        if self._postures is not None:
            targets = targets * (self._postures | ~frozen[..., None])
        targets = torch.where(valid[..., None], targets, MASKED)
        dynamic, static, embeddings = self._model.colar(steps.unflatten(0, rows.shape))
        if self._model.context is not None:
            prior = self._model.context.prior(store.context[rows])
            dynamic, static = dynamic + prior, static + prior
        return dynamic, static, embeddings, targets

    def _inputs(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        store = self._store
        return store.motion[rows].float(), store.pooled[rows] / 255, store.geometry[rows]

    def _augment(
        self, motion: Tensor, pooled: Tensor, geometry: Tensor, owner: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The changes hold for a whole window, and `owner` is each step's window."""
        draws, parts = self._draws, pooled.shape[1] - 1
        mirror = draws.sign()
        speed = draws.log_uniform(0.75, 1.3, 1) * torch.stack([mirror, mirror.abs()], dim=1)
        motion_gains = torch.cat([speed, draws.log_uniform(0.5, 1.8, 1)], dim=1)
        part_gains = draws.log_uniform(0.6, 1.4, parts) * ~draws.chance(0.06, parts)
        gains = torch.cat([motion_gains, motion_gains, part_gains, draws.uniform(1, 1, 1)], dim=1)
        scale_x, scale_y = draws.log_uniform(0.9, 1.12, 2).unbind(1)
        view = affine(scale_x * mirror, scale_y, draws.normal() * 0.06, draws.normal(2) * 0.04)
        points = grid(view, motion.shape[2:])  # type: ignore[arg-type]
        maps = sample(torch.cat([motion, pooled], dim=1), points[owner], "border")
        maps *= gains[owner, :, None, None]
        # Another window's person stands beside this one, doing whatever they do.
        beside = torch.nonzero(draws.chance(0.15)[owner])[:, 0]
        others = maps[(beside + len(maps) // 2) % len(maps), :-1]
        shift = int(torch.randint(4, 8, ())) * (1 if torch.rand(()) < 0.5 else -1)
        neighbours = functional.pad(others, (shift, -shift))
        neighbours[:, _CLOSE_UP] = functional.pad(others[:, _CLOSE_UP], (2 * shift, -2 * shift))
        maps[beside, :-1] += neighbours
        mirrored = geometry[:, _MIRRORED]
        mirrored[:, _SIDEWAYS] *= -1
        geometry = torch.where(mirror[owner, None] < 0, mirrored, geometry)
        jitter = torch.randn_like(geometry[:, _SPEEDS]) * draws.log_uniform(0.003, 0.06, 1)[owner]
        geometry[:, _SPEEDS] += jitter
        return maps[:, : _CLOSE_UP.stop], maps[:, _CLOSE_UP.stop :], geometry
