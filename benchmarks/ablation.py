"""What each part of ACDnet and Colar buys: frame-mAP and CPU time, as a table and a plot.

    python benchmarks/ablation.py DATA WORK --perception PEOPLE --plot docs/key-intervals.svg

WORK is the work folder of a finished `oad train --recipe jhmdb-edge`. ACDnet's parts are switched
off in the trained model. Each other head is trained anew, on the same tracks.
"""

from __future__ import annotations

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path

import cv2
import torch
from matplotlib.figure import Figure

import oad_models
from oad_models.evaluation.benchmark import time_tubes
from oad_models.metrics.tubes import score_tubes
from oad_models.training import systems
from oad_models.training.context import Run
from oad_models.training.tubes.run import TubeRun

INTERVALS, PAPERS_INTERVAL = (2, 5, 10, 15, 20), 10
ACDNET = {
    "Tracker alone": {"approximation": False, "memory": False},
    "+ warp": {"scale_map": False, "memory": False},
    "+ scale map": {"memory": False},
    "+ memory": {},
}
PLOTTED = ("Tracker alone", "+ warp", "+ memory")
HEADS = {
    "Dynamic branch": {"beta": 0},
    "Static branch": {"beta": 1},
    "Both": {"consistency": 0},
    "Both, with consistency": {},
    "GRU": {"gru": True},
}


class Ablation:
    """Figures are kept in the work folder, so a second run only does what is missing."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.recipe = systems.read_recipe(args.recipe)[1]
        run = Run(args.data, args.work, args.work, torch.device("cpu"), 1, args.perception)
        self.stages, self.folder = TubeRun(self.recipe, run), args.work / "ablation"
        self.clips = self.stages.val if self.recipe.hold_out else self.stages.data.test

    def bundle(self, parts: dict, head: dict) -> Path:
        stage = "-".join(["colar", *(f"{key}_{value}" for key, value in head.items())])
        folder = self.folder / "-".join([stage, *(f"no_{part}" for part in parts)])
        if not folder.exists():
            colar = replace(self.recipe.colar, **head)
            self.stages.recipe = replace(self.recipe, colar=colar, **parts)
            torch.manual_seed(0)
            model = self.stages.start()
            self.stages.actors(model)
            self.stages.colar(model, stage)
            self.stages.export(model, folder, self.recipe.key_interval)
        return folder

    def measure(self, parts: dict, head: dict, interval: int) -> list[float]:
        """Frame-mAP in percent, and ms per frame. Interval 0 is the recipe's."""
        folder = self.bundle(parts, head)
        kept = folder.with_name(f"{folder.name}-every_{interval}.json")
        if not kept.exists():
            model = oad_models.load(folder, threads=1)
            settings = oad_models.StreamSettings(key_interval=interval)
            played = [time_tubes(model, clip, settings, time.process_time) for clip in self.clips]
            found, seconds = zip(*played)
            scores = score_tubes(self.clips, found, model.classes, self.stages.data.untrimmed)
            frames = sum(clip.length for clip in self.clips)
            kept.write_text(json.dumps([100 * scores.frame_map, 1000 * sum(seconds) / frames]))
        return json.loads(kept.read_text())

    def plot(self, path: Path) -> None:
        figure = Figure(figsize=(9, 3.4), layout="constrained")
        curves = {name: [self.measure(ACDNET[name], {}, n) for n in INTERVALS] for name in PLOTTED}
        titles = "Frame-mAP (%)", "CPU ms per frame"
        for column, (axes, title) in enumerate(zip(figure.subplots(1, 2), titles)):
            axes.axhline(self.measure({}, {}, 1)[column], c="grey", ls=":", label="Every frame")
            for name, points in curves.items():
                label = "+ scale map and memory" if name == "+ memory" else name
                axes.plot(INTERVALS, [point[column] for point in points], "o-", label=label)
            axes.set(xlabel="Frames from one key frame to the next", ylabel=title, xticks=INTERVALS)
        axes.set_ylim(bottom=0)
        axes.legend()
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--perception", type=Path, required=True, metavar="BUNDLE")
    parser.add_argument("--recipe", default="jhmdb-edge", help="with hold_out, it scores on val")
    parser.add_argument("--plot", type=Path, metavar="FILE")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    ablation = Ablation(args)
    rows = {
        "Detector on every frame": ({}, {}, 1),
        **{name: (parts, {}, PAPERS_INTERVAL) for name, parts in ACDNET.items()},
        **{name: ({}, head, 0) for name, head in HEADS.items()},
    }
    print("| | Frame-mAP | CPU ms per frame |\n|---|---|---|")
    for name, case in rows.items():
        print("| {} | {:.1f} | {:.1f} |".format(name, *ablation.measure(*case)), flush=True)
    if args.plot:
        ablation.plot(args.plot)


if __name__ == "__main__":
    main()
