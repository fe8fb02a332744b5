"""Write a model as a bundle.

The weights are stored once, in FP16, as safetensors. The ONNX graphs hold no weights: they
point into that file as external data. Opset 16 is the newest that TensorRT 8.5 runs rightly.
"""

from __future__ import annotations

import copy
import io
import json
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any, Mapping

import onnx
import torch
from safetensors.torch import load, save
from torch import nn

from oad_models import bundle
from oad_models.backends import reference
from oad_models.errors import OadError
from oad_models.manifest import FORMAT_VERSION, GraphSpec, Manifest, TensorSpec
from oad_models.networks.acdnet import dinov2
from oad_models.networks.graph import STATE, Graph

OPSET = 16


def export(
    model: Any,
    description: Mapping[str, Any],
    folder: Path,
    extras: Mapping[str, bytes] | None = None,
    whole: bool = True,
) -> None:
    """Create `folder`. `description` holds the manifest's fields that the network does not fix.

    `model` has `sizes` and `graphs()`. `extras` are more files, by name: the bank, and taught
    actions' scorers. Unless it is to be `whole`, the bundle leaves out a backbone from the hub.
    """
    bundle.check_free(folder)
    model = model.cpu().eval()
    prefix, borrowed = _borrowed(model)
    # Norm statistics can leave FP16's range, and vectors take little room.
    weights = save(
        {
            name: (tensor.half() if tensor.dim() > 1 else tensor).contiguous()
            for name, tensor in model.state_dict().items()
            if not (borrowed and name.startswith(prefix))
        }
    )
    # The reference outputs must come from the weights as they are stored.
    model = copy.deepcopy(model)
    model.load_state_dict(load(weights), strict=not borrowed)
    files, graphs, runs = {**(extras or {}), bundle.WEIGHTS: weights, **borrowed}, {}, {}
    for name, graph in model.graphs().items():
        proto = _trace(graph.eval())
        _point_at(proto, bundle.WEIGHTS, weights)
        for file, content in borrowed.items():
            _point_at(proto, file, content, prefix)
        files[f"{name}.onnx"] = proto.SerializeToString()
        graphs[name] = _describe(graph, f"{name}.onnx")
        runs[name] = graph.run
    files[reference.FILE] = reference.record(graphs, runs)
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        architecture=asdict(model.sizes),
        graphs=graphs,
        files={name: bundle.checksum(content) for name, content in files.items()},
        hub=dict.fromkeys(borrowed, dinov2.SOURCE),
        **description,
    )
    bundle.write(folder, manifest, {n: files[n] for n in files if whole or n not in borrowed})


def _borrowed(model: nn.Module) -> tuple[str, dict[str, bytes]]:
    """What the names of the hub's weights start with, and their file, if there is any."""
    for name, module in model.named_modules():
        if isinstance(module, dinov2.Dinov2):
            return f"{name}.", {bundle.BACKBONE: module.file.read_bytes()}
    return "", {}


def _trace(graph: Graph) -> onnx.ModelProto:
    example, buffer = graph.example(), io.BytesIO()
    with warnings.catch_warnings():
        # Shapes are fixed on purpose, which is all that the tracer warns about.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            graph,
            tuple(example.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=list(graph.outputs),
            opset_version=OPSET,
            dynamo=False,
            # Folding would turn the weights into tensors that the weights file lacks.
            do_constant_folding=False,
            # Also keeps equal tensors from being merged under one name.
            keep_initializers_as_inputs=True,
        )
    proto = onnx.load_from_string(buffer.getvalue())
    written = {entry.domain: entry.version for entry in proto.opset_import}
    if written != {"": OPSET}:
        raise OadError(f"PyTorch wrote opsets {written} when asked for {OPSET}")
    del proto.graph.input[len(example) :]
    return proto


def _point_at(proto: onnx.ModelProto, file: str, weights: bytes, prefix: str = "") -> None:
    """Replace each matrix with a reference into a safetensors file, and a cast if it is FP16."""
    start = 8 + int.from_bytes(weights[:8], "little")
    stored = {prefix + name: entry for name, entry in json.loads(weights[8:start]).items()}
    for tensor in proto.graph.initializer:
        entry = stored.get(tensor.name)
        if entry is None or len(entry["shape"]) < 2:
            continue
        first, last = entry["data_offsets"]
        onnx.external_data_helper.set_external_data(tensor, file, start + first, last - first)
        tensor.ClearField("raw_data")
        if entry["dtype"] == "F16":
            half = f"{tensor.name}.half"
            cast = onnx.helper.make_node("Cast", [half], [tensor.name], to=onnx.TensorProto.FLOAT)
            proto.graph.node.insert(0, cast)
            tensor.name, tensor.data_type = half, onnx.TensorProto.FLOAT16
    # Version 8 is the one that TensorRT 8.5 and ONNX Runtime 1.19 both read.
    proto.ir_version = 8


def _describe(graph: Graph, file: str) -> GraphSpec:
    def specs(tensors: Mapping[str, torch.Tensor]) -> dict[str, TensorSpec]:
        return {
            name: TensorSpec(
                shape=tuple(tensor.shape),
                dtype="uint8" if tensor.dtype == torch.uint8 else "float32",
                state=name in STATE,
            )
            for name, tensor in tensors.items()
        }

    inputs = graph.example()
    with torch.no_grad():
        outputs = dict(zip(graph.outputs, graph(**inputs)))
    return GraphSpec(
        role=graph.role, file=file, batch=graph.batch, inputs=specs(inputs), outputs=specs(outputs)
    )
