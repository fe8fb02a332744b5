"""Time Colar's streaming step against its windowed form, at the paper's size.

    OAD_EXTRAS=train scripts/run python benchmarks/colar_step.py [--videos N]

The model is the whole-frame one for THUMOS14: 4096 inputs, 1024 channels, two key/value blocks
over 64 steps, and 21 x 10 exemplars. The windowed form projects all 64 steps again for each new
one, as the paper does. In both, only the newest step consults the others, and the exemplars' keys
and values are constants.

Both run in OpenVINO on one thread, with untrained weights. The step is bound by reading weights
and the windowed form by arithmetic, so each row gives both the same weights and arithmetic. Times
are the median CPU time of a call. Errors are the largest in a probability, against PyTorch.
"""

from __future__ import annotations

import argparse
import io
import time
import warnings

import numpy as np
import torch

from oad_models.backends.openvino import openvino
from oad_models.evaluation.tables import table
from oad_models.networks.colar.frames import FrameColar, FrameStream, HeadSizes

opset13 = openvino.opset13
INPUTS, CLASSES = 4096, 20
ROUNDS, CALLS = 4, 12
SETTINGS = {"FP32": "f32", "bfloat16": "bf16", "8-bit weights, FP32 arithmetic": "f32"}


class Windowed(FrameStream):
    def forward(self, steps):
        absent = torch.zeros(steps.shape[:2], dtype=torch.bool)
        dynamic = self.colar.windowed(steps, absent)
        return self.score(dynamic, steps[:, -1])


def trace(form: FrameStream, *inputs) -> io.BytesIO:
    graph = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracer warns that shapes are fixed.
        torch.onnx.export(form.eval(), inputs, graph, dynamo=False)
    return graph


def round_weights(model) -> None:
    """Store each wide layer as 8-bit integers with a scale per output."""
    for node in model.get_ops():
        if node.get_type_name() != "MatMul":
            continue
        source = node.input_value(1).get_node()
        if source.get_type_name() == "Constant" and min(source.shape) >= HeadSizes.channels:
            inputs_axis = int(node.get_attributes()["transpose_b"])
            scale = np.abs(source.data).max(inputs_axis, keepdims=True) / 127
            whole = opset13.constant((source.data / scale).round().astype(np.int8))
            weights = opset13.multiply(opset13.convert(whole, "f32"), scale)
            node.input(1).replace_source_output(weights.output(0))


def prepare(graph: io.BytesIO, inputs: list[torch.Tensor], setting: str):
    """A request that holds the inputs, and has run once."""
    core = openvino.Core()
    model = core.read_model(graph)
    if setting.startswith("8-bit"):
        round_weights(model)
    config = {
        "INFERENCE_PRECISION_HINT": SETTINGS[setting],
        "INFERENCE_NUM_THREADS": 1,
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,  # Activations are never rounded to 8 bits.
    }
    request = core.compile_model(model, "CPU", config).create_infer_request()
    request.infer([tensor.contiguous().numpy() for tensor in inputs])
    return request


def cpu_milliseconds(request) -> float:
    began = time.process_time()
    request.infer(share_outputs=True)
    return 1000 * (time.process_time() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--videos", type=int, default=1, help="stepped together (default: 1)")
    videos = parser.parse_args().videos
    torch.manual_seed(0)
    colar = FrameColar(HeadSizes(), INPUTS, CLASSES).requires_grad_(False)
    colar.static.exemplars.normal_()
    stream, windowed = FrameStream(colar), Windowed(colar)
    steps = torch.randn(videos, colar.sizes.window, INPUTS)
    past, age, newest = stream.start(videos), torch.zeros(videos, 1), steps[:, -1]
    for feature in steps[:, :-1].unbind(1):
        past, age = stream(feature, past, age)[1], age + 1
    forms = [
        (trace(windowed, steps), [steps]),
        (trace(stream, newest, past, age), [newest, *past, age]),
    ]
    expected, rows = windowed(steps).numpy(), []
    for setting in SETTINGS:
        requests = [prepare(graph, inputs, setting) for graph, inputs in forms]
        times = [  # In turns, so that a busy moment slows both.
            [[cpu_milliseconds(request) for _ in range(CALLS)] for request in requests]
            for _ in range(ROUNDS)
        ]
        slow, fast = np.median(times, axis=(0, 2))
        error = max(np.abs(each.get_output_tensor(0).data - expected).max() for each in requests)
        rows.append((setting, f"{slow:.2f}", f"{fast:.2f}", f"{slow / fast:.1f}x", f"{error:.0e}"))
    print(table(("setting", "windowed ms", "streaming ms", "ratio", "error"), rows))


if __name__ == "__main__":
    main()
