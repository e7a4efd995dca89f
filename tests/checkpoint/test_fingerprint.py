"""What makes a stored score valid."""

import pandas as pd
import pytest
from sklearn.metrics import make_scorer
from sklearn.svm import SVC

from swarm_search._checkpoint.fingerprint import Digest, fingerprint
from tests.helpers import run_script

SOURCE = """
import functools
from sklearn.base import BaseEstimator
LIMIT, COSTS = 1, {"miss": 2}
@functools.cache
def helper(): return 3
class Base(BaseEstimator):
    slope = 4
    def fit(self, X): self.slope += 5
    @property
    def size(self): return 6
class Model(Base): pass
def make(weight):
    def metric(y, guess, power=7):
        return [LIMIT * COSTS["miss"] * helper() * weight * 8 for _ in y]
    return metric
metric = functools.partial(make(9), power=10)
"""


def defined(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["Model"](), make_scorer(namespace["metric"])


@pytest.mark.parametrize("number", range(1, 11))
def test_an_edit_to_the_users_code_changes_the_fingerprint(number):
    edited = SOURCE.replace(str(number), "99", 1)
    assert fingerprint(defined(edited)) != fingerprint(defined(SOURCE))


def test_comments_do_not_change_the_fingerprint():
    assert fingerprint(defined("# a comment\n" + SOURCE)) == fingerprint(defined(SOURCE))


@pytest.mark.parametrize("hidden", [lambda: globals()["SOURCE"], (n for n in range(3))])
def test_what_could_change_unseen_matches_nothing(hidden):
    assert Digest(hidden).doubts and fingerprint(hidden) != fingerprint(hidden)


def test_tables_are_told_apart_by_content_not_by_layout():
    table = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0], "c": pd.Categorical(["x", "y"])})
    assert fingerprint(table) == fingerprint(table[["a"]].assign(b=table.b, c=table.c))
    others = [
        table.rename(columns={"a": "z"}),
        table[::-1],
        table.astype({"c": str}),
        table.assign(b=0),
    ]
    assert len({fingerprint(each) for each in [table, *others]}) == 5


def test_the_fingerprint_is_the_same_in_another_process():
    other = run_script("""
        from tests.checkpoint.test_fingerprint import *
        print(fingerprint(defined(SOURCE), {'a', 'b', 'c'}, SVC()))
    """)
    assert other.strip() == fingerprint(defined(SOURCE), {"c", "b", "a"}, SVC())
