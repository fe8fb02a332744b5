import json
import pickle
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
import yaml

from oad_models import OadError, bundle
from oad_models.evaluation.paper import detect_clips, read_model
from oad_models.networks.paper.model import PaperArchitecture
from oad_models.training import recipe_files, systems
from oad_models.training.paper import run
from oad_ros.commands import main


def recipe_file(folder, sizes, **changes):
    fields = recipe_files.read_fields(recipe_files.locate("acdnet-jhmdb"))
    fields["schedule"].update(steps=2, batch=1, drops=[1])
    fields.update(architecture=asdict(sizes), pretrained=False, frozen_blocks=0)
    path = folder / "recipe.yaml"
    path.write_text(yaml.safe_dump({**fields, **changes}))
    return str(path)


@pytest.mark.parametrize(
    ("name", "rates", "frames", "frozen"),
    [
        ("acdnet-jhmdb", {0: 4e-4, 7999: 4e-4, 8000: 2e-4, 19999: 1e-4}, 10, (3, True)),
        ("acdnet-ucf24", {79999: 5e-4, 80000: 5e-5, 99999: 5e-6}, 15, (2, False)),
        ("acdnet-rfcn-ucf24", {79999: 5e-4, 80000: 5e-5, 99999: 5e-6}, 15, (2, False)),
    ],
)
def test_the_recipes_have_the_papers_settings(name, rates, frames, frozen):
    _, recipe = systems.read_recipe(name)
    schedule = recipe.schedule
    assert (schedule.optimiser, schedule.batch, schedule.steps) == ("sgd", 8, max(rates) + 1)
    assert {step: schedule.rate_at(step / schedule.steps) for step in rates} == pytest.approx(rates)
    assert (recipe.frames_per_clip, (recipe.frozen_blocks, recipe.freeze_flownet)) == (
        frames,
        frozen,
    )
    assert (recipe.architecture == PaperArchitecture()) == ("rfcn" not in name)


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"benchmark": "thumos14"}, "unknown name 'thumos14'"),
        ({"architecture": {"detector": "rfcn"}}, "rfcn a resnet"),
        ({"architecture": {"side": 512}}, "side is 300"),
        ({"architecture": {"memroy": False}}, "memroy: no such field"),
        ({"architecture": {"key_interval": 0}}, "at least 1"),
        ({"pretrained": True}, "no ImageNet weights"),
        ({"frozen_blocks": 2}, "would stay random"),
    ],
)
def test_a_wrong_recipe_is_refused(narrow, tmp_path, changes, fault):
    with pytest.raises(OadError, match=fault):
        systems.read_recipe(recipe_file(tmp_path, narrow(), **changes))


@pytest.mark.parametrize("detector", ["ssd", "rfcn"])
def test_oad_train_makes_a_model_that_detects_online(
    narrow, tubes, tmp_path, monkeypatch, detector
):
    monkeypatch.setattr(run, "read_tube_set", lambda *_: tubes)
    recipe, out = recipe_file(tmp_path, narrow(detector)), tmp_path / "model"
    assert main(["train", str(tmp_path), "--recipe", recipe, "--out", str(out)]) == 0
    assert (out / bundle.MANIFEST).exists() == (detector == "ssd")
    assert read_model(out).propagation.flows[0].weight.any()
    whole, start = detect_clips(out, [replace(tubes.train[0], length=n) for n in (5, 2)])
    np.testing.assert_array_equal(whole[whole[:, 0] < 2], start)
    assert set(whole[:, 0]) == set(range(5)) and set(whole[:, 2]) <= {0, 1}
    assert whole[:, 4:].min() >= 0
    assert whole[:, 6:].max(axis=0) == pytest.approx([128, 96])
    if detector == "rfcn":
        fields = json.loads((out / "model.json").read_text())
        (out / "model.json").write_text(json.dumps({**fields, "architecture": {"side": "x"}}))
        with pytest.raises(OadError, match=r"model\.json is damaged: side"):
            detect_clips(out, tubes.train)


@pytest.fixture
def flownet(narrow, stirred):
    """The tensors of a checkpoint of FlowNetPytorch's, whose decoder has no biases."""
    carry = stirred(narrow()).propagation
    weights = {**carry.flownet.state_dict(), "predict_flow2.weight": carry.flows[0].weight.detach()}
    kept = [name for name in weights if name.startswith("conv") or name.endswith("weight")]
    return {name: weights[name] + 1 for name in kept}


def started(narrow, folder, **changes):
    return run.start(
        systems.read_recipe(recipe_file(folder, narrow(), **changes))[1], 2
    ).propagation


def test_a_checkpoint_starts_the_trunk_and_two_branches(narrow, flownet, tmp_path):
    path = tmp_path / "flownets.pth.tar"
    state = {f"module.{name}": tensor for name, tensor in flownet.items()}
    torch.save({"state_dict": state, "arch": "flownets", "div_flow": 10}, path)
    carry, last = started(narrow, tmp_path, flownet=str(path)), flownet.pop("predict_flow2.weight")
    for name, tensor in carry.flownet.state_dict().items():
        assert torch.equal(tensor, flownet.get(name, 0 * tensor)), name
    assert [torch.equal(each.weight, last / 2) for each in carry.flows] == [True] * 2 + [False] * 3
    for name, parameter in carry.named_parameters():
        assert parameter.requires_grad != name.startswith("flownet."), name


def test_a_random_flownet_is_never_frozen(narrow, tmp_path, caplog):
    assert all(parameter.requires_grad for parameter in started(narrow, tmp_path).parameters())
    assert "FlowNetS trains from random weights" in caplog.text


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_wrong_checkpoint_is_named_and_never_run(narrow, flownet, tmp_path):
    path = tmp_path / "flownets.pth"

    def refuses(fault):
        with pytest.raises(OadError, match=fault):
            started(narrow, tmp_path, flownet=str(path))

    refuses("is not a file")
    for content in (b"", b"<html>", pickle.dumps(Touches(tmp_path / "ran"), protocol=2)):
        path.write_bytes(content)
        refuses("not a PyTorch checkpoint of plain tensors")
    assert not (tmp_path / "ran").exists()
    torch.save({**flownet, "conv1.1.running_mean": torch.zeros(4)}, path)
    refuses("with batch norm")
    torch.save({**flownet, "conv3_1.0.weight": torch.zeros(4)}, path)
    refuses(r"no conv3_1\.0\.weight of shape")
