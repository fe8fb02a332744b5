from dataclasses import replace

import pytest
import torch
from torch import nn
from torchvision.ops import box_iou

from oad_models.networks.paper.model import PaperArchitecture, PaperDetector
from oad_models.training.paper.run import three_frame_features
from oad_models.training.paper.samples import Batch

RFCN = PaperArchitecture(detector="rfcn", backbone="resnet101.tv_in1k")


def pictures(count, sizes):
    generator = torch.Generator().manual_seed(0)
    coarse = torch.rand(count, 3, 10, 10, generator=generator) * 255
    return nn.functional.interpolate(coarse, sizes.side, mode="bilinear")


def millions(modules):
    return sum(p.numel() for module in modules for p in module.parameters(recurse=False)) / 1e6


@pytest.mark.parametrize(
    ("sizes", "approximation", "memory", "ours", "published"),
    [
        (PaperArchitecture(), False, False, 26.2, 26.8),
        (PaperArchitecture(), True, False, 65.4, 50.8),
        (PaperArchitecture(), True, True, 71.8, 57),
        (RFCN, False, False, 62.0, 60),
        (RFCN, True, False, 100.9, 85.7),
        (RFCN, True, True, 104.8, 89.6),
    ],
)
def test_the_counts_are_the_papers_but_for_transposed_convolutions(
    sizes, approximation, memory, ours, published
):
    with torch.device("meta"):
        model = PaperDetector(replace(sizes, approximation=approximation, memory=memory), 24)
    assert millions(model.modules()) == pytest.approx(ours, abs=0.05)
    counted = [module for module in model.modules() if not isinstance(module, nn.ConvTranspose2d)]
    assert millions(counted) == pytest.approx(published, rel=0.01 if approximation else 0.05)


def test_ssd_has_five_levels_and_8728_anchors(narrow):
    ssd = PaperDetector(narrow(), 2).detector
    levels = ssd.backbone(pictures(1, narrow()))
    assert [level.shape[1:] for level in levels] == ssd.backbone.shapes
    assert [level.shape[2] for level in levels] == [38, 19, 10, 5, 3]
    assert [len(each) for each in ssd(levels)] == [8728, 8728]
    assert ssd.anchors[0].tolist() == pytest.approx([-11, -11, 19, 19], abs=1e-3)


@torch.no_grad()
def test_the_warp_starts_as_a_copy_then_samples_backwards_and_scales(narrow):
    model, images = PaperDetector(narrow(), 2), pictures(2, narrow())
    carry, levels = model.propagation, model.detector.backbone(images[:1])
    for copy, level in zip(carry.approximate(levels, images[1:], images[:1])[0], levels):
        torch.testing.assert_close(copy, level, atol=1e-3, rtol=0)
    # One cell to the right: in FlowNetS's unit of 20 pixels, and then in cells.
    for branch, shift in zip(carry.flows, (300 / 38 / 20, 300 / 19 / 20, 1, 1, 1)):
        branch.bias[0] = shift
    for scale in carry.scales:
        scale.register_forward_hook(lambda _, __, output: output + 2)
    for moved, level in zip(carry.approximate(levels, images[1:], images[:1])[0], levels):
        expected = nn.functional.pad(3 * level[..., 1:], (0, 1))
        torch.testing.assert_close(moved, expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("detector", ["ssd", "rfcn"])
@pytest.mark.parametrize("frames", [(0, 0, 0), (0, 0, 2), (0, 3, 3), (0, 3, 4)])
@torch.no_grad()
def test_three_training_frames_give_the_features_of_online_inference(
    narrow, stirred, detector, frames
):
    model = stirred(narrow(detector))
    images = pictures(5, model.sizes)[: frames[2] + 1]
    *_, online = model.follow(images[:, None], 3)
    apart = torch.tensor([frames]).diff() > 0
    trained = three_frame_features(model, Batch(images[None, list(frames)], apart, []))
    torch.testing.assert_close(trained, online, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("detector", ["ssd", "rfcn"])
@pytest.mark.parametrize(
    ("off", "parts"),
    [
        ((), {"flownet", "flows", "scales", "memories"}),
        (("scale_map",), {"flownet", "flows", "memories"}),
        (("memory",), {"flownet", "flows", "scales"}),
        (("approximation",), {"flownet", "flows", "scales", "memories"}),
        (("approximation", "memory"), set()),
    ],
)
def test_each_part_switches_off_and_the_rest_gets_gradients(narrow, stirred, detector, off, parts):
    model = stirred(narrow(detector, **dict.fromkeys(off, False))).train()
    names = [name.split(".") for name, _ in model.named_parameters()]
    assert {name[1] for name in names if name[0] == "propagation"} == parts
    target = {"boxes": torch.tensor([[10.0, 20, 60, 90]]), "labels": torch.tensor([2])}
    batch = Batch(pictures(3, model.sizes)[None], torch.ones(1, 2, dtype=torch.bool), [target])
    sum(model.detector.losses(three_frame_features(model, batch), [target]).values()).backward()
    assert [name for name, p in model.named_parameters() if p.grad is None] == []


@pytest.mark.parametrize("detector", ["ssd", "rfcn"])
def test_a_head_learns_to_find_its_target_beside_an_empty_image(narrow, detector):
    torch.manual_seed(0)
    sizes = replace(narrow(detector), width=1 / 16)
    head = PaperDetector(sizes, 2).detector.train()
    levels = [torch.randn(2, *shape) for shape in head.backbone.shapes]
    box = torch.tensor([[0.2, 0.1, 0.7, 0.9]]) * sizes.side
    target = {"boxes": box, "labels": torch.tensor([2])}
    empty = {name: values[:0] for name, values in target.items()}
    optimiser = torch.optim.Adam(head.parameters(), 0.05 if detector == "rfcn" else 0.01)
    for _ in range(20):
        optimiser.zero_grad()
        sum(head.losses(levels, [target, empty]).values()).backward()
        optimiser.step()
    with torch.no_grad():
        labels, _, boxes = head.eval().find([level[:1] for level in levels])
    assert box_iou(boxes[labels == 2][:3], box).max() > 0.6


@pytest.mark.parametrize(("detector", "blocks"), [("ssd", 3), ("rfcn", 2)])
def test_only_the_first_blocks_freeze(narrow, detector, blocks):
    backbone = PaperDetector(narrow(detector), 2).detector.backbone
    backbone.freeze(blocks)
    frozen = {name[:7] for name, p in backbone.named_parameters() if not p.requires_grad}
    assert frozen == {f"trunk.{block}" for block in range(blocks)}
