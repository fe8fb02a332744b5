"""A backend with its manifest: what all streams of one model share."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Mapping

import numpy as np

from oad_models.backends.base import Backend, Tensors
from oad_models.manifest import Manifest


class NonFiniteError(ArithmeticError):
    """A graph returned NaN or infinity, so the state that it was given is of no more use."""


class Runner:
    def __init__(self, backend: Backend, manifest: Manifest, threads: int) -> None:
        self.backend, self.manifest, self.threads = backend, manifest, threads
        self.key = manifest.graphs_for("key")[0]
        self.warp = next(iter(manifest.graphs_for("warp")), "")
        self.blank_key_inputs = self.blank_inputs(self.key)
        flow = manifest.graphs[self.warp].outputs["next_flow"].shape if self.warp else ()
        self.no_flow = np.zeros(flow, np.float32)
        _, rows, columns, _ = manifest.graphs[self.key].inputs["image"].shape
        self.image_size = (rows, columns)
        self._worker = ThreadPoolExecutor(1, "key_frames") if threads > 1 else None

    def blank_inputs(self, graph: str) -> Tensors:
        inputs = self.manifest.graphs[graph].inputs
        return {name: np.zeros(spec.shape, spec.dtype) for name, spec in inputs.items()}

    def run(self, graph: str, inputs: Mapping[str, Any]) -> Tensors:
        """Inputs that the graph does not declare are left out."""
        declared = self.manifest.graphs[graph]
        outputs = self.backend.run(graph, {name: inputs[name] for name in declared.inputs})
        for name, spec in declared.outputs.items():
            if not spec.state and not np.isfinite(outputs[name]).all():
                raise NonFiniteError(f"{graph} gave non-finite {name}")
        return outputs

    def start(self, graph: str, inputs: Mapping[str, Any]) -> Future[Tensors]:
        """Run a graph in the background, if the model may use a second thread."""
        if self._worker:
            return self._worker.submit(self.run, graph, inputs)
        done: Future[Tensors] = Future()
        done.set_result(self.run(graph, inputs))
        return done
