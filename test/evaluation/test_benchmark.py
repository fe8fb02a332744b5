"""`oad eval` on a benchmark, with the real stream on a backend that sees painted rectangles."""

import json
import re
from dataclasses import asdict
from functools import partial

import numpy as np
import pytest
import torch

import oad_models
import painted
import tube_maker as maker
from oad_models import OadError, bundle
from oad_models.data.tube_sets import read_tube_set
from oad_models.data.tube_sets.jhmdb import CLASSES
from oad_models.evaluation import frames
from oad_models.evaluation.benchmark import play_tubes
from oad_models.evaluation.benchmark_report import Trial
from oad_models.evaluation.workers import Workers
from oad_models.manifest import ActionSpec
from oad_models.metrics.frames import FrameScores
from oad_models.networks.paper.model import PaperArchitecture, PaperDetector
from oad_models.networks.saved import save_network
from oad_models.streaming.runner import Runner
from oad_ros.commands import main


class Waving(painted.PaintedBackend):
    """Scores JHMDB's classes, with wave first, and not last as JHMDB has it."""

    def act(self, inputs):
        outputs = super().act(inputs)
        return {**outputs, "scores": outputs["scores"][:, [0] + [1] * 20]}


def load(*_, benchmark="jhmdb1", **__):
    manifest = painted.load().manifest
    fields = {"actions": [ActionSpec(name=name) for name in CLASSES[::-1]], "benchmark": benchmark}
    fields["timing"] = manifest.timing.model_copy(update={"first_step": True})
    return oad_models.Model(Runner(Waving(), manifest.model_copy(update=fields), 1), "painted")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return maker.write_jhmdb(tmp_path_factory.mktemp("data") / "jhmdb")


@pytest.fixture(scope="module")
def tube_set(data):
    return read_tube_set("jhmdb1", data)


@pytest.fixture
def oad_eval(monkeypatch, data):
    def run(arguments, loader=load):
        monkeypatch.setattr(oad_models, "load", loader)
        return main(["eval", str(data.parent), *arguments.split()])

    return run


def test_a_score_is_the_persons_times_the_actions(tube_set):
    rows = play_tubes(load(), tube_set.test[0])
    waves = rows[rows[:, 2] == 0]
    assert len(rows) == 21 * len(waves) and len(set(rows[:, 1])) == 1
    assert waves[:, 0].tolist() == list(range(maker.FRAMES))
    np.testing.assert_allclose(waves[:, 3], 0.95 * 0.9, rtol=1e-5)
    np.testing.assert_allclose(waves[:, 4:], [painted.PERSON] * maker.FRAMES, atol=2)


def test_a_model_that_gives_nan_gets_no_score(tube_set, tmp_path, monkeypatch):
    (tmp_path / "fault").write_text("nan")
    monkeypatch.setenv("PAINTED_FAULT", str(tmp_path / "fault"))
    with pytest.raises(OadError, match="not finite"):
        play_tubes(load(), tube_set.test[0])


def test_parallel_processes_give_the_same_scores(tube_set):
    trial = Trial(tube_set, "test", tube_set.test[-1:] * 2, painted.ACTIONS)
    with Workers(painted.load) as one, Workers(painted.load, 2) as two:
        assert trial.play(two, 2).scores == trial.play(one, 2).scores


def test_the_command_takes_the_bundles_benchmark(oad_eval, tmp_path, capsys):
    files = {"none": bundle.checksum(b"")}
    manifest = painted.load().manifest.model_copy(update={"benchmark": "jhmdb1", "files": files})
    bundle.write(tmp_path / "model", manifest, {"none": b""})
    floors = "--fail-below frame_map=0.1 --fail-below video_map@0.5=90%"
    assert oad_eval(f"--model {tmp_path}/model --json {tmp_path}/out.json {floors}") == 3
    out, err = capsys.readouterr()
    # Every clip gets the same scores, so the nth class in the list has an AP of 1 / n.
    mean = np.mean(1 / np.arange(1, 22))
    assert "painted on jhmdb1, test: 21 clips, 168 frames" in out
    assert re.search(r"\| catch +\| 1 +\| 50.0% +\| 50.0% .*\| 100.0% \|", out)
    assert err == f"oad: mean video_map@0.5 is {mean:.1%}, below 90.0%\n"
    report = json.loads((tmp_path / "out.json").read_text())
    assert report["scores"]["frame_map"] == pytest.approx(mean)
    assert report["ms_per_frame"] > 0 and report["key_interval"] == 0


@pytest.mark.parametrize(("interval", "keys"), [(1, 8), (4, 2)])
def test_the_interval_and_the_limit_apply(oad_eval, monkeypatch, capsys, interval, keys):
    calls, key = [], painted.PaintedBackend.key
    monkeypatch.setattr(Waving, "key", lambda *given: calls.append(1) or key(*given))
    assert oad_eval(f"--benchmark jhmdb2 --split train --limit 1 --key-interval {interval}") == 0
    assert "jhmdb2, train: 21 clips" in capsys.readouterr().out
    assert len(calls) == 21 * keys


def test_a_saved_detector_is_scored_by_the_papers_protocol(oad_eval, tmp_path, capsys):
    torch.manual_seed(0)
    sizes = PaperArchitecture(detector="rfcn", backbone="test_resnet", side=100, width=1 / 32)
    network = PaperDetector(sizes, len(CLASSES))
    save_network(tmp_path / "rfcn", network, "acdnet", "jhmdb3", CLASSES, asdict(sizes))
    assert oad_eval(f"--model {tmp_path}/rfcn --fail-below frame_map=0.9") == 3
    assert "rfcn (the paper's protocol) on jhmdb3, test: 21 clips" in capsys.readouterr().out


def test_whole_frames_have_floors_of_their_own(oad_eval, data, tmp_path, monkeypatch, capsys):
    calls, scores = [], FrameScores(1, 9, 0.5, 0.8, [None] * 10, {})
    monkeypatch.setattr(frames, "evaluate", lambda *given: calls.append(given) or scores)
    save_network(tmp_path / "colar", torch.nn.Linear(1, 1), "frames", "hdd", ["turn"], {})
    floors = "--fail-below map=0.6 --fail-below mcap=0.6"
    assert oad_eval(f"--model {tmp_path}/colar --split val {floors}") == 3
    assert capsys.readouterr().err == "oad: mean map is 50.0%, below 60.0%\n"
    assert calls == [(tmp_path / "colar", "hdd", data.parent, "val")]


@pytest.mark.parametrize(
    ("arguments", "loader", "message"),
    [
        ("--benchmark jhmdb2", load, "trained for jhmdb1, whose training half holds test clips"),
        ("--benchmark jhmdb1", painted.load, "not those of jhmdb1: it lacks brush_hair, catch"),
        ("--key-interval 2", partial(load, benchmark=None), "name one with --benchmark"),
        ("--benchmark thumos14", load, "not a benchmark with boxes"),
        ("--paper-protocol --jobs 2", load, "scored in PyTorch"),
        ("--benchmark jhmdb1 --split all", load, "on one part"),
        ("--benchmark jhmdb1 --html x", load, "--html is not"),
        ("--benchmark jhmdb1 --fail-below recall=1", load, "takes frame_map"),
        ("--fail-below frame_map=1", load, "only a benchmark has an mAP"),
    ],
)
def test_a_refusal_is_one_line(oad_eval, capsys, tmp_path, arguments, loader, message):
    assert oad_eval(f"{arguments} --json {tmp_path}/out.json", loader) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not list(tmp_path.iterdir())
