"""Which of the shortcuts' scores the user's estimator must give again, or check."""

import numpy as np

from swarm_search._history import History
from swarm_search._records import Fit, Mode, Trial

# How far a row of a whole grid may be from the estimator's own; relative, beyond 1.
TOLERANCE = 0.005


def _uncertain(history: History, trial: Trial) -> list[Fit]:
    """The folds whose scores may not be the estimator's, the least certain first."""
    widths = {
        fold: max(high - low for low, high in result.bounds.values())
        for fold, result in sorted(history.results[trial].items())
        if result.bounds and trial not in history.abandoned
    }
    return [Fit(trial, fold, Mode.EXACT) for fold in sorted(widths, key=lambda f: -widths[f])]


def _check(history: History, trial: Trial, fold: int) -> Fit:
    return Fit(trial, fold, Mode.CHECK, history.results[trial][fold].signature)


def of_finalists(history: History, finalists: list[Trial]) -> list[Fit]:
    """Their scores become the estimator's own, and it fits one fold of the first itself."""
    fits = [fit for trial in finalists for fit in _with_other_versions(history, trial)]
    winner, results = finalists[0], history.results[finalists[0]]
    # A fold that must be fitted again in any case serves as the check.
    due = [fit.fold for fit in fits if fit.trial is winner]
    fold = next((fold for fold in [*due, *sorted(results)] if results[fold].is_derived), None)
    if fold is None or winner in history.checked_trials or winner in history.abandoned:
        return fits
    others = (fit for fit in fits if (fit.trial.number, fit.fold) != (winner.number, fold))
    return [_check(history, winner, fold), *others]


def _with_other_versions(history: History, trial: Trial) -> list[Fit]:
    """They come with the same fits, and might otherwise each take the lead in turn."""
    folds = {fit.fold for fit in _uncertain(history, trial)}
    versions = filter(history.is_complete, history.versions[trial.number])
    return [fit for each in versions for fit in _uncertain(history, each) if fit.fold in folds]


def of_other_shortcuts(history: History) -> list[Fit]:
    """A shortcut that did not score the winner may be why its rows lost. Check its best fit."""
    best: dict[str | None, tuple[float, Fit]] = {}
    for trial, results in history.results.items():
        for fold, result in sorted(results.items()):
            is_due = result.is_derived and result.shortcut not in history.checked_shortcuts
            if is_due and trial not in history.abandoned:
                mean = history.mean(trial)
                if result.shortcut not in best or mean > best[result.shortcut][0]:
                    best[result.shortcut] = mean, _check(history, trial, fold)
    return [fit for _, fit in best.values()]


def of_grid(history: History, best: float) -> list[Fit]:
    """One more fold of each row that could be the winner, or is too uncertain to show."""
    fits, steering = [], f"test_{history.metrics.steering}"
    for trial in filter(history.is_complete, history.trials):
        if not (uncertain := _uncertain(history, trial)):
            continue
        results = [result for _, result in sorted(history.results[trial].items())]
        for column in {column for result in results for column in result.bounds}:
            scores = [result.scores.get(column, history.error_score) for result in results]
            ends = [r.bounds.get(column, (s, s)) for r, s in zip(results, scores, strict=True)]
            mean, (low, high) = np.mean(scores), np.mean(ends, axis=0)
            could_win = column == steering and high >= best - 1e-12 * abs(best)
            least_size = max(1, low, -high)
            if could_win or max(high - mean, mean - low) > TOLERANCE * least_size:
                fits.append(uncertain[0])
                break
    return fits
