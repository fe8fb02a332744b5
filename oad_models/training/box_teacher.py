"""Model-labelled person boxes for every still, from DETR."""

from __future__ import annotations

from typing import Any, Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_convert
from transformers import DetrForObjectDetection

from oad_models.training.atlas import DOUBTFUL, Atlas
from oad_models.training.detection_loss import overlaps
from oad_models.training.loop import mixed_precision

TEACHER = "facebook/detr-resnet-50"
MOST_PEOPLE = 16
_SIDE = 416
_SURE = 0.9
_PERSON = 1


def imagenet_normalise(rgb: Tensor) -> Tensor:
    mean, spread = rgb.new_tensor([123.7, 116.3, 103.5]), rgb.new_tensor([58.4, 57.1, 57.4])
    return (rgb - mean[:, None, None]) / spread[:, None, None]


@torch.no_grad()
def label_boxes(atlas: Atlas, lying_sets: Sequence[str], batch: int) -> Tensor:
    """DETR misses or splits people who lie down, so where it is unsure in `lying_sets` it votes."""
    network: Any = DetrForObjectDetection.from_pretrained(TEACHER, dtype=torch.float32)
    network.to(atlas.device, memory_format=torch.channels_last).eval()
    boxes = torch.zeros(len(atlas.images), MOST_PEOPLE, 5, device=atlas.device)
    lying = atlas.of_sets(lying_sets)
    # Images of one shape go together, so that each is seen undistorted.
    shapes = (atlas.aspects.clamp(0.5, 2).log() / 0.2).round()
    for shape in shapes.unique():
        stretch = float((shape * 0.1).exp())
        size = [round(side / 32) * 32 for side in (_SIDE / stretch, _SIDE * stretch)]
        for indices, images in _resized(atlas, shapes == shape, size, batch):
            boxes[indices] = _detect(network, images, 0)
        unsure = (shapes == shape) & lying & (boxes[:, 0, 4] < _SURE)
        for indices, images in _resized(atlas, unsure, size, batch):
            boxes[indices] = _agree_on_main_person(network, images, boxes[indices])
    return boxes * (boxes[..., 4:] >= DOUBTFUL)


def index_batches(chosen: Tensor, batch: int) -> tuple[Tensor, ...]:
    """The indices where `chosen` holds. An empty batch would upset a network."""
    return torch.nonzero(chosen)[:, 0].split(batch) if chosen.any() else ()


def _resized(
    atlas: Atlas, chosen: Tensor, size: list[int], batch: int
) -> Iterator[tuple[Tensor, Tensor]]:
    for indices in index_batches(chosen, batch):
        yield indices, functional.interpolate(atlas.rgb(indices), size, mode="bicubic")


def _best(found: Tensor) -> Tensor:
    order = found[..., 4].topk(MOST_PEOPLE, dim=1).indices
    return found.take_along_dim(order[..., None], dim=1)


def _detect(network: Any, images: Tensor, turns: int) -> Tensor:
    pixels = imagenet_normalise(images.rot90(turns, (2, 3)))
    with mixed_precision(images.device):
        hidden = network.model(pixels.contiguous(memory_format=torch.channels_last))
    queries = hidden.last_hidden_state.float()
    centres = network.bbox_predictor(queries).sigmoid() * 2
    centres[..., :2] -= 1
    for _ in range(turns):
        x, y, width, height = centres.unbind(-1)
        centres = torch.stack([-y, x, height, width], dim=-1)
    corners = box_convert(centres, "cxcywh", "xyxy").clamp(-1, 1)
    scores = network.class_labels_classifier(queries).softmax(-1)[..., _PERSON, None]
    return _best(torch.cat([corners, scores], dim=-1))


def _agree_on_main_person(network: Any, images: Tensor, found: Tensor) -> Tensor:
    """Let six views vote on the main box, which replaces the pieces found inside it."""
    mirrored = (images.flip(3).clamp(0, 255) / 255) ** 0.6 * 255
    votes = torch.stack(
        [_detect(network, view, turns)[:, 0] for view in (images, mirrored) for turns in (0, 1, 3)],
        dim=1,
    )
    votes[:, 3:, [0, 2]] = -votes[:, 3:, [2, 0]]
    scores = votes[:, None, :, 4]
    overlap = overlaps(votes[..., :4], votes[..., :4]) * (scores > 0.05)
    winner = (overlap * (scores + 0.3)).sum(dim=2).argmax(dim=1)
    rows = torch.arange(len(votes), device=votes.device)
    main, backers = votes[rows, winner], overlap[rows, winner] > 0.5
    agreed = (backers.sum(dim=1) >= 2) & ((backers * votes[..., 4]).sum(dim=1) > 0.6)
    main[:, 4] = agreed * 0.99
    centres = (found[..., :2] + found[..., 2:4]) / 2
    inside = ((centres > main[:, None, :2]) & (centres < main[:, None, 2:4])).all(dim=2)
    pieces = inside & (overlaps(main[:, None, :4], found[..., :4])[:, 0] > 0.05) & agreed[:, None]
    return _best(torch.cat([found * ~pieces[..., None], main[:, None]], dim=1))
