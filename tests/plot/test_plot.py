"""The plots, checked by what they put on their axes."""

import io
import pickle
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot, rc_context
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from swarm_search import BSA, Integer, Real, SwarmSearchCV
from swarm_search.plot import ConvergenceDisplay, LandscapeDisplay, ParameterDisplay
from tests.helpers import IRIS, PLANE, ROWS, Bowl, interrupted_before_any_result

AWKWARD = ["$5 to $10", "<b>&", r"$\frac$", "_low"]


def fail_on_the_right(bowl):
    if bowl.x > 0.5:
        raise ValueError


def fitted(space=PLANE, **settings):
    return SwarmSearchCV(Bowl(), space, n_candidates=30, random_state=0, **settings).fit(ROWS)


def written(figure):
    """The pieces of plain text in the rendered figure."""
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(file := io.StringIO(), format="svg")
    return {text.text for text in ElementTree.fromstring(file.getvalue()).iterfind(".//{*}text")}


def test_convergence_rises_to_the_best_score():
    searches = [fitted(), fitted(algorithm=BSA())]
    by_count, by_time = (
        ConvergenceDisplay.from_search(searches, x=x) for x in ("candidates", "time")
    )
    for search, counted, timed in zip(searches, by_count.lines_, by_time.lines_, strict=True):
        assert counted.get_xydata()[-1].tolist() == [30, search.best_score_]
        assert not (np.diff(counted.get_ydata()) < 0).any()
        assert_array_equal(timed.get_xdata(), search.history_["elapsed"])
    assert {"PSO", "BSA", "seconds"} <= written(by_time.figure_)


def test_a_whole_grid_has_a_point_in_time_for_each_candidate():
    search = fitted({"x": [0.9, 0.6, 0.3]})
    (line,) = ConvergenceDisplay.from_search(search, x="time").lines_
    assert line.get_label() == "whole grid" and (np.diff(line.get_xydata(), axis=0) > 0).all()
    assert_allclose(line.get_xydata()[2], [search.history_["elapsed"][0], search.best_score_])


def test_searches_can_be_added_to_one_axis():
    first = ConvergenceDisplay.from_search([fitted(), fitted()])
    second = ConvergenceDisplay.from_search(fitted(), name="mine", ax=first.ax_, ls=":")
    assert second.figure_ is first.figure_ and second.lines_[0].get_linestyle() == ":"
    assert {"PSO 1", "PSO 2", "mine"} <= written(first.figure_)


@pytest.mark.parametrize("error_score", [np.nan, 0])
def test_the_landscape_marks_each_candidate_as_what_it_is(error_score):
    space = {"x": Real(0.01, 1, log=True), "y": Real(0, 1)}
    search = SwarmSearchCV(Bowl(fault=fail_on_the_right), space, random_state=0)
    with pytest.warns(FitFailedWarning):
        results = search.set_params(error_score=error_score).fit(ROWS).cv_results_
    display = LandscapeDisplay.from_search(search, "x")
    x, whole = results["param_x"].data, results["n_splits_run"] == 5
    expected = {"failed": x > 0.5, "complete": whole & (x <= 0.5), "dropped": ~whole & (x <= 0.5)}
    for name, rows in expected.items():
        assert rows.any()
        assert_allclose(np.sort(display.scatters_[name].get_offsets()[:, 0]), np.sort(x[rows]))
    assert_allclose(display.scatters_["winner"].get_offsets(), [[*search.best_params_.values()]])
    assert display.scatters_["complete"].get_array().max() == search.best_score_
    assert (display.ax_.get_xscale(), display.ax_.get_yscale()) == ("log", "linear")
    assert {0.01, 1} <= {line.get_xdata()[0] for line in display.ax_.lines}


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        (np.logspace(-3, 0, 4), "log"),
        ([0.1, 1, 10, 30], "log"),
        ([50, 100, 150, 200], "linear"),
        ([0, 0.1, 1], "linear"),
        (range(10**9), "linear"),
        (Integer(1, 50, log=True), "log"),
        (stats.loguniform(0.01, 1), "log"),
        (stats.norm(), "linear"),
        ([0.1, np.inf], "linear"),
    ],
)
def test_an_axis_is_logarithmic_where_the_range_is(values, scale):
    display = ParameterDisplay.from_search(fitted({"x": Real(0, 1), "kind": values}), "kind")
    assert display.axes_[0].get_xscale() == scale and "kind" in written(display.figure_)


def test_text_is_shown_as_typed():
    search = fitted({"kind": AWKWARD, "x": Real(0, 1)})
    for display in (
        LandscapeDisplay.from_search(search, y="kind"),
        ParameterDisplay.from_search(search),
        ConvergenceDisplay.from_search(dict.fromkeys(AWKWARD, search)),
    ):
        assert set(AWKWARD) <= written(display.figure_)


def test_a_choice_among_models_with_several_metrics():
    space = [
        {"model": [SVC()], "model__C": [1, 10], "model__gamma": ["scale", 0.1]},
        {"model": [RidgeClassifier()], "model__alpha": [1, 2, 3]},
    ]
    metrics = {"scoring": ["accuracy", "f1_macro"], "refit": "f1_macro"}
    search = SwarmSearchCV(Pipeline([("model", SVC())]), space, **metrics).fit(*IRIS)
    search = pickle.loads(pickle.dumps(search))
    display = ParameterDisplay.from_search(search)
    counts = {ax.get_xlabel(): len(ax.collections[0].get_offsets()) for ax in display.axes_}
    assert counts == {"model": 7, "model__C": 4, "model__gamma": 4, "model__alpha": 3}
    assert {"SVC", "RidgeClassifier", "scale", "mean test f1_macro"} <= written(display.figure_)
    with pytest.raises(ValueError, match="No candidate has both"):
        LandscapeDisplay.from_search(search, "model__C", "model__alpha")


def test_panels_go_into_the_axes_given():
    figure, axes = pyplot.subplots(1, 3)
    assert [*ParameterDisplay.from_search(fitted(), ax=axes[:2]).axes_] == [*axes[:2]]
    assert ParameterDisplay.from_search(fitted(), ax=axes[2]).figure_ is figure
    assert len(figure.axes) == 5
    with pytest.raises(ValueError, match="3 axes, for 2 parameters"):
        ParameterDisplay.from_search(fitted(), ax=axes)


@pytest.mark.parametrize("display", [ConvergenceDisplay, LandscapeDisplay, ParameterDisplay])
def test_a_search_with_no_winner_or_no_fit(display):
    search = fitted(scoring={"a": Bowl.score, "b": Bowl.score}, refit=False)
    assert any(
        "mean test a" in (text or "") for text in written(display.from_search(search).figure_)
    )
    with pytest.raises(NotFittedError):
        display.from_search(SwarmSearchCV(Bowl(), PLANE))
    with pytest.raises(TypeError, match="got GridSearchCV"):
        display.from_search(GridSearchCV(Bowl(), {}))


@pytest.mark.parametrize("display", [ConvergenceDisplay, LandscapeDisplay, ParameterDisplay])
def test_a_search_interrupted_before_any_result_has_nothing_to_plot(display):
    search = interrupted_before_any_result()
    with pytest.raises(ValueError, match="before any result"):
        display.from_search(search)


def test_bad_names_are_refused_before_a_figure_is_made():
    with pytest.raises(ValueError, match=r"no parameter 'z'.*\['x', 'y'\]"):
        LandscapeDisplay.from_search(fitted(), "x", "z")
    with pytest.raises(ValueError, match="two tuned parameters"):
        LandscapeDisplay.from_search(fitted({"x": Real(0, 1)}))
    with pytest.raises(ValueError, match="'candidates' or 'time'"):
        ConvergenceDisplay.from_search(fitted(), x="fits")
    assert not pyplot.get_fignums()


def test_a_missing_extra_is_named():
    script = "import sys; sys.modules['matplotlib'] = None; import swarm_search.plot"
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "ImportError: swarm_search.plot needs matplotlib" in finished.stderr
    assert "extra 'plot'" in finished.stderr


def test_what_matters_most_comes_first():
    space = {"kind": ["a", "c"], "x": Real(0.2, 0.5), "y": Real(-1, 1)}
    search = fitted(space)
    assert [ax.get_xlabel() for ax in ParameterDisplay.from_search(search).axes_] == [
        "y",
        "x",
        "kind",
    ]
    landscape = LandscapeDisplay.from_search(search)
    assert (landscape.x, landscape.y) == ("y", "x")


def test_each_dict_has_a_colour_and_estimates_are_hollow():
    space = [{"kind": [kind], "x": Real(0, 1)} for kind in "ab"]
    search = fitted(space, start_from=[{}, {"x": 0.5}])
    display = ParameterDisplay.from_search(search, "x")
    complete, dropped = display.axes_[0].collections[:2]
    assert len(dropped.get_offsets()) and not len(dropped.get_facecolors())
    colours = {to_hex(c) for c in (*complete.get_facecolors(), *dropped.get_edgecolors())}
    assert colours == {to_hex("C0"), to_hex("C1")}
    assert {"0: kind=a", "1: kind=b", "estimate"} <= written(display.figure_)
