import csv
import logging
import math
import os
import signal
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from training import toy

from oad_models import OadError
from oad_models.training import loop


def curve(checkpoint):
    """The table's rows, but for the seconds."""
    with checkpoint.with_suffix(".csv").open() as file:
        return [{**row, "seconds": None} for row in csv.DictReader(file)]


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_a_wide_convolution_learns_in_either_memory_layout(tmp_path, layout):
    torch.manual_seed(0)
    conv = torch.nn.Conv2d(16, 16, 3, padding=1).to(memory_format=layout)

    def losses(progress):
        maps = torch.randn(8, 16, 6, 6)
        return {"error": (conv(maps) - maps).square().mean()}

    loop.fit(conv, losses, loop.Schedule(steps=80, batch=8, rate=0.05, decay=0), tmp_path / "c.pt")
    assert losses(1)["error"] < 0.05


def test_a_killed_run_resumes_to_the_same_weights_and_curve(tmp_path, root):
    whole, broken = tmp_path / "whole.pt", tmp_path / "broken.pt"
    environment = {**os.environ, "PYTHONPATH": str(root)}
    killed = subprocess.run([sys.executable, toy.__file__, "killed", broken], env=environment)
    assert killed.returncode == -signal.SIGKILL and loop.load(broken)["step"] == 12
    weights = toy.train(whole)
    torch.testing.assert_close(toy.train(broken), weights, rtol=0, atol=0)
    assert curve(broken) == curve(whole)
    assert [int(row["step"]) for row in curve(whole)] == list(range(1, 31))
    assert ElementTree.parse(tmp_path / "broken.svg").getroot().tag.endswith("svg")
    finished = toy.train(whole, stop=toy.interrupt, seed=1)
    torch.testing.assert_close(finished, weights, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "kind", "options"),
    [("sgd", torch.optim.SGD, {"momentum": 0.9}), ("adam", torch.optim.Adam, {})],
)
def test_the_papers_schedules_equal_pytorchs_own_across_a_resume(tmp_path, name, kind, options):
    schedule = replace(toy.SGD, optimiser=name, drops=(7, 20), drop=0.5)
    model = toy.Toy(normed=True, seed=0)
    groups = [{"params": [p], "weight_decay": 0.01 * (p.dim() > 1)} for p in model.parameters()]
    optimiser = kind(groups, schedule.rate, **options)
    rates = torch.optim.lr_scheduler.MultiStepLR(optimiser, [7, 20], 0.5)
    for step in range(schedule.steps):
        torch.manual_seed(schedule.seed * 1_000_003 + step)
        optimiser.zero_grad()
        model.losses()["error"].backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), schedule.clip)
        optimiser.step()
        rates.step()
    with pytest.raises(toy.Stopped):
        toy.train(tmp_path / "s.pt", schedule, toy.interrupt)
    torch.testing.assert_close(toy.train(tmp_path / "s.pt", schedule), model.state_dict())


@given(st.integers(1, 10**6), st.lists(st.integers(1, 10**6), min_size=1), st.data())
def test_the_rate_drops_exactly_at_its_steps(steps, drops, data):
    schedule = loop.Schedule(steps, 1, 1.0, drops=tuple(drops), drop=0.5)
    step = min(data.draw(st.sampled_from(drops)) - data.draw(st.integers(0, 1)), steps - 1)
    assert schedule.rate_at(schedule.progress(step, 0)) == 0.5 ** sum(at <= step for at in drops)


@pytest.mark.parametrize(
    ("poison", "cause"),
    [(lambda x: x * math.inf, "error is inf"), (lambda x: (x - x).sqrt(), "gradient is nan")],
)
def test_divergence_stops_and_keeps_the_last_good_weights(tmp_path, monkeypatch, poison, cause):
    monkeypatch.setattr(loop, "_SAVE_EVERY", -1)
    model = toy.Toy(normed=True, seed=0)

    def losses(progress):
        error = model.losses()["error"]
        return {"error": poison(error) if progress >= 0.1 else error}

    with pytest.raises(OadError, match=f"stage toy diverged at step 4, where {cause}"):
        loop.fit(model, losses, toy.SCHEDULE, tmp_path / "toy.pt")
    kept = loop.load(tmp_path / "toy.pt")
    assert kept["step"] == 3 and all(each.isfinite().all() for each in kept["model"].values())


def test_in_fp16_small_gradients_survive_and_overflows_are_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_fast_type", lambda device: torch.float16)
    torch.manual_seed(0)
    model = torch.nn.Linear(3, 1)

    def losses(progress):
        inputs = torch.randn(16, 3)
        with loop.mixed_precision(toy.CPU):
            outputs = model(inputs)
        error = (outputs.float()[:, 0] - inputs.sum(dim=1)).square().mean()
        return {"error": error * (1e4 if progress == 0 else 1e-8)}

    schedule = loop.Schedule(60, 16, 1e7, optimiser="sgd")
    loop.fit(model, losses, schedule, tmp_path / "half.pt")
    torch.testing.assert_close(model.weight, torch.ones(1, 3), atol=0.15, rtol=0)
    assert loop.load(tmp_path / "half.pt")["scaler"]["scale"] == 2**15


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float16)])
def test_a_gpu_that_only_emulates_bfloat16_takes_fp16(monkeypatch, native, dtype):
    def supported(including_emulation=True):
        return native or including_emulation

    monkeypatch.setattr(torch.cuda, "is_bf16_supported", supported)
    assert loop._fast_type(torch.device("cuda")) == dtype


def test_a_long_stage_has_a_short_table_of_means_and_reports_the_time_left(tmp_path, caplog):
    curves = loop.Curves(tmp_path / "long.pt")
    with caplog.at_level(logging.INFO):
        for step in range(1, 2001):
            late = {"late": 1.0} if step > 1000 else {}
            curves.add(step, step / 10, step / 2000, 0.1, {"error": step, **late})
    curves.write()
    rows = curve(tmp_path / "long.pt")
    assert len(rows) == 500
    assert [(rows[n]["error"], rows[n]["late"]) for n in (0, -1)] == [("2.5", ""), ("1998.5", "1")]
    assert caplog.messages[0] == "long   8% step 151, 0:03:05 left: error 76.0000"
