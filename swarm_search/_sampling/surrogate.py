"""A small Gaussian process, which says which moves are worth scoring.

scikit-learn's own has no kernel for unordered choices, and cannot take a pick as known without
a new fit.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import ndtr

MAX_POINTS = 120
REFIT_AT_GROWTH = 1.3
# The priors' medians: length scales, in the unit cube, and noise, as a share of the variance.
ORDERED_LENGTH, UNORDERED_LENGTH, DICT_LENGTH, NOISE = 0.25, 0.375, 0.5, 0.03
PRIOR_WIDTH = 0.8  # of their logarithms
NOISE_OF_ONE_FOLD = 0.1
LEAST_GAP = 0.01  # a point that is nearer to a known one in every coordinate would teach nothing
# In standard deviations: how far below the average a point is expected to be if nothing near it
# is known, which keeps the search out of corners; and the least gain that counts, which keeps
# it from crowding on a plateau.
PESSIMISM, LEAST_GAIN = 1.0, 0.15
WELL_KNOWN = 10  # points for each coordinate, after which any gain counts, and the best is polished


def _matern(squared: np.ndarray) -> np.ndarray:
    """The Matérn 5/2 kernel, from squared distances in length scales."""
    r = np.sqrt(5 * squared)
    return (1 + r * (1 + r / 3)) * np.exp(-r)


def _inverse_factor(covariance: np.ndarray) -> np.ndarray:
    """The inverse of the lower Cholesky factor."""
    return lapack.dtrtri(lapack.dpotrf(covariance, lower=True)[0], lower=True)[0]


class Surrogate:
    """Learns from scored points. Each uses at most ``n_used`` coordinates; the rest are NaN."""

    def __init__(self, levels: np.ndarray, n_used: int) -> None:
        self._unordered = levels > 0
        self._points = np.empty((0, len(levels)))
        self._scores, self._variances = np.empty(0), np.empty(0)
        self._n_seen = self._n_at_last_fit = 0
        # Logs of the length scales, then of the noise. Typical distances grow as a square root.
        lengths = np.where(self._unordered, UNORDERED_LENGTH, ORDERED_LENGTH) * np.sqrt(n_used)
        if n_used < len(levels):  # the first coordinate chooses which of the others are used
            lengths[0] = DICT_LENGTH
        self._prior = np.log(np.append(lengths, NOISE))
        self._logs = self._prior
        self.unit = 1.0  # of the targets, in score, near the best

    def add(self, points: np.ndarray, scores: np.ndarray, variances: np.ndarray) -> None:
        """A variance runs from 0, for a mean of all folds, to nearly 1, for one fold of many."""
        self._n_seen += len(points)
        self._points = np.vstack([self._points, np.nan_to_num(points, nan=0.5)])
        self._scores = np.append(self._scores, np.where(np.isfinite(scores), scores, -np.inf))
        self._variances = np.append(self._variances, variances)
        if len(self._scores) > MAX_POINTS:
            # The best show where to look, and the latest what has just been tried.
            priority = np.arange(len(self._scores), dtype=float)
            priority[np.argsort(-self._scores, kind="stable")[: MAX_POINTS // 2]] = np.inf
            kept = np.sort(np.argsort(-priority, kind="stable")[:MAX_POINTS])
            self._points = self._points[kept]
            self._scores, self._variances = self._scores[kept], self._variances[kept]

    @property
    def is_informed(self) -> bool:
        """Not while most points tie for best: it would shun the few places where scores vary."""
        finite = self._scores[self._scores > -np.inf]
        return len(finite) > 1 and bool(np.median(finite) < finite.max())

    def _targets(self) -> np.ndarray:
        """Scores on a scale that magnifies differences near the best and mutes disasters."""
        regret = self._scores.max() - self._scores
        regret = np.minimum(regret, regret[regret < np.inf].max())
        positive = np.sort(regret[regret > 0])
        offset = positive[int(0.4 * len(positive))]
        targets = -np.log(regret + offset)
        self.unit = offset * targets.std()
        return (targets - targets.mean()) / targets.std() + PESSIMISM

    def _kernel(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        weights = np.exp(-self._logs[:-1])
        ordered = np.where(self._unordered, 0, weights)
        u, v = a * ordered, b * ordered
        squared = np.abs((u * u).sum(1)[:, None] + (v * v).sum(1) - 2 * u @ v.T)
        for column in np.flatnonzero(self._unordered):
            squared += weights[column] ** 2 * (a[:, column, None] != b[:, column])
        return _matern(squared)

    def _noise(self, logs: np.ndarray) -> np.ndarray:
        return np.diag(np.exp(logs[-1]) + NOISE_OF_ONE_FOLD * self._variances)

    def _loss(self, targets: np.ndarray) -> Callable[[np.ndarray], tuple[float, np.ndarray]]:
        """The negative log posterior of the length scales and the noise, with its gradient."""
        gaps = (self._points[:, None] - self._points) ** 2
        gaps[..., self._unordered] = gaps[..., self._unordered] > 0
        flat = gaps.reshape(-1, gaps.shape[-1])

        def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
            weights = np.exp(-2 * logs[:-1])
            squared = (flat @ weights).reshape(gaps.shape[:2])
            factor = _inverse_factor(_matern(squared) + self._noise(logs))
            precision = factor.T @ factor
            alpha = precision @ targets
            residual = 0.5 * (precision - np.outer(alpha, alpha))
            r = np.sqrt(5 * squared)
            slopes = (residual * (5 / 3) * (1 + r) * np.exp(-r)).ravel() @ flat * weights
            gradient = np.append(slopes, np.trace(residual) * np.exp(logs[-1]))
            surprise = (logs - self._prior) / PRIOR_WIDTH
            value = 0.5 * (targets @ alpha + surprise @ surprise) - np.log(factor.diagonal()).sum()
            return value, gradient + surprise / PRIOR_WIDTH

        return loss

    def _fit(self, targets: np.ndarray) -> None:
        loss = self._loss(targets)
        bounds = np.column_stack([self._prior - 4, self._prior + 4])
        options = {"maxiter": 6, "ftol": 1e-3}
        self._logs = minimize(
            loss, self._logs, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x
        self._n_at_last_fit = self._n_seen

    def rank(self, points: np.ndarray, handicaps: np.ndarray, rng: np.random.Generator) -> Ranking:
        targets = self._targets()
        if self._n_seen >= REFIT_AT_GROWTH * max(self._n_at_last_fit, 10):
            self._fit(targets)
        points = np.nan_to_num(points, nan=0.5)
        known = self._kernel(self._points, self._points)
        factor = _inverse_factor(known + self._noise(self._logs))
        whitened = factor @ targets
        least_gain = LEAST_GAIN if self._n_seen < WELL_KNOWN * points.shape[1] else 0
        incumbent = (known @ (factor.T @ whitened)).max() + least_gain
        explained = factor @ self._kernel(self._points, points)
        lead = whitened @ explained - incumbent - (handicaps - np.median(handicaps))
        ranking = Ranking(self, points, explained, lead, rng)
        ranking.leave_out_near(self._points)
        return ranking


class Ranking:
    """Yields rows of ``points`` by expected improvement, the highest first."""

    def __init__(
        self,
        surrogate: Surrogate,
        points: np.ndarray,
        explained: np.ndarray,
        lead: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self._surrogate, self._points, self._explained = surrogate, points, explained
        self._lead = lead
        self._variance = 1 - (explained * explained).sum(axis=0)
        # Chance breaks ties, where otherwise rounding would.
        self._jitter = 1 + 1e-4 * rng.random(len(points))
        self._spent = np.zeros(len(points), dtype=bool)

    def _gains(self) -> np.ndarray:
        spread = np.sqrt(np.maximum(self._variance, 1e-9))
        z = self._lead / spread
        return self._lead * ndtr(z) + spread * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)

    def expected_gain(self, row: int) -> float:
        """In units of the score."""
        return self._gains()[row] * self._surrogate.unit

    def __iter__(self) -> Iterator[int]:
        for row in np.argsort(-(self._gains() + 1e-30) * self._jitter).tolist():
            if not self._spent[row]:
                self._spent[row] = True
                yield row

    def leave_out_near(self, known: np.ndarray) -> None:
        """A point that is the very same may yet be worth more rounds, which its name will tell."""
        gaps = cdist(self._points, known, "chebyshev").min(axis=1)
        self._spent |= (gaps > 0) & (gaps < LEAST_GAP)

    def choose(self, row: int) -> None:
        """Count ``row`` as known, so that the next choice keeps away from it."""
        self.leave_out_near(self._points[[row]])
        prior = self._surrogate._kernel(self._points[[row]], self._points)[0]
        covariance = prior - self._explained[:, row] @ self._explained
        learned = covariance / np.sqrt(max(self._variance[row], 0) + 1e-3)
        self._explained = np.vstack([self._explained, learned])
        self._variance -= learned * learned
