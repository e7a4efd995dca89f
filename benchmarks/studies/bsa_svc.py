"""BSA and PSO tuning an SVC, after Xiao, Lu and He (2017).

The claims: both beat the untuned SVC, and BSA beats PSO on every set in about the same time.
"""

from functools import partial
from time import process_time
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from benchmarks import data
from benchmarks.report import publish, spread
from benchmarks.studies.records import Job, complete
from benchmarks.tasks import scaled
from swarm_search import BSA, PSO, Real, SwarmSearchCV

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


def measure(model: Any, rows: data.Data, seed: int) -> dict[str, float]:
    train, test = rows.split(0.3, seed)
    start = process_time()  # a run of hours may have to share its core
    fitted = clone(model).fit(train.X, train.y)
    return {"seconds": process_time() - start, "accuracy": 100 * fitted.score(test.X, test.y)}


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
    sets = {name: data.load(name, args.data).sample(n_rows) for name in names}
    jobs = [
        Job(
            {"set": name, "rows": len(rows.y), "seed": seed, "method": label},
            partial(measure, model, rows, seed),
        )
        for name, rows in sets.items()
        for seed in range(n_runs)
        for label, model in methods(generations, seed).items()
    ]
    runs = complete(args.out / f"bsa_svc_{generations}.jsonl", jobs, args.processes)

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
    main()
