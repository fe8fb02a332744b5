"""Write a bundle again from its weights, with this release's ONNX graphs."""

from __future__ import annotations

import argparse
from pathlib import Path

from oad_models import bundle
from oad_models.networks.export import export
from oad_models.networks.loading import load_network
from oad_models.teaching import bank

_DESCRIPTION = {"name", "actions", "taught", "person_threshold", "timing", "data", "benchmark"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", type=Path, default=bundle.DEFAULT, metavar="BUNDLE", help="(default: built in)"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="BUNDLE", help="a new folder")


def run(args: argparse.Namespace) -> None:
    source = bundle.read(args.model)
    description = source.manifest.model_dump(include=_DESCRIPTION)
    kept = {bank.FILE, *(lesson.file for lesson in source.manifest.taught)}
    extras = source.contents(file for file in source.manifest.files if file in kept)
    export(load_network(source.untaught()), description, args.out, extras)
    print(f"Wrote {args.out}")
