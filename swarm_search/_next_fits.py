"""Which fits to run next. Each function reads the history, and changes nothing."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from swarm_search import _racing
from swarm_search._evaluation.route import family_of, size_of
from swarm_search._history import History
from swarm_search._racing import Baseline
from swarm_search._records import Fit, Result, Trial

MOST_STEPS = 10  # many small folds are raced several at a time
MOST_TRIES = 3  # steps in which to get a first usable score
FEWEST_COMPLETE = 3  # fewer rows say too little of the noise to rule any other out


@lru_cache(maxsize=256)
def _baseline_of(scores: bytes, n_splits: int) -> Baseline:
    return _racing.baseline(np.frombuffer(scores).reshape(-1, n_splits))


def baseline(history: History, branch: int) -> Baseline:
    leaders = history.leaders[branch]
    return _baseline_of(b"".join(history.scores[t].tobytes() for t in leaders), history.n_splits)


def _table(history: History, trials: Sequence[Trial]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each trial its scores, and the ease and the variance of its baseline."""
    baselines = {branch: baseline(history, branch) for branch in {t.branch for t in trials}}
    ease, variance, _ = zip(*(baselines[trial.branch] for trial in trials), strict=True)
    return np.array([history.scores[t] for t in trials]), np.array(ease), np.array(variance)


def estimates(history: History, trials: Sequence[Trial]) -> tuple[np.ndarray, np.ndarray]:
    """Means to steer by, which failed folds have no part in; and their relative variances."""
    scores, ease, _ = _table(history, trials)
    means = _racing.estimate(scores, ease)
    means[[trial in history.abandoned for trial in trials]] = np.nan
    n_run = np.array([len(history.results[trial]) for trial in trials])
    return means, _racing.relative_variance(n_run, history.n_splits)


def remaining(history: History, trials: Sequence[Trial]) -> list[Fit]:
    return [
        Fit(trial, fold)
        for trial in filter(history.is_open, trials)
        for fold in range(history.n_splits)
        if fold not in history.results[trial]
    ]


def with_relatives(history: History, fits: list[Fit]) -> list[Fit]:
    """These fits, and those that come with them for nothing: of equal and of smaller models."""
    largest: dict[tuple[Hashable, int], int] = {}
    for fit in fits:
        key = family_of(fit.trial), fit.fold
        largest[key] = max(largest.get(key, 0), size_of(fit.trial))
    relatives = (
        Fit(trial, fold)
        for (family, fold), size in largest.items()
        for trial in history.families[family]
        if history.is_open(trial) and fold not in history.results[trial] and size_of(trial) <= size
    )
    return list(dict.fromkeys([*fits, *relatives]))


def _in_turn(history: History, order: list[int], trial: Trial) -> list[Fit]:
    """The fits that a trial has left. Each trial starts on another fold, so no fold rules."""
    # The first generation has no baseline to compare with, so it must share a fold.
    start = trial.number % len(order) if trial.generation else 0
    done = history.results[trial]
    return [Fit(trial, fold) for fold in order[start:] + order[:start] if fold not in done]


def _step(history: History) -> int:
    return math.ceil(history.n_splits / MOST_STEPS)


def _next_step(history: History, order: list[int], trials: Sequence[Trial]) -> list[Fit]:
    fits = [fit for trial in trials for fit in _in_turn(history, order, trial)[: _step(history)]]
    return with_relatives(history, fits)


def _promise(history: History, trial: Trial, scores: np.ndarray, n_run: int) -> float:
    """The estimate of a trial that is still in the race; for any other, minus infinity."""
    ease, _, noise = baseline(history, trial.branch)
    mean = float(_racing.estimate(scores, ease))
    if math.isnan(mean):
        return -math.inf
    if not history.leaders[trial.branch] or history.leader is None:
        return mean
    n_unusable = n_run - np.count_nonzero(scores == scores)
    loses = n_unusable > history.n_unusable[history.leader] or _racing.clearly_loses(
        mean, n_run, history.n_splits, noise, history.best_score
    )
    return -math.inf if loses else mean


def racing(history: History, order: list[int], generation: Sequence[Trial]) -> list[Fit]:
    """Each trial runs until it has a score. Then the most promising goes on, step by step."""
    waiting, step = [*filter(history.is_open, generation)], _step(history)
    n_run = [len(history.results[trial]) for trial in waiting]
    unknown = [
        trial
        for trial, n in zip(waiting, n_run, strict=True)
        if n < step or history.n_unusable[trial] == n < MOST_TRIES * step
    ]
    if unknown or not waiting:
        return _next_step(history, order, unknown)
    if not history.metrics.best_mean_wins:  # a callable scorer has given several metrics
        return remaining(history, waiting)
    promise = [
        _promise(history, trial, history.scores[trial], n)
        for trial, n in zip(waiting, n_run, strict=True)
    ]
    best = max(range(len(waiting)), key=lambda row: float(f"{promise[row]:.12g}"))
    if promise[best] == -math.inf:
        return []
    # A larger relative that is still in the race would otherwise be fitted from the start again.
    family = family_of(waiting[best])
    fits = [
        Fit(trial, fit.fold)
        for fit in _in_turn(history, order, waiting[best])[:step]
        for trial, own in zip(waiting, promise, strict=True)
        if own > -math.inf and family_of(trial) == family and fit.fold not in history.results[trial]
    ]
    return with_relatives(history, fits)


def likely(
    history: History,
    order: list[int],
    generation: Sequence[Trial],
    peek: Callable[[Fit], Result | None],
) -> Iterator[list[Fit]]:
    """Fits for idle workers, the likeliest to be needed first. ``peek`` shows early results."""
    ranked = []
    for trial in filter(history.is_open, generation[:256]):
        scores, unknown = history.scores[trial].copy(), []
        for fit in _in_turn(history, order, trial):
            if result := peek(fit):
                scores[fit.fold] = history.usable_score(result)
            else:
                unknown.append(fit)
        n_run = history.n_splits - len(unknown)
        promise = _promise(history, trial, scores, n_run) if n_run else 0
        if promise > -math.inf:
            # The more folds it has survived, the likelier it is to need the rest.
            ranked += [(depth / (1 + n_run), -promise, fit) for depth, fit in enumerate(unknown)]
    ranked.sort(key=lambda entry: entry[:2])
    return (with_relatives(history, [fit]) for *_, fit in ranked)


def reviving(history: History, order: list[int]) -> list[Fit]:
    """The best row of each dict is completed, and so is any that may be better than the leader."""
    allowed = history.n_splits if history.leader is None else history.n_unusable[history.leader]
    trials = [
        trial
        for trial in history.trials
        if trial not in history.abandoned
        and history.n_unusable[trial] <= allowed
        and history.n_unusable[trial] < len(history.results[trial])
    ]
    if not any(map(history.is_open, trials)):
        return []
    scores, ease, variance = _table(history, trials)
    is_open = np.array([history.is_open(trial) for trial in trials])
    means = _racing.estimate(scores, ease)
    means -= is_open * 1e-12 * np.abs(means)  # a tie goes to the complete row
    # A row that has failed on fewer folds than the leader may yet have the only real mean.
    n_failed = np.array([history.n_unusable[trial] for trial in trials])
    order_of_merit = np.lexsort((is_open, -means, n_failed))
    tops = {trials[row].branch: trials[row] for row in order_of_merit[::-1]}
    if unfinished := [*filter(history.is_open, tops.values())]:
        return _next_step(history, order, unfinished)
    # Relatives have much the same luck, so a family counts once.
    families = [family_of(trial) for trial in trials]
    complete = {families[row] for row in np.flatnonzero(~is_open)}
    others = [row for row in order_of_merit if families[row] not in complete]
    if others and len(complete) < FEWEST_COMPLETE:
        return _next_step(history, order, [trials[others[0]]])
    chances = _racing.chances(scores, ease, variance, history.best_score) * is_open
    likeliest = {families[row]: row for row in chances.argsort(kind="stable")}
    rows = np.array(sorted(likeliest.values()))
    return _next_step(
        history, order, [trials[row] for row in rows[_racing.to_revive(chances[rows])]]
    )
