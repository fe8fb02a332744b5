"""The systems that `oad train` makes. A recipe's `system` names one.

Each is a module with a frozen dataclass `Recipe` and `train(recipe, run: Run)`, which checks its
data before it does anything slow.
"""

from __future__ import annotations

import dataclasses
import importlib
from types import ModuleType
from typing import Any

import torch

from oad_models import bundle
from oad_models.errors import OadError
from oad_models.training import recipe_files
from oad_models.training.context import Run
from oad_models.training.work_folder import claimed

SYSTEMS = {
    "robot": "oad_models.training.run",
    "people": "oad_models.training.people_run",
    "tubes": "oad_models.training.tubes.run",
    "acdnet": "oad_models.training.paper.run",
    "frames": "oad_models.training.frames.run",
}
_BUILT_ON_PERCEPTION = ("robot", "people", "tubes")


def read_recipe(name: str, benchmark: str | None = None) -> tuple[str, Any]:
    """The system and the checked recipe, from a built-in name or a file."""
    path = recipe_files.locate(name)
    fields = recipe_files.read_fields(path)
    system = str(fields.pop("system", "robot"))
    if system not in SYSTEMS:
        known = ", ".join(SYSTEMS)
        raise OadError(f"the recipe {path} is wrong: system: {system!r} is none of {known}")
    kind = _module(system).Recipe
    if benchmark:
        if "benchmark" not in {field.name for field in dataclasses.fields(kind)}:
            raise OadError(f"--benchmark does not apply to the recipe {name}")
        fields["benchmark"] = benchmark
    return system, recipe_files.check(kind, fields, path)


def train(name: str, benchmark: str | None, run: Run) -> None:
    system, recipe = read_recipe(name, benchmark)
    if run.perception and system not in _BUILT_ON_PERCEPTION:
        raise OadError(f"--perception does not apply to the recipe {name}")
    weights = run.perception and bundle.read(run.perception).manifest.files[bundle.WEIGHTS]
    with claimed(run, f"{system}\n{recipe}\n{weights}\n"):
        torch.manual_seed(0)
        _module(system).train(recipe, run)


def _module(system: str) -> ModuleType:
    return importlib.import_module(SYSTEMS[system])
