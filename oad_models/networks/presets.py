"""The sizes that define a network. A bundle stores them beside its weights."""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Architecture:
    """Sizes of ACDnet and Colar. Images are height by width; `window` counts Colar's steps.

    beta: the static branch's share of the score. At 0 or 1, the other branch is left out.
    approximation, scale_map, memory: ACDnet's parts.
    context: Colar also sees the backbone's features.
    exclusive: a person does one thing at most, so the classes share a softmax.
    gru: a GRU takes Colar's place.
    """

    backbone: str
    image_size: tuple[int, int]
    pyramid_channels: int
    feature_channels: int
    scene_flow_channels: tuple[int, ...]
    person_flow_channels: tuple[int, ...]
    crop_size: int
    step_channels: int
    dilations: tuple[int, ...]
    window: int
    exemplars_per_class: int
    beta: float
    approximation: bool = True
    scale_map: bool = True
    memory: bool = True
    context: bool = False
    exclusive: bool = False
    gru: bool = False


PRESETS = {
    "edge": Architecture(
        backbone="mobilenetv3_large_100.ra_in1k",
        image_size=(256, 320),
        pyramid_channels=96,
        feature_channels=32,
        scene_flow_channels=(16, 32, 48, 64),
        person_flow_channels=(32, 32, 48, 64),
        crop_size=64,
        step_channels=96,
        dilations=(1, 2, 4),
        window=20,
        exemplars_per_class=10,
        beta=0.3,
    ),
}
PRESETS["accurate"] = replace(PRESETS["edge"], backbone="facebook/dinov2-small")
