"""scikit-learn's own checks, run on this package's estimators."""

import inspect
import os
import subprocess
import sys
from pathlib import Path
from unittest import SkipTest
from xml.etree import ElementTree

import pytest
import sklearn
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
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


def counterpart(estimator):
    if not isinstance(estimator, SwarmSearchCV):
        return SVC() if isinstance(estimator, SwarmSVC) else SVR()
    return GridSearchCV(
        estimator.estimator, dict.fromkeys(estimator.param_grid, (0.1, 1)), **SHARED
    )


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(SEARCHES + SVMS)
def test_passes_each_check_that_its_counterpart_passes(estimator, check):
    try:
        check(estimator)
    except SkipTest:
        raise
    except Exception:
        try:
            check(counterpart(estimator))
        except Exception:
            pytest.xfail("scikit-learn's own estimator fails this too")
        raise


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
    assert int(counts["tests"]) - int(counts["skipped"]) >= 87


@pytest.mark.parametrize("name", swarm_search.__all__)
def test_every_parameter_is_documented(name):
    public = getattr(swarm_search, name)
    headings = [
        line.split(" : ")[0] for line in inspect.getdoc(public).splitlines() if " : " in line
    ]
    assert set(inspect.signature(public).parameters) <= set(", ".join(headings).split(", "))
