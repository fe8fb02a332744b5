"""Model-labelled body parts for every still, from DINOv2 tuned on joints and masks.

Only LSP has joints and only a few sets have masks. The teacher carries them over to everyone
else, and N_feat learns from the teacher.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Model

from oad_models.data.stills import MASK_SIDE
from oad_models.errors import OadError
from oad_models.networks.acdnet.model import PARTS
from oad_models.networks.layers import cell_centres
from oad_models.training import loop, processes
from oad_models.training.atlas import CERTAIN, Atlas
from oad_models.training.box_teacher import imagenet_normalise, index_batches
from oad_models.training.draws import Draws, affine, grid, invert, sample, transform
from oad_models.training.photometric import distort

TEACHER = "facebook/dinov2-small"
_CROP = (224, 224)
_MAPS = (MASK_SIDE, MASK_SIDE)
_MARGIN = 1.2
# A joint's blob, where the crop spans 2.
BLOB = 0.085
# LSP's joints for each of PARTS but the body. The head lies between the neck and the crown.
_PAIRS = [[14, 14], [8, 9], [7, 10], [6, 11], [2, 3], [1, 4], [0, 5]]


class PartTeacher(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone: Any = Dinov2Model.from_pretrained(TEACHER, dtype=torch.float32)
        self.head = nn.Sequential(
            nn.Conv2d(self.backbone.config.hidden_size, 512, 3, padding=1),
            nn.GELU(),
            nn.PixelShuffle(2),
            nn.Conv2d(128, 4 * len(PARTS), 3, padding=1),
            nn.PixelShuffle(2),
        )

    def forward(self, crops: Tensor) -> Tensor:
        with loop.mixed_precision(crops.device):
            tokens = self.backbone(imagenet_normalise(crops)).last_hidden_state[:, 1:]
            return self.head(tokens.transpose(1, 2).unflatten(2, (16, 16))).float() - 3


def blobs(points: Tensor, radius: float | Tensor, size: tuple[int, int]) -> Tensor:
    """A Gaussian map for each of ... x 2 points."""
    offsets = cell_centres(*size, points.device) - points[..., None, None, :]
    return (offsets.square().sum(-1) / (-2 * radius**2)).exp()


def _extent(points: Tensor, used: Tensor) -> Tensor:
    low = torch.where(used[..., None], points, 1).amin(dim=1)
    return torch.cat([low, torch.where(used[..., None], points, -1).amax(dim=1)], dim=1)


def train(atlas: Atlas, schedule: loop.Schedule, checkpoint: Path) -> PartTeacher:
    draws = Draws(schedule.batch, atlas.device)
    jointed = atlas.joints[:, 6:, 2].sum(dim=1) >= 5
    masked = atlas.masks.amax(dim=(1, 2)) > 0
    if not (jointed | masked).any():
        raise OadError("no still has joints or a mask to learn body parts from; add lsp and ccp")
    weights = 3 * jointed / jointed.sum().clamp(min=1) + masked / masked.sum().clamp(min=1)
    # The head must start the same whether or not this run labelled the boxes.
    torch.manual_seed(schedule.seed)
    with processes.first_process_first():  # It downloads the backbone.
        teacher = PartTeacher().to(atlas.device)
    centres = cell_centres(*_MAPS, atlas.device).flatten(0, 1)

    def losses(progress: float) -> dict[str, Tensor]:
        indices = draws.index(weights)
        joints, masks = atlas.joints[indices], atlas.masks[indices, None] / 255
        used = joints[..., 2] > 0
        # Robots mostly see people from the waist up, and LSP never does.
        used[:, :6] &= ~draws.chance(0.4, 1)
        boxes = torch.where(
            jointed[indices, None],
            _extent(joints[..., :2], used),
            _extent(centres, masks.flatten(1) > 0.5),
        )
        angle = draws.normal() * torch.where(draws.chance(0.25), 1.5, 0.3)
        jitter = affine(draws.sign(), draws.uniform(0.85, 1.15), angle * 0, draws.normal(2) * 0.08)
        window = atlas.window(indices, boxes, draws.log_uniform(0.9, 1.7), angle) @ jitter
        crops = distort([sample(atlas.rgb(indices), grid(window, _CROP))], draws)[0]
        head = torch.cat([joints[:, 12:, :2].mean(dim=1), joints[:, 12:, 2:].amin(dim=1)], dim=1)
        pairs = torch.cat([joints, head[:, None]], dim=1)[:, _PAIRS]
        heat = blobs(transform(invert(window), pairs[..., :2]), BLOB, _MAPS).amax(dim=2)
        targets = torch.cat([heat, sample(masks, grid(window, _MAPS))], dim=1)
        known = torch.cat([pairs[..., 2].amin(dim=2) * 4, masked[indices, None]], dim=1)
        entropy = functional.binary_cross_entropy_with_logits(
            teacher(crops), targets, known[..., None, None]
        )
        return {"parts": entropy * 10}

    loop.fit(teacher, losses, schedule, checkpoint, teacher.backbone.parameters(), 0.06)
    return teacher


@torch.no_grad()
def label_parts(atlas: Atlas, teacher: PartTeacher, batch: int) -> Tensor:
    """Run the teacher on each certain box, and lay its maps over the whole image."""
    parts = torch.zeros(
        len(atlas.images), len(PARTS), *_MAPS, dtype=torch.uint8, device=atlas.device
    )
    for people in atlas.boxes.unbind(dim=1):
        for indices in index_batches(people[:, 4] >= CERTAIN, batch):
            boxes = people[indices]
            level = torch.zeros_like(boxes[:, 0])
            window = atlas.window(indices, boxes, level + _MARGIN, level)
            maps = teacher(sample(atlas.rgb(indices), grid(window, _CROP))).sigmoid()
            fine = sample(maps, grid(invert(window), (2 * MASK_SIDE, 2 * MASK_SIDE)))
            laid = (functional.avg_pool2d(fine, 2) * 255).round().byte()
            parts[indices] = torch.maximum(parts[indices], laid)
    return parts
