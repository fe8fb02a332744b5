"""The `oad` command.

A subcommand is a line in `COMMANDS` and a module of that name in this package, with:

    def add_arguments(parser: argparse.ArgumentParser) -> None
    def run(args: argparse.Namespace) -> int | None     # the exit code; None means 0

The module's docstring is its help text. Only the chosen module is imported, so it may import
torch at the top. It reports a user's mistake by raising `OadError`, which is printed as one line.
`options.py` has the shared arguments, and `oad_ros.outputs.new_file` writes files safely.
"""

from __future__ import annotations

import argparse
import importlib
import signal
import sys
from typing import Sequence

from oad_models import OadError

COMMANDS = {
    "detect": "find people and actions in a bag, a video, an image folder or a camera",
    "bench": "measure the speed from image to events",
    "doctor": "check this machine, and build TensorRT's engines ahead of time",
    "eval": "score a model on your labelled recordings, or on the public sets",
    "teach": "add an action to a model from a few clips",
    "train": "train a model on your labelled recordings, or on the public sets",
    "export": "write a bundle's ONNX graphs",
}
_TRAINING_PACKAGES = {
    "huggingface_hub", "matplotlib", "onnx", "safetensors", "sklearn", "timm", "torch",
    "torchvision", "transformers",
}  # fmt: skip


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return its exit code."""
    argv = sys.argv[1:] if argv is None else argv
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so a kill cleans up like Ctrl-C
    try:
        args = _parser(chosen=argv[0] if argv else None).parse_args(argv)
        return args.run(args) or 0
    except (OadError, OSError) as error:
        message = str(error)
    except ModuleNotFoundError as error:
        if error.name not in _TRAINING_PACKAGES:
            raise
        message = f'this needs {error.name}: run `pip install ".[train]"` in a clone of oad_ros'
    except KeyboardInterrupt:
        print("oad: interrupted", file=sys.stderr)
        return 130
    print(f"oad: {message}", file=sys.stderr)
    return 1


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="oad", description="Online action detection for robots.")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary)
        if name == chosen:
            module = importlib.import_module(f"{__name__}.{name}")
            subparser.description = module.__doc__
            subparser.set_defaults(run=module.run)
            module.add_arguments(subparser)
    return parser
