"""N_det: one anchor-free head for every level and for both kinds of frame.

The paper uses SSD's anchors. Distances from a cell to a box's sides stay right when the cell's
features are warped, and they need a twentieth of the outputs.
"""

from __future__ import annotations

from typing import Sequence

import torch
from torch import Tensor, nn

from oad_models.networks.acdnet.features import STRIDES
from oad_models.networks.layers import cell_centres

_HIDDEN = 48
_STRIDES_PER_UNIT = 3.0


class DetectionHead(nn.Module):
    centres: Tensor
    reach: Tensor

    def __init__(self, channels: int, classes: int, height: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(channels, channels, 3, padding=1, groups=channels),
            nn.Conv2d(channels, _HIDDEN, 1),
            nn.ReLU(),
        )
        self.predict = nn.Conv2d(_HIDDEN, 4 + classes, 1)
        with torch.no_grad():
            self.predict.weight.mul_(0.1)
            self.predict.get_parameter("bias").copy_(torch.tensor([1.0] * 4 + [-4.0] * classes))
        half_size = torch.tensor([width, height]) / 2
        grids = [cell_centres(height // s, width // s).flatten(0, 1) for s in STRIDES]
        signs = torch.tensor([-1.0, -1.0, 1.0, 1.0]) * _STRIDES_PER_UNIT
        reach = [(signs * stride).expand(len(grid), 4) for stride, grid in zip(STRIDES, grids)]
        centres = ((torch.cat(grids) + 1) * half_size).repeat(1, 2)
        self.register_buffer("centres", centres, persistent=False)
        self.register_buffer("reach", torch.cat(reach), persistent=False)

    def forward(self, levels: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Return each cell's box corners in pixels, B x cells x 4, and its class logits."""
        outputs = [self.predict(self.layers(level)).flatten(2) for level in levels[: len(STRIDES)]]
        cells = torch.cat(outputs, dim=2).transpose(1, 2).float()
        return self.centres + cells[..., :4] * self.reach, cells[..., 4:]
