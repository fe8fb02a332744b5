"""Trains the person encoder and Colar on tracks."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from oad_models.manifest import ActionSpec
from oad_models.networks.colar.model import colar_loss
from oad_models.networks.detector import ActionDetector
from oad_models.networks.person import MOTION_CHANNELS
from oad_models.streaming.observation import GEOMETRY
from oad_models.training import loop
from oad_models.training.draws import Draws, affine, grid, sample
from oad_models.training.exemplars import choose_exemplars
from oad_models.training.retakes import POSTURES
from oad_models.training.tracks import MASKED, TrackStore

_WINDOW = 36
_CONSISTENCY = 0.1
# These windows hold one step's pose, or a raised hand would be enough to make a wave.
_FROZEN_SHARE = 0.06
# Exemplars are chosen anew as the features change, and then left for the branch to settle on.
_EXEMPLARS_AT = (0.0, 0.08, 0.25, 0.5, 0.75)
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
        self, model: ActionDetector, store: TrackStore, size: int, postures: Tensor
    ) -> None:
        """`postures` marks the actions that hold for someone who keeps still."""
        self._model, self._store, self._postures = model, store, postures
        self._draws = Draws(size, store.lengths.device)

    def draw(self, augment: bool) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Dynamic logits, static logits, embeddings and targets, each windows x steps x C."""
        store, draws = self._store, self._draws
        tracks = draws.index(store.weights)
        lengths = store.lengths[tracks]
        spare = (lengths - _WINDOW).clamp(min=0) + 0.3 * lengths.clamp(max=_WINDOW)
        first = (draws.uniform(-0.3, 1).clamp(min=0) * spare).long()
        positions = first[:, None] + torch.arange(_WINDOW, device=first.device)
        valid = positions < lengths[:, None]
        rows = store.starts[tracks, None] + torch.minimum(positions, lengths[:, None] - 1)
        frozen = draws.chance(_FROZEN_SHARE * augment, 1)
        rows = torch.where(frozen, rows[:, :1], rows)
        count = -(-int(valid.sum()) // _STEP_MULTIPLE) * _STEP_MULTIPLE
        used = valid.flatten().byte().argsort(descending=True, stable=True)[:count]
        motion, pooled, geometry = self._inputs(rows.flatten()[used])
        if augment:
            liveliness = torch.where(frozen, 0.05, 1.0)[used // _WINDOW]
            motion *= liveliness[..., None, None]
            geometry[:, _SPEEDS] *= liveliness
            motion, pooled, geometry = self._augment(motion, pooled, geometry, used // _WINDOW)
        with loop.mixed_precision(motion.device):
            encoded = self._model.person(motion, pooled, geometry).float()
        steps = encoded.new_zeros(rows.numel(), encoded.shape[1]).index_copy(0, used, encoded)
        targets = store.targets[rows] * (self._postures | ~frozen[..., None])
        targets = torch.where(valid[..., None], targets, MASKED)
        dynamic, static, embeddings = self._model.colar(steps.unflatten(0, rows.shape))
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


@torch.no_grad()
def sample_embeddings(model: ActionDetector, batches: Batches, steps: int) -> tuple[Tensor, Tensor]:
    """The embeddings and targets of at least `steps` steps, in random order."""
    training, embeddings = model.colar.training, []
    labels: list[Tensor] = []
    model.eval()
    while sum(map(len, labels)) < steps:
        *_, embedded, targets = batches.draw(augment=False)
        known = (targets != MASKED).any(dim=2)
        embeddings.append(embedded[known])
        labels.append(targets[known])
    model.train(training)
    order = torch.randperm(sum(map(len, labels)))
    return torch.cat(embeddings).cpu()[order], torch.cat(labels).cpu()[order]


def train_colar(
    model: ActionDetector,
    store: TrackStore,
    actions: Sequence[ActionSpec],
    schedule: loop.Schedule,
    checkpoint: Path,
) -> None:
    device = store.lengths.device
    # A movement cannot be told from a track's first steps. A posture can.
    warm = (torch.arange(_WINDOW, device=device)[:, None] / 4).clamp(max=1)
    postures = torch.tensor([action.name in POSTURES for action in actions], device=device)
    batches = Batches(model, store, schedule.batch, postures)
    positive_weight = torch.where(postures, 1.0, warm)
    trained = nn.ModuleList([model.person, model.colar])
    trained.register_buffer("exemplar_rounds", rounds := torch.zeros((), dtype=torch.long))

    def losses(progress: float) -> dict[str, Tensor]:
        if rounds < sum(progress >= share for share in _EXEMPLARS_AT):
            rounds.add_(1)
            found = sample_embeddings(model, batches, 20 * schedule.batch * _WINDOW // 2)
            model.colar.static.exemplars.copy_(
                choose_exemplars(*found, model.sizes.exemplars_per_class)
            )
        dynamic, static, _, targets = batches.draw(augment=True)
        weights = torch.where(targets == 1, positive_weight, (targets == 0).float())
        return {
            "colar": 10 * colar_loss(dynamic, static, (targets == 1).float(), weights, _CONSISTENCY)
        }

    loop.fit(trained, losses, schedule, checkpoint)
