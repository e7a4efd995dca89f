"""The loop of a search, and its closing."""

import math
import time
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from swarm_search import _confirmation, _next_fits, _racing
from swarm_search._checkpoint.checkpoint import Checkpoint
from swarm_search._history import History
from swarm_search._records import Fit, Trial
from swarm_search._report.progress import Progress
from swarm_search._report.table import Table
from swarm_search._sampling.sampler import Sampler
from swarm_search._space.space import Space
from swarm_search._workers.scheduler import Scheduler


@dataclass
class Loop:
    history: History
    space: Space
    workers: Scheduler
    checkpoint: Checkpoint
    progress: Progress
    budget: int
    may_converge: bool
    new_sampler: Callable[[], Sampler] | None  # None for a grid that is run whole
    fold_order: list[int] | None  # None without racing
    choose: Callable[[Table], int | None]  # the winner's row
    started: float  # as by ``time.time``, as is the next
    deadline: float
    refit_early: Callable[[Trial], None] | None = None  # while workers confirm the likely winner
    stop_reason: str = field(default="exhausted", init=False)

    def run(self) -> tuple[Table, int | None]:
        if self.new_sampler is None:
            self._score(self.space.whole_grid())
        else:
            self._search(self.new_sampler())
        table, winner = self._close()
        self.workers.drain()
        return self._run_again(table, winner) if self.history.disagreement else (table, winner)

    def _search(self, sampler: Sampler) -> None:
        history, budget = self.history, self.budget
        while True:
            n_tried, points = len(history.trials), np.empty((0, 0))
            if not self._should_stop():
                points = sampler.ask(budget - n_tried, n_tried / budget, history.tried)
            trials = [self.space.decode(point) for point in points]
            # Stored work comes first. With the same settings, it is what the sampler asks for.
            if stored := self.checkpoint.instead_of(trials, history.tried):
                trials, points = stored
            if not trials:
                return
            self._score(trials, are_stored=bool(stored))
            sampler.tell(points, *_next_fits.estimates(history, trials))

    def _should_stop(self) -> bool:
        history = self.history
        progress = ((g.n_trials, g.best_score, g.standard_error) for g in history.generations)
        if self._is_late() and history.leader is not None:
            self.stop_reason = "max_time"
        elif len(history.trials) >= self.budget:
            self.stop_reason = "budget"
        elif self.may_converge and _racing.has_converged([*progress], self.budget):
            self.stop_reason = "converged"
        else:
            self.stop_reason = "exhausted"  # which stands if the sampler finds no more
        return self.stop_reason != "exhausted"

    def _score(self, generation: list[Trial], are_stored: bool = False) -> None:
        history, order = self.history, self.fold_order
        self.workers.route(generation)
        history.add(generation)
        if are_stored:
            for fit, result in self.workers.load(_next_fits.remaining(history, generation)):
                history.record(fit, result)
        else:
            self.checkpoint.note_generation(generation)
        if order and history.metrics.best_mean_wins:  # a callable scorer may have changed that
            ahead = partial(_next_fits.likely, history, order, generation, self.workers.peek)
            while self._make_fits(_next_fits.racing(history, order, generation), ahead):
                pass
        else:
            self._make_fits(_next_fits.remaining(history, generation))
        if self._is_late():
            self._finish_one(generation)
        history.end_generation(self.elapsed(), self.workers.n_fits)
        self.progress.advance(history)

    def _finish_one(self, generation: list[Trial]) -> None:
        """Whatever the clock says, go on until there is a trial to return."""
        if any(map(self.history.is_open, generation)):
            self.stop_reason = "max_time"
        for row in np.argsort(-_next_fits.estimates(self.history, generation)[0], kind="stable"):
            if self.history.leader is None:
                self._make_fits(_next_fits.remaining(self.history, [generation[row]]), timed=False)

    def _close(self) -> tuple[Table, int | None]:
        """Run fits until no dropped trial, and no shortcut's error, could change the winner."""
        history, n_seen = self.history, -1
        while True:
            if history.n_recorded > n_seen:  # a check that agrees changes no score
                while self.fold_order and self._make_fits(
                    _next_fits.reviving(history, self.fold_order)
                ):
                    history.extend_last_generation(self.elapsed(), self.workers.n_fits)
                table, n_seen = Table(history), history.n_recorded
                row = self.choose(table)
            if history.disagreement or not self._confirm(table, row):
                return table, row

    def _confirm(self, table: Table, row: int | None) -> bool:
        """Whether any fit was needed."""
        history = self.history
        if row is not None:
            winner = table.rows[row]
            fits = _next_fits.remaining(history, [winner]) or _confirmation.of_winner(
                history, winner
            )
            meanwhile = self.refit_early and partial(self.refit_early, winner)
            if self._make_fits(fits, timed=False, meanwhile=meanwhile):
                return True
            is_exhaustive = not (self.new_sampler or self.fold_order)
            if is_exhaustive and self._make_fits(_confirmation.of_grid(history, table.means[row])):
                return True
        return self._make_fits(_confirmation.of_other_shortcuts(history))

    def _run_again(self, table: Table, row: int | None) -> tuple[Table, int | None]:
        """A shortcut was wrong, so all that followed from its scores is in doubt."""
        warnings.warn(str(self.history.disagreement), RuntimeWarning, stacklevel=2)
        self.history, self.workers.use_shortcuts = self.history.emptied(), False
        if self._is_late() and row is not None:
            self._score([table.rows[row]])
            return self._close()
        return self.run()

    def _make_fits(
        self,
        fits: list[Fit],
        ahead: Callable[[], Iterable[list[Fit]]] = tuple,
        timed: bool = True,
        meanwhile: Callable[[], None] | None = None,
    ) -> bool:
        """Whether any was made. ``ahead`` names fits for idle workers; see ``Scheduler.run``."""
        n_made = 0
        deadline = self.deadline if timed else math.inf
        for fit, result in self.workers.run(fits, ahead, deadline, meanwhile):
            self.history.record(fit, result)
            self.progress.fit_ended(fit, result, self.history)
            n_made += 1
        return n_made > 0

    def _is_late(self) -> bool:
        return time.time() > self.deadline

    def elapsed(self) -> float:
        return time.time() - self.started + self.workers.stored_seconds
