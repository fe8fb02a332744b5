from dataclasses import replace

import numpy as np
import pytest
import torch

from oad_models.data.tubes import Tube, TubeClip, TubeSet
from oad_models.manifest import DataSource
from oad_models.networks.paper.model import PaperArchitecture, PaperDetector
from oad_ros.video_writer import new_video


@pytest.fixture(scope="session")
def narrow():
    """narrow(detector, **switches) is a small architecture."""

    def sizes(detector="ssd", **switches):
        resnet = {"detector": "rfcn", "backbone": "test_resnet", "side": 100}
        small = PaperArchitecture(width=1 / 32, key_interval=3, **switches)
        return replace(small, **resnet) if detector == "rfcn" else small

    return sizes


@pytest.fixture(scope="session")
def stirred():
    """stirred(sizes) is a model of two classes whose flow and scale branches do something."""

    def model(sizes):
        torch.manual_seed(0)
        network = PaperDetector(sizes, 2)
        for name, parameter in network.named_parameters():
            if ".flows." in name or ".scales." in name:
                torch.nn.init.normal_(parameter, std=0.05)
        return network.eval()

    return model


@pytest.fixture(scope="session")
def tubes(tmp_path_factory):
    """Two clips of 12 frames. A red box moves 4 pixels a frame, and is labelled from frame 2."""
    folder, clips = tmp_path_factory.mktemp("tubes"), []
    for action, top in (("high", 10), ("low", 40)):
        boxes = np.array([[8 + 4 * n, top, 48 + 4 * n, top + 50] for n in range(12)])
        with new_video(folder / f"{action}.mp4") as writer:
            for frame, (left, _, right, bottom) in enumerate(boxes):
                rgb = np.zeros((96, 128, 3), np.uint8)
                rgb[top:bottom, left:right, 0] = 255
                writer.write(rgb, frame / 25)
        tube = Tube(action, 2, boxes[2:].astype(np.float32))
        clips.append(TubeClip(action, folder / f"{action}.mp4", 25, 12, (128, 96), action, (tube,)))
    credit = DataSource(name="boxes", credit="drawn by the test", terms="none")
    return TubeSet("jhmdb1", ("high", "low"), clips, [], [], credit)
