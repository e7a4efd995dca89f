"""The loop of a search, and its closing."""

import math
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from swarm_search import _confirmation, _next_fits
from swarm_search._history import History
from swarm_search._next_fits import Race
from swarm_search._proposals import Proposals
from swarm_search._records import Fit, Trial
from swarm_search._report.progress import Progress
from swarm_search._report.table import Table
from swarm_search._stopping import Limits
from swarm_search._workers.scheduler import Scheduler


@dataclass
class Loop:
    history: History
    workers: Scheduler
    progress: Progress
    # The trials of a grid that is run whole, or else what sets a swarm off.
    source: list[Trial] | Callable[[Loop], Proposals]
    race: Race | None
    limits: Limits
    choose: Callable[[Table], int | None]  # the winner's row
    n_finalists: int
    refit_early: Callable[[Trial], None] | None = None  # while workers confirm the likely winner
    stop_reason: str = field(default="exhausted", init=False)

    @property
    def is_whole_grid(self) -> bool:
        return isinstance(self.source, list)

    @property
    def is_exhaustive(self) -> bool:
        return self.is_whole_grid and not self.race

    def run(self) -> tuple[Table, int | None]:
        if isinstance(self.source, list):
            self._score(self.source)
        else:
            self.search(self.source(self))
        table, winner = self._close()
        self.workers.drain()
        return self._run_again(table, winner) if self.history.disagreement else (table, winner)

    def search(self, proposals: Proposals) -> None:
        history, budget = self.history, self.limits.budget
        while True:
            n_tried, gains = len(history.trials), proposals.sampler.expected_gains
            reason = self.limits.reason_to_stop(history, self.race, gains, self.workers.n_workers)
            generation = proposals.next(
                history, 0 if reason else budget - n_tried, n_tried / budget
            )
            if not generation.trials:
                self.stop_reason = reason or proposals.why_none_are_left
                return
            self._score(generation.trials, generation.is_stored)
            proposals.learn(history, generation, self.race)

    def _score(self, generation: list[Trial], is_stored: bool = False) -> None:
        history = self.history
        self.workers.route(generation)
        history.add(generation)
        if is_stored:
            for fit, result in self.workers.load(_next_fits.remaining(history, generation)):
                history.record(fit, result)
        while self._make_fits(_next_fits.racing(history, self.race, generation), generation):
            pass
        if self.limits.is_late() and any(map(history.is_open, history.best_versions(generation))):
            self.stop_reason = "max_time"
            self._finish_one()
        history.end_generation(self.elapsed(), self.workers.n_fits)
        self.progress.advance(history)

    def _finish_one(self) -> None:
        """Whatever the clock says, go on until there is a trial to return."""
        history = self.history
        for trial in _next_fits.by_estimate(history, history.trials, self.race):
            if history.leader is None:
                self._make_fits(_next_fits.remaining(history, [trial]), timed=False)

    def _close(self) -> tuple[Table, int | None]:
        """Run fits until no dropped trial, and no shortcut's error, could change the winner."""
        history = self.history
        while True:
            self._revive()
            table, n_seen = Table(history), history.n_recorded
            row = self.choose(table)
            while history.n_recorded == n_seen:  # a check that agrees changes no score
                if history.disagreement or not self._confirm(table, row):
                    return table, row

    def _revive(self) -> None:
        history, n_before = self.history, self.history.n_recorded
        while self.race and (fits := _next_fits.reviving(history, self.race)):
            revived = [history.versions[number][0] for number in {fit.trial.number for fit in fits}]
            if not self._make_fits(fits, revived):
                break
        if self.limits.is_late():
            self._finish_one()
        if history.n_recorded > n_before:
            history.extend_last_generation(self.elapsed(), self.workers.n_fits)

    def _confirm(self, table: Table, row: int | None) -> bool:
        """The finalists, then their rivals on a grid, then other shortcuts. Whether any fit ran."""
        if row is not None and (
            self._confirm_finalists(table, row) or self._confirm_grid(table, row)
        ):
            return True
        return self._make_fits(_confirmation.of_other_shortcuts(self.history))

    def _confirm_finalists(self, table: Table, row: int) -> bool:
        finalists = table.finalists(row, 1 if self.limits.is_late() else self.n_finalists)
        fits = _next_fits.remaining(self.history, finalists)
        fits = fits or _confirmation.of_finalists(self.history, finalists)
        meanwhile = self.refit_early and partial(self.refit_early, finalists[0])
        return self._make_fits(fits, timed=False, meanwhile=meanwhile)

    def _confirm_grid(self, table: Table, row: int) -> bool:
        return self.is_exhaustive and self._make_fits(
            _confirmation.of_grid(self.history, table.means[row])
        )

    def _run_again(self, table: Table, row: int | None) -> tuple[Table, int | None]:
        """A shortcut was wrong, so all that followed from its scores is in doubt."""
        warnings.warn(str(self.history.disagreement), RuntimeWarning, stacklevel=2)
        self.history, self.workers.use_shortcuts = self.history.emptied(), False
        if self.limits.is_late() and row is not None:
            self.source, self.stop_reason = [replace(table.rows[row], rung=0)], "max_time"
        return self.run()

    def _make_fits(
        self,
        fits: list[Fit],
        contenders: Sequence[Trial] = (),
        timed: bool = True,
        meanwhile: Callable[[], None] | None = None,
    ) -> bool:
        """Whether any was made. Idle workers run ahead on the ``contenders``."""
        peek, is_new = self.workers.peek, self.workers.is_new
        ahead = partial(_next_fits.likely, self.history, self.race, contenders, peek, is_new)
        n_made = 0
        deadline = self.limits.deadline if timed else math.inf
        for fit, result in self.workers.run(fits, ahead, deadline, meanwhile):
            self.history.record(fit, result)
            self.progress.fit_ended(fit, result, self.history)
            n_made += 1
        return n_made > 0

    def elapsed(self) -> float:
        return time.time() - self.limits.started + self.workers.stored_seconds
