"""QPSO and PSO training an RBF SVM on iris. The claim: QPSO trains faster than PSO."""

from typing import Any

import pandas as pd
from sklearn.datasets import load_iris
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks import data
from benchmarks.report import publish, spread, timed
from benchmarks.solvers import dual_objective
from swarm_search import Real, SwarmSearchCV, SwarmSVC, warm_up

X, y = load_iris(return_X_y=True)


def measure(models: list[Any]) -> pd.Series:
    seconds = [timed(model.fit, X, y)[1] for model in models]
    return pd.Series(
        {
            "ms": spread([1e3 * each for each in seconds], 1),
            "iterations": spread([model.n_iter_.sum() for model in models], 0),
            "support vectors": spread([len(model.support_) for model in models], 1),
            "dual objective": spread([dual_objective(model, X, y) for model in models], 4),
        }
    )


def main() -> None:
    parser = data.command_line(__doc__)
    parser.add_argument("--full", action="store_true", help="20 seeds and five sizes, not 3 and 2")
    args = parser.parse_args()
    seeds, sizes = (range(20), (2, 4, 6, 10, 20)) if args.full else (range(3), (4, 10))
    tables = {}
    for C in (1, 100):
        rows = {"libsvm": measure([SVC(C=C) for _ in seeds])}
        for size in tqdm(sizes):
            for solver in ("qpso", "pso"):
                shared = {"C": C, "solver": solver, "working_set_size": size}
                rows[f"{solver}, {size}"] = measure(
                    [SwarmSVC(**shared, random_state=s) for s in seeds]
                )
        tables[f"C = {C}, by solver and working-set size"] = pd.DataFrame(rows).T
    warm_up()
    space = {"C": Real(0.1, 1000, log=True), "gamma": Real(0.01, 100, log=True)}
    fits = [timed(SwarmSearchCV(SVC(), space, random_state=seed).fit, X, y) for seed in seeds]
    default = {
        "CV accuracy": spread([search.best_score_ for search, _ in fits]),
        "ms": spread([1e3 * seconds for _, seconds in fits], 0),
    }
    tables["Tuning C and gamma"] = pd.DataFrame(default, ["default SwarmSearchCV"])
    publish(args.out / "qpso_training.md", tables)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
