"""Searches on a real cluster of local processes."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster, get_client
from joblib import parallel_config
from sklearn.svm import SVC

from swarm_search import Real, SwarmSearchCV
from tests.helpers import IRIS, PLANE, ROWS, Bowl, assert_same_results, logged

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **where) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def on_the_cluster(client):
    if len(client.scheduler_info()["workers"]) < 2:
        client.cluster.scale(2)
    client.wait_for_workers(2)
    with parallel_config(backend="dask"):
        yield


def alone(search, *data):
    with parallel_config(backend="sequential"):
        return SwarmSearchCV(**search.get_params(deep=False)).fit(*data)


def test_the_engine_gives_the_result_of_one_process(eager_shortcuts):
    space = {"C": Real(0.1, 100, log=True), "gamma": Real(0.01, 1, log=True)}
    search = SwarmSearchCV(SVC(), space, n_candidates=24, random_state=0).fit(*IRIS)
    assert "fast" in search.cv_results_["engine"].tolist()
    assert_same_results(search, alone(search, *IRIS))


def note_arrival(log, rows):
    with open(log, "a") as file:
        print(os.getpid(), file=file)
    rows = Tracked(rows)
    rows.log = log
    return rows


class Tracked(list):
    """Rows that note each process in which they are unpickled."""

    def __reduce__(self):
        return note_arrival, (self.log, list(self))


def test_the_data_goes_to_each_worker_once(tmp_path):
    rows = Tracked(ROWS.tolist())
    rows.log = tmp_path / "arrivals"

    def tidy_up(model):
        """What dask does by itself every two seconds: drop the replicas that no task needs."""
        get_client().amm.run_once()

    model = Bowl(log=tmp_path / "fits", fault=tidy_up)
    SwarmSearchCV(model, PLANE, n_candidates=24, refit=False).fit(rows)
    workers = {fit[0] for fit in logged(tmp_path / "fits")}
    arrivals = [line[0] for line in logged(rows.log) if line[0] in workers]
    assert len(workers) == len(arrivals) == 2 and str(os.getpid()) not in workers


def test_fit_timeout_is_refused():
    with pytest.raises(ValueError, match=r"fit_timeout.*Dask"):
        SwarmSearchCV(Bowl(), PLANE, fit_timeout=5).fit(ROWS)


@pytest.mark.filterwarnings("ignore:A worker process died")
def test_a_worker_killed_in_mid_search_costs_nothing(tmp_path):
    log, marker = tmp_path / "log", tmp_path / "died"

    def die_once(model):
        if len(logged(log)) > 20 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    search = SwarmSearchCV(Bowl(log=log, fault=die_once), PLANE, n_candidates=24, random_state=0)
    search.fit(ROWS)
    assert marker.exists()
    assert_same_results(search, alone(search, ROWS))


def test_a_fit_that_always_kills_its_worker_costs_only_its_candidate():
    with pytest.warns() as caught:
        search = SwarmSearchCV(Bowl(), {"fault": [None, "crash", 0.0]}, cv=2).fit(ROWS)
    assert any("killed its worker" in str(warning.message) for warning in caught)
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [False, True, False]


def test_resources_choose_among_the_workers(client, log):
    address = min(client.scheduler_info()["workers"])

    async def grant(dask_worker):
        await dask_worker.set_resources(licence=1)

    client.run(grant, workers=[address])
    with parallel_config(backend="dask", resources={"licence": 1}):
        SwarmSearchCV(Bowl(log=log), {"x": range(4)}, refit=False).fit(ROWS)
    assert {int(fit[0]) for fit in logged(log)} == {client.run(os.getpid)[address]}


@pytest.mark.filterwarnings("error:A worker process died")
def test_a_worker_may_retire_in_mid_search(client, log):
    def retire_one():
        while len(logged(log)) < 10:
            time.sleep(0.01)
        client.retire_workers([min(client.scheduler_info()["workers"])], close_workers=True)

    search = SwarmSearchCV(Bowl(log=log, fault=0.05), {"x": range(12)})
    with ThreadPoolExecutor() as threads:
        retired = threads.submit(retire_one)
        search.fit(ROWS)
    retired.result()
    assert len(client.scheduler_info()["workers"]) == 1
    assert_same_results(search, SwarmSearchCV(Bowl(), {"x": range(12)}, n_jobs=1).fit(ROWS))
