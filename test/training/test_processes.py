import os
import socket
import subprocess
import sys

import pytest
import torch
from training import toy

from oad_models import OadError
from oad_models.training import loop, processes


def assert_same(first, second):
    torch.testing.assert_close(first, second, rtol=0, atol=0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, root):
    """What two processes leave, after toy.together has ended with an error on the second."""
    folder = tmp_path_factory.mktemp("together")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--master-addr=127.0.0.1", f"--master-port={port}"]
    ended = subprocess.run(
        [*torchrun, *loopback, toy.__file__, "together", folder],
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": str(root)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert ended.returncode == 1 and (folder / "error1.txt").exists(), ended.stderr
    return folder


@pytest.fixture(scope="module")
def found(folder):
    return [loop.load(folder / f"found{rank}.pt") for rank in range(2)]


@pytest.mark.parametrize("stage", ["prepared", "whole", "sgd", "resumed", "timed"])
def test_the_processes_end_with_the_same_weights_and_buffers(found, stage):
    assert_same(found[0][stage], found[1][stage])


def test_two_processes_equal_one_on_the_joined_batches(found, tmp_path):
    model = toy.Toy(normed=False, seed=0)

    def losses(progress):
        errors = []
        for rank in (1, 0):
            step = round(progress * toy.SGD.steps)
            torch.manual_seed(toy.SGD.seed * 1_000_003 + 2 * step + rank)
            errors.append(model.losses()["error"])
        return {"error": torch.stack(errors).mean()}

    loop.fit(model, losses, toy.SGD, tmp_path / "joined.pt")
    torch.testing.assert_close(found[1]["sgd"], model.state_dict())
    assert_same(found[1]["sgd"]["unused.weight"], toy.Toy(False, 0).unused.weight)


def test_they_resume_to_the_same_weights(found):
    assert_same(found[1]["resumed"], found[1]["whole"])


def test_the_first_ones_clock_ends_a_stage(folder):
    assert loop.load(folder / "timed.pt")["step"] == 15


def test_the_first_prepares_on_its_own_while_the_other_waits(found, tmp_path):
    assert [each["prepared before"] for each in found] == [False, True]
    torch.testing.assert_close(found[1]["prepared"], toy.train(tmp_path / "alone.pt"))


def test_an_error_on_one_ends_both_with_its_message(folder):
    messages = [(folder / f"error{rank}.txt").read_text() for rank in range(2)]
    assert messages == ["process 1: clip 7 is damaged", "clip 7 is damaged"]


def test_each_process_needs_a_gpu_of_its_own(monkeypatch):
    chosen = []
    monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert [processes.choose_device(None)] == chosen == [torch.device("cuda", 1)]
    assert processes.choose_device("cpu") == toy.CPU
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(OadError, match="2 processes need a GPU each"):
        processes.choose_device(None)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert processes.choose_device(None) == toy.CPU
    with pytest.raises(OadError, match="no CUDA device"):
        processes.choose_device("cuda")
