"""Training the robot's model on the public sets."""

from __future__ import annotations

from oad_models import bundle
from oad_models.errors import OadError
from oad_models.networks.detector import ActionDetector
from oad_models.networks.presets import PRESETS
from oad_models.training import public_sets
from oad_models.training.action_run import ActionRun
from oad_models.training.context import Run
from oad_models.training.people_run import train_perception
from oad_models.training.recipe import Recipe

# The photo sets that Colar learns from too.
_POSTURE_SETS = ("ccp", "fall_photos", "har", "houses")


def train(recipe: Recipe, run: Run) -> None:
    """With `run.perception`, that bundle's ACDnet and N_flow are kept, and only Colar trains."""
    model = _built_on(bundle.read(run.perception), recipe) if run.perception else None
    wanted = {name for name, use in recipe.videos.items() if use.takes or not run.perception}
    wanted.update(() if run.perception else recipe.photos)
    wanted.update(_POSTURE_SETS if recipe.postures.count else ())
    wanted.update(["houses"] if recipe.puppets.count else ())
    public_sets.gather(wanted, run.data)
    actions = ActionRun(recipe, run.data, run.work, run.device, run.jobs)
    if not any(share and jobs for share, jobs in actions.groups.values()):
        raise OadError("the recipe gives Colar nothing: set a track_share, with takes or a count")
    actions.run(model or train_perception(recipe, run, len(recipe.actions)), run.out)


def _built_on(base: bundle.Bundle, recipe: Recipe) -> ActionDetector:
    model = ActionDetector(PRESETS[recipe.preset], len(recipe.actions))
    source = ActionDetector.from_bundle(base.untaught())
    if source.sizes.backbone != model.sizes.backbone:
        raise OadError(f"{base.folder} does not have the backbone of the preset {recipe.preset}")
    model.acdnet, model.person.flow = source.acdnet, source.person.flow
    return model
