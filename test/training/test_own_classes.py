import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

import oad_models
from bag_maker import filmed, write_bag
from oad_models import bundle
from oad_models.data.clips import Clip
from oad_models.networks.detector import ActionDetector
from oad_models.teaching import bank
from oad_models.training import recipe
from oad_models.training.action_run import ActionRun
from oad_models.training.bank import make_bank
from oad_models.training.own_run import OwnRun
from oad_models.training.tracks import TrackStore, save_shard
from oad_models.video import read_frames
from oad_ros.commands import main

TRAIN = ["train", "data", "--out", "new", "--steps", "2", "--jobs", "1", "--device", "cpu"]


@pytest.fixture
def data(short_clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    write_bag(tmp_path / "data" / "yard", filmed(list(read_frames(short_clip))[:20]))
    return tmp_path / "data"


def test_a_labelled_bag_makes_a_teachable_model_of_its_classes_and_resumes(data, tmp_path, capsys):
    (data / "yard.csv").write_text("action,start,end\nGo Past,0,1.9\nturn,0.2,1.5\n")
    assert main([*TRAIN, "--momentary", "turn"]) == 0
    new, base = bundle.read(tmp_path / "new"), bundle.read(bundle.DEFAULT)
    assert oad_models.load(new.folder).classes == ("go_past", "turn")
    assert [action.momentary for action in new.manifest.actions] == [False, True]
    model = ActionDetector.from_bundle(new)
    kept = ActionDetector.from_bundle(base).acdnet.state_dict()
    torch.testing.assert_close(model.acdnet.state_dict(), kept, rtol=0, atol=0)
    np.testing.assert_array_equal(bank.read(new), bank.read(base))

    shards = list((tmp_path / "new.work" / "tracks").iterdir())
    made = make_bank(TrackStore([(1, shards)], torch.device("cpu")), steps=20)
    (tmp_path / bank.FILE).write_bytes(made)
    assert bank.read(bundle.Bundle(tmp_path, new.manifest)).std(axis=0).max() > 0

    shutil.rmtree(new.folder)
    done = [*shards, tmp_path / "new.work" / "colar.pt"]
    times = [path.stat().st_mtime_ns for path in done]
    assert main(TRAIN) == 1
    assert "other settings" in capsys.readouterr().err
    assert main([*TRAIN, "--momentary", "turn"]) == 0
    assert [path.stat().st_mtime_ns for path in done] == times
    assert bundle.read(new.folder).manifest == new.manifest


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("ignore,0,1", [], "labels 0 actions"),
        ("bow,0,50", [], "line 2"),
        ("<b>,0,1", [], "cannot name an action"),
        ("bow,0,1", ["--momentary", "nod"], "--momentary names nod"),
        ("bow,0,1", ["--benchmark", "jhmdb1"], "--benchmark needs a --recipe"),
        ("bow,0,1", ["--work", "new/work"], "outside --out"),
    ],
)
def test_bad_labels_stop_training_before_it_starts(data, tmp_path, capsys, rows, options, cause):
    (data / "yard.csv").write_text(f"action,start,end\n{rows}\n")
    assert main([*TRAIN, *options]) == 1
    assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [data]


@pytest.fixture
def own(tmp_path):
    base = bundle.read(bundle.DEFAULT)
    clip = Clip("kth", "yard", tmp_path / "yard.mp4", 10, 2, "someone", "train")
    return OwnRun(base, base.manifest.actions, [clip], 2, tmp_path, torch.device("cpu"), 1)


def test_only_the_public_sets_are_taken_to_show_one_person(own, tmp_path):
    none = recipe.TrackUse(0, 0)
    settings = replace(recipe.read(recipe.DEFAULT), videos={}, postures=none, puppets=none)
    public = ActionRun(settings, tmp_path, tmp_path, own.device, 1)
    public.recipe = replace(settings, videos={"kth": recipe.VideoUse(1, 1, 1, 1)})
    public.clips = own.clips
    for run, alone in ((public, True), (own, False)):
        assert {job.alone for _, jobs in run.groups.values() for job in jobs} == {alone}


def test_clips_without_a_track_are_reported(own, tmp_path):
    for folder in ("observer", "tracks"):
        (tmp_path / folder).mkdir()
    save_shard([], tmp_path / "tracks" / "own-0.pt")
    with pytest.raises(oad_models.OadError, match="found nobody in the clips"):
        own.record(None)
