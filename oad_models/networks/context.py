"""What a person holds and where they are, from the backbone's own features.

Parts and motion cannot tell a bow from a gun. These features can, but they also know rooms and
clothes, so the robot's model leaves them out. A linear probe scores each step, and the running
mean of its scores is a prior that Colar corrects.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from oad_models.networks.acdnet.model import PARTS
from oad_models.networks.layers import cell_centres, unit_length

REGIONS = ("upper", "lower", "hands", "scene")
_WRIST = PARTS.index("wrist")
# Of the box's width. Its sides hold more background than person.
_MIDDLE = 0.7
# Where no wrist is seen, the hands' region is the whole box.
_LEAST_WRIST = 0.005
# The probe's scores are on the scale of probabilities, and this brings them to that of logits.
_FIRST_GAIN = 13.0


class ContextProbe(nn.Module):
    centres: Tensor
    half_cell: Tensor

    def __init__(self, shape: tuple[int, ...], classes: int, window: int) -> None:
        super().__init__()
        channels, height, width = self.shape = shape
        self.register_buffer("centres", cell_centres(height, width).flatten(0, 1), persistent=False)
        self.register_buffer("half_cell", 1 / torch.tensor([width, height]), persistent=False)
        self.window = window
        self.linear = nn.Linear(len(REGIONS) * channels, classes).requires_grad_(False)
        self.trust = nn.Parameter(torch.ones(1))

    def pool(self, appearance: Tensor, windows: Tensor, geometry: Tensor) -> Tensor:
        """People x REGIONS x C from one frame's parts, which the context follows."""
        context = appearance[:, len(PARTS) :].reshape(self.shape[0], -1)
        centre, half = windows[:, :2], windows[:, 2:] * geometry[:, :2]
        inner, down = half * half.new_tensor([_MIDDLE, 0.5]), half * half.new_tensor([0.0, 0.5])
        stride = int(appearance.shape[-1]) // self.shape[-1]
        wrists = functional.avg_pool2d(appearance[:, _WRIST : _WRIST + 1], stride).flatten(1)
        box = self._cover(centre, half * 1.2)
        regions = [
            self._cover(centre - down, inner),
            self._cover(centre + down, inner),
            box * (wrists + _LEAST_WRIST) * 10,
            torch.ones_like(box),
        ]
        weights = torch.stack(regions, dim=1)
        weights = weights / (weights.sum(2, keepdim=True) + 1e-3)
        return weights @ context.transpose(0, 1)

    def _cover(self, centre: Tensor, half: Tensor) -> Tensor:
        """Roughly the share of each cell that each rectangle covers."""
        inside = half[:, None] + self.half_cell - (self.centres - centre[:, None]).abs()
        share = (inside / (2 * self.half_cell)).clamp(0, 1)
        return share[..., 0] * share[..., 1]

    def features(self, pooled: Tensor) -> Tensor:
        # The root keeps a few strong channels from deciding alone. The factor suits FP16.
        return unit_length(0.25 * pooled / (pooled.abs() + 1e-3).sqrt(), 2).flatten(1)

    def forward(self, pooled: Tensor) -> Tensor:
        """One step's score for each class."""
        return self.linear(self.features(pooled))

    def prior(self, scores: Tensor) -> Tensor:
        """What is added to Colar's logits at each step of B x T x classes."""
        means = [torch.zeros_like(scores[:, 0])]
        for age, newest in enumerate(scores.unbind(1)):
            means.append(self.step(newest, means[-1], scores.new_full((1, 1), age))[1])
        return torch.stack(means[1:], dim=1) * self._gain()

    def step(self, scores: Tensor, mean: Tensor, age: Tensor) -> tuple[Tensor, Tensor]:
        """That for one step, and the new mean of the scores. Age 0 clears the mean."""
        mean = torch.where(age > 0, mean, mean.new_zeros(()))
        mean = mean + (scores - mean) / (age + 1).clamp(max=self.window)
        return mean * self._gain(), mean

    def _gain(self) -> Tensor:
        return self.trust * _FIRST_GAIN
