"""R-FCN (Dai et al. 2016), with the settings of Deep Feature Flow, on which ACDnet builds."""

from __future__ import annotations

from typing import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.detection._utils import BoxCoder
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.rpn import RegionProposalNetwork, RPNHead
from torchvision.ops import batched_nms, box_iou, ps_roi_align

from oad_models.networks.paper.architecture import PaperArchitecture
from oad_models.networks.paper.resnet import STRIDE, ResNetFeatures

# Of the image's side: 128, 256 and 512 pixels in Deep Feature Flow's 600.
_ANCHORS = (128 / 600, 256 / 600, 512 / 600)
_BINS = 7
_MATCH_IOU = 0.5
_HARDEST = 128
_LEAST_SCORE = 0.001
_NMS_IOU = 0.3


class Rfcn(nn.Module):
    """Half of the channels propose regions, and half score them. Labels count from 1."""

    def __init__(self, sizes: PaperArchitecture, classes: int, pretrained: bool) -> None:
        super().__init__()
        self.side = sizes.side
        self.backbone = ResNetFeatures(sizes, pretrained)
        half = self.backbone.shapes[0][0] // 2
        anchors = AnchorGenerator([[share * sizes.side for share in _ANCHORS]], [[0.5, 1, 2]])
        self.rpn = RegionProposalNetwork(
            anchors,
            RPNHead(half, *anchors.num_anchors_per_location(), conv_depth=0),
            fg_iou_thresh=0.7,
            bg_iou_thresh=0.3,
            batch_size_per_image=256,
            positive_fraction=0.5,
            pre_nms_top_n={"training": 6000, "testing": 6000},
            post_nms_top_n={"training": 300, "testing": 300},
            nms_thresh=0.7,
        )
        # For each bin of a region: a correction of its box, and a vote for each class.
        self.votes = nn.Conv2d(half, (4 + 1 + classes) * _BINS**2, 1)
        self.box_coder = BoxCoder((10.0, 10.0, 5.0, 5.0))

    def _regions(
        self, levels: Sequence[Tensor], targets: list[dict[str, Tensor]] | None = None
    ) -> tuple[list[Tensor], Tensor, dict[str, Tensor]]:
        """Each image's regions, the mean of the votes in every region, and the RPN's losses."""
        proposing, scoring = levels[0].float().chunk(2, dim=1)
        # The RPN takes its stride from the image's size, which has to be a whole number of cells.
        canvas = torch.empty(0, *(cells * STRIDE for cells in scoring.shape[2:]))
        images = ImageList(canvas, [(self.side, self.side)] * len(scoring))
        # Corners need more digits than bfloat16 has.
        with torch.autocast(scoring.device.type, enabled=False):
            regions, losses = self.rpn(images, {"level": proposing}, targets)
            if targets:
                regions = [torch.cat([r, target["boxes"]]) for r, target in zip(regions, targets)]
            bins = ps_roi_align(self.votes(scoring), regions, _BINS, 1 / STRIDE, sampling_ratio=2)
        return regions, bins.mean((2, 3)), losses

    def losses(
        self, levels: Sequence[Tensor], targets: list[dict[str, Tensor]]
    ) -> dict[str, Tensor]:
        regions, votes, rpn = self._regions(levels, targets)
        per_image = zip(regions, votes.split([len(each) for each in regions]), targets)
        classes, boxes = torch.cat([self._hardest(*image) for image in per_image]).mean(0)
        return {"classes": classes, "boxes": boxes, "regions": torch.stack([*rpn.values()]).sum()}

    def _hardest(self, regions: Tensor, votes: Tensor, target: dict[str, Tensor]) -> Tensor:
        """The class loss and the box loss of the regions in which their sum is largest."""
        labels = regions.new_zeros(len(regions), dtype=torch.int64)
        box_loss = regions.new_zeros(len(regions))
        if len(target["boxes"]):
            overlaps, nearest = box_iou(regions, target["boxes"]).max(1)
            hit = overlaps >= _MATCH_IOU
            labels[hit] = target["labels"][nearest[hit]]
            wanted = self.box_coder.encode_single(target["boxes"][nearest[hit]], regions[hit])
            errors = functional.smooth_l1_loss(votes[hit, :4], wanted, reduction="none")
            box_loss[hit] = errors.sum(1)
        class_loss = functional.cross_entropy(votes[:, 4:], labels, reduction="none")
        losses = torch.stack([class_loss, box_loss], dim=1)
        return losses[losses.sum(1).argsort(descending=True)[:_HARDEST]]

    def find(self, levels: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """One image's labels, scores and boxes."""
        (regions,), votes, _ = self._regions(levels)
        boxes = self.box_coder.decode_single(votes[:, :4], regions).clamp(0, self.side)
        probabilities = votes[:, 4:].softmax(1)[:, 1:]
        rows, actions = torch.nonzero(probabilities > _LEAST_SCORE, as_tuple=True)
        labels, scores, boxes = actions + 1, probabilities[rows, actions], boxes[rows]
        kept = batched_nms(boxes, scores, labels, _NMS_IOU)[: len(regions)]
        return labels[kept], scores[kept], boxes[kept]
