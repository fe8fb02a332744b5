"""Trains the person encoder and Colar on tracks."""

from __future__ import annotations

from pathlib import Path
from typing import Callable, Sequence

import torch
from torch import Tensor, nn

from oad_models.manifest import ActionSpec
from oad_models.networks.colar.frames import frame_losses
from oad_models.networks.colar.model import colar_loss, with_background
from oad_models.networks.detector import ActionDetector
from oad_models.training import loop
from oad_models.training.exemplars import choose_exemplars
from oad_models.training.retakes import POSTURES
from oad_models.training.tracks import MASKED, TrackStore
from oad_models.training.windows import Batches

_CONSISTENCY = 0.1
# Exemplars are chosen anew as the features change, and then left for the branch to settle on.
_EXEMPLARS_AT = (0.0, 0.08, 0.25, 0.5, 0.75)
_SMOOTHING = 0.1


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
    """For classes that may hold together."""
    device = store.lengths.device
    postures = torch.tensor([action.name in POSTURES for action in actions], device=device)
    batches = Batches(model, store, schedule.batch, postures)
    # A movement cannot be told from a track's first steps. A posture can.
    warm = (torch.arange(batches.length, device=device)[:, None] / 4).clamp(max=1)
    positive_weight = torch.where(postures, 1.0, warm)

    def judge(dynamic: Tensor, static: Tensor, targets: Tensor) -> dict[str, Tensor]:
        weights = torch.where(targets == 1, positive_weight, (targets == 0).float())
        loss = colar_loss(dynamic, static, (targets == 1).float(), weights, _CONSISTENCY)
        return {"colar": 10 * loss}

    _fit(model, batches, judge, schedule, checkpoint)


def train_exclusive_colar(
    model: ActionDetector,
    store: TrackStore,
    consistency: float,
    schedule: loop.Schedule,
    checkpoint: Path,
) -> None:
    """For classes that share a softmax, with the paper's losses."""

    def judge(dynamic: Tensor, static: Tensor, targets: Tensor) -> dict[str, Tensor]:
        known = (targets != MASKED).all(dim=2)
        shown = targets[known].float()
        shares = torch.cat([shown, 1 - shown.sum(dim=1, keepdim=True)], dim=1)
        shares = shares + _SMOOTHING / shares.shape[1]
        terms = frame_losses(
            with_background(dynamic[known]), with_background(static[known]), shares
        )
        return {**terms, "consistency": consistency * terms["consistency"]}

    _fit(model, Batches(model, store, schedule.batch), judge, schedule, checkpoint)


def _fit(
    model: ActionDetector,
    batches: Batches,
    judge: Callable[[Tensor, Tensor, Tensor], dict[str, Tensor]],
    schedule: loop.Schedule,
    checkpoint: Path,
) -> None:
    trained = nn.ModuleList(filter(None, [model.person, model.colar, model.context]))
    trained.register_buffer("exemplar_rounds", rounds := torch.zeros((), dtype=torch.long))
    consults = not model.sizes.gru and model.sizes.beta > 0

    def losses(progress: float) -> dict[str, Tensor]:
        if consults and rounds < sum(progress >= share for share in _EXEMPLARS_AT):
            rounds.add_(1)
            found = sample_embeddings(model, batches, 10 * schedule.batch * batches.length)
            model.colar.static.exemplars.copy_(
                choose_exemplars(*found, model.sizes.exemplars_per_class)
            )
        dynamic, static, _, targets = batches.draw(augment=True)
        return judge(dynamic, static, targets)

    loop.fit(trained, losses, schedule, checkpoint)
