"""Running the I3D's frozen stages over a video. No step sees a frame after its own."""

from __future__ import annotations

import logging
from collections import deque
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from oad_models.data.frame_sets.labelled import LabelledVideo
from oad_models.networks.i3d import FPS, I3D, STEP_FRAMES
from oad_models.training import loop, processes
from oad_models.video import read_frames

STEP_SECONDS = STEP_FRAMES / FPS
_FRAMES_AT_ONCE = 64
# Seconds. Containers round their stamps to the millisecond.
_ROUNDING = 0.001


def resampled(path: Path, size: int) -> Iterator[np.ndarray]:
    """The frame on show at each tick of `FPS`, as a square. The last one is shown for ever."""
    frames, tick = read_frames(path), 0
    shown, _ = next(frames)
    for rgb, stamp in chain(frames, [(shown, np.inf)]):
        while tick / FPS + _ROUNDING < stamp:
            yield cv2.resize(shown, (size, size), interpolation=cv2.INTER_AREA)
            tick += 1
        shown = rgb


def snippets(video: LabelledVideo, size: int, length: int) -> Iterator[np.ndarray]:
    """Each step's last `length` frames. The first frame stands for those before it."""
    recent: deque[np.ndarray] = deque(maxlen=length)
    frames = islice(resampled(video.path, size), len(video) * STEP_FRAMES)
    for count, frame in enumerate(frames, 1):
        recent.extend([frame] * (1 if recent else length))
        if count % STEP_FRAMES == 0:
            yield np.stack(recent)


@torch.no_grad()
def trunk_maps(i3d: I3D, video: LabelledVideo) -> Iterator[Tensor]:
    """The maps of a few steps at a time, in FP16 as they are cached."""
    device = next(i3d.parameters()).device
    waiting = snippets(video, i3d.sizes.size, i3d.sizes.snippet)
    while batch := list(islice(waiting, _FRAMES_AT_ONCE // i3d.sizes.snippet)):
        with loop.mixed_precision(device):
            maps = i3d.trunk(torch.from_numpy(np.stack(batch)).to(device))
        yield maps.half()


def with_cached_maps(
    i3d: I3D, videos: Sequence[LabelledVideo], folder: Path
) -> list[LabelledVideo]:
    """The videos with their maps as features. The processes share the work, and it resumes."""
    folder.mkdir(exist_ok=True)
    paths = [folder / f"{video.name}.npy" for video in videos]
    for index in range(processes.rank(), len(videos), processes.count()):
        if not paths[index].exists():
            logging.getLogger(__name__).info("frozen stages: %d of %d", index + 1, len(videos))
            draft = paths[index].with_suffix(".partial")
            with draft.open("wb") as file:
                np.save(file, torch.cat([maps.cpu() for maps in trunk_maps(i3d, videos[index])]))
            draft.replace(paths[index])
    processes.wait_for_all()
    return [replace(video, streams=(np.load(path, "r"),)) for video, path in zip(videos, paths)]
