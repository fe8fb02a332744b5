"""DINOv2 (Oquab et al.) as a frozen backbone.

Its weights have the names that they have on the hub, so that a graph can point into the hub's
file, and a bundle need not hold them.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from oad_models.manifest import HubFile

SOURCE = HubFile(repository="facebook/dinov2-small", file="model.safetensors")
WIDTH = 384
# The layers that are read, counted from 1. The last two know what things are.
TAPS = (6, 10, 12)
# The image is shrunk so that a patch covers this many of its pixels.
STRIDE = 16
_PATCH, _HEADS, _PLACES = 14, 6, 37
_MEAN, _SPREAD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)


def _group(**members: Any) -> Any:
    group = nn.Module()
    for name, member in members.items():
        setattr(group, name, member)
    return group


def _resizing(old: int, new: int, mode: str) -> Tensor:
    """The new x old matrix that resizes a column."""
    return functional.interpolate(torch.eye(old)[None, None], (new, old), mode=mode)[0, 0]


class _Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH, 1e-6), nn.LayerNorm(WIDTH, 1e-6)
        heads = _group(**{name: nn.Linear(WIDTH, WIDTH) for name in ("query", "key", "value")})
        self.attention = _group(attention=heads, output=_group(dense=nn.Linear(WIDTH, WIDTH)))
        self.mlp = _group(fc1=nn.Linear(WIDTH, 4 * WIDTH), fc2=nn.Linear(4 * WIDTH, WIDTH))
        self.layer_scale1 = _group(lambda1=nn.Parameter(torch.ones(WIDTH)))
        self.layer_scale2 = _group(lambda1=nn.Parameter(torch.ones(WIDTH)))

    def forward(self, tokens: Tensor) -> Tensor:
        normed, shape = self.norm1(tokens), (-1, tokens.shape[1], _HEADS, WIDTH // _HEADS)
        query, key, value = (
            project(normed).reshape(shape).transpose(1, 2)
            for project in self.attention.attention.children()
        )
        heard = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2)
        tokens = tokens + self.attention.output.dense(heard.flatten(2)) * self.layer_scale1.lambda1
        hidden = functional.gelu(self.mlp.fc1(self.norm2(tokens)))
        return tokens + self.mlp.fc2(hidden) * self.layer_scale2.lambda1


class Dinov2(nn.Module):
    """`file` is where its weights came from."""

    file: Path
    mean: Tensor
    spread: Tensor
    shorter: Tensor
    narrower: Tensor
    place_rows: Tensor
    place_columns: Tensor

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        self.cells = rows, columns = height // STRIDE, width // STRIDE
        self.embeddings = _group(
            cls_token=nn.Parameter(torch.zeros(1, 1, WIDTH)),
            mask_token=nn.Parameter(torch.zeros(1, WIDTH)),
            position_embeddings=nn.Parameter(torch.zeros(1, 1 + _PLACES**2, WIDTH)),
            patch_embeddings=_group(projection=nn.Conv2d(3, WIDTH, _PATCH, _PATCH)),
        )
        self.encoder = _group(layer=nn.ModuleList(_Layer() for _ in range(TAPS[-1])))
        self.layernorm = nn.LayerNorm(WIDTH, 1e-6)
        constants = {
            "mean": torch.tensor(_MEAN)[:, None, None],
            "spread": torch.tensor(_SPREAD)[:, None, None],
            "shorter": _resizing(height, rows * _PATCH, "bilinear"),
            "narrower": _resizing(width, columns * _PATCH, "bilinear").T.contiguous(),
            "place_rows": _resizing(_PLACES, rows, "bicubic"),
            "place_columns": _resizing(_PLACES, columns, "bicubic"),
        }
        for name, constant in constants.items():
            self.register_buffer(name, constant, persistent=False)
        self.requires_grad_(False)

    def load(self, file: Path) -> None:
        self.load_state_dict(load_file(file))
        self.file = file

    def forward(self, rgb: Tensor) -> Tensor:
        """The tapped layers as one map at `STRIDE`."""
        image = self.shorter @ ((rgb - self.mean) / self.spread) @ self.narrower
        patches = self.embeddings.patch_embeddings.projection(image).flatten(2).transpose(1, 2)
        first, places = self.embeddings.position_embeddings.split([1, _PLACES**2], dim=1)
        places = (self.place_rows @ places.reshape(_PLACES, -1)).reshape(-1, _PLACES, WIDTH)
        places = (self.place_columns @ places).reshape(1, -1, WIDTH)
        summary = (self.embeddings.cls_token + first).repeat(len(rgb), 1, 1)
        tokens, tapped = torch.cat([summary, patches + places], dim=1), []
        for number, layer in enumerate(self.encoder.layer, 1):
            tokens = layer(tokens)
            if number in TAPS:
                tapped.append(self.layernorm(tokens[:, 1:]))
        return torch.cat(tapped, dim=2).transpose(1, 2).reshape(-1, len(TAPS) * WIDTH, *self.cells)
