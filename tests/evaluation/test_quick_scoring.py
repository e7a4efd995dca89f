"""The quick metrics are scikit-learn's, to the last digit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.metrics import get_scorer

from swarm_search._evaluation.quick_scoring import quick
from swarm_search._shortcuts.stand_ins import OddsClassifier, Regressor, ShareClassifier

pytestmark = pytest.mark.filterwarnings("ignore")
BY_CLASS = [
    f"{name}{how}"
    for name in ("f1", "precision", "recall")
    for how in ("", "_macro", "_weighted", "_micro")
]


def outcome(scorer, *arguments):
    try:
        return scorer(*arguments)
    except ValueError as error:
        return str(error)


def assert_alike(name, *arguments):
    scorer = get_scorer(name)
    assert_array_equal(outcome(quick(scorer, False), *arguments), outcome(scorer, *arguments))


@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "roc_auc", *BY_CLASS])
@given(
    seed=st.integers(0, 999),
    classes=st.sampled_from(
        [[0, 1], [1, 2], [-1.0, 1.0], [False, True], list("ab"), list(range(11))]
    ),
    n_rows=st.sampled_from([1, 4, 300, 300]),
    kind=st.sampled_from([ShareClassifier, OddsClassifier]),
)
def test_metrics_of_classes(name, seed, classes, n_rows, kind):
    rng, n_columns = np.random.default_rng(seed), len(classes)
    outputs = rng.normal(
        size=(n_rows, 1 if kind is OddsClassifier and n_columns == 2 else n_columns)
    )
    assert_alike(
        name, kind(np.array(classes)), outputs.round(seed % 4), rng.choice(classes, n_rows)
    )


@pytest.mark.parametrize(
    "name",
    [
        "r2",
        *(f"neg_{each}_error" for each in ("mean_squared", "root_mean_squared", "mean_absolute")),
    ],
)
@given(
    seed=st.integers(0, 999),
    n_rows=st.sampled_from([1, 2, 300]),
    dtype=st.sampled_from([int, float, np.float32]),
)
def test_metrics_of_numbers(name, seed, n_rows, dtype):
    y, guess = np.random.default_rng(seed).normal(0, 2, (2, n_rows))
    assert_alike(name, Regressor(), guess[:, None], y.astype(dtype))
