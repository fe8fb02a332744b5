"""The paper's ACDnet on a benchmark's clips by the paper's protocol: no tracker, NMS by class."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from oad_models import bundle
from oad_models.data.tubes import TubeClip
from oad_models.errors import OadError
from oad_models.metrics.linking import BOX, COLUMNS, link
from oad_models.networks.loading import load_network
from oad_models.networks.paper.model import PaperArchitecture, PaperDetector
from oad_models.networks.saved import DESCRIPTION, read_network


def detect_clips(
    folder: Path, clips: Sequence[TubeClip], key_interval: int = 0
) -> list[np.ndarray]:
    """Each clip's N x 8 detections, made online from its first frame.

    `folder` holds an SSD bundle or a saved R-FCN. An interval of 0 is the model's own.
    """
    model = read_model(folder).to("cuda" if torch.cuda.is_available() else "cpu")
    if key_interval < 0:
        raise OadError(f"the key interval must be 0 (the model's) or more, not {key_interval}")
    if key_interval > 1 and not model.sizes.approximation:
        raise OadError(f"{folder} has no feature approximation, so its key interval is 1")
    interval = key_interval or model.sizes.interval
    return [detect_clip(model, clip, interval) for clip in tqdm(clips, unit="clip", disable=None)]


def read_model(folder: Path) -> PaperDetector:
    if not (folder / DESCRIPTION).exists():
        opened = bundle.read(folder).untaught()
        if opened.manifest.architecture.get("family") != "paper":
            raise OadError(f"{folder} is not a model of the paper's ACDnet")
        return load_network(opened)
    saved = read_network(folder)
    sizes = saved.sizes(PaperArchitecture)
    model = PaperDetector(sizes, len(saved.classes))
    saved.load_into(model)
    return model.eval()


@torch.inference_mode()
def detect_clip(model: PaperDetector, clip: TubeClip, interval: int) -> np.ndarray:
    side, device = model.sizes.side, next(model.parameters()).device

    def resized(rgb: np.ndarray) -> Tensor:
        image = torch.from_numpy(cv2.resize(rgb, (side, side)))
        return image[None].to(device).permute(0, 3, 1, 2).float()

    rows = [np.zeros((0, COLUMNS))]
    for frame, levels in enumerate(model.follow(map(resized, clip.frames()), interval)):
        labels, scores, boxes = (each.cpu().numpy() for each in model.detector.find(levels))
        untracked = np.tile([frame, 0], (len(labels), 1))
        rows.append(np.column_stack([untracked, labels - 1, scores, boxes]))
    detections = np.vstack(rows)
    detections[:, BOX] *= np.tile(clip.size, 2) / side
    return link(detections)
