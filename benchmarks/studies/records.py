"""A study's finished runs, one line of JSON each, so that it can be stopped and started again."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from swarm_search import warm_up

type Record = dict[str, Any]


class Job(NamedTuple):
    labels: Record  # which tell it from the others
    measure: Callable[[], Record]

    def run(self) -> Record:
        warm_up()
        with threadpool_limits(1):
            return self.labels | self.measure()

    def find_in(self, records: list[Record]) -> Record | None:
        return next((each for each in records if self.labels.items() <= each.items()), None)


def complete(path: Path, jobs: list[Job], processes: int) -> pd.DataFrame:
    """Runs the jobs that the file does not have yet. Gives a row for each job, in their order."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    records = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    missing = [delayed(job.run)() for job in jobs if not job.find_in(records)]
    parallel = Parallel(processes, return_as="generator_unordered", batch_size=1)
    for record in tqdm(parallel(missing), total=len(missing)):
        records.append(record)
        with path.open("a", encoding="utf-8") as file:
            print(json.dumps(record), file=file)
    return pd.DataFrame([job.find_in(records) for job in jobs])
