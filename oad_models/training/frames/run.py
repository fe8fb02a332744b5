"""Trains Colar on whole frames: on pre-extracted features, or end to end with an I3D."""

from __future__ import annotations

import logging
from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor

from oad_models.data.frame_sets.features import read_features
from oad_models.data.frame_sets.thumos14 import read_thumos14
from oad_models.errors import OadError
from oad_models.networks.colar.frame_network import FrameArchitecture, FrameNetwork
from oad_models.networks.colar.frames import frame_losses
from oad_models.networks.i3d import I3D
from oad_models.networks.saved import save_network
from oad_models.training import loop, processes
from oad_models.training.context import Run
from oad_models.training.exemplars import CLUSTERED_PER_CLASS, choose_exemplars
from oad_models.training.frames import i3d_weights
from oad_models.training.frames.recipe import Recipe
from oad_models.training.frames.snippets import STEP_SECONDS, with_cached_maps
from oad_models.training.frames.steps import Steps

_LOG = logging.getLogger(__name__)
# The test videos are only checked, so that a fault in them does not wait until after training.
_SPLITS = ("test", "train")
_ENCODED_AT_ONCE = 256


def train(recipe: Recipe, run: Run) -> None:
    if not run.data.is_dir():
        raise OadError(f"{run.data} is not a folder")
    i3d = recipe.i3d.sizes() if recipe.i3d else None
    if i3d:
        data = read_thumos14(run.data, _SPLITS, STEP_SECONDS)
    else:
        data = read_features(recipe.benchmark, run.data, _SPLITS, recipe.features)
    videos = data.held_out()[0] if recipe.hold_out else data.videos
    if (
        sum(np.count_nonzero(~video.ambiguous) for video in videos)
        < recipe.head.exemplars_per_class
    ):
        raise OadError(f"{run.data} has fewer training steps than a class has exemplars")
    inputs = i3d.outputs if i3d else sum(stream.shape[1] for stream in videos[0].streams)
    sizes = FrameArchitecture(recipe.head, inputs, data.features, i3d, recipe.hold_out)
    torch.manual_seed(recipe.schedule.seed)
    network = FrameNetwork(sizes, len(data.classes)).to(run.device)
    if isinstance(network.backbone, I3D):
        _start_backbone(network.backbone, recipe)
        videos = with_cached_maps(network.backbone, videos, run.work / "maps")
    _fit(network, Steps(videos), recipe, run)
    if processes.is_first():
        save_network(run.out, network, "frames", recipe.benchmark, data.classes, asdict(sizes))


def _start_backbone(i3d: I3D, recipe: Recipe) -> None:
    if recipe.i3d and recipe.i3d.checkpoint:
        i3d_weights.load_checkpoint(i3d, recipe.i3d.checkpoint.expanduser())
    else:
        with processes.first_process_first():
            i3d_weights.inflate(i3d, i3d_weights.imagenet_resnet())


def _fit(network: FrameNetwork, steps: Steps, recipe: Recipe, run: Run) -> None:
    schedule = recipe.schedule.in_steps(len(steps.usable) / processes.count())
    checkpoint = run.work / "colar.pt"
    # The loop hands the exemplars on, to the other processes and to a resumed run.
    if processes.is_first() and not checkpoint.exists():
        _LOG.info("choosing exemplars from %d steps", len(steps.usable))
        network.colar.static.exemplars.copy_(_exemplars(network, steps, run.device))

    def losses(progress: float) -> dict[str, Tensor]:
        windows, absent = steps.draw_windows(schedule.batch, network.colar.context)
        distinct, places = windows.unique(return_inverse=True)
        with loop.mixed_precision(run.device):
            features = network.backbone(steps.rows(distinct).to(run.device))
            dynamic, static = network.colar(features[places], absent.to(run.device))
        targets = steps.targets[windows[:, -1]].to(run.device)
        terms = frame_losses(dynamic.float(), static.float(), targets)
        return {**terms, "consistency": recipe.consistency * terms["consistency"]}

    loop.fit(network, losses, schedule, checkpoint)


@torch.no_grad()
def _exemplars(network: FrameNetwork, steps: Steps, device: torch.device) -> Tensor:
    chosen, backbone = steps.draw_per_class(CLUSTERED_PER_CLASS), network.backbone.eval()
    parts = [backbone(steps.rows(part).to(device)).cpu() for part in chosen.split(_ENCODED_AT_ONCE)]
    order = torch.randperm(len(chosen))
    per_class = network.sizes.head.exemplars_per_class
    return choose_exemplars(torch.cat(parts)[order], steps.targets[chosen[order], :-1], per_class)
