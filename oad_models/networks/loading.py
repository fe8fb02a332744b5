"""From a bundle back to its network."""

from __future__ import annotations

from typing import Any

from safetensors.torch import load_file

from oad_models.bundle import WEIGHTS, Bundle
from oad_models.networks.detector import ActionDetector


def load_network(bundle: Bundle) -> Any:
    """An ActionDetector, or the paper's ACDnet. Both have `sizes` and `graphs()`."""
    manifest = bundle.manifest
    if manifest.architecture.get("family") != "paper":
        return ActionDetector.from_bundle(bundle)
    from oad_models.networks.paper.model import PaperArchitecture, PaperDetector

    network = PaperDetector(PaperArchitecture(**manifest.architecture), len(manifest.actions))
    network.load_state_dict(load_file(bundle.folder / WEIGHTS))
    return network.eval()
