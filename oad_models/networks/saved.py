"""A network that is not exported: a folder with a description and its weights.

Reading the description needs no torch, so a command can tell cheaply what it was given.
"""

# Pydantic reads these annotations at run time, so they use Python 3.8's spelling.
# ruff: noqa: FA100

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, Dict, Literal, Mapping, Sequence, Tuple, Type, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from oad_models import bundle
from oad_models.errors import OadError, first_fault

if TYPE_CHECKING:
    from torch import Tensor, nn

DESCRIPTION = "model.json"
Sizes = TypeVar("Sizes")


class Saved(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    folder: Path = Field(exclude=True)
    format_version: Literal[1]
    system: str
    benchmark: str
    classes: Tuple[str, ...] = Field(min_length=1)
    architecture: Dict[str, Any]

    @property
    def weights(self) -> Dict[str, "Tensor"]:
        """The state dict, read from the disk on each use."""
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        try:
            return load_file(self.folder / bundle.WEIGHTS)
        except (OSError, SafetensorError) as error:
            raise OadError(f"{self.folder / bundle.WEIGHTS} is damaged: {error}") from None

    def sizes(self, kind: Type[Sizes]) -> Sizes:
        """The architecture, checked against the dataclass that its system uses."""
        try:
            return TypeAdapter(kind).validate_python(self.architecture)
        except ValidationError as error:
            path = self.folder / DESCRIPTION
            raise OadError(f"{path} is damaged: {first_fault(error)}") from None

    def load_into(self, network: "nn.Module") -> None:
        try:
            network.load_state_dict(self.weights)
        except RuntimeError:
            raise OadError(
                f"the model {self.folder} is damaged: its weights do not fit its {DESCRIPTION}"
            ) from None


def save_network(
    folder: Path,
    network: "nn.Module",
    system: str,
    benchmark: str,
    classes: Sequence[str],
    architecture: Mapping[str, Any],
) -> None:
    """Create `folder`. It appears whole or not at all, and never replaces another."""
    from safetensors.torch import save

    saved = Saved(
        folder=folder,
        format_version=1,
        system=system,
        benchmark=benchmark,
        classes=tuple(classes),
        architecture=dict(architecture),
    )
    weights = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    described = (saved.model_dump_json(indent=1) + "\n").encode()
    bundle.write_folder(folder, {bundle.WEIGHTS: save(weights), DESCRIPTION: described})


def read_network(folder: Path) -> Saved:
    path = folder / DESCRIPTION
    if not path.is_file():
        raise OadError(f"{folder} is not a saved network: it has no {DESCRIPTION}")
    try:
        return Saved.model_validate({**json.loads(path.read_bytes()), "folder": folder})
    except ValidationError as error:
        raise OadError(f"{path} is damaged: {first_fault(error)}") from None
    except (OSError, TypeError, ValueError) as error:
        raise OadError(f"{path} is damaged: {error}") from None
