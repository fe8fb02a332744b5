"""R-FCN's N_feat as Deep Feature Flow has it (Zhu et al. 2017): one level at stride 16."""

from __future__ import annotations

import math

from timm.layers import freeze_batch_norm_2d
from torch import Tensor, nn

from oad_models.networks.paper.architecture import PaperArchitecture
from oad_models.networks.paper.imagenet import create_backbone, standardise

STRIDE = 16


class ResNetFeatures(nn.Module):
    """`trunk` is what ImageNet trains. Its batch norms keep ImageNet's statistics."""

    def __init__(self, sizes: PaperArchitecture, pretrained: bool) -> None:
        super().__init__()
        resnet = create_backbone(sizes.backbone, pretrained, output_stride=STRIDE, num_classes=0)
        freeze_batch_norm_2d(resnet)
        stem = nn.Sequential(resnet.conv1, resnet.bn1, resnet.act1, resnet.maxpool)
        self.trunk = nn.Sequential(stem, resnet.layer1, resnet.layer2, resnet.layer3, resnet.layer4)
        channels, cells = sizes.channels(1024), math.ceil(sizes.side / STRIDE)
        self.reduce = nn.Conv2d(resnet.num_features, channels, 3, padding=6, dilation=6)
        self.shapes = [(channels, cells, cells)]

    def freeze(self, blocks: int) -> None:
        self.trunk[:blocks].requires_grad_(False)

    def forward(self, images: Tensor) -> list[Tensor]:
        return [self.reduce(self.trunk(standardise(images))).relu()]
