"""The optimisation loop that every stage shares: seeded, resumable and in mixed precision."""

from __future__ import annotations

import math
import time
from pathlib import Path
from typing import Any, Callable, Iterable

import torch
from torch import Tensor, nn

from oad_models.errors import OadError
from oad_models.training import processes
from oad_models.training.curves import Curves, means
from oad_models.training.optimisers import Optimisers
from oad_models.training.schedule import Schedule

_SAVE_EVERY = 60.0


def save(state: object, path: Path) -> None:
    """Write tensors so that a kill leaves the old file or the new one."""
    draft = path.with_suffix(".partial")
    torch.save(state, draft)
    draft.replace(path)


def load(path: Path) -> dict:
    return torch.load(path, map_location="cpu", weights_only=True)


def _fast_type(device: torch.device) -> torch.dtype:
    """Where bfloat16 is only emulated, it is slower than FP32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    native = torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    dtype = _fast_type(device)
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)


def fit(
    model: nn.Module,
    losses: Callable[[float], dict[str, Tensor]],
    schedule: Schedule,
    checkpoint: Path,
    pretrained: Iterable[nn.Parameter] = (),
    pretrained_share: float = 0.3,
) -> None:
    """Minimise the sum of `losses(progress)`, which draws its own batch from torch's generator.

    `pretrained` parameters learn at a share of the rate. A finished checkpoint is only loaded.
    Several processes each draw their own batch, and all end with the same model.
    """
    optimiser: Any = Optimisers(model, schedule, pretrained, pretrained_share)
    device = next(model.parameters()).device
    # Small gradients vanish in FP16 unless the loss is scaled up.
    scaler = torch.GradScaler(device.type, enabled=_fast_type(device) == torch.float16)
    curves = Curves(checkpoint)
    parts = {"model": model, "optimiser": optimiser, "scaler": scaler, "curves": curves}
    step, spent, progress = _resume(checkpoint, parts)
    processes.copy_first([*model.parameters(), *model.buffers()])
    began, saved = time.monotonic() - spent, spent
    model.train()
    while progress < 1:
        torch.manual_seed(schedule.seed * 1_000_003 + step * processes.count() + processes.rank())
        terms = _backward(model, losses(progress), scaler)
        scaler.unscale_(optimiser)
        norm = nn.utils.clip_grad_norm_(model.parameters(), schedule.clip)
        # The scaler overflows now and then by design, and skips that step.
        checked = terms if scaler.is_enabled() else {**terms, "gradient": float(norm)}
        _check_finite(checked, step + 1, checkpoint)
        rate = schedule.rate_at(progress)
        scaler.step(optimiser, rate)
        scaler.update()
        # One clock decides, so that all stop at the same step.
        step, spent = step + 1, processes.gather(time.monotonic() - began)[0]
        progress = schedule.progress(step, spent)
        if processes.is_first():
            curves.add(step, spent, progress, rate, terms)
            if spent - saved > _SAVE_EVERY or progress >= 1:
                curves.write()
                state = {name: part.state_dict() for name, part in parts.items()}
                save({**state, "step": step, "spent": spent, "progress": progress}, checkpoint)
                saved = spent
    processes.wait_for_all()
    model.eval()


def _resume(checkpoint: Path, parts: dict[str, Any]) -> tuple[int, float, float]:
    """The steps, seconds and progress so far."""
    if not checkpoint.exists():
        return 0, 0.0, 0.0
    state = load(checkpoint)
    for name in parts if state["progress"] < 1 else ["model"]:
        # The scaler has no state on a device that did not need it.
        if state[name]:
            parts[name].load_state_dict(state[name])
    return state["step"], state["spent"], state["progress"]


def _backward(
    model: nn.Module, terms: dict[str, Tensor], scaler: torch.GradScaler
) -> dict[str, float]:
    """Leave all processes with the mean gradient and the first's buffers. Return the mean terms."""
    model.zero_grad()
    stacked = torch.stack(list(terms.values()))
    total = scaler.scale(stacked.sum())
    if total.requires_grad:
        total.backward()
    parameters = list(model.parameters())
    reached = [parameter.grad is not None for parameter in parameters]
    values, reaches = zip(*processes.gather((dict(zip(terms, stacked.tolist())), reached)))
    # What no batch reached keeps no gradient, or decay and momentum would move it.
    gradients = []
    for parameter, *reached in zip(parameters, *reaches):
        if any(reached):
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
            gradients.append(parameter.grad)
    processes.average(gradients)
    processes.copy_first(model.buffers())
    return means(values)


def _check_finite(values: dict[str, float], step: int, checkpoint: Path) -> None:
    for name, value in values.items():
        if not math.isfinite(value):
            kept = f"; {checkpoint} holds the last good weights" if checkpoint.exists() else ""
            raise OadError(
                f"the stage {checkpoint.stem} diverged at step {step}, where {name} is {value}; "
                f"lower its rate or clip{kept}"
            )
