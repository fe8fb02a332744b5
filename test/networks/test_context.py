"""The context, its probe, and the parts that a benchmark's model may switch."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import oad_models
from oad_models.networks.acdnet.model import PARTS, ACDnet
from oad_models.networks.colar.model import probabilities
from oad_models.networks.context import REGIONS, ContextProbe
from oad_models.networks.detector import ActionDetector
from oad_models.networks.export import export
from oad_models.networks.graphs import ActGraph
from oad_models.networks.presets import PRESETS
from oad_models.training.tubes.probe import fit_probe

SMALL = replace(PRESETS["edge"], image_size=(64, 64), window=4, context=True, exclusive=True)


@pytest.mark.parametrize("head", [{}, {"beta": 0}, {"beta": 1}, {"gru": True}], ids=str)
@torch.no_grad()
def test_the_act_graph_gives_what_training_computes(head):
    torch.manual_seed(0)
    model = ActionDetector(replace(SMALL, **head), 3).eval()
    model.context.linear.weight.normal_(0, 0.1)
    graph = ActGraph(model)
    history, streamed, encoded, probed = torch.full_like(graph.example()["history"], 9), [], [], []
    for age in range(7):
        inputs = {name: torch.rand(each.shape) for name, each in graph.example().items()}
        inputs.update(crops=inputs["crops"] * 255, age=torch.full((1, 1), age), history=history)
        scores, motion, pooled, history = graph(**inputs)
        streamed.append(scores)
        encoded.append(model.person(motion, pooled, inputs["geometry"]))
        seen = (inputs[name] for name in ("appearance", "windows", "geometry"))
        probed.append(model.context(model.context.pool(*seen)))
    prior = model.context.prior(torch.stack(probed, dim=1))
    dynamic, static = (
        probabilities(each + prior, True) for each in model.colar(torch.stack(encoded, dim=1))[:2]
    )
    expected = torch.lerp(dynamic, static, float(model.sizes.beta))
    torch.testing.assert_close(torch.stack(streamed, dim=1), expected)
    assert (expected.sum(dim=2) < 1).all()


def test_each_region_reads_its_own_cells():
    # Two channels hold each cell's x and y.
    probe = ContextProbe((2, 8, 8), classes=1, window=1)
    parts = torch.zeros(1, len(PARTS), 8, 8)
    parts[0, PARTS.index("wrist"), 3, 5] = 1
    appearance = torch.cat([parts, probe.centres.T.reshape(1, 2, 8, 8)], dim=1)
    window, extent = torch.tensor([[0.25, 0, 1, 1]]), torch.tensor([[0.5, 0.5]])
    places = dict(zip(REGIONS, probe.pool(appearance, window, extent)[0].tolist()))
    expected = {
        "upper": (0.25, -0.25),
        "lower": (0.25, 0.25),
        "hands": (0.375, -0.125),
        "scene": (0, 0),
    }
    assert places == {name: pytest.approx(place, abs=0.02) for name, place in expected.items()}


@settings(max_examples=10)
@given(st.integers(0, 1000), st.floats(0.001, 1))
def test_the_probe_is_ridge_regression_on_the_other_folds(seed, penalty):
    torch.manual_seed(seed)
    probe, context = ContextProbe((5, 1, 1), 3, 1), torch.randn(90, len(REGIONS), 5)
    # Class 3 is a bystander, whom the probe leaves to Colar.
    classes = torch.cat([torch.arange(4), torch.randint(4, (86,))])
    targets = torch.eye(4, dtype=torch.int8)[classes, :3]
    unseen = fit_probe(probe, list(zip(context.split(30), targets.split(30))), penalty)
    features, shown = probe.features(context).numpy(), targets.numpy()
    weights = shown @ (1 / shown.sum(axis=0))
    for scores, rows in ((unseen[0], slice(30, None)), (probe(context[:30]), slice(None))):
        variance = np.cov(features[rows].T, aweights=weights[rows], ddof=0).trace()
        ridge = Ridge(penalty * variance * weights[rows].sum())
        ridge.fit(features[rows], shown[rows], weights[rows])
        centre = np.average(shown[rows], axis=0, weights=weights[rows])
        np.testing.assert_allclose(scores, ridge.predict(features[:30]) - centre, atol=2e-3)


@pytest.mark.parametrize("on", [True, False])
@torch.no_grad()
def test_the_scale_map_and_the_memory_switch_off(on):
    acdnet = ACDnet(replace(SMALL, scale_map=on, memory=on))
    for scale in acdnet.scales:
        scale.bias.fill_(2)
    old, new = ([torch.rand(1, *shape) for shape in acdnet.level_shapes] for _ in range(2))
    still, hidden = torch.zeros(1, 2, 8, 8), torch.zeros(1, 16, 8, 8)
    *levels, context = acdnet.approximate(old, still, hidden)
    torch.testing.assert_close([*levels, context], [*(each * (1 + on) for each in old[:3]), old[3]])
    blended = acdnet.aggregate(new, old, still, torch.ones(1))
    assert [torch.equal(*pair) for pair in zip(blended, new)] == [True, True, True, not on]


def test_a_model_without_warp_or_memory_exports_and_streams(tmp_path):
    model = ActionDetector(replace(SMALL, approximation=False, memory=False), 1)
    export(model, {"name": "plain", "actions": [{"name": "wave"}]}, tmp_path / "plain")
    stream = oad_models.load(tmp_path / "plain").stream(oad_models.StreamSettings(key_interval=2))
    results = [stream.update(np.zeros((48, 64, 3), np.uint8), n / 30) for n in range(3)]
    assert [result.key_frame for result in results] == [True, False, True]
