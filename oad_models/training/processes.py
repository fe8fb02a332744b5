"""Several processes that train one model, as torchrun starts them. Alone, nothing here waits."""

from __future__ import annotations

import os
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, Callable, Iterable, Iterator, TypeVar

import torch
from torch import Tensor, distributed

from oad_models.errors import OadError

Value = TypeVar("Value")

# The first process may prepare data for days. A dead process is noticed at once all the same,
# because its connections close.
_PATIENCE = timedelta(days=14)
_FAULT = "fault"
_apart = False


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def is_first() -> bool:
    return rank() == 0


def count() -> int:
    """How many processes run this code together."""
    return distributed.get_world_size() if distributed.is_initialized() and not _apart else 1


def choose_device(kind: str | None) -> torch.device:
    """CUDA if there is any and `kind` allows it, with a GPU for each process on this machine."""
    found, needed = torch.cuda.device_count(), int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if kind == "cpu" or not (kind or found):
        return torch.device("cpu")
    if not found:
        raise OadError("PyTorch finds no CUDA device; use --device cpu")
    if found < needed:
        raise OadError(f"{needed} processes need a GPU each, and PyTorch finds {found}")
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    torch.cuda.set_device(device)
    torch.backends.cudnn.benchmark = True
    return device


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Work with torchrun's other processes, if any. One's error ends all, with its message."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield
        return
    store, number, size = next(distributed.rendezvous("env://"))
    # torchrun keeps its store when it restarts the processes.
    store = distributed.PrefixStore(os.environ.get("TORCHELASTIC_RESTART_COUNT", "0"), store)
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(
        backend, store=store, rank=number, world_size=size, timeout=_PATIENCE
    )
    try:
        yield
        wait_for_all()
    except (Exception, KeyboardInterrupt) as error:
        # To the others, a process that fails is a broken connection, or a signal from torchrun.
        if store.check([_FAULT]):
            raise OadError(store.get(_FAULT).decode()) from None
        text = str(error) if isinstance(error, (OadError, OSError)) else repr(error)
        store.set(_FAULT, f"process {number}: {text}".encode(errors="replace").decode())
        raise
    finally:
        distributed.destroy_process_group()


@contextmanager
def first_process_first() -> Iterator[None]:
    """The first process runs the block, then the others do, and find its files.

    Inside it each process is on its own, so such blocks may nest, and may even train.
    """
    global _apart
    if not is_first():
        wait_for_all()
    before, _apart = _apart, True
    try:
        yield
    finally:
        _apart = before
    if is_first():
        wait_for_all()
    wait_for_all()


def wait_for_all() -> None:
    gather(None)


def gather(value: Value) -> list[Value]:
    """Every process's value, in order. It goes through the CPU, so no GPU spins meanwhile."""
    values: list[Any] = [value] * count()
    if len(values) > 1:
        distributed.all_gather_object(values, value)
    return values


def copy_first(tensors: Iterable[Tensor]) -> None:
    """Give every process the first one's values, in place."""
    _exchange(tensors, lambda flat: distributed.broadcast(flat, 0))


def average(tensors: Iterable[Tensor]) -> None:
    """Give every process the mean of all, in place."""
    _exchange(tensors, lambda flat: distributed.all_reduce(flat.div_(count())))


@torch.no_grad()
def _exchange(tensors: Iterable[Tensor], collective: Callable[[Tensor], object]) -> None:
    """One message for each kind of tensor costs far less than one for each tensor."""
    if count() == 1:
        return
    kinds: dict[tuple[torch.device, torch.dtype], list[Tensor]] = {}
    for tensor in tensors:
        kinds.setdefault((tensor.device, tensor.dtype), []).append(tensor)
    for alike in kinds.values():
        flat = torch.cat([tensor.flatten() for tensor in alike])
        collective(flat)
        for tensor, values in zip(alike, flat.split([tensor.numel() for tensor in alike])):
            tensor.copy_(values.view(tensor.shape))
