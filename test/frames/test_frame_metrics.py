"""Per-frame scores against scikit-learn, and against the paper's Eq. 15 and 16."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from oad_models import OadError
from oad_models.data.frame_sets.labelled import LabelledVideo
from oad_models.metrics.frames import calibrated_ap, portions, score_frames


def by_definition(truth, scores, ratio):
    hits = truth[np.argsort(-scores)]
    weighted = ratio * hits.cumsum()
    return (weighted / (weighted + (~hits).cumsum()))[hits].mean()


def video(*columns, ambiguous=()):
    targets = np.array(columns, bool).T
    return LabelledVideo("video", targets, np.isin(range(len(targets)), ambiguous))


@settings(max_examples=10)
@given(st.integers(0, 1000), st.floats(0.05, 0.9))
def test_ap_and_calibrated_ap_equal_their_definitions(seed, share):
    rng = np.random.default_rng(seed)
    truth = np.append(rng.random(58) < share, [True, False])
    scores = rng.random(60) + 0.3 * truth
    found = score_frames(
        [video(truth[:25]), video(truth[25:])], np.split(scores[:, None], [25]), ["action"]
    )
    assert found.mean_ap == pytest.approx(average_precision_score(truth, scores))
    assert found.mean_ap == pytest.approx(by_definition(truth, scores, 1))
    ratio = (~truth).sum() / truth.sum()
    assert found.mean_calibrated_ap == pytest.approx(by_definition(truth, scores, ratio))


def test_a_constant_score_has_a_calibrated_ap_of_one_half():
    assert calibrated_ap(np.arange(100) < 3, np.zeros(100)) == pytest.approx(0.5)


@given(st.integers(1, 60))
def test_every_tenth_has_a_step_of_a_run_and_every_step_a_tenth(length):
    truth = np.pad(np.ones(length, bool), 2)
    flags = portions(truth)
    assert (flags.any(axis=1) == truth).all()
    assert set(flags.sum(axis=0)) <= {max(length // 10, 1), -(-length // 10)}
    assert flags.sum() == max(length, 10)
    assert (np.diff(flags.argmax(axis=0)) >= 0).all()


def test_portions_show_a_late_detector_and_do_not_join_videos():
    ends, starts = np.arange(40) >= 20, np.arange(40) < 20
    late = np.where(np.arange(20) < 6, 0.0, 1.0)
    scores = [np.append(np.full(20, 0.5), late), np.append(late, np.full(20, 0.5))]
    found = score_frames([video(ends), video(starts)], [s[:, None] for s in scores], ["action"])
    assert found.by_portion == pytest.approx([0.5] * 3 + [1.0] * 7)


def test_ambiguous_steps_and_absent_classes_are_left_out():
    scores = [np.array([[0.9, 0], [0.8, 0], [0.1, 0]])]
    found = score_frames([video([0, 1, 0], [0, 0, 0], ambiguous=[0])], scores, ["seen", "unseen"])
    assert (found.steps, found.mean_ap, list(found.classes)) == (2, 1, ["seen"])
    with pytest.raises(OadError, match="nothing to score"):
        score_frames([video([0, 1, 0], [0, 0, 0], ambiguous=[1])], scores, ["seen", "unseen"])
