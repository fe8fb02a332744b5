"""The node's parameters, each declared once. Needs no ROS.

The node, the launch file, config/detect.yaml and docs/node.md all come from these declarations.
"""

from __future__ import annotations

import difflib
import re
from dataclasses import dataclass, replace
from typing import Any, Iterable, Literal, Mapping, Sequence

from oad_models import OadError, StreamSettings
from oad_models.streaming.settings import MAX_PEOPLE

MAX_CAMERAS = 16
THRESHOLD_PREFIX = "thresholds."
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Spec:
    """A parameter, whose type is that of its default. `read` says when the node reads it."""

    name: str
    default: Any
    description: str
    read: Literal["at start", "on configure", "at any time"]
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()

    @property
    def allowed(self) -> str:
        """The range in words; empty if only the type limits it."""
        if self.limits:
            return f"from {self.limits[0]:g} to {self.limits[1]:g}"
        return f"one of {', '.join(self.choices)}" if self.choices else ""

    def parse(self, value: Any) -> Any:
        """Return the value in this parameter's type, or raise OadError naming the parameter."""
        kind = type(self.default)
        if kind is list:
            names = value.split(",") if isinstance(value, str) else value or []
            if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
                raise OadError(f"parameter {self.name} must be a list of names, not {value!r}")
            return [name.strip() for name in names if name.strip()] or [""]
        if kind is float and type(value) is int:
            value = float(value)
        if type(value) is not kind:
            raise OadError(f"parameter {self.name} must be {_KINDS[kind]}, not {value!r}")
        outside = self.limits and not self.limits[0] <= value <= self.limits[1]
        if outside or (self.choices and value not in self.choices):
            raise OadError(f"parameter {self.name} must be {self.allowed}, not {value!r}")
        return value


# ROS cannot read an empty list from a parameter file, so [""] stands for one.
# fmt: off
CAMERA_SPECS = (
    Spec("image_topic", "image",
         "The colour images, as Image or CompressedImage.", "at start"),
    Spec("depth_topic", "",
         "Depth images aligned with the colour images. Empty: no 3D positions.", "at start"),
    Spec("camera_info_topic", "",
         "The colour camera's CameraInfo. Empty: camera_info beside depth_topic.", "at start"),
)
CAMERAS = Spec(
    "cameras", [""],
    "Names of several cameras that share the model. Each has its topics under NAME/ and its own "
    "NAME.image_topic, NAME.depth_topic and NAME.camera_info_topic.", "at start")
NODE_SPECS = (
    CAMERAS,
    Spec("image_qos", "auto",
         "The reliability of the subscriptions. auto matches the publisher's.", "at start",
         choices=("auto", "reliable", "best_effort")),
    Spec("autostart", True,
         "Configure and activate without a lifecycle manager.", "at start"),
    Spec("model", "",
         "A bundle's folder. Empty: the built-in model.", "at any time"),
    Spec("backend", "auto",
         "The runtime. auto takes the fastest that is installed.", "on configure"),
    Spec("precision", "auto",
         "The arithmetic. auto takes the backend's own, which is fp16 on TensorRT.",
         "on configure"),
    Spec("engine_cache", "",
         "The folder for TensorRT's engines. Empty: $OAD_ENGINE_CACHE, or else "
         "~/.cache/oad_ros/engines.", "on configure"),
    Spec("threads", 0,
         "CPU threads for the model. 0: the model's default.", "on configure", (0, 256)),
    Spec("actions", ["all"],
         "The actions that raise events, or all.", "at any time"),
    Spec("person_threshold", 0.0,
         "The score at which a new person is reported, from 0.1. 0: the model's own.",
         "at any time", (0, 1)),
    Spec("max_people", StreamSettings.max_people,
         "How many people are followed at once. The largest and those with open events are kept.",
         "at any time", (1, MAX_PEOPLE)),
    Spec("key_interval", StreamSettings.key_interval,
         "Run the full detector on every nth frame. 0: the model's rule.", "at any time", (0, 100)),
    Spec("camera_timeout", 2.0,
         "Seconds without a usable image before a camera counts as stopped.",
         "at any time", (0.1, 3600)),
    Spec("backend_timeout", 10.0,
         "Seconds that one image may take before the node exits as hung.",
         "at any time", (0.5, 3600)),
    Spec("depth_tolerance", 0.1,
         "Seconds by which the stamps of a depth image and a colour image may differ.",
         "at any time", (0, 10)),
    Spec("recent_seconds", 30.0,
         "Seconds for which an ended action stays in the status.", "at any time", (0, 3600)),
)
THRESHOLD = Spec(
    THRESHOLD_PREFIX + "ACTION", 0.0,
    "The probability at which this action starts. 0: the model's own.", "at any time", (0, 1))
# fmt: on


def camera_names(value: Any) -> list[str]:
    """Check the `cameras` parameter. A single camera has the empty name."""
    names: list[str] = CAMERAS.parse(value)
    for name in filter(None, names):
        if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name) or names.count(name) > 1:
            raise OadError(f"parameter cameras needs distinct names like front_left, not {name!r}")
    if len(names) > MAX_CAMERAS:
        raise OadError(f"parameter cameras has {len(names)} names; the limit is {MAX_CAMERAS}")
    return names


def camera_parameter(camera: str, name: str) -> str:
    """Return the name of one camera's own parameter."""
    return f"{camera}.{name}" if camera else name


def camera_topic(camera: str, name: str) -> str:
    """Return the name of one camera's own topic."""
    return f"{camera}/{name}" if camera and name else name


def specs_for(cameras: Sequence[str] = ("",)) -> dict[str, Spec]:
    """Return the parameters of a node with these cameras, apart from its model's thresholds."""
    per_camera = [
        replace(
            spec,
            name=camera_parameter(camera, spec.name),
            default=camera_topic(camera, spec.default),
        )
        for camera in cameras
        for spec in CAMERA_SPECS
    ]
    return {spec.name: spec for spec in (*per_camera, *NODE_SPECS)}


def threshold_spec(action: str) -> Spec:
    """Return the parameter that holds one action's threshold."""
    return replace(THRESHOLD, name=THRESHOLD_PREFIX + action)


def misspelling_of(name: str, known: Iterable[str]) -> str | None:
    """Return the known name that an unknown one was probably meant to be."""
    if name.split(".")[0].lower() in ("threshold", "thresholds"):
        return THRESHOLD.name
    matches = difflib.get_close_matches(name.lower(), list(known), n=1, cutoff=0.8)
    return matches[0] if matches else None


def stream_settings(values: Mapping[str, Any]) -> StreamSettings:
    """Return the settings that parsed parameter values ask for."""
    return StreamSettings(
        thresholds={
            name[len(THRESHOLD_PREFIX) :]: value
            for name, value in values.items()
            if name.startswith(THRESHOLD_PREFIX) and value
        },
        actions=None if "all" in values["actions"] else [*filter(None, values["actions"])],
        person_threshold=values["person_threshold"] or None,
        key_interval=values["key_interval"],
        max_people=values["max_people"],
    )
