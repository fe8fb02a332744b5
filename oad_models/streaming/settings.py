"""What a user may change on a stream, also while it runs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Collection, Mapping, Sequence

from oad_models.errors import OadError

MAX_PEOPLE = 256


@dataclass(frozen=True)
class StreamSettings:
    """Overrides of the bundle's defaults.

    thresholds: the probability at which an action starts, by name.
    actions: the actions that raise events; None means all.
    person_threshold: the detector score at which a new person is reported; at least 0.1 counts.
    key_interval: n takes every nth frame as a key frame; 0 leaves it to the bundle, which by
        default takes them when they are needed.
    max_people: how many people are followed at once.
    """

    thresholds: Mapping[str, float] = field(default_factory=dict)
    actions: Collection[str] | None = None
    person_threshold: float | None = None
    key_interval: int = 0
    max_people: int = 32

    def check(self, classes: Sequence[str]) -> None:
        """Raise OadError unless every value suits a model with these classes."""
        for name in (*self.thresholds, *(self.actions or ())):
            if name not in classes:
                raise OadError(f"unknown action {name!r}; this model has {', '.join(classes)}")
        for name, value in (*self.thresholds.items(), ("person", self.person_threshold)):
            if value is not None and not 0 < value <= 1:
                raise OadError(f"the {name} threshold must be above 0 and at most 1, not {value}")
        if self.key_interval < 0:
            raise OadError(f"key_interval must be 0 (adaptive) or more, not {self.key_interval}")
        if not 1 <= self.max_people <= MAX_PEOPLE:
            raise OadError(f"max_people must be from 1 to {MAX_PEOPLE}, not {self.max_people}")
