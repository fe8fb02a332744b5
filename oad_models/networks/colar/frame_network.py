"""The whole-frame model as it is saved: Colar, on given features or on an I3D's."""

from __future__ import annotations

from dataclasses import dataclass

from torch import nn

from oad_models.networks.colar.frames import FrameColar, HeadSizes
from oad_models.networks.i3d import I3D, I3DSizes
from oad_models.networks.saved import Saved


@dataclass(frozen=True)
class FrameArchitecture:
    """`inputs` is the width of the named `features` together, or of the I3D's.

    `held_out`: the val videos were kept out of training.
    """

    head: HeadSizes
    inputs: int
    features: tuple[str, ...] = ()
    i3d: I3DSizes | None = None
    held_out: bool = False


class FrameNetwork(nn.Module):
    def __init__(self, sizes: FrameArchitecture, classes: int) -> None:
        super().__init__()
        self.sizes = sizes
        self.backbone = I3D(sizes.i3d) if sizes.i3d else nn.Identity()
        self.colar = FrameColar(sizes.head, sizes.inputs, classes)


def load_frame_network(saved: Saved) -> FrameNetwork:
    sizes = saved.sizes(FrameArchitecture)
    network = FrameNetwork(sizes, len(saved.classes))
    saved.load_into(network)
    return network.eval()
