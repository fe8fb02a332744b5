"""What a manifest's timing, and the lack of a warp graph, do to a stream."""

import pytest

import oad_models
import painted
from oad_models.manifest import Timing
from oad_models.streaming.runner import Runner


def play(timing, warp=True, settings=None, frames=45):
    """Someone who waves, and moves a pixel to the right on each frame."""
    base = painted.load().runner
    graphs = {name: spec for name, spec in base.manifest.graphs.items() if warp or name != "warp"}
    manifest = base.manifest.model_copy(update={"timing": timing, "graphs": graphs})
    stream = oad_models.Model(Runner(base.backend, manifest, 1), "painted").stream(settings)
    scenes = (painted.scene([((60 + n, 60, 120 + n, 200), "wave")]) for n in range(frames))
    return [stream.update(scene, n / 30) for n, scene in enumerate(scenes)]


@pytest.mark.parametrize(("first_step", "probability"), [(True, 0.9), (False, 0)])
def test_the_first_frame_is_scored_if_the_bundle_asks(first_step, probability):
    ((person,),) = (result.people for result in play(Timing(first_step=first_step), frames=1))
    assert person.actions["wave"] == pytest.approx(probability)


@pytest.mark.parametrize(("setting", "interval"), [(0, 10), (4, 4)])
@pytest.mark.parametrize("warp", [True, False])
def test_the_bundles_interval_holds_unless_one_is_set(setting, interval, warp):
    results = play(Timing(key_interval=10), warp, oad_models.StreamSettings(key_interval=setting))
    keys = [frame for frame, result in enumerate(results) if result.key_frame]
    assert keys == list(range(0, 45, interval))


def test_without_a_warp_the_tracker_carries_people_between_key_frames():
    results = play(Timing(key_interval=20), warp=False)
    assert all([person.id for person in result.people] == [1] for result in results)
    lefts = [result.people[0].box[0] for result in results]
    assert lefts[19] == lefts[0]
    assert lefts[39] == pytest.approx(lefts[0] + 39, abs=5)
