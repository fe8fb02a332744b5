"""A bundle's manifest: all that a stream and a backend need to know about a model."""

# Pydantic reads these annotations at run time, so they use Python 3.8's spelling.
# ruff: noqa: FA100

from typing import Any, Dict, List, Literal, Optional, Tuple

from pydantic import BaseModel, ConfigDict, Field, model_validator

FORMAT_VERSION = 1
_NEEDED_ROLES = ("key", "act")


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class TensorSpec(_Section):
    """`state` marks a tensor that only graphs read, so it may stay on the device."""

    shape: Tuple[int, ...]
    dtype: Literal["uint8", "float32"]
    state: bool = False


class GraphSpec(_Section):
    role: str
    file: str
    batch: int = Field(ge=1)
    inputs: Dict[str, TensorSpec]
    outputs: Dict[str, TensorSpec]


class ActionSpec(_Section):
    """When a class's probability makes an event. Times are in seconds.

    It starts after `start_after` at or above `threshold`, and ends after `end_after` below
    `release` times that threshold. A momentary action cannot start again for `rest`.
    """

    name: str = Field(min_length=1)
    momentary: bool = False
    threshold: float = Field(default=0.5, gt=0, le=1)
    release: float = Field(default=0.6, gt=0, le=1)
    start_after: float = Field(default=0.1, ge=0)
    end_after: float = Field(default=0.4, ge=0)
    rest: float = Field(default=1.5, ge=0)


class Timing(_Section):
    """In seconds: Colar's step, a key frame's lag, and the repeat of an ongoing event.

    key_interval: the frames from one key frame to the next; 0 takes them when they are needed.
    first_step: a scene's first frame is scored too, as if nothing moved.
    """

    step: float = Field(default=0.1, gt=0)
    key_lag: float = Field(default=0.16, ge=0)
    repeat: float = Field(default=0.5, gt=0)
    key_interval: int = Field(default=0, ge=0)
    first_step: bool = False


class DataSource(_Section):
    name: str
    credit: str
    terms: str


class HubFile(_Section):
    repository: str
    file: str


class Excerpt(_Section):
    """A stretch of a recording, in seconds. `topic` is a bag's, and `fps` an image folder's."""

    path: str
    start: float = Field(ge=0)
    end: float = Field(gt=0)
    topic: Optional[str] = None
    fps: Optional[float] = Field(default=None, gt=0)


class Lesson(_Section):
    """All that an action is taught from. `file` holds its scorer, once it is in a bundle."""

    examples: List[Excerpt] = Field(min_length=1)
    counter_examples: List[Excerpt] = []
    person: Literal["largest", "leftmost", "rightmost"] = "largest"
    mirror: bool = True
    file: str = ""


class Manifest(_Section):
    """The graphs score the first `actions`. The others are `taught`, in that order.

    `hub` says where to get those `files` that the folder may lack.
    """

    format_version: int
    name: str
    actions: List[ActionSpec] = Field(min_length=1)
    taught: List[Lesson] = []
    person_threshold: float = Field(default=0.45, gt=0, le=1)
    timing: Timing = Timing()
    data: List[DataSource] = []
    benchmark: Optional[str] = None
    architecture: Dict[str, Any]
    graphs: Dict[str, GraphSpec]
    files: Dict[str, str]
    hub: Dict[str, HubFile] = {}

    @model_validator(mode="after")
    def _check_graphs(self) -> "Manifest":
        for role in _NEEDED_ROLES:
            if not self.graphs_for(role):
                raise ValueError(f"no graph has the role {role!r}")
        named = [each.file for each in self.graphs.values()] + [x.file for x in self.taught]
        for file in [*named, *self.hub]:
            if file not in self.files:
                raise ValueError(f"{file} has no checksum")
        trained = len(self.actions) - len(self.taught)
        for graph in self.graphs.values():
            if "scores" in graph.outputs and graph.outputs["scores"].shape[1] != trained:
                raise ValueError(f"{graph.file} does not score {trained} actions")
        if len({action.name for action in self.actions}) < len(self.actions):
            raise ValueError("two actions have the same name")
        return self

    def trained_actions(self) -> List[ActionSpec]:
        return self.actions[: len(self.actions) - len(self.taught)]

    def taught_actions(self) -> List[Tuple[ActionSpec, Lesson]]:
        return list(zip(self.actions[len(self.trained_actions()) :], self.taught))

    def graphs_for(self, role: str) -> List[str]:
        """The names of a role's graphs, smallest batch first."""
        names = [name for name, graph in self.graphs.items() if graph.role == role]
        return sorted(names, key=lambda name: self.graphs[name].batch)
