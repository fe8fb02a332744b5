"""The I3D's first weights: inflated from ImageNet, or from a checkpoint in MMAction2's layout."""

from __future__ import annotations

import re
from pathlib import Path

import timm
import torch
from torch import Tensor, nn

from oad_models.errors import OadError
from oad_models.networks.i3d import I3D

IMAGENET = "resnet50.a1_in1k"
_BACKBONE = re.compile(r"(?:module\.)?(?:backbone\.)?((?:conv1|layer\d)\..*)")


def imagenet_resnet() -> nn.Module:
    try:
        return timm.create_model(IMAGENET, pretrained=True)
    except Exception as error:  # The hub's client has many kinds of its own.
        cause = " ".join(str(error).split())
        raise OadError(f"cannot fetch timm/{IMAGENET} from Hugging Face: {cause}") from None


def inflate(i3d: I3D, resnet: nn.Module) -> None:
    """Repeat each of a ResNet-50's kernels through time, and divide it by its length."""
    flat, weights = resnet.state_dict(), {}
    for name, own in i3d.state_dict().items():
        flat_name = name.replace("downsample.conv", "downsample.0")
        flat_name = flat_name.replace("downsample.bn", "downsample.1").replace(".conv.", ".")
        found = flat[re.sub(r"conv(\d)\.bn", r"bn\1", flat_name)]
        weights[name] = found[:, :, None].expand_as(own) / own.shape[2] if own.dim() == 5 else found
    i3d.load_state_dict(weights)


def load_checkpoint(i3d: I3D, path: Path) -> None:
    """The classifier's weights are ignored. All of the backbone's must fit."""
    given = _read(path)
    own = {name: tensor for name, tensor in i3d.state_dict().items() if tensor.dim()}
    wrong = [
        *(f"it lacks {name}" for name in own if name not in given),
        *(f"it has an unknown {name}" for name in given if name not in own),
        *(
            f"{name} is {tuple(given[name].shape)}, and not {tuple(tensor.shape)}"
            for name, tensor in own.items()
            if name in given and given[name].shape != tensor.shape
        ),
    ]
    if wrong:
        more = f" (and {len(wrong) - 1} more)" if wrong[1:] else ""
        raise OadError(f"{path} is not a ResNet50-I3D in MMAction2's layout: {wrong[0]}{more}")
    i3d.load_state_dict(given, strict=False)  # The norms' counters do not matter.


def _read(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise OadError(f"the checkpoint {path} does not exist")
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        return {
            found[1]: tensor
            for name, tensor in stored.get("state_dict", stored).items()
            if (found := _BACKBONE.fullmatch(name)) and tensor.dim()
        }
    except Exception:  # Unpickling what is no checkpoint can fail in any way.
        raise OadError(
            f"{path} is not a PyTorch checkpoint of plain tensors; "
            "if it holds other objects too, save its state_dict alone"
        ) from None
