"""Training a model that only finds people, for other recipes to build on."""

from __future__ import annotations

from typing import Any

import torch

from oad_models import bundle
from oad_models.data.sources import credit_for
from oad_models.manifest import ActionSpec
from oad_models.networks.detector import ActionDetector
from oad_models.networks.export import export
from oad_models.networks.presets import PRESETS
from oad_models.training import processes, public_sets
from oad_models.training.context import Run
from oad_models.training.perception_run import PerceptionRun
from oad_models.training.recipe import PerceptionRecipe as Recipe

# A bundle needs a class. This one's score means nothing, and starts no event.
_PLACEHOLDER = ActionSpec(name="untrained", threshold=1)


def train(recipe: Recipe, run: Run) -> None:
    public_sets.gather({*recipe.photos, *recipe.videos}, run.data)
    model, description = train_perception(recipe, run, classes=1), describe(recipe)
    if run.perception:
        sources = (*bundle.read(run.perception).manifest.data, *description["data"])
        description["data"] = list({source.name: source for source in sources}.values())
    if processes.is_first():
        export(model, {**description, "actions": [_PLACEHOLDER]}, run.out, whole=False)


def train_perception(recipe: Recipe, run: Run, classes: int) -> ActionDetector:
    """A model whose ACDnet and N_flow are trained, and whose Colar is not.

    With `run.perception`, N_flow is that bundle's.
    """
    with processes.first_process_first():  # It downloads the backbone.
        model = ActionDetector(PRESETS[recipe.preset], classes, pretrained=True)
    model.to(run.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    stages = PerceptionRun(recipe, run.data, run.work, run.device)
    if run.perception:
        model.load_parts(bundle.read(run.perception), "acdnet.flow.", "person.flow.")
        stages.detector(model)
        stages.warp(model)
    else:
        stages.run(model)
    return model


def describe(recipe: Recipe) -> dict[str, Any]:
    """The manifest's fields that come from the recipe."""
    return {
        "name": recipe.preset,
        "person_threshold": recipe.person_threshold,
        "data": [credit_for(name) for name in (*recipe.photos, *recipe.videos)],
    }
