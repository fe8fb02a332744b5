"""N_feat: a pretrained backbone and a pyramid at strides 8, 16 and 32.

The depth is here, where only key frames pay for it. The maps that leave are narrow, because
every other frame warps them.
"""

from __future__ import annotations

from itertools import cycle
from typing import Any, Sequence

import timm
from torch import Tensor, nn

from oad_models import hub
from oad_models.networks.acdnet import dinov2
from oad_models.networks.layers import conv_norm, double_size
from oad_models.networks.presets import Architecture

STRIDES = (8, 16, 32)
_DIM = 70.0
_MOST_GAIN = 6.0


class _Mixer(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            conv_norm(channels, channels, 5, groups=channels, relu=False),
            conv_norm(channels, channels, 1),
            conv_norm(channels, channels, 1, relu=False),
        )

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.layers(maps)


def _mixers(channels: int, count: int) -> nn.Sequential:
    return nn.Sequential(*(_Mixer(channels) for _ in range(count)))


def _transformer_laterals(channels: int, width: int) -> nn.ModuleList:
    """A transformer has one stride, from which all three are made."""
    finer = nn.Conv2d(channels, 4 * width, 1, bias=False), nn.PixelShuffle(2), nn.BatchNorm2d(width)
    coarser = nn.AvgPool2d(2), conv_norm(channels, width, 1, relu=False)
    same = conv_norm(channels, width, 1, relu=False)
    return nn.ModuleList([nn.Sequential(*finer), same, nn.Sequential(*coarser)])


class FeatureNet(nn.Module):
    """The context is the backbone's deepest features, at the stride of `context_level`."""

    backbone: Any

    def __init__(self, sizes: Architecture, pretrained: bool) -> None:
        super().__init__()
        width, outputs = sizes.pyramid_channels, sizes.feature_channels
        self.gives_context = sizes.context
        self.frozen = sizes.backbone == dinov2.SOURCE.repository
        if self.frozen:
            self.backbone = dinov2.Dinov2(*sizes.image_size)
            if pretrained:
                self.backbone.load(hub.download(dinov2.SOURCE))
            self.lateral = _transformer_laterals(len(dinov2.TAPS) * dinov2.WIDTH, width)
            self.context_level, self.context_channels = 1, 2 * dinov2.WIDTH
        else:
            self.backbone = timm.create_model(
                sizes.backbone, pretrained=pretrained, features_only=True, out_indices=(2, 3, 4)
            )
            channels = self.backbone.feature_info.channels()
            self.lateral = nn.ModuleList(conv_norm(each, width, 1, relu=False) for each in channels)
            self.context_level, self.context_channels = 2, channels[2]
        self.downward = nn.ModuleList(_mixers(width, count) for count in (2, 2, 2))
        self.shrink = nn.ModuleList(
            conv_norm(width, width, 3, 2, groups=width, relu=False) for _ in STRIDES[1:]
        )
        self.upward = nn.ModuleList(_mixers(width, 2) for _ in STRIDES[1:])
        self.project = nn.ModuleList(conv_norm(width, outputs, 1, relu=False) for _ in STRIDES)

    def forward(self, rgb: Tensor) -> list[Tensor]:
        """`rgb` is B x 3 x H x W, from 0 to 255."""
        return self.pyramid(self.stages(rgb))

    def stages(self, rgb: Tensor) -> list[Tensor]:
        # A dim room is brightened here, so that N_flow's images keep a steady gain.
        gain = (_DIM / (rgb.mean((1, 2, 3), keepdim=True) + 1.0)).clamp(1.0, _MOST_GAIN)
        rgb = (rgb * gain).clamp(max=255.0)
        return [self.backbone(rgb)] if self.frozen else self.backbone((rgb - 114.0) * (1 / 58.0))

    def pyramid(self, stages: Sequence[Tensor]) -> list[Tensor]:
        """The three levels, and then the context if there is any."""
        levels = [lateral(stage) for lateral, stage in zip(self.lateral, cycle(stages))]
        levels[2] = self.downward[2](levels[2])
        for index in (1, 0):
            levels[index] = self.downward[index](levels[index] + double_size(levels[index + 1]))
        for index, (shrink, mix) in enumerate(zip(self.shrink, self.upward)):
            levels[index + 1] = mix(levels[index + 1] + shrink(levels[index]))
        levels = [project(level) for project, level in zip(self.project, levels)]
        return [*levels, stages[-1][:, -self.context_channels :]] if self.gives_context else levels

    def neck(self) -> nn.ModuleList:
        """Everything but the backbone."""
        return nn.ModuleList(each for each in self.children() if each is not self.backbone)
