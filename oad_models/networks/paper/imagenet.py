"""Backbones from timm, and the input that they expect."""

from __future__ import annotations

from typing import Any

import timm
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor

from oad_models.errors import OadError


def create_backbone(name: str, pretrained: bool, **options: Any) -> Any:
    try:
        return timm.create_model(name, pretrained=pretrained, **options)
    except (OSError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise OadError(f"cannot get the backbone {name}: {cause}") from None


def standardise(images: Tensor) -> Tensor:
    """`images` are B x 3 x H x W RGB, from 0 to 255."""
    mean, spread = (
        images.new_tensor([[[255 * value]] for value in values])
        for values in (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
    )
    return (images - mean) / spread
