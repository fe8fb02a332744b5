"""Frames on disk, in a form that gives any one of them without decoding its video."""

from __future__ import annotations

import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Collection, Mapping, Sequence

import cv2
import numpy as np
from tqdm import tqdm

from oad_models import bundle
from oad_models.data.tubes import TubeClip
from oad_models.errors import OadError

_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 95)


class FrameStore:
    """An archive of JPEG images for each clip. It appears whole, so a killed run can go on."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def fill(self, wanted: Mapping[TubeClip, Collection[int]], jobs: int) -> None:
        self._folder.mkdir(exist_ok=True)
        clips = [clip for clip in wanted if not self._path(clip).exists()]
        with ThreadPoolExecutor(jobs) as pool:
            written = pool.map(self._write, clips, [wanted[clip] for clip in clips])
            list(tqdm(written, "storing frames", len(clips), unit="clip", disable=None))

    def read(self, clip: TubeClip, frames: Sequence[int]) -> np.ndarray:
        """N x H x W x 3 RGB."""
        try:
            with zipfile.ZipFile(self._path(clip)) as archive:
                files = [np.frombuffer(archive.read(f"{n}.jpg"), np.uint8) for n in frames]
        except (KeyError, zipfile.BadZipFile) as error:
            raise OadError(f"{self._path(clip)} is damaged ({error}); delete it") from None
        images = (cv2.imdecode(file, cv2.IMREAD_COLOR) for file in files)
        return np.stack([cv2.cvtColor(image, cv2.COLOR_BGR2RGB) for image in images])

    def _path(self, clip: TubeClip) -> Path:
        # A clip's name may hold anything, and need not be unique among the classes.
        return (
            self._folder / f"{bundle.checksum(ascii((clip.action, clip.name)).encode())[:16]}.zip"
        )

    def _write(self, clip: TubeClip, frames: Collection[int]) -> None:
        draft = self._path(clip).with_suffix(".partial")
        with zipfile.ZipFile(draft, "w") as archive:
            for number, rgb in enumerate(clip.frames()):
                if number in frames:
                    _, file = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), _JPEG)
                    archive.writestr(f"{number}.jpg", file.tobytes())
        draft.replace(self._path(clip))
