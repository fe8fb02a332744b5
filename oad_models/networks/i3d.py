"""ResNet50-I3D (Wang et al. 2018), with the layout and weight names of MMAction2's i3d_r50.

Eight frames make one step. As in Colar, the stem and the first three stages are frozen.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn import functional

FPS, STEP_FRAMES = 25, 8
WIDTH = 64
# The first kernel's length in time, for each block of each stage.
_SPANS = ((3, 3, 3), (3, 1, 3, 1), (3, 1, 3, 1, 3, 1), (1, 3, 1))


@dataclass(frozen=True)
class I3DSizes:
    """`size` is a frame's side in pixels, and `width` the stem's channels.

    `inflated` weights come from a network for images. They see one step's frames, with the first
    and last repeated past the edges, so a still video gives that network's features. Weights
    trained on video see what they were trained on: 32 frames, padded with zeros.
    """

    size: int
    width: int
    inflated: bool

    @property
    def snippet(self) -> int:
        """How many frames a step sees, up to its own last one."""
        return STEP_FRAMES if self.inflated else 32

    @property
    def outputs(self) -> int:
        return 32 * self.width


class _Unit(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, span: int = 1, side: int = 1, stride: int = 1
    ) -> None:
        """The stem, with the longest `span`, is the only unit that strides in time."""
        super().__init__()
        strides = (stride if span > 3 else 1, stride, stride)
        padding = (0, side // 2, side // 2)
        self.conv = nn.Conv3d(inputs, outputs, (span, side, side), strides, padding, bias=False)
        self.bn = nn.BatchNorm3d(outputs)
        self.edges, self._reach = "constant", span // 2

    def forward(self, maps: Tensor) -> Tensor:
        if self._reach:
            maps = functional.pad(maps, (0, 0, 0, 0, self._reach, self._reach), self.edges)
        return self.bn(self.conv(maps))


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, span: int, stride: int) -> None:
        super().__init__()
        self.conv1 = _Unit(inputs, width, span)
        self.conv2 = _Unit(width, width, side=3, stride=stride)
        self.conv3 = _Unit(width, 4 * width)
        same = inputs == 4 * width
        self.downsample = nn.Identity() if same else _Unit(inputs, 4 * width, stride=stride)

    def forward(self, maps: Tensor) -> Tensor:
        change = self.conv3(self.conv2(self.conv1(maps).relu()).relu())
        return torch.relu(self.downsample(maps) + change)


def _stage(inputs: int, width: int, spans: tuple[int, ...], stride: int) -> nn.Sequential:
    rest = [_Bottleneck(4 * width, width, span, 1) for span in spans[1:]]
    return nn.Sequential(_Bottleneck(inputs, width, spans[0], stride), *rest)


class I3D(nn.Module):
    def __init__(self, sizes: I3DSizes) -> None:
        super().__init__()
        self.sizes, width = sizes, sizes.width
        self.conv1 = _Unit(3, width, span=5, side=7, stride=2)
        self.layer1 = _stage(width, width, _SPANS[0], 1)
        self.layer2 = _stage(4 * width, 2 * width, _SPANS[1], 2)
        self.layer3 = _stage(8 * width, 4 * width, _SPANS[2], 2)
        self.layer4 = _stage(16 * width, 8 * width, _SPANS[3], 2)
        for unit in self.modules():
            if isinstance(unit, _Unit) and sizes.inflated:
                unit.edges = "replicate"
        self.requires_grad_(False).layer4.requires_grad_(True)
        self.train()

    def train(self, mode: bool = True) -> I3D:
        """Frozen stages keep their norms' statistics too."""
        super().train(False).layer4.train(mode)
        return self

    def trunk(self, snippets: Tensor) -> Tensor:
        """The frozen stages' newest map, N x C x h x w, for N x frames x H x W x 3 in uint8."""
        mean, spread = torch.tensor([IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD]).to(
            snippets.device
        )
        maps = self.conv1(((snippets / 255 - mean) / spread).permute(0, 4, 1, 2, 3)).relu()
        maps = self.layer1(functional.max_pool3d(maps, (1, 3, 3), 2, (0, 1, 1)))
        return self.layer3(self.layer2(functional.max_pool3d(maps, (2, 1, 1))))[:, :, -1]

    def forward(self, maps: Tensor) -> Tensor:
        """Each step's feature, from the trunk's map."""
        return self.layer4(maps[:, :, None]).mean((2, 3, 4))
