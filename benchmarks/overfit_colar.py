"""Whether Colar on an I3D can learn: overfit a few real clips, and score on them.

    python benchmarks/overfit_colar.py DATA OUT

JHMDB training clips from DATA are laid out as a tiny THUMOS14, each action between two clips of
other things. It runs `oad train` on the paper's recipe, made small enough for a minute on one core.
The scores say nothing of other clips. Run it again with the same OUT to go on, or to score again.
"""

import argparse
import sys
from itertools import count
from pathlib import Path

import yaml

from oad_models.data.tube_sets import read_tube_set
from oad_models.training import recipe_files
from oad_ros.commands import main as oad
from oad_ros.video_writer import new_video

ACTIONS = {"golf": "GolfSwing", "kick_ball": "SoccerPenalty", "swing_baseball": "BaseballSwing"}
FPS = 30


def lay_out(data: Path, folder: Path) -> None:
    clips = read_tube_set("jhmdb1", data).untested
    others = iter({clip.action: clip for clip in clips if clip.action not in ACTIONS}.values())
    folder.mkdir(parents=True, exist_ok=True)
    for number, (kind, action) in enumerate(ACTIONS.items(), 1):
        before, clip, after = next(others), next(c for c in clips if c.action == kind), next(others)
        with new_video(folder / f"video_{number}.mp4", overwrite=True) as writer:
            for index, rgb in zip(count(), (*before.frames(), *clip.frames(), *after.frames())):
                writer.write(rgb, index / FPS)
        start, end = before.length / FPS, (before.length + clip.length) / FPS
        # Training checks the test part too. Here it is the same videos, and is not scored.
        for part in ("val", "test"):
            (folder / f"{action}_{part}.txt").write_text(f"video_{number} {start:.2f} {end:.2f}\n")
            (folder / f"Ambiguous_{part}.txt").write_text("")
    rows = (f"{number} {action}\n" for number, action in enumerate(ACTIONS.values(), 1))
    (folder / "detclasslist.txt").write_text("".join(rows))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    videos, recipe, model = (args.out / name for name in ("videos", "recipe.yaml", "model"))
    if not recipe.exists():
        lay_out(args.data, videos)
        fields = recipe_files.read_fields(recipe_files.locate("colar-i3d-thumos14"))
        fields["i3d"]["size"] = 112
        fields["head"].update(channels=256, window=8, exemplars_per_class=2)
        fields["schedule"].update(epochs=20, drop_every=15)
        recipe.write_text(yaml.safe_dump(fields))
    train = ["train", str(videos), "--recipe", str(recipe), "--out", str(model)]
    failed = 0 if model.exists() else oad(train)
    return failed or oad(["eval", str(videos), "--model", str(model), "--split", "train"])


if __name__ == "__main__":
    sys.exit(main())
