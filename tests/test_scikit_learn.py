"""scikit-learn's own checks, run on this package's estimators."""

import inspect
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import sklearn
from sklearn.base import is_regressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import swarm_search
from swarm_search import Real, SwarmSearchCV, SwarmSVC, SwarmSVR

SHARED = {"cv": 2, "error_score": "raise"}
SEARCHES = [
    SwarmSearchCV(Ridge(), {"alpha": [0.1, 1.0]}, **SHARED),
    SwarmSearchCV(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [0.1, 1]}, **SHARED),
    SwarmSearchCV(
        LogisticRegression(), {"C": Real(0.1, 1)}, n_candidates=3, random_state=0, **SHARED
    ),
]
SVMS = [svm(solver=solver) for svm in (SwarmSVC, SwarmSVR) for solver in ("qpso", "smo")]


def expected_failures(estimator):
    """scikit-learn excuses GridSearchCV, SVC and SVR from the same checks."""
    if not isinstance(estimator, SwarmSearchCV):
        checks = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
        return dict.fromkeys(checks, "the solver stops within tol, and gamma counts the rows")
    if is_regressor(estimator):
        return {"check_supervised_y_2d": "Ridge takes a column for y without a warning"}
    return {}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    SEARCHES + SVMS, expected_failed_checks=expected_failures, xfail_strict=True
)
def test_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_passes_the_tests_of_grid_search(tmp_path):
    package, report = Path(sklearn.__file__).parent, tmp_path / "report.xml"
    arguments = [package / "model_selection/tests/test_search.py", f"--confcutdir={package}"]
    arguments += ["-q", "-p", "tests.grid_search_swap", "-p", "no:cacheprovider"]
    finished = subprocess.run(
        [sys.executable, "-m", "pytest", f"--junitxml={report}", "-c", os.devnull, *arguments],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stdout[-4000:]
    counts = ElementTree.parse(report).find("testsuite").attrib
    assert int(counts["tests"]) - int(counts["skipped"]) >= 85
    assert "2 xfailed" in finished.stdout


@pytest.mark.parametrize("name", swarm_search.__all__)
def test_every_parameter_is_documented(name):
    public = getattr(swarm_search, name)
    headings = [
        line.split(" : ")[0] for line in inspect.getdoc(public).splitlines() if " : " in line
    ]
    assert set(inspect.signature(public).parameters) <= set(", ".join(headings).split(", "))
