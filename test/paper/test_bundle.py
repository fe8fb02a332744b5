import runpy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import oad_models
from oad_models import OadError, bundle
from oad_models.backends import reference
from oad_models.backends.tensorrt.folding import load_folded
from oad_models.evaluation.paper import detect_clips, read_model
from oad_models.streaming.frame import Frame
from oad_models.streaming.observation import observe
from oad_models.training.paper.run import write


@pytest.fixture(scope="module")
def exported(narrow, stirred, tubes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper") / "bundle"
    write(stirred(narrow()), tubes, folder)
    return bundle.read(folder)


def test_the_graphs_suit_tensorrt_85(exported, root):
    faults = runpy.run_path(str(root / "test/tensorrt/test_operators.py"))["faults"]
    for graph in exported.manifest.graphs:
        assert list(faults(load_folded(exported.graph_path(graph)))) == [], graph


def test_onnx_runtime_passes_the_self_check(exported):
    backend = oad_models.load(exported.folder, "onnxruntime", threads=1).runner.backend
    for graph, spec in exported.manifest.graphs.items():
        expected = reference.read(exported, graph)
        worst, _ = reference.worst_error(spec, lambda x, g=graph: backend.run(g, x), expected)
        assert worst < reference.TOLERANCES["fp32"], graph


def test_the_stream_computes_what_the_papers_protocol_does(exported, tubes, monkeypatch):
    model, network = oad_models.load(exported.folder, threads=1), read_model(exported.folder)
    run, seen = model.runner.run, []

    def spy(graph, inputs):
        seen.append(run(graph, inputs))
        return seen[-1]

    monkeypatch.setattr(model.runner, "run", spy)
    frames, stream = list(tubes.train[0].frames())[:8], model.stream()
    images = (torch.tensor(Frame(x, (300, 300)).rgb).permute(2, 0, 1)[None].float() for x in frames)
    with torch.no_grad():
        expected = [network.detector(levels) for levels in network.follow(images, 3)]
    for index, (rgb, (boxes, actions)) in enumerate(zip(frames, expected)):
        result = stream.update(rgb, index / 25)
        found = next(each["detections"] for each in reversed(seen) if "detections" in each)
        np.testing.assert_allclose(found[:, :4], boxes, atol=0.05, rtol=1e-3)
        np.testing.assert_allclose(found[:, 4], actions.sum(1), atol=1e-3)
        assert result.key_frame == (index % 3 == 0)
        assert max(sum(person.actions.values()) for person in result.people) > 0.99


@pytest.mark.parametrize(
    ("off", "graphs", "keys"),
    [
        (("memory",), {"key", "warp", "act1", "act4"}, [True, False, False, True]),
        (("memory", "approximation"), {"key", "act1", "act4"}, [True] * 4),
    ],
)
def test_a_model_with_parts_off_streams(narrow, stirred, tubes, tmp_path, off, graphs, keys):
    write(stirred(narrow(**dict.fromkeys(off, False))), tubes, tmp_path / "bundle")
    model = oad_models.load(tmp_path / "bundle", "onnxruntime", threads=1)
    stream = model.stream()
    results = [stream.update(rgb, n / 25) for n, rgb in zip(range(4), tubes.train[0].frames())]
    assert set(model.manifest.graphs) == graphs
    assert [result.key_frame for result in results] == keys
    assert all(result.people for result in results)
    if "warp" not in graphs:
        with pytest.raises(OadError, match="has no feature approximation"):
            detect_clips(tmp_path / "bundle", tubes.train, key_interval=5)


@pytest.fixture(scope="module")
def act(narrow, stirred):
    return stirred(narrow()).graphs()["act1"]


@given(st.integers(0, 100), st.integers(0, 200), st.integers(10, 45), st.integers(10, 95))
def test_a_person_gets_the_actions_of_the_anchors_on_them(act, left, top, width, height):
    box = np.array([[left, top, left + width, top + height]], float)
    frame = Frame(np.zeros((240, 320, 3), np.uint8), (300, 300))
    seen = observe((frame, frame), box, box, 0.04, 1)
    anchors = np.zeros(act.appearance_shape, np.float32)
    anchors[0] = [*box[0] / 150 - 1, 0.2, 0.6]
    anchors[1] = [*(box[0] + np.tile([0.6 * width, 0], 2)) / 150 - 1, 1, 0]
    inputs = {"windows": seen.windows, "geometry": seen.geometry, "appearance": anchors}
    np.testing.assert_allclose(act.run(inputs)["scores"], [[0.25, 0.75]], atol=1e-3)
    anchors[0] = 0
    assert not act.run(inputs)["scores"].any()


def test_the_robots_model_has_no_papers_protocol(tubes):
    with pytest.raises(OadError, match="is not a model of the paper's ACDnet"):
        detect_clips(bundle.DEFAULT, tubes.train)
