"""Trains N_flow on people's crops: made-up motion that is exact, and real motion by DIS.

Classical flow loses a fast hand, which is just what a wave is. So most pairs are cut-out people
whose limbs are displaced, with rods swinging over them like forearms.
"""

from __future__ import annotations

import math
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from oad_models.networks.acdnet.flow import FLOW_STRIDE, PersonFlow, compare
from oad_models.networks.acdnet.model import PARTS
from oad_models.networks.layers import cell_centres
from oad_models.streaming.observation import CROP_MARGIN
from oad_models.training import loop
from oad_models.training.atlas import CERTAIN, Atlas
from oad_models.training.draws import Draws, affine, column, grid, invert, sample, transform
from oad_models.training.photometric import distort, to_grey
from oad_models.training.replay import REUSE, FlowReplay
from oad_models.training.scenes import cut_out_alpha

_LIMBS = [PARTS.index(part) for part in ("elbow", "wrist", "knee", "ankle")]
_RODS = 3


def _channels_last(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1)


class _PairMaker:
    """Pairs are drawn at twice the crop's size. Flow is relative to the background."""

    def __init__(self, atlas: Atlas, crop_size: int, batch: int) -> None:
        self._atlas, self._size = atlas, (2 * crop_size, 2 * crop_size)
        self._centres = cell_centres(*self._size, atlas.device)[None]
        self._real, self._made = (Draws(n, atlas.device) for n in (batch // 4, batch - batch // 4))
        self._frames = ((atlas.follows > 0) & (atlas.boxes[:, 0, 4] >= CERTAIN)).float()
        self._cut_outs = atlas.cut_outs().float()
        self._backdrops = atlas.without_people() + 0.05

    def _window(self, indices: Tensor, draws: Draws) -> Tensor:
        margin, zero = draws.log_uniform(0.85, 1.2) * CROP_MARGIN, draws.uniform(0, 0)
        angle = draws.normal() * torch.where(draws.chance(0.12), 1.5, 0.08)
        window = self._atlas.window(indices, self._atlas.boxes[indices, 0], margin, angle)
        return window @ affine(draws.sign(), zero + 1, zero, draws.normal(2) * 0.06)

    def _nudge(self, draws: Draws, speed: Tensor, turn: float) -> Tensor:
        """The flow of a small rigid motion."""
        zoom = (draws.normal() * speed * 0.3).exp()
        motion = affine(zoom, zoom, draws.normal() * speed * turn, draws.normal(2) * speed[:, None])
        return grid(motion, self._size) - self._centres

    def _drift(self, draws: Draws) -> Tensor:
        """What is left of the camera's motion after the stream has taken it out."""
        return self._nudge(draws, draws.log_uniform(0.002, 0.05) * draws.chance(0.5), 0.3)

    def real(self) -> tuple[Tensor, Tensor, Tensor]:
        atlas, draws = self._atlas, self._real
        indices = draws.index(self._frames)
        window = self._window(indices, draws)
        points = grid(window, self._size)
        body = functional.max_pool2d(atlas.parts[indices].amax(1, keepdim=True) / 255, 5, 1, 2)
        flows = atlas.step_flows[atlas.flow_rows[indices]].float()
        around = torch.where(body < 0.2, flows[..., ::2, ::2], torch.nan).flatten(2)
        camera = around.nanmedian(dim=2).values.nan_to_num()[:, None, None]
        own = _channels_last(sample(flows, points)) - camera
        flow = transform(invert(window), points + own) - self._centres
        flow = flow * _channels_last(cut_out_alpha(sample(body, points)))
        before = transform(window, self._centres - self._drift(draws)) + camera
        current = sample(to_grey(atlas.rgb(indices)), points, "border")
        return current, sample(to_grey(atlas.rgb(indices - 1)), before, "border"), flow

    def made_up(self) -> tuple[Tensor, Tensor, Tensor]:
        atlas, draws, centres = self._atlas, self._made, self._centres
        backdrop = to_grey(atlas.rgb(draws.index(self._backdrops)))
        zoom = draws.log_uniform(0.2, 0.9)
        view = affine(zoom, zoom, draws.normal() * 0.1, draws.uniform(-0.4, 0.4, 2))
        drift = self._drift(draws)
        views = [
            sample(backdrop, transform(view, at), "reflection") for at in (centres + drift, centres)
        ]

        indices = draws.index(self._cut_outs)
        window, person = self._window(indices, draws), to_grey(atlas.rgb(indices))
        parts = atlas.parts[indices] / 255
        limbs = functional.max_pool2d(parts[:, _LIMBS].amax(1, keepdim=True), 5, 1, 2)
        body = drift + self._nudge(draws, draws.log_uniform(0.004, 0.17) * draws.chance(0.6), 0.8)
        swing = column(draws.log_uniform(0.01, 0.14) * draws.chance(0.65))
        reach = _channels_last(sample(limbs, grid(window, self._size))) * 1.5 + 0.1
        moved = body + draws.smooth_field(4, self._size) * swing * reach
        covers = []
        for number, offset in enumerate((moved, moved * 0)):
            points = transform(window, centres + offset)
            covers.append(cut_out_alpha(sample(parts[:, -1:], points)))
            views[number] = torch.lerp(views[number], sample(person, points, "border"), covers[-1])
        flow = (moved - drift) * _channels_last(covers[0])
        for _ in range(_RODS):
            flow = self._swing_rod(views, flow, person, body, drift)
        return views[0], views[1], flow

    def _swing_rod(
        self, views: list[Tensor], flow: Tensor, texture: Tensor, body: Tensor, drift: Tensor
    ) -> Tensor:
        draws = self._made
        one, angle = draws.uniform(1, 1), draws.uniform(-math.pi, math.pi)
        pivot = draws.normal(2) * 0.25
        turn = draws.log_uniform(0.03, 0.8) * draws.sign() * draws.chance(0.85)
        length, radius = column(draws.uniform(0.2, 0.65)), column(draws.log_uniform(0.03, 0.12))
        shown, shade = column(draws.chance(0.4)), column(draws.uniform(20, 230))
        plain = column(draws.uniform(0.3, 1))
        earlier = affine(one, one, angle + turn, pivot + body.mean(dim=(1, 2)))
        poses = [
            grid(invert(pose), self._size) for pose in (affine(one, one, angle, pivot), earlier)
        ]
        # A fast rod is blurred.
        edge = 0.015 + column(turn.abs() * draws.uniform(0, 0.15)) * length
        covers = []
        for number, points in enumerate(poses):
            along, across = points[:, None, ..., 0], points[:, None, ..., 1]
            distance = torch.hypot(along - torch.minimum(along.clamp(min=0), length), across)
            covers.append(((radius - distance) / edge + 0.5).clamp(0, 1) * shown)
            surface = torch.lerp(sample(texture, points * 0.6, "border"), shade, plain)
            views[number] = torch.lerp(views[number], surface, covers[-1])
        rod = transform(earlier, poses[0]) - self._centres - drift
        return torch.lerp(flow, rod, _channels_last(covers[0]))


def train_person_flow(
    network: PersonFlow, atlas: Atlas, crop_size: int, schedule: loop.Schedule, checkpoint: Path
) -> None:
    maker, draws = (
        _PairMaker(atlas, crop_size, max(schedule.batch // REUSE, 4)),
        Draws(schedule.batch, atlas.device),
    )
    replay = FlowReplay()

    def losses(progress: float) -> dict[str, Tensor]:
        current, earlier, flow = (torch.cat(both) for both in zip(maker.real(), maker.made_up()))
        flow = functional.avg_pool2d(flow.permute(0, 3, 1, 2), 2 * FLOW_STRIDE) * crop_size / 2
        crops = (functional.avg_pool2d(view, 2) for view in (current, earlier))
        target, *views = replay.exchange([flow, *crops], schedule.batch)
        pair = compare(*distort(views, draws))
        with loop.mixed_precision(atlas.device):
            found = network(pair.contiguous(memory_format=torch.channels_last))
        distance = ((found - target).square().sum(dim=1) + 1e-3).sqrt()
        # Most cells are still, and the moving ones are what Colar reads.
        weight = 1 + 2 * target.norm(dim=1).clamp(max=1)
        return {"flow": (distance * weight).mean()}

    loop.fit(network, losses, schedule, checkpoint)
