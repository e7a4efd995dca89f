"""The statistics of racing, on tables of scores: a row for each trial, a column for each fold.

A row is compared with the best complete rows of its kind, fold by fold, which takes out how easy
each fold is. NaN stands for a score that is not known.
"""

import math
from collections.abc import Sized
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

# When the search closes, the rows that stay dropped may together have this chance of being better
# than the winner. The model is cautious: benchmarks/racing.py measures the real rate.
GRID_RISK, SWARM_RISK = 0.1, 0.15
# The luck in one fold's score, as shares of the leader's spread: a first guess, and a floor.
FIRST_NOISE, LEAST_NOISE = 0.5, 0.15
NOISE_PER_GAP = 0.15  # a row far from the best may find quite other folds hard
N_POOLED = 10  # the best rows, from which the noise is learned
PRIOR_FOLDS, EXTRA_DEGREES = 2, 3  # the weight of that noise; and lighter tails than it implies
GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


class Baseline(NamedTuple):
    """What the best complete rows say of the folds."""

    ease: np.ndarray  # how much higher than the average each fold scores
    variance: float  # of the best row's scores
    noise: float  # the standard deviation of the luck in one score


def _mean_of_known(table: np.ndarray) -> np.ndarray:
    known = ~np.isnan(table)
    return np.where(known, table, 0).sum(axis=-1) / known.sum(axis=-1)


@np.errstate(all="ignore")
def baseline(leaders: np.ndarray) -> Baseline:
    """From rows with the best first. Their average is steadier than the best, who had luck."""
    n, n_splits = leaders.shape
    centred = leaders - _mean_of_known(leaders)[:, None]
    ease = np.nan_to_num(_mean_of_known(centred.T), posinf=0, neginf=0)
    if not n or n_splits == 1:
        return Baseline(ease, 0.0, 0.0)
    variance = np.nansum(centred[0] ** 2) / (n_splits - 1)
    luck = np.nansum((centred[1:] - ease) ** 2) / (n_splits - 1) * (n + 1) / max(n - 1, 1)
    noise = max((luck + FIRST_NOISE**2 * variance) / n, LEAST_NOISE**2 * variance)
    return Baseline(ease, variance, math.sqrt(noise))


@np.errstate(all="ignore")
def estimate(scores: np.ndarray, ease: np.ndarray) -> np.ndarray:
    """The mean that each row would have over all folds."""
    return _mean_of_known(scores - ease)


def relative_variance(n_run: np.ndarray, n_splits: int) -> np.ndarray:
    """Of an estimate from so many folds, as a share of the variance of one score."""
    return 1 / np.maximum(n_run, 1) - 1 / n_splits


@np.errstate(all="ignore")
def chances(scores: np.ndarray, ease: np.ndarray, variance: np.ndarray, best: float) -> np.ndarray:
    """For each row, the chance that its mean over all folds is above ``best``.

    ``ease`` and ``variance`` have an entry for each row, from the baseline of its kind.
    """
    n_splits, n_run = scores.shape[1], np.count_nonzero(~np.isnan(scores), axis=1)
    means = estimate(scores, ease)
    gaps, squares = best - means, np.nansum((scores - ease - means[:, None]) ** 2, axis=1)
    pooled = np.flatnonzero(n_run > 1)
    pooled = pooled[gaps[pooled].argsort(kind="stable")[:N_POOLED]]
    guess = (n_splits - 1) * FIRST_NOISE**2 * variance
    usual = (squares[pooled].sum() + guess) / max((n_run[pooled] - 1).sum(), n_splits - 1)
    prior = np.maximum(usual, LEAST_NOISE**2 * variance) + (NOISE_PER_GAP * gaps) ** 2
    degrees = PRIOR_FOLDS + n_run - 1
    own = (PRIOR_FOLDS * prior + squares) / degrees
    # With no noise at all, a tie is not a better score.
    leads = (-gaps - 1e-12 * abs(best)) / np.sqrt(own * relative_variance(n_run, n_splits))
    return np.nan_to_num(stdtr(degrees + EXTRA_DEGREES, leads))


def to_revive(chances: np.ndarray, risk: float) -> np.ndarray:
    """The rows that should run more folds now, the most promising first."""
    order = chances.argsort(kind="stable")
    if not (n_risky := np.count_nonzero(chances[order].cumsum() > risk)):
        return order[:0]
    n = min(n_risky, max(4, n_risky // 3))  # what these show often clears the rest
    return order[::-1][: max(n, fewest_at_once(order))]


def fewest_at_once(rows: Sized) -> int:
    """Each round of revivals reads every row, so the number of rounds must not grow with them."""
    return len(rows) // 100


def fold_order(n_splits: int, seed: int) -> list[int]:
    """An order in which every stretch is spread evenly, since neighbouring folds may be alike."""
    start = np.random.default_rng(seed).random()
    return np.argsort((start + GOLDEN_RATIO * np.arange(n_splits)) % 1).tolist()
