"""SwarmSVC and SwarmSVR against libsvm, at default settings on scaled data."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks import data
from benchmarks.report import median_seconds, publish
from swarm_search import SwarmSVC, SwarmSVR, warm_up

MOST_ROWS_FOR_A_SWARM = 1600


def dual_objective(model: Any, X: np.ndarray, y: np.ndarray) -> float:
    """Of a fitted RBF model with ``gamma="scale"``, summed over its pairs of classes."""
    K = rbf_kernel(model.support_vectors_, gamma=1 / (X.shape[1] * X.var()))
    if is_regressor(model):
        u = model.dual_coef_[0]
        return y[model.support_] @ u - model.epsilon * np.abs(u).sum() - u @ K @ u / 2
    owner, total = np.repeat(np.arange(len(model.classes_)), model.n_support_), 0.0
    for a, b in combinations(range(len(model.classes_)), 2):
        u = model.dual_coef_[b - 1] * (owner == a) + model.dual_coef_[a] * (owner == b)
        total += np.abs(u).sum() - u @ K @ u / 2
    return total


def main() -> None:
    parser = data.command_line(__doc__)
    parser.add_argument("--max-rows", type=int, default=10_000)
    args = parser.parse_args()
    warm_up()
    rows = {}
    for name in tqdm(data.names(args.data)):
        own = data.load(name, args.data).sample(args.max_rows).with_standard_target()
        X, y = scale(own.X), own.y
        theirs, ours = (SVC(), SwarmSVC) if own.is_classification else (SVR(), SwarmSVR)
        seconds = median_seconds(theirs.fit, X, y)
        row = rows[name] = {"rows": len(y), "libsvm, ms": 1e3 * seconds}
        reference, errors, shares = dual_objective(theirs, X, y), [], []
        for solver in ("smo", "qpso", "pso")[: 3 if len(y) <= MOST_ROWS_FOR_A_SWARM else 1]:
            model = ours(solver=solver, random_state=0)
            ratio = median_seconds(model.fit, X, y) / seconds
            row |= (
                {"smo speed": 1 / ratio}
                if solver == "smo"
                else {f"{solver} time / libsvm's": ratio}
            )
            errors.append(abs(dual_objective(model, X, y) / reference - 1))
            # For regression, the same means within 1% of the target's standard deviation.
            shares.append(np.mean(np.abs(model.predict(X) - theirs.predict(X)) < 0.01))
        row |= {"worst objective error": max(errors), "fewest same, %": 100 * min(shares)}
    table = pd.DataFrame.from_dict(rows, orient="index").sort_values("rows")
    publish(args.out / "solvers.md", {"Solvers": table.astype({"rows": str})})


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
