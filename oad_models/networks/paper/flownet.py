"""FlowNetS (Dosovitskiy et al. 2015), up to the map from which it predicts its finest flow.

The layers are named as in ClementPinard/FlowNetPytorch, whose checkpoints users have.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from oad_models.networks.paper.architecture import PaperArchitecture

# FlowNetS predicts flow in units of this many pixels.
FLOW_UNIT = 20.0
_MEAN = [[[0.411]], [[0.432]], [[0.45]]] * 2
_SLOPE = 0.1
# By scale: the channels and kernel of the encoder's strided layer, and the decoder's channels.
_ENCODER = {1: (64, 7), 2: (128, 5), 3: (256, 5), 4: (512, 3), 5: (512, 3), 6: (1024, 3)}
_DECODER = {5: 512, 4: 256, 3: 128, 2: 64}


def _leaky(layer: nn.Module) -> nn.Sequential:
    nn.init.kaiming_normal_(layer.get_parameter("weight"), _SLOPE)
    nn.init.zeros_(layer.get_parameter("bias"))
    return nn.Sequential(layer, nn.LeakyReLU(_SLOPE, inplace=True))


class FlowNetS(nn.ModuleDict):
    def __init__(self, sizes: PaperArchitecture) -> None:
        super().__init__()
        inputs = 6
        for scale, (channels, kernel) in _ENCODER.items():
            outputs = sizes.channels(channels)
            self[f"conv{scale}"] = _leaky(nn.Conv2d(inputs, outputs, kernel, 2, kernel // 2))
            if scale > 2:
                self[f"conv{scale}_1"] = _leaky(nn.Conv2d(outputs, outputs, 3, padding=1))
            inputs = outputs
        for scale, channels in _DECODER.items():
            outputs = sizes.channels(channels)
            self[f"deconv{scale}"] = _leaky(nn.ConvTranspose2d(inputs, outputs, 4, 2, 1))
            self[f"predict_flow{scale + 1}"] = nn.Conv2d(inputs, 2, 3, padding=1)
            self[f"upsampled_flow{scale + 1}_to_{scale}"] = nn.ConvTranspose2d(2, 2, 4, 2, 1)
            inputs = sizes.channels(_ENCODER[scale][0]) + outputs + 2
        self.out_channels = inputs

    def forward(self, pair: Tensor) -> Tensor:
        """From two RGB images, B x 6 x H x W from 0 to 255, to a map of a quarter of their size."""
        maps, skips = pair / 255 - pair.new_tensor(_MEAN), {}
        for scale in _ENCODER:
            maps = self[f"conv{scale}"](maps)
            skips[scale] = maps = self[f"conv{scale}_1"](maps) if scale > 2 else maps
        for scale in _DECODER:
            flow = self[f"predict_flow{scale + 1}"](maps)
            flow = self[f"upsampled_flow{scale + 1}_to_{scale}"](flow)
            doubled = torch.cat([self[f"deconv{scale}"](maps), flow], dim=1)
            rows, columns = skips[scale].shape[2:]
            maps = torch.cat([skips[scale], doubled[:, :, :rows, :columns]], dim=1)
        return maps
