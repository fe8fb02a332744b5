"""Scoring Colar on whole frames: online, one step at a time, from each video's first step."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Sequence

import numpy as np
import torch
from tqdm import tqdm

from oad_models.data.frame_sets.features import read_features
from oad_models.data.frame_sets.labelled import LabelledVideo
from oad_models.data.frame_sets.thumos14 import read_thumos14
from oad_models.errors import OadError
from oad_models.evaluation.tables import percent, table
from oad_models.metrics.frames import PORTIONS, FrameScores, score_frames
from oad_models.networks.colar.frame_network import FrameNetwork, load_frame_network
from oad_models.networks.colar.frames import FrameStream
from oad_models.networks.i3d import I3D
from oad_models.networks.saved import Saved, read_network
from oad_models.training.frames.snippets import STEP_SECONDS, trunk_maps
from oad_models.training.processes import choose_device

# A step's time goes into reading the weights, so many videos cost little more than one.
_VIDEOS_AT_ONCE = 32


def evaluate(folder: Path, benchmark: str, data: Path, split: str) -> FrameScores:
    saved = read_network(folder)
    if benchmark != saved.benchmark:
        raise OadError(f"{folder} was trained for {saved.benchmark}, and cannot score {benchmark}")
    network = load_frame_network(saved).to(choose_device(None))
    videos = _read_videos(saved, network, data, split)
    return score_frames(videos, play(network, videos), saved.classes)


def _read_videos(
    saved: Saved, network: FrameNetwork, root: Path, split: str
) -> list[LabelledVideo]:
    sizes, splits = network.sizes, ["test" if split == "test" else "train"]
    if split == "val" and not sizes.held_out:
        raise OadError(f"{saved.folder} was trained on the val videos; train with `hold_out: true`")
    if not root.is_dir():
        raise OadError(f"{root} is not a folder")
    if sizes.i3d:
        data = read_thumos14(root, splits, STEP_SECONDS)
    else:
        data = read_features(saved.benchmark, root, splits, sizes.features)
        width = sum(stream.shape[1] for stream in data.videos[0].streams)
        if width != sizes.inputs:
            raise OadError(f"{root} has {width} features a step, and the model {sizes.inputs}")
    if data.classes != saved.classes:
        raise OadError(f"{root} lists other classes than the model's: {', '.join(saved.classes)}")
    videos = data.held_out()[split == "val"] if sizes.held_out and split != "test" else data.videos
    if not videos:
        raise OadError(f"{root} has too few training videos to hold any out")
    return videos


@torch.no_grad()
def play(network: FrameNetwork, videos: Sequence[LabelledVideo]) -> list[np.ndarray]:
    """For each video, steps x (classes + 1) probabilities."""
    stream = FrameStream(network.colar)
    found: dict[int, np.ndarray] = {}
    order = sorted(range(len(videos)), key=lambda index: -len(videos[index]))
    with tqdm(total=sum(map(len, videos)), unit="step", leave=False, disable=None) as bar:
        for first in range(0, len(order), _VIDEOS_AT_ONCE):
            indices = order[first : first + _VIDEOS_AT_ONCE]
            group = [_with_features(network, videos[index]) for index in indices]
            found.update(zip(indices, _play_together(stream, group, bar)))
    return [found[index] for index in range(len(videos))]


def _with_features(network: FrameNetwork, video: LabelledVideo) -> LabelledVideo:
    if not isinstance(network.backbone, I3D):
        return video
    parts = [network.backbone(maps.float()).cpu() for maps in trunk_maps(network.backbone, video)]
    return replace(video, streams=(torch.cat(parts).numpy(),))


def _play_together(
    stream: FrameStream, videos: Sequence[LabelledVideo], bar: tqdm
) -> list[np.ndarray]:
    """`videos` are longest first, so those that have ended are the batch's last rows."""
    past, device = stream.start(len(videos)), stream.keys.device
    found = np.zeros((len(videos), len(videos[0]), len(stream.keys)), np.float32)
    for step in range(len(videos[0])):
        rows = np.concatenate([each.rows(np.array([step])) for each in videos if step < len(each)])
        age = torch.full((len(rows), 1), step, device=device)
        past = [kept[: len(rows)] for kept in past]
        probabilities, past = stream(torch.from_numpy(rows).to(device), past, age)
        found[: len(rows), step] = probabilities.cpu().numpy()
        bar.update(len(rows))
    return [steps[: len(video)] for steps, video in zip(found, videos)]


def format_scores(scores: FrameScores) -> str:
    rows = [
        (name, str(each.steps), percent(each.ap), percent(each.calibrated_ap))
        for name, each in scores.classes.items()
    ]
    rows.append(("mean", "", percent(scores.mean_ap), percent(scores.mean_calibrated_ap)))
    tenths = [f"{tenth / PORTIONS:g}-{(tenth + 1) / PORTIONS:g}" for tenth in range(PORTIONS)]
    return "\n\n".join(
        [
            f"Per-frame mAP {percent(scores.mean_ap)}, mcAP {percent(scores.mean_calibrated_ap)}: "
            f"{scores.videos} videos, {scores.steps} steps, online from each video's first step",
            table(("class", "steps", "AP", "calibrated AP"), rows),
            table(("portion", *tenths), [("mcAP", *map(percent, scores.by_portion))]),
        ]
    )
