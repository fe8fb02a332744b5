"""Finding a recipe's YAML file, and checking it against a dataclass."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Collection, Iterable, TypeVar

import yaml
from pydantic import TypeAdapter, ValidationError

from oad_models.errors import OadError, first_fault

Kind = TypeVar("Kind")

FOLDER = Path(__file__).parent / "recipes"


def built_in() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


def locate(name: str) -> Path:
    """A built-in recipe by its name, or else a file."""
    if name in built_in():
        return FOLDER / f"{name}.yaml"
    if not Path(name).is_file():
        known = ", ".join(built_in())
        raise OadError(f"the recipe {name} is no file, and none of the built-in ones: {known}")
    return Path(name)


def read_fields(path: Path) -> dict[str, Any]:
    try:
        fields = yaml.safe_load(path.read_bytes())
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise OadError(f"cannot read the recipe {path}: {' '.join(str(error).split())}") from None
    if not isinstance(fields, dict):
        raise OadError(f"the recipe {path} is wrong: it holds no lines of `field: value`")
    return fields


def check(kind: type[Kind], fields: dict[str, Any], path: Path) -> Kind:
    try:
        return TypeAdapter(kind).validate_python(fields)
    except ValidationError as error:
        fault = first_fault(error).replace("Value error, ", "")
        fault = fault.replace("Unexpected keyword argument", "no such field")
        raise OadError(f"the recipe {path} is wrong: {fault}") from None


def check_names(field: str, names: Iterable[str], known: Collection[str]) -> None:
    """For a recipe's `__post_init__`."""
    for name in names:
        if name not in known:
            raise ValueError(f"{field}: unknown name {name!r}; choose from {', '.join(known)}")
