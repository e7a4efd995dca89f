"""How much of the score's variance over the whole space is due to each parameter.

A swarm's rows crowd round its winner, so their own variance says little. A Gaussian process is
fitted to them, and is asked about points spread evenly: a parameter's share is its total effect,
by the estimator of Jansen (1999).
"""

import math
import warnings
from collections import Counter
from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from swarm_search._records import is_number
from swarm_search._report.findings import Findings
from swarm_search._space.axes import Axis

MOST_ROWS, MOST_PARAMETERS, MOST_CHOICES = 100, 12, 8  # that the process sees
N_POINTS = 2048
KNOTS = np.linspace(0, 1, 33)

type Columns = dict[str, np.ndarray]  # for each parameter, its features in each row


def importances(findings: Findings) -> dict[str, float]:
    """The variance within each dict of a list counts, and so does that between the dicts."""
    variances, means = Counter[str](), {}
    for branch, grid in enumerate(findings.grids):
        rows = np.flatnonzero((findings.branches == branch) & ~np.isnan(findings.scores))
        if rows.size:
            columns = {
                name: _features(axis, [findings.params[row][name] for row in rows])
                for name, axis in grid.items()
            }
            means[branch], within = _effects(columns, findings.scores[rows], spread_evenly=True)
            variances.update(within)
    shares = dict.fromkeys(tuned_names(findings.grids), 0.0)
    shares |= {name: variance / len(means) for name, variance in variances.items()}
    if len(means) > 1:
        columns = _telling_apart([findings.grids[branch] for branch in means])
        between = _effects(columns, np.array([*means.values()]), spread_evenly=False)[1]
        for name, variance in between.items():
            shares[name] += variance
    total = sum(shares.values())
    ranked = sorted(shares.items(), key=lambda item: -item[1])
    return {name: float(share / total) if total else 1 / len(shares) for name, share in ranked}


def tuned_names(grids: list[dict[str, Axis]]) -> list[str]:
    """Those with more than one value, in one dict or across several."""
    return [name for name in _names(grids) if _differs(grids, name) or grids[0][name].size > 1]


def _names(grids: list[dict[str, Axis]]) -> list[str]:
    return [*dict.fromkeys(name for grid in grids for name in grid)]


def _differs(grids: list[dict[str, Axis]], name: str) -> bool:
    return len({_label(grid, name) for grid in grids}) > 1


def _label(grid: dict[str, Axis], name: str) -> str:
    return repr(grid[name].source) if name in grid else ""


def _one_hot(keys: list[Any]) -> np.ndarray:
    """Rare values share a column."""
    usual = [key for key, _ in Counter(keys).most_common(MOST_CHOICES)]
    return np.array([[float(key == each) for each in usual] for key in keys])


def _features(axis: Axis, values: list[Any]) -> np.ndarray:
    if axis.size == math.inf:
        return np.interp(values, [axis.value(knot) for knot in KNOTS], KNOTS)[:, None]
    places = [axis.locate(value) for value in values]
    return _one_hot(places) if axis.n_unordered else np.array(places, dtype=float)[:, None]


def _telling_apart(grids: list[dict[str, Axis]]) -> Columns:
    """For each dict, the values that it fixes; or if those are alike, its ranges."""
    names = [name for name in _names(grids) if _differs(grids, name)]
    fixed = [name for name in names if all(name in g and g[name].size == 1 for g in grids)]
    columns = {}
    for name in fixed or names:
        values: list[Any] = [grid[name].value(0.5) for grid in grids] if fixed else [None]
        if all(map(is_number, values)):
            columns[name] = np.unique(values, return_inverse=True)[1][:, None] * 1.0
        else:
            columns[name] = _one_hot([_label(grid, name) for grid in grids])
    return columns


def _effects(
    columns: Columns, scores: np.ndarray, spread_evenly: bool
) -> tuple[float, dict[str, float]]:
    """The mean score over the space, and how its variance is shared among the parameters."""
    columns = {
        name: _from_0_to_1(own) for name, own in columns.items() if np.ptp(own, axis=0).any()
    }
    # A fit that diverged would otherwise drown all else.
    best, usual = scores.max(), np.quantile(scores, 0.1, method="higher")
    scores = np.maximum(scores, best - 10 * (best - usual)) if usual < best else scores
    if not columns or np.ptp(scores) <= 1e-12 * abs(best):
        return scores.mean(), {}
    columns, rng = _likeliest(columns, scores), np.random.default_rng(0)
    rows = _far_apart(table := np.hstack([*columns.values()]), scores.argmax())
    model = _fitted(table[rows], scores[rows])

    def draw(own: np.ndarray) -> np.ndarray:
        tried = np.unique(own, axis=0) if spread_evenly else own
        is_range = own.shape[1] == 1 and spread_evenly and len(tried) > MOST_CHOICES
        return rng.random((N_POINTS, 1)) if is_range else rng.choice(tried, N_POINTS)

    points = {name: draw(own) for name, own in columns.items()}
    guess = model.predict(np.hstack([*points.values()]))
    effects = {}
    for name, own in columns.items():
        moved = model.predict(np.hstack([*(points | {name: draw(own)}).values()]))
        effects[name] = np.mean((moved - guess) ** 2)
    variance = guess.var() if spread_evenly else scores.var()
    total = sum(effects.values()) or math.inf
    return guess.mean(), {name: variance * effect / total for name, effect in effects.items()}


def _from_0_to_1(features: np.ndarray) -> np.ndarray:
    """Of a range that was largely left out, only the part that was tried counts."""
    span = np.ptp(features)
    return features if span > 0.6 and features.max() <= 1 else (features - features.min()) / span


def _likeliest(columns: Columns, scores: np.ndarray) -> Columns:
    """Of very many parameters, a forest picks those that may matter."""
    if len(columns) <= MOST_PARAMETERS:
        return columns
    from sklearn.ensemble import ExtraTreesRegressor  # slow to import

    table = np.hstack([*columns.values()])
    rows = _far_apart(table, scores.argmax())
    forest = ExtraTreesRegressor(30, random_state=0).fit(table[rows], scores[rows])
    firsts = np.cumsum([0, *(own.shape[1] for own in columns.values())])[:-1]
    order = np.argsort(-np.add.reduceat(forest.feature_importances_, firsts), kind="stable")
    return dict([*columns.items()][at] for at in order[:MOST_PARAMETERS])


def _far_apart(table: np.ndarray, first: Any) -> list[int]:
    """Each next row is the furthest from those before it."""
    rows, gaps = [first], np.full(len(table), np.inf)
    while len(rows) < min(MOST_ROWS, len(table)):
        gaps = np.minimum(gaps, np.square(table - table[rows[-1]]).sum(axis=1))
        gaps[rows[-1]] = -1
        rows.append(int(gaps.argmax()))
    return rows


def _fitted(table: np.ndarray, scores: np.ndarray) -> Any:
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels  # slow to import

    def briefly(loss: Any, start: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, float]:
        """With a weak prior, without which a few rows are put down to noise or to any column."""

        def with_prior(logs: np.ndarray) -> tuple[float, np.ndarray]:
            (value, slopes), surprise = loss(logs), (logs - start) / 2
            return value + surprise @ surprise / 2, slopes + surprise / 2

        options = {"maxiter": 25}
        found = minimize(with_prior, start, jac=True, bounds=bounds, options=options)
        return found.x, found.fun

    smooth = kernels.Matern(np.ones(table.shape[1]), (0.05, 100), nu=2.5)
    kernel = kernels.ConstantKernel(1, (0.1, 100)) * smooth + kernels.WhiteKernel(0.01, (1e-5, 1))
    model = GaussianProcessRegressor(kernel, optimizer=briefly, normalize_y=True)
    # A length scale at its bound is what a parameter that does nothing should get.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(table, scores)
