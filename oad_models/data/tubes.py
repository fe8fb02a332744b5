"""Videos in which each action is labelled with a box on every frame."""

from __future__ import annotations

import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Iterator

import numpy as np

from oad_models.errors import OadError
from oad_models.manifest import DataSource
from oad_models.video import read_frames

# By how many frames a video may fall short of its labels. Decoders differ over an AVI's end.
MISSING_FRAMES = 2
_VAL_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Tube:
    """One person's action. `boxes` is frames x 4 corners in pixels, and frames count from 0."""

    action: str
    first: int
    boxes: np.ndarray = field(repr=False)

    @property
    def end(self) -> int:
        """The frame after the last."""
        return self.first + len(self.boxes)


@dataclass(frozen=True)
class TubeClip:
    """`size` is the width and height. Clips of one `group` were cut from the same video."""

    name: str
    path: Path
    fps: float
    length: int
    size: tuple[int, int]
    group: str
    tubes: tuple[Tube, ...] = field(compare=False)

    @property
    def action(self) -> str:
        """In JHMDB and UCF101-24, all of a clip's tubes are of one class."""
        return self.tubes[0].action

    def frames(self) -> Iterator[np.ndarray]:
        """Yield `length` images as RGB uint8. The last one stands in for any that are missing."""
        count = 0
        for rgb, _ in islice(read_frames(self.path), self.length):
            count += 1
            yield rgb
        if not count or count + MISSING_FRAMES < self.length:
            raise OadError(f"{self.path} decodes to {count} frames, but {self.length} are labelled")
        yield from [rgb] * (self.length - count)

    def boxes_at(self, frame: int) -> tuple[np.ndarray, list[str]]:
        """N x 4 corners, and the action in each."""
        tubes = [tube for tube in self.tubes if tube.first <= frame < tube.end]
        boxes = np.array([tube.boxes[frame - tube.first] for tube in tubes], np.float32)
        return boxes.reshape(-1, 4), [tube.action for tube in tubes]


@dataclass(frozen=True)
class TubeSet:
    """One split of a data set.

    untested: the clips of `train` that no split of this data set tests.
    untrimmed: an action may start or end within a clip.
    """

    name: str
    classes: tuple[str, ...]
    train: list[TubeClip]
    test: list[TubeClip]
    untested: list[TubeClip]
    credit: DataSource
    untrimmed: bool = False

    def held_out(self) -> tuple[list[TubeClip], list[TubeClip]]:
        """`train` as clips to fit on, and a fixed fifth of each class to choose settings on.

        No group is in both. Every class is, wherever its groups allow.
        """
        groups: dict[str, Counter[str]] = defaultdict(Counter)
        for clip in sorted(self.train, key=lambda c: (zlib.crc32(c.group.encode()), c.group)):
            groups[clip.group][clip.action] += 1
        total = Counter(clip.action for clip in self.train)
        held: Counter[str] = Counter()
        chosen = set()

        def hold(group: str) -> None:
            if all(held[name] + count < total[name] for name, count in groups[group].items()):
                held.update(groups[group])
                chosen.add(group)

        for group, counts in groups.items():
            # By how much the squared distance from a fifth of each class would change.
            if sum(n * (n + 2 * (held[a] - _VAL_SHARE * total[a])) for a, n in counts.items()) < 0:
                hold(group)
        for group in sorted(groups, key=lambda group: sum(groups[group].values())):
            if not all(held[name] for name in groups[group]):
                hold(group)
        return (
            [clip for clip in self.train if clip.group not in chosen],
            [clip for clip in self.train if clip.group in chosen],
        )
