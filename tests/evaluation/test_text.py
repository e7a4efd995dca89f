"""A text is tokenised once, and the vectorizer's output is as ever."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import Pipeline

from swarm_search import SwarmSearchCV
from tests.helpers import assert_same_results, both

rng = np.random.default_rng(0)
TEXTS = [" ".join(f"W{word}" for word in rng.zipf(1.4, rng.integers(30))) for _ in range(90)]
LABELS = np.array(["W2" in text for text in TEXTS])


def last_digits(model, X, y):
    return model.decision_function(X).sum() + sum(model["words"].vocabulary_.values())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("scoring", ["neg_log_loss", last_digits])
@pytest.mark.parametrize(
    ("vectorizer", "container", "cv"),
    [(TfidfVectorizer(), list, 3), (CountVectorizer(), pd.Series, TimeSeriesSplit(2))],
)
def test_the_table_is_grid_searchs(vectorizer, container, cv, scoring):
    model = Pipeline(
        [("words", vectorizer), ("model", SGDClassifier(loss="log_loss", random_state=0))]
    )
    grid = {"min_df": [1, 3, 99], "max_features": [None, 12], "ngram_range": [(1, 1), (1, 2)]}
    grid = {f"words__{name}": values for name, values in (grid | {"binary": [True, False]}).items()}
    shared = {"cv": cv, "scoring": scoring, "return_train_score": True}
    assert_same_results(*both(model, grid, container(TEXTS), LABELS, **shared))


def test_each_text_is_tokenised_once():
    seen = []
    vectorizer = TfidfVectorizer(
        tokenizer=lambda text: seen.append(text) or text.split(), token_pattern=None
    )
    model = Pipeline([("words", vectorizer), ("model", SGDClassifier())])
    SwarmSearchCV(
        model, {"words__min_df": [1, 2], "words__use_idf": [True, False]}, refit=False
    ).fit(TEXTS, LABELS)
    assert len(seen) == len(set(TEXTS)) + 20  # a sample is counted both ways, as a check
