"""Settings that did well on other data. ``benchmarks/learn_starts.py`` writes the file of them."""

import json
from functools import cache
from pathlib import Path
from typing import Any

FILE = Path(__file__).with_suffix(".json")


def key_for(estimator: Any, has_large_folds: bool) -> str:
    stem = type(estimator).__name__.removesuffix("Classifier").removesuffix("Regressor")
    return stem + " on large tables" * has_large_folds


@cache
def _learned() -> dict[str, list[dict[str, Any]]]:
    return json.loads(FILE.read_text("utf-8"))


def good_starts(estimator: Any, has_large_folds: bool) -> list[dict[str, Any]]:
    """Each makes up most for the failings of those before it."""
    for_small = _learned().get(key_for(estimator, False), [])
    return _learned().get(key_for(estimator, has_large_folds), for_small)
