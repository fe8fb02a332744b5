"""Training Colar on a user's own classes, on top of a bundle that already sees people."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Sequence

import torch

from oad_models.bundle import Bundle
from oad_models.data.clips import Clip
from oad_models.errors import OadError
from oad_models.manifest import ActionSpec
from oad_models.networks.detector import ActionDetector
from oad_models.teaching import bank
from oad_models.training import recipe
from oad_models.training.action_run import ActionRun
from oad_models.training.recording import Job
from oad_models.training.tracks import HOW_TO_LOOK

# Each clip is retaken until all have played for about this many seconds.
_PLAY = 3000
_TAKES = range(2, 13)
_TAKES_PER_SHARD = 100
# Of the recipe's rate, since the weights do not start from nothing.
_RATE_SHARE = 0.5


class OwnRun(ActionRun):
    """It needs no public set: the clips are given, and the base has learnt the rest."""

    def __init__(
        self,
        base: Bundle,
        actions: Sequence[ActionSpec],
        clips: Sequence[Clip],
        steps: int,
        work: Path,
        device: torch.device,
        jobs: int,
    ) -> None:
        public = recipe.read(recipe.DEFAULT)
        colar = public.schedules["colar"]
        colar = replace(colar, steps=steps, rate=colar.rate * _RATE_SHARE)
        schedules = {**public.schedules, "colar": colar}
        own = replace(public, videos={}, actions=list(actions), schedules=schedules)
        super().__init__(own, work, work, device, jobs)
        self.base, self.clips = base, list(clips)

    def start(self) -> ActionDetector:
        """The base's weights, but for those whose size depends on the number of classes."""
        trained = ActionDetector.from_bundle(self.base.untaught())
        torch.manual_seed(0)
        model = ActionDetector(trained.sizes, len(self.recipe.actions))
        fresh = model.state_dict()
        kept = {k: v for k, v in trained.state_dict().items() if v.shape == fresh[k].shape}
        model.load_state_dict({**fresh, **kept})
        return model

    def record(self, model: ActionDetector) -> None:
        super().record(model)
        shown = (self.store.targets == 1).any(dim=0)
        missing = [action.name for action, seen in zip(self.recipe.actions, shown) if not seen]
        if missing:
            raise OadError(f"found nobody during the spans of {', '.join(missing)}; {HOW_TO_LOOK}")

    def bank(self) -> dict[str, bytes]:
        """The base's, since it depends only on the networks that are kept."""
        return self.base.contents({bank.FILE} & set(self.base.manifest.files))

    def description(self) -> dict[str, Any]:
        return self.base.manifest.model_dump(include={"name", "person_threshold", "timing", "data"})

    @cached_property
    def groups(self) -> dict[str, tuple[float, list[Job]]]:
        clips = [clip for clip in self.clips if clip.split == "train"]
        takes = round(_PLAY / sum(clip.duration for clip in clips))
        takes = min(max(takes, _TAKES[0]), _TAKES[-1])
        count = len(clips) * takes // _TAKES_PER_SHARD + 1
        # The jobs are not `alone`: a weak track in a user's clip may be a second person.
        shards = (self.work / "tracks" / f"own-{number}.pt" for number in range(count))
        jobs = [Job(path, self._observer, takes, clips[n::count]) for n, path in enumerate(shards)]
        return {"own": (1.0, jobs)}
