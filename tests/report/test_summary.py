"""The report on a search."""

from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from swarm_search import Real, SwarmSearchCV
from tests.helpers import IRIS, PLANE, ROWS, Bowl, count_fits


def sections(search):
    return {heading: " ".join(lines) for heading, lines in search.summary().sections.items()}


def test_the_winner_its_gain_and_the_ranges_to_widen():
    space, start = {"x": Real(0.5, 1), "y": Real(0, 1)}, {"x": 0.9}
    search = SwarmSearchCV(Bowl(), space, start_from=start, n_candidates=40, random_state=0)
    said, own = sections(search.fit(ROWS)), cross_val_score(Bowl(**start), ROWS).mean()
    assert f"{search.best_score_:.6g} ±" in said["Winner"]
    assert said["Starts"] == f"{search.best_score_ - own:+.2g} over {own:.6g} for x=0.9"
    assert "budget" in said["Stopped"] and "The best x, 0.5" in said["Widen"]
    lines = str(search.summary()).splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 100


def test_rows_are_level_if_their_folds_cannot_tell_them_from_the_winner():
    folds = {0: [5, 6, 7], 1: [6, 5, 6.5], 2: [4.9, 5.9, 6.9], 3: [1, 2, 4]}

    def scorer(model, X, y=None):
        return folds[model.x][int(X[0][0]) // 10]

    said = sections(SwarmSearchCV(Bowl(), {"x": [*folds]}, scoring=scorer, cv=3).fit(ROWS))
    assert said["Winner"] == "score 6 ± 0.58 (standard error) x=0"
    assert said["Level"] == "5.83333 with x=1"


def test_fits_are_counted(eager_shortcuts, monkeypatch):
    fits = count_fits(monkeypatch, HistGradientBoostingClassifier)
    model, grid = HistGradientBoostingClassifier(), {"max_iter": [1, 2, 3], "max_depth": [1, 2]}
    said = sections(SwarmSearchCV(model, grid, refit=False).fit(*IRIS))
    assert "30 folds of 6 candidates" in said["Fits"] and f"included: {len(fits)} " in said["Fits"]
    assert "would have made 30 for the grid" in said["Fits"] and len(fits) < 15


def test_a_shortcut_that_did_not_run_says_why_and_what_would_let_it(eager_shortcuts):
    X, y = IRIS[0].copy(), IRIS[1]
    X[::8, 0] = np.nan
    space = {"max_iter": [2, 3], "learning_rate": Real(0.1, 1)}
    search = SwarmSearchCV(HistGradientBoostingClassifier(), space, n_candidates=3)
    said = sections(search.fit(X, y))["Shortcuts"]
    assert "histogram boosting: scored" in said and "missing or infinite values; impute" in said
    assert "engine=" in sections(search.set_params(engine="estimator").fit(X, y))["Shortcuts"]


def test_a_pipeline_that_cannot_be_split_is_named():
    model = make_pipeline(KNeighborsClassifier(), verbose=True)
    search = SwarmSearchCV(model, {"kneighborsclassifier__n_neighbors": [1, 3]}).fit(*IRIS)
    assert "use a plain Pipeline" in sections(search)["Shortcuts"]


def test_the_users_text_stays_text():
    kind = "<script>&\x1b[2J"
    summary = SwarmSearchCV(Bowl(), {"kind": [kind]}).fit(ROWS).summary()
    page = ElementTree.fromstring(summary._repr_html_().replace("<br>", " "))
    assert {each.tag for each in page.iter()} == {"table", "tr", "th", "td"}
    assert r"kind=<script>&\x1b[2J" in "".join(page.itertext()) and "\x1b" not in str(summary)


def test_a_search_with_no_winner_or_no_fit():
    search = SwarmSearchCV(Bowl(), PLANE, n_candidates=9, refit=False)
    with pytest.raises(NotFittedError):
        search.summary()
    search.set_params(scoring={"a": Bowl.score, "b": Bowl.score})
    assert sections(search.fit(ROWS))["Winner"].startswith("none")


def test_nothing_is_claimed_that_was_not_compared():
    alone = SwarmSearchCV(Bowl(), {"x": [0.3]}).fit(ROWS)
    assert "raise n_finalists" in sections(alone)["Level"]
    with pytest.warns(UserWarning, match="non-finite"):
        said = sections(SwarmSearchCV(Bowl(shift=np.nan), PLANE, n_candidates=9).fit(ROWS))
    assert said["Winner"].startswith("none") and "Matters" not in said


def test_a_shortcut_that_has_no_bearing_is_not_named():
    search = SwarmSearchCV(SVC(), {"C": [1, 2]}).fit(*IRIS)
    assert "sigmoid" not in str(search.summary())


def test_the_use_of_a_checkpoint_is_told(tmp_path):
    search = SwarmSearchCV(Bowl(), {"x": [0, 1]}, checkpoint=tmp_path / "db")
    for n in (0, 10):
        assert f" {n} results came from the checkpoint" in sections(search.fit(ROWS))["Fits"]
