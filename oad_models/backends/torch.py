"""PyTorch on the CPU: the reference that the other backends are checked against."""

from __future__ import annotations

from typing import Any, Mapping

import torch

from oad_models.backends.base import Tensors
from oad_models.bundle import Bundle
from oad_models.networks.loading import load_network

PRECISIONS = ("fp32",)


class Runtime:
    def __init__(self, bundle: Bundle, precision: str, threads: int) -> None:
        torch.set_num_threads(threads)
        self._graphs = {name: graph.eval() for name, graph in load_network(bundle).graphs().items()}

    def run(self, graph: str, inputs: Mapping[str, Any]) -> Tensors:
        return self._graphs[graph].run(inputs)
