"""The paper's ACDnet: a detector of actions, and the modules that carry its features over time."""

from __future__ import annotations

from typing import Iterable, Iterator

from torch import Tensor, nn

from oad_models.networks.graph import Graph
from oad_models.networks.paper.architecture import PaperArchitecture
from oad_models.networks.paper.graphs import ActGraph, KeyGraph, WarpGraph
from oad_models.networks.paper.propagation import Propagation
from oad_models.networks.paper.rfcn import Rfcn
from oad_models.networks.paper.ssd import Ssd

__all__ = ["PaperArchitecture", "PaperDetector"]


class PaperDetector(nn.Module):
    """Images are B x 3 x side x side, RGB from 0 to 255. A plain detector has no `propagation`."""

    def __init__(self, sizes: PaperArchitecture, classes: int, pretrained: bool = False) -> None:
        super().__init__()
        self.sizes, self.classes = sizes, classes
        self.detector: Ssd | Rfcn = (Ssd if sizes.detector == "ssd" else Rfcn)(
            sizes, classes, pretrained
        )
        if sizes.has_flow:
            self.propagation = Propagation(sizes, self.detector.backbone.shapes)

    def follow(self, images: Iterable[Tensor], interval: int) -> Iterator[list[Tensor]]:
        """Each frame's features, from that frame and those before it. The first is a key frame."""
        memory: list[Tensor] = []
        for index, image in enumerate(images):
            if index == 0:
                key_image = image
            if index % interval:
                yield self.propagation.approximate(memory, image, key_image)[0]
                continue
            levels = self.detector.backbone(image)
            if memory and self.sizes.memory:
                keep = image.new_ones(1)
                levels = self.propagation.aggregate(levels, memory, image, key_image, keep)
            memory, key_image = levels, image
            yield levels

    def graphs(self) -> dict[str, Graph]:
        """For SSD only: R-FCN's regions have no fixed shape."""
        warp = {"warp": WarpGraph(self)} if self.sizes.approximation else {}
        acts = {f"act{batch}": ActGraph(self, batch) for batch in (1, 4)}
        return {"key": KeyGraph(self), **warp, **acts}
