"""Runs Colar's steps. Each person has a slot in a batch, whose history stays on the device."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from oad_models.streaming.perception import Step
from oad_models.streaming.runner import Runner
from oad_models.teaching.embedding import embed
from oad_models.teaching.scorer import Scorer
from oad_models.teaching.trail import Trail


class _Batch:
    def __init__(self, runner: Runner, graph: str) -> None:
        self._runner, self._graph = runner, graph
        self.slots: list[int | None] = [None] * runner.manifest.graphs[graph].batch
        self._inputs = runner.blank_inputs(graph)
        self._inputs.setdefault("age", np.zeros(len(self.slots)))

    def seat(self, person: int) -> None:
        slot = self.slots.index(None)
        self.slots[slot] = person
        self._inputs["age"][slot] = 0

    def step(
        self, step: Step, rows: dict[int, int], describe: bool
    ) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """Each seated person's probabilities and, with `describe`, their embedding."""
        seated = {slot: person for slot, person in enumerate(self.slots) if person is not None}
        slots, taken = list(seated), [rows[person] for person in seated.values()]
        inputs = self._inputs
        for name, values in vars(step.observation).items():
            if name in inputs:
                inputs[name][slots] = values[taken]
        inputs["appearance"] = step.appearance
        outputs = self._runner.run(self._graph, inputs)
        inputs["history"] = outputs.get("next_history")
        # Any age past the window is the same, and a small number stays exact in FP16.
        inputs["age"] = np.minimum(inputs["age"] + 1, 1000)
        scores = outputs["scores"]
        embeddings = scores[:, :0]
        if describe:
            embeddings = embed(outputs["motion"], outputs["pooled"], inputs["geometry"])
        return {person: (scores[slot], embeddings[slot]) for slot, person in seated.items()}


class ActionScorer:
    """`descriptors` are the last step's, by id. They are made only if something reads them."""

    def __init__(self, runner: Runner, taught: Sequence[Scorer], describe: bool) -> None:
        self._runner, self._taught, self._describe = runner, taught, describe or bool(taught)
        self._graphs = runner.manifest.graphs_for("act")
        self.reset()

    def reset(self) -> None:
        self._batches: list[_Batch] = []
        self._trails: dict[int, Trail] = {}
        self.descriptors: dict[int, np.ndarray] = {}

    def update(self, step: Step) -> dict[int, np.ndarray]:
        """Each person's probabilities, by id. Whoever is absent loses their history."""
        rows = {person: row for row, person in enumerate(step.ids)}
        for batch in self._batches:
            batch.slots = [person if person in rows else None for person in batch.slots]
        seated = {person for batch in self._batches for person in batch.slots}
        for person in step.ids:
            if person not in seated:
                self._batch_with_room().seat(person)
        outputs: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        for batch in self._batches:
            if any(batch.slots):
                outputs.update(batch.step(step, rows, self._describe))
        scores = {person: row for person, (row, _) in outputs.items()}
        if self._describe:
            self._trails = {person: self._trails.get(person) or Trail() for person in outputs}
            self.descriptors = {
                person: self._trails[person].update(embedding)
                for person, (_, embedding) in outputs.items()
            }
        if self._taught:
            described = np.array(list(self.descriptors.values()))
            taught = np.array([scorer(described) for scorer in self._taught]).T
            return dict(zip(scores, np.hstack([list(scores.values()), taught])))
        return scores

    def _batch_with_room(self) -> _Batch:
        for batch in self._batches:
            if None in batch.slots:
                return batch
        # Small batches come first, so one or two people do not pay for empty slots.
        graph = self._graphs[min(len(self._batches) // 2, len(self._graphs) - 1)]
        self._batches.append(_Batch(self._runner, graph))
        return self._batches[-1]
