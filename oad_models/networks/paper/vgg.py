"""SSD300's N_feat (Liu et al. 2016): VGG16 and the extra layers, without the last level."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from oad_models.networks.layers import unit_length
from oad_models.networks.paper.architecture import PaperArchitecture
from oad_models.networks.paper.imagenet import create_backbone, standardise

_BLOCKS = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))
# The channels of the 1 x 1 and the 3 x 3 layer, and the latter's stride and padding.
_EXTRAS = ((256, 512, 2, 1), (128, 256, 2, 1), (128, 256, 1, 0))
_CELLS = (38, 19, 10, 5, 3)


def _conv(inputs: int, outputs: int, kernel: int, **options: int) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, kernel, **options)  # type: ignore[arg-type]
    nn.init.kaiming_normal_(conv.weight)
    nn.init.zeros_(conv.get_parameter("bias"))
    return [conv, nn.ReLU(inplace=True)]


class VggFeatures(nn.Module):
    """`trunk` is what ImageNet trains: VGG16's five blocks, and its classifier as convolutions."""

    def __init__(self, sizes: PaperArchitecture, pretrained: bool) -> None:
        super().__init__()
        self.trunk, self.extras, inputs = nn.ModuleList(), nn.ModuleList(), 3
        for channels, depth in _BLOCKS:
            block = nn.Sequential(*([nn.MaxPool2d(2, ceil_mode=True)] if self.trunk else []))
            for _ in range(depth):
                block.extend(nn.Sequential(*_conv(inputs, sizes.channels(channels), 3, padding=1)))
                inputs = sizes.channels(channels)
            self.trunk.append(block)
        self.out_channels = [inputs, wide := sizes.channels(1024)]
        fc6, fc7 = _conv(inputs, wide, 3, padding=6, dilation=6), _conv(wide, wide, 1)
        self.trunk.append(nn.Sequential(nn.MaxPool2d(3, 1, 1), *fc6, *fc7))
        for thin, thick, stride, padding in _EXTRAS:
            thin, thick = sizes.channels(thin), sizes.channels(thick)
            narrow = _conv(self.out_channels[-1], thin, 1)
            shrink = _conv(thin, thick, 3, stride=stride, padding=padding)
            self.extras.append(nn.Sequential(*narrow, *shrink))
            self.out_channels.append(thick)
        self.shapes = [(count, cells, cells) for count, cells in zip(self.out_channels, _CELLS)]
        self.length = nn.Parameter(torch.full((inputs,), 20.0))
        if pretrained:
            self._take(create_backbone(sizes.backbone, pretrained=True))

    def _take(self, vgg: nn.Module) -> None:
        *blocks, fc6, fc7 = (layer for layer in vgg.modules() if isinstance(layer, nn.Conv2d))
        weights: list[tuple[Tensor, Tensor]]
        weights = [(conv.weight, conv.get_parameter("bias")) for conv in blocks]
        # SSD keeps a quarter of the classifier's channels, and every third tap of its kernel.
        # What is kept stands in for the rest, or the deeper levels would be little but bias.
        weights.append((fc6.weight[::4, :, ::3, ::3] * (49 / 9), fc6.get_parameter("bias")[::4]))
        weights.append((fc7.weight[::4, ::4] * 4, fc7.get_parameter("bias")[::4]))
        ours = (layer for layer in self.trunk.modules() if isinstance(layer, nn.Conv2d))
        for conv, (weight, bias) in zip(ours, weights):
            conv.load_state_dict({"weight": weight, "bias": bias})

    def freeze(self, blocks: int) -> None:
        self.trunk[:blocks].requires_grad_(False)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps, stages = standardise(images), []
        for stage in (*self.trunk, *self.extras):
            stages.append(maps := stage(maps))
        _, _, _, conv4_3, _, *deeper = stages
        return [unit_length(conv4_3.float(), 1) * self.length[:, None, None], *deeper]
