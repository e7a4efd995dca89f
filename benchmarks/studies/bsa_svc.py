"""BSA and PSO tuning an SVC, after Xiao, Lu and He (2017).

The claims: both beat the untuned SVC, and BSA beats PSO on every set in about the same time.
"""

from pathlib import Path
from time import process_time
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks import data
from benchmarks.report import publish, remembered, spread
from benchmarks.tasks import scaled
from swarm_search import BSA, PSO, Real, SwarmSearchCV, warm_up

SETS = ["sonar", "ionosphere", "pima", "vehicle", "vowel", "german", "segment", "spambase"]
SPACE = {"model__C": Real(0.1, 1000, log=True), "model__gamma": Real(0.01, 100, log=True)}
BIRDS = 30
SWARMS = {
    "PSO": PSO(BIRDS, c1=1.5, c2=1.5, restart_after=None),
    "BSA, published": BSA(BIRDS, FQ=10, published=True, restart_after=None),
    "BSA, repaired": BSA(BIRDS, FQ=10, restart_after=None),
}


def methods(generations: int, seed: int) -> dict[str, Any]:
    shared = {"cv": StratifiedKFold(10, shuffle=True, random_state=seed), "random_state": seed}
    plain = {"racing": False, "screening": False, "n_candidates": BIRDS * generations}
    return {
        "untuned": scaled(SVC()),
        **{
            label: SwarmSearchCV(scaled(SVC()), SPACE, algorithm=swarm, **plain, **shared)
            for label, swarm in SWARMS.items()
        },
        "default SwarmSearchCV": SwarmSearchCV(scaled(SVC()), SPACE, **shared),
    }


def run(kept: Path, name: str, seed: int, label: str, model: Any, rows: data.Data) -> tuple:
    def measure() -> list[float]:
        warm_up()
        train, test = rows.split(0.3, seed)
        start = process_time()  # a run of hours may have to share its core
        model.fit(train.X, train.y)
        seconds = process_time() - start
        return [100 * model.score(test.X, test.y), seconds]

    return name, seed, label, *remembered(kept / f"{name} {seed} {label}", measure)


def trimmed(values: pd.Series) -> pd.Series:
    """Without the best and the worst."""
    return values.sort_values().iloc[1:-1] if len(values) > 2 else values


def main() -> None:
    parser = data.command_line(__doc__)
    parser.add_argument("--sets", nargs="+", help=f"default: {SETS}, or two bundled ones")
    parser.add_argument("--full", action="store_true", help="200 generations, 12 runs, all rows")
    parser.add_argument("--generations", type=int, help="default: 3")
    parser.add_argument("--runs", type=int, help="default: 4")
    parser.add_argument("--rows", type=int, help="the most rows of a set; default: 250")
    parser.add_argument("--processes", type=int, default=1, help="at most one for each core")
    args = parser.parse_args()
    generations = args.generations or (200 if args.full else 3)
    n_runs = args.runs or (12 if args.full else 4)
    n_rows = args.rows or (10**9 if args.full else 250)
    names = args.sets or (SETS if args.data else ["wine", "breast_cancer"])
    kept = args.out / "runs" / f"bsa_svc {generations} {n_rows}"
    sets = {name: data.load(name, args.data).sample(n_rows) for name in names}
    jobs = [
        delayed(run)(kept, name, seed, label, model, sets[name])
        for name in names
        for seed in range(n_runs)
        for label, model in methods(generations, seed).items()
    ]
    records = Parallel(args.processes, return_as="generator", batch_size=1)(jobs)
    columns = ["set", "seed", "method", "accuracy", "seconds"]
    runs = pd.DataFrame(tqdm(records, total=len(jobs)), columns=columns)

    def table(column: str, summary: Any) -> pd.DataFrame:
        return runs.pivot_table(column, "set", "method", summary, sort=False)

    means = table("accuracy", lambda own: trimmed(own).mean()).round(9)
    paired = runs.pivot_table("accuracy", ["set", "seed"], "method", sort=False)
    verdicts = {
        label: {
            "mean accuracy": f"{means[label].mean():.2f}",
            "sets above untuned": (means[label] > means["untuned"]).sum(),
            "sets above PSO": (means[label] > means["PSO"]).sum(),
            "lead over PSO ± s.e.": f"{lead.mean():.2f} ± {lead.sem():.2f}",
            "seconds a run": runs.seconds[runs.method == label].mean(),
        }
        for label, lead in paired.sub(paired["PSO"], axis=0).items()
    }
    title = f"Test accuracy, %: {generations} generations, {n_runs} runs"
    accuracy = table("accuracy", lambda own: spread(trimmed(own), 1))
    publish(args.out / "bsa_svc.md", {title: accuracy, "Summary": pd.DataFrame(verdicts).T})


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
