"""SSD300 on five levels, split so that its head can read warped features."""

from __future__ import annotations

from typing import Sequence

import torch
from torch import Tensor
from torchvision.models.detection.anchor_utils import DefaultBoxGenerator
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.ssd import SSD
from torchvision.ops import batched_nms, box_iou

from oad_models.networks.paper.architecture import SSD_SIDE, PaperArchitecture
from oad_models.networks.paper.vgg import VggFeatures

_RATIOS = [[2], [2, 3], [2, 3], [2, 3], [2]]
_SCALES = [0.1, 0.2, 0.37, 0.54, 0.71, 0.88]
_STRIDES = [8, 16, 32, 64, 100]


class Ssd(SSD):
    """Labels count from 1, since class 0 is the background."""

    anchors: Tensor

    def __init__(self, sizes: PaperArchitecture, classes: int, pretrained: bool) -> None:
        size = (SSD_SIDE, SSD_SIDE)
        super().__init__(
            VggFeatures(sizes, pretrained),
            DefaultBoxGenerator(_RATIOS, scales=_SCALES, steps=_STRIDES, clip=False),
            size,
            classes + 1,
            iou_thresh=0.5,
            positive_fraction=0.25,
            score_thresh=0.01,
            topk_candidates=400,
            nms_thresh=0.5,
        )
        with torch.device("cpu"):  # where torchvision keeps the anchors' sides
            levels = [torch.empty(0, *shape) for shape in self.backbone.shapes]
            (anchors,) = self.anchor_generator(ImageList(torch.empty(0, *size), [size]), levels)
        self.register_buffer("anchors", anchors, persistent=False)

    def losses(
        self, levels: Sequence[Tensor], targets: list[dict[str, Tensor]]
    ) -> dict[str, Tensor]:
        """The multibox loss, with the three hardest negatives for each positive."""
        outputs = {name: output.float() for name, output in self.head(levels).items()}
        matches = [self._match(target["boxes"]) for target in targets]
        terms = self.compute_loss(targets, outputs, [self.anchors] * len(targets), matches)
        return {"classes": terms["classification"], "boxes": terms["bbox_regression"]}

    def _match(self, boxes: Tensor) -> Tensor:
        if not len(boxes):
            return torch.full((len(self.anchors),), -1, device=boxes.device)
        return self.proposal_matcher(box_iou(boxes, self.anchors))

    def forward(self, levels: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """N_det on one image: each anchor's corners, and its probability of each action."""
        outputs = self.head(levels)
        boxes = self.box_coder.decode_single(outputs["bbox_regression"][0], self.anchors)
        return boxes, outputs["cls_logits"][0].softmax(1)[:, 1:]

    def find(self, levels: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """One image's labels, scores and boxes. As in MXNet, an anchor names only one class."""
        boxes, probabilities = self(levels)
        scores, actions = probabilities.max(1)
        best = scores.topk(self.topk_candidates).indices
        best = best[scores[best] >= self.score_thresh]
        boxes, scores, labels = boxes[best].clamp(0, SSD_SIDE), scores[best], actions[best] + 1
        kept = batched_nms(boxes, scores, labels, self.nms_thresh)
        return labels[kept], scores[kept], boxes[kept]
