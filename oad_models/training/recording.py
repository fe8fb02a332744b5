"""Makes tracks in worker processes: from clips, from photos and from puppets.

Clips and photos go through the same `Perception` as a live stream.
"""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Sequence

import cv2
import numpy as np
import torch

from oad_models.data.clips import Clip, Span
from oad_models.data.postures import Posture
from oad_models.evaluation.photos import read_photo
from oad_models.model import Model
from oad_models.streaming.boxes import areas, iou
from oad_models.streaming.settings import StreamSettings
from oad_models.streaming.tracker import Tracker
from oad_models.training.observer import Observer, Seen, observer_for
from oad_models.training.puppets.filming import film
from oad_models.training.retakes import Footage, Retake
from oad_models.training.tracks import MASKED, Track, label_steps, save_shard

_FEWEST_STEPS = 4
_WIDEST = 480
_FURNITURE_SCORE, _FURNITURE_STEPS = 0.65, 40
_PHOTO_SECONDS = 1.2
# Low, so that Colar also meets what the detector mistakes for a person.
_DOUBTING = StreamSettings(person_threshold=0.3)


@dataclass(frozen=True)
class Job:
    """One shard: `takes` retakes of each clip or photo, or `takes` puppets before the backdrops.

    `alone` says that the clips and photos show one person at most.
    """

    shard: Path
    bundle: Path
    takes: int
    clips: Sequence[Clip] = ()
    photos: Sequence[Posture] = ()
    backdrops: Sequence[Path] = ()
    alone: bool = False


@torch.no_grad()
def record(model: Model, job: Job) -> None:
    rng = np.random.default_rng(zlib.crc32(job.shard.name.encode()))
    observer = observer_for(job.bundle)
    tracks: list[Track] = []
    for clip in job.clips:
        footage = _clip_footage(model, clip)
        for _ in range(job.takes):
            tracks += _follow(model, observer, Retake(footage, rng), job.alone)
    for photo in job.photos:
        footage = _photo_footage(photo)
        for _ in range(job.takes):
            tracks += _follow(model, observer, Retake(footage, rng), job.alone)
    if job.backdrops:
        tracks += _puppets(model, observer, job, rng)
    save_shard(tracks, job.shard)


def _shrunk(rgb: np.ndarray) -> np.ndarray:
    scale = min(_WIDEST / max(rgb.shape), 1)
    return cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _clip_footage(model: Model, clip: Clip) -> Footage:
    boxes = clip.actor_boxes()
    frames = [rgb if boxes is not None else _shrunk(rgb) for rgb, _ in clip.frames()]
    found = boxes
    if found is None:
        samples = frames[:: max(len(frames) // 6, 1)]
        found = np.concatenate([model.detect(rgb)[:1, :4] for rgb in samples])
    extent = np.hstack([found[:, :2].min(axis=0), found[:, 2:].max(axis=0)]) if len(found) else None
    return Footage(frames, clip.fps, clip.spans, clip.unknown, extent, boxes)


def _photo_footage(photo: Posture) -> Footage:
    original = read_photo(photo.path)
    rgb = _shrunk(np.ascontiguousarray(np.rot90(original, photo.turns)))
    count = round(_PHOTO_SECONDS * 10)
    boxes = (
        None
        if photo.box is None
        else np.tile(np.multiply(photo.box, rgb.shape[1::-1] * 2), (count, 1))
    )
    spans = [Span("lying", 0, _PHOTO_SECONDS)] if photo.lying else []
    return Footage([rgb] * count, 10, spans, [], None, boxes)


def _follow(model: Model, observer: Observer, take: Retake, alone: bool) -> Iterator[Track]:
    """The tracks that are mostly on the actor, and those on what only looks like a person."""

    def label(stamp: float, boxes: np.ndarray, tracker: Tracker) -> list[np.ndarray]:
        tracks, actor = tracker.tracks, take.actor_box(stamp)
        visible = np.isin(tracks["id"], tracker.visible()["id"])
        if actor is None:
            fit = np.sqrt(areas(boxes)) * tracks["score"] ** 2 * visible
        else:
            fit = iou(boxes, actor[None])[:, 0]
            fit *= (fit > 0.3) & visible
        # Beside someone who is alone, anything weak and clear of them is furniture.
        clear = iou(boxes, boxes[fit.argmax()][None])[:, 0] == 0
        furniture = clear & (tracks["best"] < _FURNITURE_SCORE) & (actor is None and alone)
        return [np.full(len(fit), stamp), (fit > 0) & (fit == fit.max()), furniture]

    for seen, (stamps, acted, idle) in observer.follow(model, take.frames(), _DOUBTING, label):
        if acted.sum() >= max(_FEWEST_STEPS, len(acted) / 3):
            targets = label_steps(stamps, take.spans, take.unknown, model.manifest.actions)
            targets[~acted] = MASKED
            yield observer.track(seen, targets[: np.flatnonzero(acted)[-1] + 1])
        elif len(idle) >= 2 * _FEWEST_STEPS and idle.all():
            targets = label_steps(stamps, [], [], model.manifest.actions)
            yield observer.track(seen, targets[:_FURNITURE_STEPS])


def _puppets(
    model: Model, observer: Observer, job: Job, rng: np.random.Generator
) -> Iterator[Track]:
    greys = (cv2.cvtColor(read_photo(path), cv2.COLOR_RGB2GRAY) for path in job.backdrops)
    backdrops = [cv2.resize(grey, (256, 256), interpolation=cv2.INTER_AREA) for grey in greys]
    for _ in range(job.takes):
        filmed = film(rng, backdrops, model.manifest.architecture["crop_size"])
        if filmed:
            targets = label_steps(
                filmed.stamps, filmed.spans, filmed.unknown, model.manifest.actions
            )
            for column, name in zip(targets.T, model.classes):
                column[(column == 1) & filmed.hidden.get(name, False)] = MASKED
            seen = Seen(filmed.crops, filmed.pooled, filmed.geometry, filmed.geometry[:, :0])
            yield observer.track(seen, targets)
