"""A whole training run of the paper's ACDnet."""

from __future__ import annotations

import logging
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor

from oad_models.data.tube_sets import read_tube_set
from oad_models.data.tubes import TubeSet
from oad_models.errors import OadError
from oad_models.manifest import ActionSpec, Timing
from oad_models.networks.export import export
from oad_models.networks.paper.model import PaperDetector
from oad_models.networks.saved import save_network
from oad_models.training import loop, processes
from oad_models.training.context import Run
from oad_models.training.paper.flow_weights import load_flownet
from oad_models.training.paper.recipe import Recipe
from oad_models.training.paper.samples import Batch, Samples

_LOG = logging.getLogger(__name__)


def train(recipe: Recipe, run: Run) -> None:
    tubes = read_tube_set(recipe.benchmark, run.data)
    samples = Samples(
        recipe.clips(tubes),
        tubes.classes,
        recipe.frames_per_clip,
        recipe.architecture,
        recipe.augment,
        run.work / "frames",
    )
    if not samples.frames:
        raise OadError(f"{run.data} has no training clips of {recipe.benchmark}")
    with processes.first_process_first():
        model = start(recipe, len(tubes.classes))
        samples.prepare(run.jobs)
    model.to(run.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def losses(_: float) -> dict[str, Tensor]:
        batch = samples.draw(recipe.schedule.batch, run.device)
        with loop.mixed_precision(run.device):
            return model.detector.losses(three_frame_features(model, batch), batch.targets)

    trunks = [p for name, p in model.named_parameters() if ".trunk." in name or ".flownet." in name]
    loop.fit(model, losses, recipe.schedule, run.work / "acdnet.pt", trunks, recipe.trunk_share)
    if processes.is_first():
        write(model, tubes, run.out)


def start(recipe: Recipe, classes: int) -> PaperDetector:
    model = PaperDetector(recipe.architecture, classes, recipe.pretrained)
    model.detector.backbone.freeze(recipe.frozen_blocks)
    if recipe.architecture.has_flow and recipe.flownet:
        load_flownet(model.propagation, recipe.flownet.expanduser())
        model.propagation.flownet.requires_grad_(not recipe.freeze_flownet)
    elif recipe.architecture.has_flow:
        _LOG.warning(
            "the recipe names no flownet checkpoint, so all of FlowNetS trains from random "
            "weights; the paper starts it from Flying Chairs"
        )
    return model


def three_frame_features(model: PaperDetector, batch: Batch) -> list[Tensor]:
    """I_i's features, by way of I_mem and I_k. No frame is warped to itself."""
    earlier, key, current = (
        images.contiguous(memory_format=torch.channels_last) for images in batch.images.unbind(1)
    )
    has_memory, is_later = batch.apart[..., None, None, None].unbind(1)
    levels = model.detector.backbone(key)
    if model.sizes.memory:
        memory = model.detector.backbone(earlier)
        levels = model.propagation.aggregate(levels, memory, key, earlier, has_memory.float())
    if model.sizes.approximation:
        warped, _ = model.propagation.approximate(levels, current, key)
        levels = [torch.where(is_later, moved, level) for moved, level in zip(warped, levels)]
    return levels


def write(model: PaperDetector, tubes: TubeSet, out: Path) -> None:
    """SSD becomes a bundle, and R-FCN a saved network."""
    if model.sizes.detector == "rfcn":
        save_network(out, model, "acdnet", tubes.name, tubes.classes, asdict(model.sizes))
        return
    frame = 1 / max(clip.fps for clip in tubes.train)
    description = {
        "name": "paper",
        "benchmark": tubes.name,
        "actions": [ActionSpec(name=name) for name in tubes.classes],
        "timing": Timing(step=frame, key_lag=0, key_interval=model.sizes.interval, first_step=True),
        "data": [tubes.credit],
    }
    export(model, description, out)
