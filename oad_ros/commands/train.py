"""Train a model, and write it to a new folder.

If DATA is a folder of your videos or bags with label files, the model has the labels' classes
and keeps the built-in person detector. If it holds public sets, a recipe says what is trained.
Run the same command again after a kill, and it goes on from where it was.
For several processes: torchrun --nproc-per-node N -m oad_ros train ...
"""

from __future__ import annotations

import argparse
import logging
import os
import shlex
from pathlib import Path

from oad_models import OadError, bundle
from oad_models.data.catalogue import READERS
from oad_models.training import processes, recipe, recipe_files, systems
from oad_models.training.context import Run
from oad_models.training.own_run import OwnRun
from oad_models.training.work_folder import claimed
from oad_ros import training_clips
from oad_ros.commands.options import positive_float, positive_int
from oad_ros.lessons import Reading

_OWN_STEPS = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="labelled recordings, or the public sets"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="a new folder")
    parser.add_argument(
        "--work", type=Path, metavar="DIR", help="checkpoints and curves (default: MODEL.work)"
    )
    parser.add_argument(
        "--perception",
        type=Path,
        metavar="BUNDLE",
        help="take ACDnet and N_flow from this bundle, and train only Colar",
    )
    parser.add_argument("--device", choices=("cpu", "cuda"), help="(default: cuda if there is one)")
    parser.add_argument(
        "--jobs", type=positive_int, default=os.cpu_count(), metavar="N", help="recording processes"
    )
    public = parser.add_argument_group("the public sets")
    names = ", ".join(recipe_files.built_in())
    public.add_argument("--recipe", help=f"a YAML file, or one of {names} (default: edge)")
    public.add_argument("--benchmark", metavar="NAME", help="in place of the recipe's")
    add = parser.add_argument_group("your recordings").add_argument
    add("--steps", type=positive_int, metavar="N", help=f"of training (default: {_OWN_STEPS})")
    add("--momentary", nargs="+", default=[], metavar="NAME", help="classes that happen once")
    add("--topic", help="the image topic, in bags with several cameras")
    add("--label-fps", type=positive_float, metavar="FPS", help="the rate of labels' frame numbers")


def run(args: argparse.Namespace) -> None:
    if args.perception and bundle.read(args.perception).manifest.benchmark:
        raise OadError(f"{args.perception} was made for a benchmark, so it is no --perception")
    device = processes.choose_device(args.device)
    work = args.work or Path(f"{args.out}.work")
    context = Run(args.data, work, args.out, device, args.jobs, args.perception)
    with processes.joined(device):
        first = processes.is_first()
        logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
        for name in ("oad_models.training", "oad_models.data", training_clips.__name__):
            logging.getLogger(name).setLevel(logging.INFO if first else logging.WARNING)
        if args.recipe or any((args.data / name).is_dir() for name in READERS):
            _train_by_recipe(args, context)
        else:
            _train_own(args, context)
    if first:
        out = shlex.quote(str(args.out))
        print(f"Wrote {args.out}; its curves are in {work}. Score it: oad eval DATA --model {out}")


def _train_by_recipe(args: argparse.Namespace, run: Run) -> None:
    if args.steps or args.momentary or args.topic or args.label_fps:
        raise OadError(f"{args.data} is taken for public sets, whose settings are in --recipe")
    systems.train(args.recipe or recipe.DEFAULT.stem, args.benchmark, run)


def _train_own(args: argparse.Namespace, run: Run) -> None:
    if args.benchmark:
        raise OadError(f"--benchmark needs a --recipe: {', '.join(recipe_files.built_in())}")
    base, steps = bundle.read(args.perception or bundle.DEFAULT), args.steps or _OWN_STEPS
    reading = Reading(args.topic, label_fps=args.label_fps)
    known = base.manifest.trained_actions()
    folder = training_clips.read_folder(args.data, reading, known, args.momentary)
    weights = base.manifest.files[bundle.WEIGHTS]
    with claimed(run, f"{weights}\n{steps}\n{folder.actions}\n{folder.fingerprint()}\n"):
        with processes.first_process_first():
            # Hidden, so that a work folder inside DATA is not taken for more recordings.
            clips = training_clips.cut_clips(folder, run.work / ".clips")
        own = OwnRun(base, folder.actions, clips, steps, run.work, run.device, run.jobs)
        own.run(own.start(), run.out)
