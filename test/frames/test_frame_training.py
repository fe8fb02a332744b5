"""`oad train` and `oad eval` for Colar on whole frames."""

import json
import shutil

import numpy as np
import pytest
import torch
import yaml

from oad_models import OadError
from oad_models.data.frame_sets.features import read_features
from oad_models.data.frame_sets.thumos14 import read_thumos14
from oad_models.evaluation.frames import evaluate, play
from oad_models.networks.colar.frame_network import FrameArchitecture, FrameNetwork
from oad_models.networks.colar.frames import HeadSizes
from oad_models.networks.i3d import I3D, I3DSizes
from oad_models.networks.saved import read_network
from oad_models.training.frames.snippets import STEP_SECONDS, snippets
from oad_models.training.frames.steps import Steps
from oad_models.training.systems import read_recipe
from oad_ros.commands import main

SMALL = {
    "system": "frames",
    "benchmark": "thumos14",
    "head": {"channels": 16, "window": 4, "exemplars_per_class": 1},
    "schedule": {"epochs": 5, "batch": 16, "rate": 0.02, "drop_every": 4},
}


def write_recipe(folder, **fields):
    (folder / "recipe.yaml").write_text(yaml.safe_dump({**SMALL, **fields}))
    return str(folder / "recipe.yaml")


def train(data, out, **fields):
    recipe = write_recipe(out.parent, **fields)
    return main(["train", str(data), "--recipe", recipe, "--out", str(out), "--device", "cpu"])


def test_features_train_and_score_the_same_in_both_layouts(folders, pickles, tmp_path, capsys):
    model, figures = tmp_path / "model", tmp_path / "figures.json"
    assert train(folders, model, hold_out=True) == 0
    assert main(["eval", str(folders), "--model", str(model), "--json", str(figures)]) == 0
    assert "Per-frame mAP" in capsys.readouterr().out
    scores = json.loads(figures.read_text())
    tested = read_features("thumos14", folders, ["test"]).videos
    assert scores["steps"] == sum((~video.ambiguous).sum() for video in tested)
    assert scores["mean_ap"] > 0.95
    assert [evaluate(model, "thumos14", folders, s).videos for s in ("train", "val")] == [4, 1]
    with pytest.raises(OadError, match="trained for thumos14, and cannot score hdd"):
        evaluate(model, "hdd", folders, "test")
    assert train(pickles, tmp_path / "twin", hold_out=True) == 0
    weights = read_network(model).weights
    torch.testing.assert_close(read_network(tmp_path / "twin").weights, weights)
    shutil.rmtree(model)  # As if it was killed before the model was written.
    assert train(folders, model, hold_out=True) == 0
    torch.testing.assert_close(read_network(model).weights, weights)


def test_a_fault_in_a_test_video_stops_training_before_it_starts(folders, tmp_path, capsys):
    (folders / "flow_net/test_0.npy").unlink()
    assert train(folders, tmp_path / "model") == 1
    assert "flow_net/test_0.npy: No such file" in capsys.readouterr().err
    assert not list(tmp_path.glob("model*"))


def test_an_i3d_learns_from_videos_in_its_last_stage_only(videos, tmp_path):
    torch.manual_seed(0)
    i3d, model = I3D(I3DSizes(64, 4, False)), tmp_path / "model"
    for weight in (weight for weight in i3d.parameters() if weight.dim() > 1):
        torch.nn.init.kaiming_normal_(weight)
    torch.save(i3d.state_dict(), tmp_path / "i3d.pth")
    backbone = {"checkpoint": str(tmp_path / "i3d.pth"), "size": 64, "width": 4}
    schedule = {"epochs": 60, "batch": 16, "rate": 0.003, "drop_every": 40}
    assert train(videos, model, i3d=backbone, schedule=schedule) == 0
    assert evaluate(model, "thumos14", videos, "test").mean_ap > 0.9
    with pytest.raises(OadError, match="trained on the val videos"):
        evaluate(model, "thumos14", videos, "val")
    trained = read_network(model).weights
    for name, first in i3d.state_dict().items():
        assert torch.equal(trained[f"backbone.{name}"], first) != name.startswith("layer4"), name


def test_a_step_sees_no_frame_after_its_own(videos):
    (video,) = read_thumos14(videos, ["test"], STEP_SECONDS).videos
    red = np.array(list(snippets(video, 8, 32)))[:, :, 0, 0, 0] > 200
    ticks = 8 * np.arange(1, 13)[:, None] + np.arange(-32, 0)
    np.testing.assert_array_equal(red, (ticks >= 25) & (ticks < 50))


@torch.no_grad()
def test_scoring_sees_the_windows_that_training_draws(folders):
    torch.manual_seed(0)
    videos = read_features("thumos14", folders, ["train"]).videos
    network, steps = FrameNetwork(FrameArchitecture(HeadSizes(8, 4, 2), 6), 2), Steps(videos)
    windows, absent = steps.draw_windows(300, network.colar.context)
    assert absent[:, -2].any()
    assert not np.concatenate([video.ambiguous for video in videos])[windows[:, -1]].any()
    features = steps.rows(torch.arange(len(steps.targets)))[windows]
    played = np.concatenate(play(network, videos))[windows[:, -1]]
    expected = network.colar.fuse(*network.colar(features, absent))
    np.testing.assert_allclose(played, expected, atol=1e-5)


@pytest.mark.parametrize("name", ["thumos14", "tvseries", "hdd", "i3d-thumos14"])
def test_the_built_in_recipes_are_the_published_ones(name):
    _, recipe = read_recipe(f"colar-{name}")
    assert (recipe.benchmark, recipe.head) == (name.split("-")[-1], HeadSizes(1024, 64, 10, 0.3))
    schedule = recipe.schedule.in_steps(128_000)
    rates = [schedule.rate_at((epoch + 0.5) / 7) / 3e-4 for epoch in range(7)]
    assert rates == pytest.approx([1] * 5 + [0.1] * 2 if recipe.i3d else 0.1 ** np.arange(7))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"head": {"windows": 4}}, "head: windows: no such field"),
        ({"head": {"window": 1}}, "the window at least 2"),
        ({"benchmark": "jhmdb1"}, "choose from thumos14, tvseries, hdd"),
        ({"benchmark": "hdd", "i3d": {}}, "only those of thumos14"),
        ({"i3d": {"width": 8}}, "needs a checkpoint"),
    ],
)
def test_a_wrong_recipe_is_refused(tmp_path, fields, message):
    with pytest.raises(OadError, match=message):
        read_recipe(write_recipe(tmp_path, **fields))
