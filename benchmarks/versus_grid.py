"""A whole search of a scaled SVM, against a 12 x 12 GridSearchCV over the same ranges."""

import numpy as np
import pandas as pd
from scipy.stats import gmean
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks import data
from benchmarks.methods import SWARMS, run_grid
from benchmarks.report import publish
from benchmarks.tasks import make_task
from swarm_search import warm_up


def main() -> None:
    parser = data.command_line(__doc__)
    parser.add_argument("--sets", nargs="+", help="default: all")
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    warm_up()
    rows = {}
    for name in tqdm(args.sets or data.names(args.data)):
        task = make_task(f"svm:{name}", args.data, max_rows=3750)
        grid = run_grid(task, 0, n_points=144)
        kind = "SVC" if task.train.is_classification else "SVR"
        row = rows[name] = {"model": kind, "rows": len(task.train.y), "grid, s": grid.total}
        for algorithm, method in SWARMS.items():
            runs = [method(task, seed) for seed in range(args.seeds)]
            row[f"{algorithm} speed"] = grid.total / np.median([run.total for run in runs])
            row[f"{algorithm} score - grid's"] = np.median([run.score for run in runs]) - grid.score
    table = pd.DataFrame.from_dict(rows, orient="index")
    means = table.groupby("model")[[f"{name} speed" for name in SWARMS]].agg(gmean)
    publish(args.out / "versus_grid.md", {"Each set": table, "Geometric mean": means})


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
