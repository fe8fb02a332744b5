"""Colar's equations against plain loops, and its streaming form against its windowed one."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, rel_entr, softmax

from oad_models.networks.colar.model import Colar, colar_loss
from oad_models.networks.presets import PRESETS
from oad_models.training.exemplars import choose_exemplars

CHANNELS, CLASSES = 12, 3


def make(seed=0, window=5, dilations=(1, 2)):
    torch.manual_seed(seed)
    sizes = replace(
        PRESETS["edge"],
        step_channels=CHANNELS,
        window=window,
        dilations=tuple(dilations),
        exemplars_per_class=4,
    )
    colar = Colar(sizes, CLASSES).eval().requires_grad_(False)
    colar.static.exemplars.normal_(0, 3)
    return colar


def linear(layer, vector):
    return layer.weight.numpy() @ vector + layer.bias.numpy()


def cosine(first, second):
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


def test_dynamic_branch_is_equations_1_to_4():
    branch, features = make().dynamic, torch.randn(9, CHANNELS) * 3
    projected = [np.zeros(CHANNELS)] * 2
    projected += [linear(branch.project[0], feature).clip(0) for feature in features.numpy()]
    both = [
        linear(branch.key_and_value.taps, np.concatenate(projected[t : t + 3])) for t in range(9)
    ]
    keys, values = np.split(np.array(both), 2, axis=1)
    for t, logits in enumerate(branch(features[None])[0]):
        window = range(max(t - 4, 0), t + 1)
        attention = softmax([cosine(keys[t], keys[earlier]) for earlier in window])
        history = sum(weight * values[earlier] for weight, earlier in zip(attention, window))
        expected = linear(branch.classify, (values[t] + history).clip(0))
        np.testing.assert_allclose(logits, expected, atol=1e-4)


def test_static_branch_is_equations_5_to_10():
    branch, feature = make().static, torch.randn(CHANNELS) * 3
    key, value = (linear(layer, feature.numpy()) for layer in (branch.step_key, branch.step_value))
    per_class = []
    for group in branch.exemplars.numpy():
        attention = softmax([cosine(key, linear(branch.exemplar_key, one)) for one in group])
        per_class.append(attention @ [linear(branch.exemplar_value, one) for one in group])
    weights = softmax([linear(branch.class_weight, vector)[0] for vector in per_class])
    expected = linear(branch.classify, np.concatenate([value, weights @ per_class]).clip(0))
    np.testing.assert_allclose(branch(feature[None])[0], expected, atol=1e-4)


def test_fusion_is_equation_14():
    colar, (dynamic, static) = make(), np.array([[2.0, -1.0], [0.5, 3.0]])
    expected = colar.beta * expit(static) + (1 - colar.beta) * expit(dynamic)
    np.testing.assert_allclose(colar.fuse(torch.tensor(dynamic), torch.tensor(static)), expected)


def test_loss_is_equations_11_to_13_and_skips_masked_labels():
    dynamic, static = np.random.default_rng(0).normal(0, 2, (2, 6))
    targets, weights = np.array([1.0, 0, 0, 1, 1, 0]), np.array([1.0, 1, 0, 1, 0, 1])
    truth, first, second = (np.stack([p, 1 - p]) for p in (targets, expit(dynamic), expit(static)))
    entropies = rel_entr(truth, first) + rel_entr(truth, second)
    divergences = rel_entr(first, second) + rel_entr(second, first)
    expected = (entropies + 0.7 * divergences).sum(axis=0)[weights > 0].mean()
    found = colar_loss(*map(torch.tensor, (dynamic, static, targets, weights)), consistency=0.7)
    assert found.item() == pytest.approx(expected)


@settings(max_examples=20)
@given(
    st.integers(0, 1000),
    st.integers(2, 8),
    st.lists(st.integers(1, 4), max_size=3),
    st.integers(1, 30),
)
def test_one_step_at_a_time_equals_the_window(seed, window, dilations, length):
    colar = make(seed, window, dilations)
    steps = torch.randn(2, length, CHANNELS)
    dynamic, static, embeddings = colar(steps)
    # Whatever the slot's last owner left behind must not matter.
    history = torch.full((2, sum(colar.rows), CHANNELS), torch.nan)
    for age in range(length):
        scores, embedding, history = colar.step(steps[:, age], history, torch.full((2, 1), age))
        torch.testing.assert_close(scores, colar.fuse(dynamic, static)[:, age])
        torch.testing.assert_close(embedding, embeddings[:, age])


def test_exemplars_are_real_steps_from_each_cluster_of_their_class():
    torch.manual_seed(0)
    centres = torch.tensor([[0.0, 10], [0, 20], [10, 0], [20, 0]])
    embeddings = centres.repeat_interleave(30, dim=0) + torch.randn(120, 2) * 0.3
    targets = (torch.arange(120) < 60).long()[:, None]
    action, background = choose_exemplars(embeddings, targets, per_class=2)
    found = torch.cat([group[group.sum(dim=1).argsort()] for group in (action, background)])
    torch.testing.assert_close(found, centres, atol=0.3, rtol=0)
    assert all((embeddings == exemplar).all(dim=1).any() for exemplar in found)
