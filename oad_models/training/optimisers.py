"""The papers' SGD and Adam, or Muon for the weights that mix channels with AdamW for the rest.

In runs as short as two cores allow, Muon reaches a lower loss from the same samples.
"""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, Iterable

import torch
from torch import Tensor, nn

from oad_models.training.schedule import Schedule

# Muon evens out a matrix's singular values, which harms a thin one such as an output layer.
_THINNEST = 16
# This decay is apart from the gradient. SGD's and Adam's is added to it, and would swamp it.
_MUON_DECAY = 0.05
_KINDS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "muon": partial(torch.optim.Muon, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
    "adamw": partial(torch.optim.AdamW, betas=(0.9, 0.99)),
    "sgd": partial(torch.optim.SGD, momentum=0.9),
    "adam": torch.optim.Adam,
}


def _matrix(tensor: Tensor) -> Tensor:
    """A view with one row per output, whatever the order of the other axes in memory."""
    return tensor.as_strided((len(tensor), tensor[0].numel()), (tensor[0].numel(), 1))


class Optimisers:
    """`pretrained` parameters learn at a share of the rate. Biases and norms never decay."""

    def __init__(
        self, model: nn.Module, schedule: Schedule, pretrained: Iterable[nn.Parameter], share: float
    ) -> None:
        slow, decay = set(pretrained), schedule.decay
        if decay is None:
            decay = _MUON_DECAY if schedule.optimiser == "muon" else 0.0
        # Where a GradScaler looks for the gradients.
        self.param_groups = [{"params": list(model.parameters())}]
        self._views: dict[Tensor, Tensor] = {}
        groups: dict[tuple[str, float, float], list[Tensor]] = {}
        for parameter in model.parameters():
            mixes = parameter.dim() > 1 and min(parameter.shape[:2]) >= _THINNEST
            kind = "adamw" if schedule.optimiser == "muon" and not mixes else schedule.optimiser
            if kind == "muon":
                self._views[parameter] = _matrix(parameter.detach())
            group = (kind, share if parameter in slow else 1.0, decay * (parameter.dim() > 1))
            groups.setdefault(group, []).append(self._views.get(parameter, parameter))
        self._all = [
            _KINDS[kind]([{"params": parameters, "share": part, "weight_decay": weight_decay}])
            for (kind, part, weight_decay), parameters in groups.items()
        ]

    def step(self, rate: float) -> None:
        for parameter, view in self._views.items():
            view.grad = None if parameter.grad is None else _matrix(parameter.grad)
        for optimiser in self._all:
            (group,) = optimiser.param_groups
            group["lr"] = rate * group["share"]
            optimiser.step()

    def state_dict(self) -> list[dict[str, Any]]:
        return [optimiser.state_dict() for optimiser in self._all]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for optimiser, state in zip(self._all, states):
            optimiser.load_state_dict(state)
