"""Groups fits into tasks, so that they share their work and yet keep every worker busy."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable
from itertools import islice

from swarm_search._evaluation.route import family_of
from swarm_search._records import Fit, Mode

# Quick fits are sent to another process several at a time, as joblib would send them.
SECONDS_A_TASK = 0.1


def by_candidate(fits: Iterable[Fit]) -> list[list[Fit]]:
    """The versions of one candidate on one fold stay together, and count as one fit."""
    groups = defaultdict(list)
    for fit in fits:
        groups[fit.trial.number, fit.fold, fit.mode].append(fit)
    return list(groups.values())


class Families:
    def __init__(self, n_splits: int, n_workers: int) -> None:
        self._n_splits, self._n_workers = n_splits, n_workers
        self.seconds_a_fit = SECONDS_A_TASK  # lately

    def group(self, fits: list[Fit], may_be_long: bool) -> deque[list[Fit]]:
        """Each family's folds come together, so that trials become complete one after another."""
        tasks = self._group(fits, may_be_long)
        if may_be_long and len(tasks) < 2 * self._n_workers - 1:
            return self._group(fits, widely=False)
        return tasks

    def _group(self, fits: list[Fit], widely: bool) -> deque[list[Fit]]:
        families: dict[Hashable, dict[int, list[Fit]]] = defaultdict(lambda: defaultdict(list))
        for fit in fits:
            family = fit if fit.mode is Mode.CHECK else family_of(fit.trial, widely)
            families[family, fit.mode][fit.fold].append(fit)
        return deque(family for folds in families.values() for family in folds.values())

    def next_batch(self, queue: deque[list[Fit]]) -> list[Fit]:
        """The first task, with more on its fold if they are quick."""
        batch = queue.popleft()
        first, room = batch[0], SECONDS_A_TASK / max(self.seconds_a_fit, 1e-4)
        room = min(room, len(queue) / (2 * self._n_workers))
        for task in list(islice(queue, int(room) * self._n_splits)):
            is_alike = (task[0].fold, task[0].mode) == (first.fold, Mode.FASTEST) == first[1:3]
            if is_alike and len(batch) + len(task) <= room:
                queue.remove(task)
                batch += task
        return batch
