"""Time the API, the command line and the node, by the number of people and the image's size.

    OAD_EXTRAS=test scripts/run python benchmarks/scaling.py CLIP

CLIP shows one person who stays in place, such as a Weizmann wave. Copies of them fill the scene.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import psutil
from node import measure

import oad_models
from oad_models.video import read_frames
from oad_ros.node.client import keep_to_this_machine
from oad_ros.video_writer import new_video

SIZES = {"240p": (320, 240), "480p": (640, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}
CASES = [(1, "240p"), (1, "480p"), (1, "1080p"), (1, "4K"), (5, "480p"), (20, "480p")]
LAYOUTS = {1: (1, 3), 5: (2, 5), 20: (4, 5)}  # rows and columns
RATE, FRAMES, DISTINCT = 30, 150, 20
# One frame at a time, as a camera's driver gives them, so that the peak is the stream's own.
API = """
import sys, time, numpy as np, oad_models
from oad_models.video import read_frames
stream, rows = oad_models.load(sys.argv[2]).stream(), []
for rgb, stamp in read_frames(sys.argv[1]):
    began = time.perf_counter()
    people = stream.update(rgb, stamp).people
    rows.append((1000 * (time.perf_counter() - began), len(people)))
ms, people = np.array(rows[10:]).T
p50, p99 = np.percentile(ms, [50, 99])
print(f"p50 {p50} ms, p99 {p99} ms, mean {ms.mean()} ms, people {people.mean()}")
"""


def write_scene(tiles: list[np.ndarray], people: int, size: tuple[int, int], path: Path) -> None:
    rows, columns = LAYOUTS[people]
    loop = tiles + tiles[-2:0:-1]
    wall = np.full_like(tiles[0], np.median(tiles[0], axis=(0, 1)))
    with new_video(path) as video:
        for index in range(FRAMES):
            cells = [loop[(index + 7 * n) % len(loop)] for n in range(people)]
            cells += [wall] * (rows * columns - people)
            scene = np.vstack([np.hstack(cells[row::rows]) for row in range(rows)])
            video.write(cv2.resize(scene, size), index / RATE)


def figures(*command: object) -> dict[str, float]:
    """Run a Python command. Return the figures that it prints, and its peak memory."""
    process = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE)
    # The kernel's own peak would count this process's memory, which the child starts from.
    watched, peak = psutil.Process(process.pid), 0.0
    while process.poll() is None:
        peak = max(peak, watched.memory_info().rss / 1e6)
        time.sleep(0.05)
    printed = re.findall(r"(p50|p99|mean|people) ([\d.]+)", process.stdout.read().decode())
    return {"MB": peak, **{name: float(value) for name, value in printed}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clip", metavar="CLIP")
    parser.add_argument("--model", default="")
    args = parser.parse_args()
    keep_to_this_machine()
    frames = [rgb for rgb, _ in islice(read_frames(args.clip), DISTINCT)]
    left, top, right, bottom, _ = oad_models.load(args.model).detect(frames[0])[0]
    middle, height = (left + right) / 2, bottom - top
    rows = slice(max(round(top - 0.2 * height), 0), round(bottom + 0.05 * height))
    columns = slice(max(round(middle - 0.35 * height), 0), round(middle + 0.35 * height))
    tiles = [rgb[rows, columns] for rgb in frames]
    print("people found size | API mean p50 p99 MB | oad detect p50 p99 MB | node Hz p50 p99 MB")
    for people, name in CASES:
        with tempfile.TemporaryDirectory() as folder:
            scene = Path(folder) / "scene.mp4"
            write_scene(tiles, people, SIZES[name], scene)
            api = figures("-c", API, scene, args.model)
            cli = figures("-m", "oad_ros", "detect", scene, "--model", args.model)
            cameras = argparse.Namespace(clips=[scene], model=args.model, seconds=FRAMES / RATE)
            node = measure(cameras, width=SIZES[name][0])
        p50, p99, _ = node.milliseconds()
        print(
            f"{people:6} {api['people']:5.1f} {name:5} | {api['mean']:5.2f}",
            *(f"{run['p50']:5.2f} {run['p99']:5.1f} {run['MB']:4.0f} |" for run in (api, cli)),
            f"{len(node.answers) / node.seconds:4.0f} {p50:5.1f} {p99:5.1f}",
            f"{max(node.megabytes):4.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
