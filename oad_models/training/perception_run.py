"""The first half of a training run: from photos and video frames to ACDnet and N_flow.

Each stage leaves a file in the work folder, and is skipped or resumed when that file is there.
"""

from __future__ import annotations

import logging
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Callable

import torch

from oad_models.data import stills
from oad_models.networks.detector import ActionDetector
from oad_models.networks.presets import PRESETS
from oad_models.training import acdnet_stages, box_teacher, loop, part_teacher, processes
from oad_models.training.atlas import Atlas, build_atlas
from oad_models.training.person_flow import train_person_flow
from oad_models.training.recipe import PerceptionRecipe
from oad_models.training.replay import REUSE
from oad_models.training.scenes import SceneMaker

_LOG = logging.getLogger(__name__)


class PerceptionRun:
    def __init__(
        self, recipe: PerceptionRecipe, data: Path, work: Path, device: torch.device
    ) -> None:
        self.recipe, self.data, self.work, self.device = recipe, data, work, device
        self.sizes = PRESETS[recipe.preset]

    def run(self, model: ActionDetector) -> None:
        """Train everything in `model` that Colar's observations depend on."""
        self.detector(model)
        self.scene_flow(model)
        self.warp(model)
        self.person_flow(model)

    def packs(self) -> list[Path]:
        (self.work / "packs").mkdir(parents=True, exist_ok=True)
        paths = []
        for name in (*self.recipe.photos, *self.recipe.videos):
            paths.append(self.work / "packs" / f"{name}.npz")
            if paths[-1].exists():
                continue
            _LOG.info("gathering %s", name)
            if name in self.recipe.photos:
                found = stills.PHOTO_SETS[name](self.data / name)
            else:
                found = stills.video_runs(self.data, name, self.recipe.videos[name].runs)
            stills.write_pack(islice(found, self.recipe.most_stills), paths[-1])
        return paths

    @cached_property
    def atlas(self) -> Atlas:
        path = self.work / "atlas.pt"
        with processes.first_process_first():
            if not path.exists():
                build_atlas(self.packs(), path)
        return Atlas(path, self.device)

    def boxes(self) -> torch.Tensor:
        atlas, lying = self.atlas, self.recipe.lying_sets
        return self._labels("boxes", lambda batch: box_teacher.label_boxes(atlas, lying, batch))

    def part_teacher(self) -> part_teacher.PartTeacher:
        return part_teacher.train(self.atlas, *self._stage("part_teacher"))

    @cached_property
    def labelled(self) -> Atlas:
        atlas = self.atlas
        atlas.boxes = self.boxes()
        # All processes train the teacher, and then the first one labels with it.
        if not (self.work / "parts.pt").exists():
            teacher = self.part_teacher()
        atlas.parts = self._labels("parts", lambda n: part_teacher.label_parts(atlas, teacher, n))
        return atlas

    def detector(self, model: ActionDetector) -> None:
        acdnet_stages.prepare(model.acdnet, self.device)
        maker = self._maker("detector", acdnet_stages.reuse_of(model.acdnet))
        acdnet_stages.train_detector(model.acdnet, maker, *self._stage("detector"))

    def scene_flow(self, model: ActionDetector) -> None:
        maker = self._maker("scene_flow", REUSE)
        acdnet_stages.train_scene_flow(model.acdnet.flow, maker, *self._stage("scene_flow"))

    def warp(self, model: ActionDetector) -> None:
        acdnet_stages.train_warp(model.acdnet, self._maker("warp"), *self._stage("warp"))

    def person_flow(self, model: ActionDetector) -> None:
        stage = self._stage("person_flow")
        train_person_flow(model.person.flow, self.labelled, self.sizes.crop_size, *stage)

    def _labels(self, name: str, label: Callable[[int], torch.Tensor]) -> torch.Tensor:
        """What `label(batch)` finds, which is kept."""
        path = self.work / f"{name}.pt"
        with processes.first_process_first():
            if not path.exists():
                _LOG.info("labelling %s", name)
                loop.save({name: label(256 if self.device.type == "cuda" else 8)}, path)
        return loop.load(path)[name].to(self.device)

    def _stage(self, name: str) -> tuple[loop.Schedule, Path]:
        return self.recipe.schedules[name], self.work / f"{name}.pt"

    def _maker(self, stage: str, reuse: int = 1) -> SceneMaker:
        shares = {**self.recipe.photos, **{n: use.share for n, use in self.recipe.videos.items()}}
        batch = max(self.recipe.schedules[stage].batch // reuse, 1)
        return SceneMaker(self.labelled, self.sizes.image_size, batch, shares)
