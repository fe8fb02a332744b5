"""ACDnet's three stages: N_feat with N_det, then N_flow, then the scale maps and the memory.

The paper trains all at once on video. Photos hold far more people and rooms than the video
that exists, and the small N_flow needs more steps than N_feat can afford.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from oad_models.networks.acdnet.flow import FLOW_STRIDE, SceneFlow
from oad_models.networks.acdnet.model import ACDnet
from oad_models.training import loop
from oad_models.training.detection_loss import detection_losses
from oad_models.training.draws import Draws, column
from oad_models.training.photometric import to_grey
from oad_models.training.replay import FlowReplay, Replay
from oad_models.training.scenes import SceneMaker, Scenes

# N_flow refines its own output frame after frame, so it must learn to hold still once right.
_REFINEMENTS = 3
# A frozen backbone costs far more than the rest, so its features are learnt from this many times.
_FEATURE_REUSE = 3


class _SingleConv(nn.Conv2d):
    """Stays in FP32 under mixed precision."""

    def forward(self, maps: Tensor) -> Tensor:
        with torch.autocast(maps.device.type, enabled=False):
            return super().forward(maps.float()).to(maps.dtype)


def _keep_statistics(module: nn.Module, _: object) -> None:
    module.eval()


def prepare(acdnet: ACDnet, device: torch.device) -> None:
    """Make N_feat cheaper to train on a CPU.

    There, depthwise gradients are several times slower in bfloat16 than in FP32. And in a run
    short enough for a CPU, the first blocks cost much and learn little, so they are frozen.
    """
    if device.type != "cpu":
        return
    backbone: Any = acdnet.features.backbone
    first = (
        () if acdnet.features.frozen else (backbone.conv_stem, backbone.bn1, *backbone.blocks[:2])
    )
    for early in first:
        early.requires_grad_(False).register_forward_pre_hook(_keep_statistics)
    for module in acdnet.features.modules():
        if isinstance(module, nn.Conv2d) and module.groups > 1:
            module.__class__ = _SingleConv


def _channels_last(maps: Tensor) -> Tensor:
    return maps.contiguous(memory_format=torch.channels_last)


def extract(acdnet: ACDnet, images: Tensor) -> list[Tensor]:
    with loop.mixed_precision(images.device):
        levels = acdnet.features(_channels_last(images))
    return [level.float() for level in levels]


def reuse_of(acdnet: ACDnet) -> int:
    """By this factor, the detector's fresh samples are fewer than its batch."""
    return _FEATURE_REUSE if acdnet.features.frozen else 1


def train_neck(
    acdnet: ACDnet,
    draw: Callable[[float], tuple[Sequence[Tensor], Tensor, Tensor]],
    schedule: loop.Schedule,
    checkpoint: Path,
) -> None:
    """Train all of the detector but its backbone. `draw` gives stages, boxes and parts."""
    replay = Replay(1200) if acdnet.features.frozen else None

    def losses(progress: float) -> dict[str, Tensor]:
        stages, boxes, parts = draw(progress)
        if replay:
            *stages, boxes, parts = replay.exchange([*stages, boxes, parts], schedule.batch)
        with loop.mixed_precision(boxes.device):
            levels = acdnet.features.pyramid([_channels_last(stage) for stage in stages])
        return detection_losses(acdnet, levels, boxes, parts, torch.ones_like(boxes[:, 0, 0]))

    trained = nn.ModuleList([acdnet.features.neck(), acdnet.head, acdnet.parts])
    loop.fit(trained, losses, schedule, checkpoint)


@torch.no_grad()
def backbone_stages(acdnet: ACDnet, images: Tensor) -> list[Tensor]:
    with loop.mixed_precision(images.device):
        return acdnet.features.stages(_channels_last(images))


def train_detector(
    acdnet: ACDnet, maker: SceneMaker, schedule: loop.Schedule, checkpoint: Path
) -> None:
    def stills(progress: float) -> Scenes:
        return maker.stills(mosaic_share=0.5 if progress < 0.85 else 0.25)

    def frozen_stages(progress: float) -> tuple[list[Tensor], Tensor, Tensor]:
        scenes = stills(progress)
        return backbone_stages(acdnet, scenes.images), scenes.boxes, scenes.parts

    def losses(progress: float) -> dict[str, Tensor]:
        scenes = stills(progress)
        levels, weight = extract(acdnet, scenes.images), torch.ones_like(scenes.boxes[:, 0, 0])
        return detection_losses(acdnet, levels, scenes.boxes, scenes.parts, weight)

    if acdnet.features.frozen:
        train_neck(acdnet, frozen_stages, schedule, checkpoint)
        return
    trained = nn.ModuleList([acdnet.features, acdnet.head, acdnet.parts])
    loop.fit(trained, losses, schedule, checkpoint, acdnet.features.backbone.parameters(), 0.4)


def _flow_sample(scenes: Scenes) -> list[Tensor]:
    """The true flow, each cell's weight, and N_flow's two images."""
    assert scenes.earlier is not None and scenes.flow is not None and scenes.steady is not None
    weight = (1 + 4 * scenes.parts[:, -1:]) * column(0.2 + 0.8 * scenes.steady)
    shrink = scenes.images.shape[-1] // scenes.flow.shape[-1] // FLOW_STRIDE
    greys = (
        functional.avg_pool2d(to_grey(view), shrink) for view in (scenes.images, scenes.earlier)
    )
    return [scenes.flow, weight, *greys]


def _refine(network: SceneFlow, sample: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """Run N_flow from a guess like the last frame's flow. Return the flow, hidden map and error."""
    truth, weight, grey, key_grey = sample
    draws = Draws(len(truth), truth.device)
    blurred = functional.avg_pool2d(truth, 3, 1, 1, count_include_pad=False)
    flow = blurred * column(draws.uniform(0.4, 1.15) * draws.chance(0.65))
    flow = flow + draws.normal(2, 1, 1) * column(draws.log_uniform(0.002, 0.04) * draws.chance(0.4))
    errors = []
    for _ in range(_REFINEMENTS):
        with loop.mixed_precision(grey.device):
            flow, hidden = network(grey, key_grey, flow.detach())
        distance = (((flow - truth) / network.cell).square().sum(dim=1, keepdim=True) + 1e-4).sqrt()
        errors.append((torch.log1p(distance) * weight).sum() / weight.sum())
    return flow, hidden.float(), torch.stack(errors).mean()


def train_scene_flow(
    network: SceneFlow, maker: SceneMaker, schedule: loop.Schedule, checkpoint: Path
) -> None:
    """`maker` gives the fresh pairs, which may be fewer than a batch."""
    replay = FlowReplay()

    def losses(progress: float) -> dict[str, Tensor]:
        sample = replay.exchange(_flow_sample(maker.pairs(shrink=2)), schedule.batch)
        return {"flow": _refine(network, sample)[2]}

    loop.fit(network, losses, schedule, checkpoint)


def train_warp(
    acdnet: ACDnet, maker: SceneMaker, schedule: loop.Schedule, checkpoint: Path
) -> None:
    """The earlier view serves as the key frame for a warp, and as the memory for a key frame."""
    acdnet.eval().requires_grad_(False)
    trained = nn.ModuleList([acdnet.flow, acdnet.scales, acdnet.memories]).requires_grad_(True)

    def losses(progress: float) -> dict[str, Tensor]:
        scenes = maker.pairs()
        assert scenes.earlier is not None and scenes.steady is not None
        fresh, old = extract(acdnet, scenes.images), extract(acdnet, scenes.earlier)
        flow, hidden, error = _refine(acdnet.flow, _flow_sample(scenes))
        terms, everyone = {"flow": 10 * error}, torch.ones_like(scenes.steady).float()
        for name, levels, weight in (
            ("warped", acdnet.approximate(old, flow, hidden), scenes.steady.float()),
            ("aggregated", acdnet.aggregate(fresh, old, flow.detach(), everyone[0]), everyone),
        ):
            parts = detection_losses(acdnet, levels, scenes.boxes, scenes.parts, weight)
            terms[name] = torch.stack(list(parts.values())).sum()
        return terms

    loop.fit(trained, losses, schedule, checkpoint, acdnet.flow.parameters(), 0.2)
