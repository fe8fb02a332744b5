"""Training the stream on a benchmark with boxes."""

from dataclasses import replace

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import oad_models
import painted
import tube_maker
from oad_models import bundle
from oad_models.data.tube_sets import read_tube_set
from oad_models.data.tubes import Tube
from oad_models.evaluation.benchmark import play_tubes
from oad_models.metrics.tubes import score_tubes
from oad_models.training import recipe_files
from oad_models.training.tubes import run
from oad_models.training.tubes.recording import Take
from oad_ros.commands import main


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return tube_maker.write_jhmdb(tmp_path_factory.mktemp("tiny") / "jhmdb")


@pytest.fixture(scope="module")
def clip(tiny):
    return read_tube_set("jhmdb1", tiny).train[0]


@settings(max_examples=15)
@given(number=st.integers(0, 1000))
def test_a_takes_labels_follow_its_picture(clip, number):
    box = (40, 60, 100, 200)
    tube = Tube(clip.action, 0, np.tile(box, (clip.length, 1)))
    path = clip.path.with_name("aside.avi")
    tube_maker.write_avi(path, [painted.scene([(box, "fall")])] * clip.length)
    take = Take(replace(clip, path=path, tubes=(tube,)), number)
    frames = list(take.frames())
    path.unlink()
    rgb, stamp = frames[-1]
    rows, columns = np.nonzero(rgb[..., 1] > 0.85 * rgb[..., 1].max())
    seen = np.array([columns.min(), rows.min(), columns.max(), rows.max()], float)
    elsewhere = np.array([320 - seen[2], seen[1], 320 - seen[0], seen[3]])
    targets = take.targets(np.array([seen, elsewhere]), stamp, ["other", clip.action])
    assert targets.tolist() == [[0, 1], [0, 0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--benchmark", "jhmdb2", "--perception", bundle.DEFAULT], "clips that jhmdb2 tests"),
        (["--recipe", "jhmdb-accurate", "--perception", bundle.DEFAULT], "backbone of the preset"),
        ([], "needs --perception"),
    ],
)
def test_an_unfit_perception_is_refused(tiny, tmp_path, capsys, options, message):
    command = ["train", tiny, "--recipe", "jhmdb-edge", "--out", tmp_path / "out", *options]
    assert main(list(map(str, command))) == 1
    assert message in capsys.readouterr().err


def test_a_few_real_clips_are_learnt(shared_data, tmp_path, monkeypatch):
    whole = read_tube_set("jhmdb1", shared_data("jhmdb"))
    classes = ("brush_hair", "golf")
    clips = [clip for name in classes for clip in [c for c in whole.train if c.action == name][::5]]
    few = replace(whole, classes=classes, train=clips)
    monkeypatch.setattr(run, "read_tube_set", lambda *_: few)
    fields = recipe_files.read_fields(recipe_files.locate("jhmdb-edge"))
    fields.update(frames_per_clip=1, takes=1, actors={"steps": 1, "batch": 4, "rate": 1e-5})
    fields["colar"]["schedule"] = {"steps": 4, "batch": 8, "rate": 1e-3}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(fields))
    options = {"recipe": tmp_path / "recipe.yaml", "perception": bundle.DEFAULT, "jobs": 1}
    options["out"] = tmp_path / "out"
    assert main(["train", "unread", *(f"--{key}={value}" for key, value in options.items())]) == 0
    model = oad_models.load(tmp_path / "out")
    assert model.manifest.benchmark == "jhmdb1"
    assert score_tubes(clips, [play_tubes(model, clip) for clip in clips], classes).frame_map > 0.8
