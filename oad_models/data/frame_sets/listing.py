"""data_info.json, in which TRN, OadTR, LSTR and Colar list each benchmark's classes and splits."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from oad_models.errors import OadError, first_fault

FILE = "data_info*.json"
AMBIGUOUS = "Ambiguous"


class _Section(BaseModel):
    columns: list[str] = Field(validation_alias=AliasChoices("class_index", "class_names"))
    train_session_set: list[str] = Field(min_length=1)
    test_session_set: list[str] = Field(min_length=1)


@dataclass(frozen=True)
class Listing:
    """`columns` are the targets': the background, the classes, and maybe Ambiguous."""

    columns: tuple[str, ...]
    videos: dict[str, list[str]]

    @property
    def classes(self) -> tuple[str, ...]:
        return self.columns[1:-1] if self.has_ambiguous else self.columns[1:]

    @property
    def has_ambiguous(self) -> bool:
        return self.columns[-1].lower() == AMBIGUOUS.lower()


def read_listing(folder: Path, benchmark: str) -> Listing:
    path, key = min(folder.glob(FILE)), benchmark.upper().rstrip("14")
    try:
        sections = {name.upper(): part for name, part in json.loads(path.read_bytes()).items()}
        section = _Section.model_validate(sections[key])
    except json.JSONDecodeError as error:
        raise OadError(f"{path}:{error.lineno}: this is not JSON: {error.msg}") from None
    except (AttributeError, KeyError):
        raise OadError(f"{path} has no section {key}") from None
    except ValidationError as error:
        raise OadError(f"{path}: {key}: {first_fault(error)}") from None
    except (OSError, ValueError) as error:
        raise OadError(f"cannot read {path}: {error}") from None
    videos = {"train": section.train_session_set, "test": section.test_session_set}
    for names in (section.columns, videos["train"] + videos["test"]):
        for name, count in Counter(names).items():
            if count > 1:
                raise OadError(f"{path}: {key}: {name} is listed {count} times")
    if len(section.columns) < 2 or section.columns[0].lower() != "background":
        raise OadError(f"{path}: {key}: the classes must be Background and then the actions")
    return Listing(tuple(section.columns), videos)
