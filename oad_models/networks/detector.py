"""The whole model: ACDnet finds people, and Colar names what each is doing."""

from __future__ import annotations

from typing import Any

from safetensors.torch import load_file
from torch import nn

from oad_models.bundle import BACKBONE, WEIGHTS, Bundle
from oad_models.networks.acdnet.model import ACDnet
from oad_models.networks.colar.model import Colar
from oad_models.networks.context import ContextProbe
from oad_models.networks.graph import Graph
from oad_models.networks.graphs import ActGraph, KeyGraph, WarpGraph
from oad_models.networks.gru import GruHead
from oad_models.networks.person import PersonEncoder
from oad_models.networks.presets import Architecture


class ActionDetector(nn.Module):
    def __init__(self, sizes: Architecture, classes: int, pretrained: bool = False) -> None:
        super().__init__()
        self.sizes = sizes
        self.acdnet = ACDnet(sizes, pretrained=pretrained)
        self.person = PersonEncoder(sizes)
        shape = self.acdnet.level_shapes[-1]
        self.context = ContextProbe(shape, classes, sizes.window) if sizes.context else None
        self.colar: Any = (GruHead if sizes.gru else Colar)(sizes, classes)

    def graphs(self) -> dict[str, Graph]:
        warp = {"warp": WarpGraph(self)} if self.sizes.approximation else {}
        return {"key": KeyGraph(self), **warp, "act1": ActGraph(self), "act4": ActGraph(self, 4)}

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> ActionDetector:
        manifest = bundle.manifest
        model = cls(Architecture(**manifest.architecture), len(manifest.actions))
        model.load_parts(bundle, "")
        return model.eval()

    def load_parts(self, bundle: Bundle, *prefixes: str) -> None:
        """Take the bundle's weights whose names start with any of `prefixes`."""
        backbone = self.acdnet.features.backbone
        stored = load_file(bundle.folder / WEIGHTS)
        if BACKBONE in bundle.manifest.files and self.acdnet.features.frozen:
            backbone.load(bundle.folder / BACKBONE)
            stored.update(backbone.state_dict(prefix="acdnet.features.backbone."))
        own = self.state_dict()
        self.load_state_dict({n: stored[n] if n.startswith(prefixes) else own[n] for n in own})
