"""The whole-frame Colar against plain loops, and the I3D against the ResNet it is inflated from."""

import numpy as np
import pytest
import timm
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import rel_entr, softmax

from oad_models import OadError
from oad_models.networks.colar.frames import FrameColar, FrameStream, HeadSizes, frame_losses
from oad_models.networks.i3d import I3D, I3DSizes
from oad_models.networks.saved import read_network, save_network
from oad_models.training.frames.i3d_weights import inflate, load_checkpoint

INPUTS, CLASSES = 7, 3
TINY = I3DSizes(size=64, width=2, inflated=False)


def make(window=5):
    torch.manual_seed(window)
    colar = FrameColar(HeadSizes(12, window, 4), INPUTS, CLASSES).requires_grad_(False)
    colar.static.exemplars.normal_(0, 3)
    return colar


def linear(layer, rows):
    return rows @ layer.weight.numpy().T + layer.bias.numpy()


def block(both, window):
    """Every step's value, with the newest one's consultation added to its own."""
    keys, values = np.split(both, 2, axis=1)
    keys = keys / np.linalg.norm(keys, axis=1, keepdims=True)
    values[-1] += softmax(keys[-window:] @ keys[-1]) @ values[-window:]
    return values.clip(0)


def test_the_dynamic_branch_has_two_blocks_in_which_only_the_newest_step_consults():
    colar = make()
    steps = torch.randn(colar.context, INPUTS) * 3
    first = np.pad(block(linear(colar.first, steps.numpy()), 5), ((2, 0), (0, 0)))
    taps = np.hstack([first[:-2], first[1:-1], first[2:]])
    second = block(linear(colar.dynamic.key_and_value.taps, taps), 5)
    dynamic, static = colar(steps[None], torch.zeros(1, colar.context, dtype=torch.bool))
    np.testing.assert_allclose(dynamic[0], linear(colar.dynamic.classify, second[-1]), atol=1e-4)
    fused = 0.3 * softmax(static[0].numpy()) + 0.7 * softmax(dynamic[0].numpy())
    np.testing.assert_allclose(colar.fuse(dynamic, static)[0], fused, atol=1e-6)


@settings(max_examples=15)
@given(st.integers(2, 8), st.integers(1, 20))
def test_the_stream_equals_the_window_from_the_first_step(window, length):
    colar = make(window)
    stream, steps = FrameStream(colar), torch.randn(2, length, INPUTS)
    past = stream.start(2)
    for age in range(length):
        found, past = stream(steps[:, age], past, torch.full((2, 1), age))
        places = torch.arange(age + 1 - colar.context, age + 1)
        expected = colar.fuse(*colar(steps[:, places.clamp(min=0)], (places < 0).expand(2, -1)))
        torch.testing.assert_close(found, expected)


def test_the_losses_are_equations_11_and_12():
    logits = np.random.default_rng(0).normal(0, 2, (2, 3, 4))
    targets = np.array([[0.0, 1, 0, 0], [0, 0, 0, 1], [1, 0, 1, 0]])
    (first, second), shares = softmax(logits, axis=-1), targets / [[1], [1], [2]]
    expected = {
        "dynamic": -(shares * np.log(first)).sum() / 3,
        "static": -(shares * np.log(second)).sum() / 3,
        "consistency": (rel_entr(first, second) + rel_entr(second, first)).sum() / 3,
    }
    found = frame_losses(*torch.tensor(logits), torch.tensor(targets))
    assert {name: term.item() for name, term in found.items()} == pytest.approx(expected)


@torch.no_grad()
def test_an_inflated_i3d_gives_the_resnets_features_for_a_still_video():
    torch.manual_seed(0)
    resnet = timm.create_model("resnet50", num_classes=0, zero_init_last=False).eval()
    i3d, image = I3D(I3DSizes(64, 64, True)).eval(), torch.randint(256, (1, 64, 64, 3)).byte()
    inflate(i3d, resnet)
    mean, spread = (torch.tensor(resnet.pretrained_cfg[name]) for name in ("mean", "std"))
    expected = resnet(((image / 255 - mean) / spread).permute(0, 3, 1, 2))
    found = i3d(i3d.trunk(image[:, None].expand(1, 8, 64, 64, 3)))
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-4 * float(expected.max()))


def test_a_checkpoint_in_mmaction2s_layout_is_loaded(tmp_path):
    source, i3d = I3D(TINY).state_dict(), I3D(TINY)
    assert source["conv1.conv.weight"].shape[2:] == (5, 7, 7)
    assert source["layer3.0.downsample.bn.running_var"].shape == (32,)
    weights = {f"backbone.{name}": tensor for name, tensor in source.items()}
    weights["cls_head.fc_cls.bias"] = torch.zeros(400)
    torch.save({"meta": {"epoch": 100}, "state_dict": weights}, tmp_path / "i3d.pth")
    load_checkpoint(i3d, tmp_path / "i3d.pth")
    torch.testing.assert_close(i3d.state_dict(), source)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"conv1.conv.weight": torch.zeros(2, 3, 7, 7)}, r"conv1.conv.weight is \(2, 3, 7, 7\)"),
        ({"layer2.1.non_local_block.g.conv.bias": torch.zeros(2)}, "unknown layer2.1.non_local"),
        ({"state_dict": {}}, r"it lacks conv1.conv.weight \(and \d+ more\)"),
        ({"meta": TINY}, "not a PyTorch checkpoint of plain tensors"),
    ],
)
def test_another_checkpoint_is_refused(tmp_path, change, message):
    i3d = I3D(TINY)
    torch.save({**i3d.state_dict(), **change}, tmp_path / "other.pth")
    with pytest.raises(OadError, match=message):
        load_checkpoint(i3d, tmp_path / "other.pth")


def test_a_saved_network_is_never_replaced_and_its_damage_is_named(tmp_path):
    folder, layer = tmp_path / "model", torch.nn.Linear(2, 3)
    save_network(folder, layer, "frames", "hdd", ["turn"], {"inputs": 2})
    with pytest.raises(OadError, match="already exists"):
        save_network(folder, torch.nn.Linear(2, 3), "frames", "hdd", ["turn"], {})
    saved = read_network(folder)
    torch.testing.assert_close(saved.weights, dict(layer.state_dict()))
    with pytest.raises(OadError, match="weights do not fit"):
        saved.load_into(torch.nn.Linear(3, 3))
    (folder / "weights.safetensors").write_bytes(b"cut")
    with pytest.raises(OadError, match=r"weights\.safetensors is damaged"):
        saved.load_into(layer)
    (folder / "model.json").write_text("[]")
    with pytest.raises(OadError, match=r"model\.json is damaged"):
        read_network(folder)
