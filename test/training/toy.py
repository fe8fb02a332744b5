"""A stage that trains in no time, and as a script, the processes that the tests start."""

import os
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn

from oad_models import OadError
from oad_models.training import loop, processes

CPU = torch.device("cpu")
SCHEDULE = loop.Schedule(steps=30, batch=8, rate=0.02, seed=3)
SGD = replace(SCHEDULE, optimiser="sgd", drops=(20,), decay=0.01, clip=0.5)


class Stopped(Exception):
    pass


class Toy(nn.Module):
    """`rare` is reached by few batches, and `unused` by none."""

    def __init__(self, normed, seed):
        super().__init__()
        torch.manual_seed(seed)
        norm = nn.BatchNorm1d(16) if normed else nn.Identity()
        self.layers = nn.Sequential(nn.Linear(16, 16), norm, nn.Tanh(), nn.Linear(16, 1))
        self.rare, self.unused = nn.Linear(16, 1), nn.Linear(16, 1)
        self.register_buffer("exemplar", torch.zeros(16))

    def losses(self):
        inputs = torch.randn(SCHEDULE.batch, 16)
        self.exemplar.copy_(inputs[0])
        outputs = self.layers(inputs) + (self.rare(inputs) if torch.rand(()) < 0.3 else 0)
        return {"error": (outputs - inputs[:, :1]).square().mean()}


def train(checkpoint, schedule=SCHEDULE, stop=None, normed=True, seed=0):
    """With `stop`, it saves for 12 steps, runs five more, and calls that."""
    model, usual = Toy(normed, seed), loop._SAVE_EVERY

    def losses(progress):
        step = round(progress * schedule.steps)
        if stop:
            loop._SAVE_EVERY = -1 if step < 12 else 1e9
            if step == 17:
                stop()
        return model.losses()

    try:
        loop.fit(model, losses, schedule, checkpoint)
    finally:
        loop._SAVE_EVERY = usual
    return model.state_dict()


def interrupt():
    raise Stopped


def together(folder):
    rank, found = processes.rank(), {}
    with processes.first_process_first():
        if processes.is_first():
            time.sleep(0.3)
        with processes.first_process_first():
            found["prepared before"] = (folder / "prepared.pt").exists()
            found["prepared"] = train(folder / "prepared.pt")
    found["whole"] = train(folder / "whole.pt", seed=rank)
    found["sgd"] = train(folder / "sgd.pt", SGD, normed=False)
    try:
        train(folder / "broken.pt", stop=interrupt)
    except Stopped:
        found["resumed"] = train(folder / "broken.pt")
    # The second process's clock runs far ahead.
    clock = iter(range(0, 10**9, 1 + 4 * rank))
    loop.time = type("Clock", (), {"monotonic": lambda: next(clock)})
    found["timed"] = train(folder / "timed.pt", replace(SCHEDULE, minutes=0.25))
    torch.save(found, folder / f"found{rank}.pt")

    def fail_on_the_second():
        if rank == 1:
            raise OadError("clip 7 is damaged")

    train(folder / "failed.pt", stop=fail_on_the_second)


if __name__ == "__main__":
    target = Path(sys.argv[2])
    if sys.argv[1] == "killed":
        train(target, stop=lambda: os.kill(os.getpid(), signal.SIGKILL))
    # torchrun ends the slower process once the faster has failed, which would hide its message.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        with processes.joined(CPU):
            together(target)
    except OadError as error:
        (target / f"error{os.environ['RANK']}.txt").write_text(str(error))
        sys.exit(1)
