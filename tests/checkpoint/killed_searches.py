"""Kills searches at seeded points and resumes them. Prints what happened, as JSON."""

import json
import multiprocessing
import os
import random
import signal
import sys
import time
from pathlib import Path

from sklearn.model_selection import KFold

from swarm_search import SwarmSearchCV
from tests.helpers import PLANE, ROWS, Bowl, logged


def search(folder, seed, checkpoint="search.db", log="log"):
    model, cv = Bowl(noise=0.1, log=folder / log), KFold(5, shuffle=True, random_state=seed)
    fitted = SwarmSearchCV(model, PLANE, n_candidates=50, cv=cv, random_state=seed, refit=False)
    results = fitted.set_params(checkpoint=folder / checkpoint).fit(ROWS).cv_results_
    return repr([results["params"], results["mean_test_score"].tolist(), fitted.best_index_])


def trial(folder, seed):
    folder.mkdir()
    chance = random.Random(seed)
    process = multiprocessing.get_context("fork").Process(target=search, args=(folder, seed))
    process.start()
    n_fits = chance.randrange(45) if seed else 0
    while len(logged(folder / "log")) < n_fits and process.is_alive():
        pass
    time.sleep(chance.random() / 1000)  # so that it dies in a fit, in a write or in between
    os.kill(process.pid, signal.SIGKILL)
    process.join()
    resumed, unbroken = search(folder, seed), search(folder, seed, "other.db", "other.log")
    n_repeated = len(logged(folder / "log")) - len(logged(folder / "other.log"))
    return {
        "exit_code": process.exitcode,
        "resumed": resumed,
        "unbroken": unbroken,
        "n_repeated": n_repeated,
    }


if __name__ == "__main__":
    print(json.dumps([trial(Path(sys.argv[1]) / str(seed), seed) for seed in range(20)]))
