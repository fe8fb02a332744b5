"""A part of a network as a stream runs it: with fixed shapes and explicit state."""

from __future__ import annotations

from typing import Any, ClassVar, Mapping

import torch
from torch import Tensor, nn

# State is passed back unread, so a backend may keep it on its device.
STATE = frozenset({"appearance", "memory", "next_memory", "history", "next_history"})


class Graph(nn.Module):
    """Its weights have the same names as in its network, whose state dict a bundle stores."""

    role: ClassVar[str]
    outputs: tuple[str, ...]
    batch = 1

    def example(self) -> dict[str, Tensor]:
        """Inputs of the right names, shapes and types, in order."""
        raise NotImplementedError

    def run(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """NumPy arrays in and out, by name."""
        with torch.inference_mode():
            outputs = self(**{name: torch.tensor(array) for name, array in inputs.items()})
        return {name: tensor.numpy() for name, tensor in zip(self.outputs, outputs)}
