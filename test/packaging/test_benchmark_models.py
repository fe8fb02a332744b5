"""The bundles behind the JHMDB figures."""

from itertools import islice

import numpy as np
import pytest
import torch
from transformers import Dinov2Model

import oad_models
from oad_models import OadError, bundle, hub
from oad_models.networks.acdnet import dinov2
from oad_models.video import read_frames
from oad_ros.commands import main


@pytest.fixture(scope="module")
def backbone_file():
    try:
        return hub.download(dinov2.SOURCE)
    except OadError as error:
        pytest.skip(str(error))


def play(model, clip):
    """Each frame's boxes and probabilities."""
    stream = model.stream()
    results = (stream.update(rgb, stamp / 3) for rgb, stamp in islice(read_frames(clip), 7))
    return [[(*p.box, *p.actions.values()) for p in result.people] for result in results]


def assert_same(played, expected):
    assert expected[0], "nobody is found in the first frame"
    assert 0 < sum(expected[0][0][4:]) <= 1
    for people, wanted in zip(played, expected):
        np.testing.assert_allclose(people, wanted, rtol=1e-3, atol=5e-3)


def test_the_edge_bundle_streams_as_pytorch_does(root, short_clip):
    folder = root / "benchmarks/models/jhmdb-edge"
    assert_same(*(play(oad_models.load(folder, name), short_clip) for name in ("auto", "torch")))


def test_the_accurate_bundle_borrows_its_backbone_until_it_is_exported(
    root, short_clip, backbone_file, tmp_path, monkeypatch
):
    folder = root / "benchmarks/models/jhmdb-accurate"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert not (folder / bundle.BACKBONE).exists()
    borrowed = play(oad_models.load(folder), short_clip)
    assert main(["export", "--model", str(folder), "--out", str(tmp_path / "whole")]) == 0
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    monkeypatch.delattr(hub, "download")
    assert_same(play(oad_models.load(tmp_path / "whole", "onnxruntime"), short_clip), borrowed)


@torch.no_grad()
def test_the_backbone_equals_the_one_in_transformers(backbone_file):
    ours = dinov2.Dinov2(64, 96)
    ours.load(backbone_file)
    rgb = torch.rand(1, 3, 64, 96, generator=torch.Generator().manual_seed(0)) * 255
    image = torch.nn.functional.interpolate(
        (rgb - ours.mean) / ours.spread, (56, 84), mode="bilinear"
    )
    theirs = Dinov2Model.from_pretrained(dinov2.SOURCE.repository)(image).last_hidden_state[:, 1:]
    last = ours(rgb)[:, -dinov2.WIDTH :].flatten(2).transpose(1, 2)
    torch.testing.assert_close(last, theirs, atol=1e-3, rtol=1e-3)
