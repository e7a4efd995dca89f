"""Under MLflow's autolog, a search is one run: its winner's."""

import importlib.util
import json

import pytest

from tests.helpers import run_script

SCRIPT = """
    import json, sys
    import mlflow.sklearn
    from sklearn.datasets import load_digits
    from sklearn.linear_model import RidgeClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC
    from swarm_search import SwarmSearchCV

    mlflow.sklearn.autolog(log_models=False, log_datasets=False, silent=True)
    X, y = load_digits(return_X_y=True, n_class=2)
    found = []
    for model, name, n_jobs in [
        (RidgeClassifier(), "alpha", 1),
        (make_pipeline(StandardScaler(), SVC()), "svc__C", 2),
    ]:
        mlflow.set_experiment(name)
        search = SwarmSearchCV(model, {name: [1e-5, 1.5, 1e9]}, n_jobs=n_jobs).fit(X, y)
        logged = [run.data.params[name] for run in mlflow.search_runs(output_format="list")]
        found.append([logged, str(search.best_params_[name])])
    with open(sys.argv[1], "w") as file:
        json.dump(found, file)
"""


@pytest.mark.skipif(not importlib.util.find_spec("mlflow"), reason="needs MLflow")
def test_only_the_winner_is_logged(tmp_path):
    run_script(
        SCRIPT,
        tmp_path / "found",
        MLFLOW_TRACKING_URI=(tmp_path / "runs").as_uri(),
        MLFLOW_ALLOW_FILE_STORE="true",
        MLFLOW_DISABLE_TELEMETRY="true",
    )
    for logged, best in json.loads((tmp_path / "found").read_text()):
        assert logged == [best]
