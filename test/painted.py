"""A backend that sees painted rectangles, so tests can script a scene for the real stream.

Run as a program, this is the real node on that backend. While the file named by PAINTED_FAULT
holds "hang", "freeze", "raise" or "nan", the backend does that.
"""

import ctypes
import os
import sys
import time
from pathlib import Path

import cv2
import numpy as np

import oad_models
from oad_models.manifest import FORMAT_VERSION, Manifest
from oad_models.streaming.observation import CROPS
from oad_models.streaming.runner import Runner

ROWS, COLUMNS, CELLS = 240, 320, (15, 20)
# A person's shade of grey is what they do.
SHADES = {"idle": 170, "wave": 210, "fall": 250}
ACTIONS = ("wave", "fall")
PERSON = (120, 60, 180, 200)


def scene(people=(), size=(320, 240), seed=0):
    """Return a dim room with (box, action) people in it. The seed varies the sensor's noise."""
    room = np.random.default_rng(0).integers(30, 110, (6, 8), np.uint8)
    grey = cv2.resize(room, size)
    grey[::5] += np.random.default_rng(seed).integers(0, 2, grey[::5].shape, np.uint8)
    for (x1, y1, x2, y2), action in people:
        grey[y1:y2, x1:x2] = SHADES[action]
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)


class PaintedBackend:
    def run(self, graph, inputs):
        outputs = getattr(self, graph)(inputs)
        control = Path(os.environ.get("PAINTED_FAULT", ""))
        fault = control.read_text() if control.is_file() else ""
        if fault == "hang":
            time.sleep(3600)
        if fault == "freeze":
            ctypes.PyDLL(None).sleep(3600)  # keeps the GIL
        if fault == "raise":
            raise RuntimeError("the device is lost")
        return {name: array * np.nan for name, array in outputs.items()} if fault else outputs

    def key(self, inputs):
        return {**_find(inputs["image"][0, :, :, 0]), "next_memory": np.zeros(1)}

    def warp(self, inputs):
        flow, mismatch = np.zeros((1, 2, *CELLS)), np.zeros(CELLS)
        return {**_find(inputs["grey"][0, 0]), "next_flow": flow, "mismatch": mismatch}

    def act(self, inputs):
        shades = inputs["crops"][:, 0, 16, 16, None].astype(int)
        scores = np.where(abs(shades - [SHADES[action] for action in ACTIONS]) < 15, 0.9, 0.1)
        return {"scores": scores, **body_maps(scores), "next_history": inputs["history"]}


def body_maps(scores):
    """Nothing moves, and each action shows as one body part."""
    pooled = np.pad(scores, [(0, 0), (0, 1)])[..., None, None] * np.ones((4, 4))
    return {"motion": np.zeros_like(pooled), "pooled": pooled}


def _find(grey):
    stats = cv2.connectedComponentsWithStats((grey > 150).astype(np.uint8))[2][1:, :4]
    boxes = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:]]) * ROWS / len(grey)
    detections = np.hstack([boxes, np.full((len(boxes), 1), 0.95)])
    return {"detections": detections, "appearance": np.zeros(1)}


def _graph(role, inputs, outputs, batch=1):
    def tensors(shapes):
        return {name: {"shape": shape, "dtype": "float32"} for name, shape in shapes.items()}

    specs = {"inputs": tensors(inputs), "outputs": tensors(outputs)}
    return {"role": role, "file": "none", "batch": batch, **specs}


def load(path=None, **_):
    """Stand in for `oad_models.load`."""
    found, flow = {"detections": (0, 5)}, {"next_flow": (1, 2, *CELLS)}
    per_person = {"crops": (CROPS, 32, 32), "windows": (4,), "geometry": (11,), "age": (1,)}
    act_inputs = {name: (8, *shape) for name, shape in {**per_person, "history": (1,)}.items()}
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        name="painted",
        actions=[{"name": name} for name in ACTIONS],
        architecture={},
        files={"none": ""},
        graphs={
            "key": _graph("key", {"image": (1, ROWS, COLUMNS, 3)}, found),
            "warp": _graph("warp", {"grey": (1, 1, ROWS // 2, COLUMNS // 2)}, {**found, **flow}),
            "act": _graph("act", act_inputs, {"scores": (8, len(ACTIONS))}, batch=8),
        },
    )
    return oad_models.Model(Runner(PaintedBackend(), manifest, threads=1), "painted")


if __name__ == "__main__":
    from oad_ros.node.main import main

    sys.exit(main(load))
