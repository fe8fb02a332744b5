"""Whether the paper's ACDnet can learn: overfit a few JHMDB training clips, and score on them.

    python benchmarks/overfit_acdnet.py DATA OUT [--detector ssd rfcn] [--clips 4]

It runs `oad train` on the paper's recipe, changed so that one core needs minutes. The scores say
nothing of other clips. Run it again with the same OUT to go on, or to score again.
"""

import argparse
import sys
from pathlib import Path

import yaml

import oad_models
from oad_models.data.tube_sets import read_tube_set
from oad_models.evaluation.benchmark import play_tubes
from oad_models.evaluation.paper import detect_clips
from oad_models.metrics.tubes import score_tubes
from oad_models.training import recipe_files, systems
from oad_ros.commands import main as oad


def write_recipe(detector: str, args: argparse.Namespace) -> Path:
    fields = recipe_files.read_fields(recipe_files.locate("acdnet-jhmdb"))
    schedule = {"optimiser": "adam", "steps": args.steps, "batch": 2, "rate": 0.0003}
    fields.update(most_clips=args.clips, augment=False, trunk_share=0.1, schedule=schedule)
    fields["frozen_blocks"] = 4
    if detector == "rfcn":
        fields["architecture"].update(detector="rfcn", backbone=args.resnet)
        schedule["rate"] = 0.001
        fields["trunk_share"] = 0.03
    path = args.out / f"{detector}.yaml"
    if not path.exists():
        path.write_text(yaml.safe_dump(fields))
    elif recipe_files.read_fields(path) != fields:
        sys.exit(f"{args.out} belongs to a run with other settings")
    return path


def overfit(detector: str, args: argparse.Namespace) -> None:
    path, folder = write_recipe(detector, args), args.out / detector
    command = ["train", args.data, "--recipe", path, "--out", folder]
    if not folder.exists() and (code := oad([str(word) for word in command])):
        sys.exit(code)
    _, recipe = systems.read_recipe(str(path))
    tubes = read_tube_set(recipe.benchmark, args.data)
    clips = recipe.clips(tubes)
    print(f"{sum(clip.length for clip in clips)} frames of", *(clip.action for clip in clips))

    def report(protocol, detections):
        scores = score_tubes(clips, detections, tubes.classes)
        each = ", ".join(f"{name} {100 * x.frame_ap:.1f}" for name, x in scores.classes.items())
        print(
            f"{detector}, {protocol}: frame-mAP {100 * scores.frame_map:.1f} ({each})", flush=True
        )

    report("the paper's protocol", detect_clips(folder, clips))
    if detector == "ssd":
        model = oad_models.load(folder, threads=1)
        report(f"the stream on {model.backend_name}", [play_tubes(model, clip) for clip in clips])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--detector", nargs="+", choices=("ssd", "rfcn"), default=["ssd", "rfcn"])
    parser.add_argument("--resnet", default="resnet18.a1_in1k", help="R-FCN's backbone, in timm")
    parser.add_argument("--clips", type=int, default=4)
    parser.add_argument("--steps", type=int, default=120)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for detector in args.detector:
        overfit(detector, args)


if __name__ == "__main__":
    main()
