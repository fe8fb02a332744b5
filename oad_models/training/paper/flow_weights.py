"""Starting N_flow from a user's FlowNetS checkpoint."""

from __future__ import annotations

from pathlib import Path

import torch
from torch import Tensor, nn

from oad_models.errors import OadError
from oad_models.networks.paper.flownet import FLOW_UNIT
from oad_models.networks.paper.propagation import PRETRAINED_BRANCHES, Propagation


def load_flownet(propagation: Propagation, path: Path) -> None:
    """As in the paper, the finest flow branches start from FlowNetS's last layer."""
    weights, unit = _read(path)
    if "conv1.1.running_mean" in weights:
        raise OadError(f"{path} is FlowNetS with batch norm, and the paper's has none")
    for name, layer in propagation.flownet.named_modules():
        if isinstance(layer, (nn.Conv2d, nn.ConvTranspose2d)):
            layer.load_state_dict(_layer(weights, name, layer, path))
    for branch in list(propagation.flows)[:PRETRAINED_BRANCHES]:
        last = _layer(weights, "predict_flow2", branch, path)
        branch.load_state_dict({name: x * (unit / FLOW_UNIT) for name, x in last.items()})


def _read(path: Path) -> tuple[dict[str, Tensor], float]:
    """The tensors by name, and how many pixels a unit of their flow is."""
    if not path.is_file():
        raise OadError(f"the FlowNetS checkpoint {path} is not a file")
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        tensors = stored.get("state_dict", stored).items()
        # DataParallel puts its own name in front.
        weights = {name.replace("module.", "", 1): tensor for name, tensor in tensors}
        return weights, float(stored.get("div_flow", FLOW_UNIT))
    except Exception:  # Unpickling what is no checkpoint can fail in any way.
        raise OadError(f"{path} is not a PyTorch checkpoint of plain tensors") from None


def _layer(
    weights: dict[str, Tensor], name: str, layer: nn.Module, path: Path
) -> dict[str, Tensor]:
    # Most checkpoints have no biases in the decoder.
    found = {
        "weight": weights.get(f"{name}.weight"),
        "bias": weights.get(f"{name}.bias", torch.zeros_like(layer.get_parameter("bias"))),
    }
    checked = {}
    for kind, tensor in found.items():
        shape = tuple(layer.get_parameter(kind).shape)
        if not isinstance(tensor, Tensor) or tensor.shape != shape:
            raise OadError(f"{path} is not FlowNetS: it has no {name}.{kind} of shape {shape}")
        checked[kind] = tensor
    return checked
