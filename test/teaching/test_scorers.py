import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oad_models
import painted
from oad_models import StreamSettings
from oad_models.manifest import ActionSpec
from oad_models.streaming.events import EventTracker
from oad_models.streaming.results import Person
from oad_models.streaming.runner import Runner
from oad_models.teaching.embedding import embed
from oad_models.teaching.fitting import fit
from oad_models.teaching.separation import peak, raises
from oad_models.teaching.teacher import THRESHOLD, new_action
from oad_models.teaching.trail import MEANS, Trail
from oad_models.teaching.watching import Actor, Steps

seeds = st.integers(0, 2**31).map(np.random.default_rng)
NONE = np.zeros((0, 40))


@given(seeds)
def test_a_trail_starts_at_the_first_embedding_and_forgets_it(rng):
    first, later = rng.normal(size=(2, 5)).astype(np.float32)
    trail = Trail()
    np.testing.assert_allclose(trail.update(first), np.tile(first, 2))
    last = [trail.update(later) for _ in range(100)][-1]
    np.testing.assert_allclose(last, np.tile(later, 2), atol=1e-4)


@settings(max_examples=4)
@given(seeds)
def test_a_look_alike_is_rejected_once_it_is_a_counter_example_or_another_taught_action(rng):
    action = rng.normal(size=40) * 2
    look_alike = action + rng.normal(size=40)
    bank = rng.normal(size=(600, 40))

    def near(centre):
        return centre + rng.normal(size=(60, 40)) * 0.4

    plain = fit(near(action), bank, NONE, 1)
    assert np.median(plain(near(action))) > THRESHOLD > plain(rng.normal(size=(200, 40))).max()
    for warned in (
        fit(near(action), bank, near(look_alike), 1),
        fit(near(action), bank, NONE, 1, [fit(near(look_alike), bank, NONE, 1)]),
    ):
        assert np.median(warned(near(action))) > THRESHOLD
        assert np.median(warned(near(look_alike))) < np.median(plain(near(look_alike))) / 2


@given(st.lists(st.floats(0, 1), max_size=20), st.floats(0.01, 1))
def test_a_peak_reaches_a_threshold_exactly_when_an_event_starts(scores, threshold):
    action = ActionSpec(name="bow", threshold=threshold, start_after=0.3)
    tracker = EventTracker([action], repeat=9)
    events = [
        tracker.update([Person(1, (0, 0, 1, 1), 1, {"bow": score})], step / 10)
        for step, score in enumerate(scores)
    ]
    assert any(events) == (peak(np.array(scores), action, 0.1) >= threshold)


@pytest.mark.parametrize(("run_up", "blamed"), [(5, True), (10, False)])
def test_an_example_is_not_blamed_for_what_the_person_did_before_it(run_up, blamed):
    walking = np.repeat([[0.0], [0.9]], [5, 15], axis=0)
    actor = Actor(Steps(*[NONE] * 4, walking), run_up, people=1, across=0.5, height=0.5)
    assert raises(actor, 0, ActionSpec(name="walk"), 0.1) == blamed


@pytest.fixture
def models():
    """The painted model, and the same after learning that a dim person is idling."""
    base = painted.load()
    maps = painted.body_maps(np.array([[0.1, 0.1], [0.9, 0.1], [0.1, 0.9]]))
    embeddings = embed(**maps, geometry=np.tile([0.34, 0.8] + [0] * 9, (3, 1)))
    idle, *others = (np.tile(embedding, (50, MEANS)) for embedding in embeddings)
    scorer = fit(idle, np.vstack(others), idle[:0], 1)
    actions = [*base.manifest.actions, new_action("idle")]
    runner = Runner(base.runner.backend, base.manifest.model_copy(update={"actions": actions}), 1)
    return base, oad_models.Model(runner, "painted", taught=[scorer])


def play(model, settings=None):
    people = [((30, 60, 90, 200), "wave"), ((200, 60, 260, 200), "idle")]
    stream = model.stream(settings)
    return [stream.update(painted.scene(people, seed=n), n / 10) for n in range(20)]


def test_a_taught_action_starts_for_the_one_who_does_it_and_changes_no_other_score(models):
    before, after = map(play, models)
    for old, new in zip(before, after):
        assert [{name: p.actions[name] for name in painted.ACTIONS} for p in new.people] == [
            person.actions for person in old.people
        ]
    starts = [event for result in after for event in result.events if event.phase == "start"]
    assert sorted((event.action, event.box[0] > 150) for event in starts) == [
        ("idle", True),
        ("wave", False),
    ]


def test_a_taught_action_can_be_switched_off(models):
    results = play(models[1], StreamSettings(actions=["wave"], thresholds={"idle": 0.1}))
    assert {event.action for result in results for event in result.events} == {"wave"}
