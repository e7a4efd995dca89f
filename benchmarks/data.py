"""Data sets: scikit-learn's bundled ones, or a folder of CSV files."""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.utils import _safe_indexing

BUNDLED = ("breast_cancer", "diabetes", "digits", "wine")
MOST_CLASSES = 30


@dataclass(frozen=True)
class Data:
    name: str
    X: np.ndarray | pd.DataFrame
    y: np.ndarray
    is_classification: bool

    def rows(self, index: np.ndarray) -> Self:
        return replace(self, X=_safe_indexing(self.X, index), y=self.y[index])

    def sample(self, n_rows: int) -> Self:
        """At most ``n_rows`` rows, in their own order."""
        return self.rows(np.sort(np.random.default_rng(0).permutation(len(self.y))[:n_rows]))

    def split(self, test_size: float, seed: int = 0) -> tuple[Self, Self]:
        """Training and held-out rows, each in their own order."""
        strata = self.y if self.is_classification else None
        train, test = train_test_split(
            np.arange(len(self.y)), test_size=test_size, random_state=seed, stratify=strata
        )
        return self.rows(np.sort(train)), self.rows(np.sort(test))

    def with_standard_target(self) -> Self:
        """One range of SVR's ``C`` and ``epsilon`` then suits every data set."""
        if self.is_classification:
            return self
        return replace(self, y=(self.y - self.y.mean()) / self.y.std())

    def with_noise(self) -> Self:
        """Half of the rows trade their targets, as in a table whose columns say little."""
        rng, y = np.random.default_rng(0), self.y.copy()
        rows = rng.permutation(len(y))[: len(y) // 2]
        y[rows] = y[rng.permutation(rows)]
        return replace(self, y=y)


def _files(folder: Path) -> dict[str, Path]:
    return {path.name.split(".csv")[0]: path for path in sorted(folder.glob("*.csv*"))}


def names(folder: Path | None) -> list[str]:
    return list(_files(folder) if folder else BUNDLED)


def _texts(n_texts: int = 10_000, n_words: int = 20_000) -> Data:
    """Made up: words by Zipf's law, a few of which lean to one of four topics."""
    rng = np.random.default_rng(0)
    odds = rng.lognormal(0, 0.35, (4, n_words)) / np.arange(10, 10 + n_words)
    limits, topics = (
        (odds / odds.sum(axis=1, keepdims=True)).cumsum(axis=1),
        rng.integers(4, size=n_texts),
    )
    words = (limits[topic].searchsorted(rng.random(rng.integers(20, 150))) for topic in topics)
    texts = [" ".join(f"w{word}" for word in text) for text in words]
    return Data("text", np.array(texts, dtype=object), topics, True)


def load(name: str, folder: Path | None, as_given: bool = False) -> Data:
    """The last column is the target. Text is one-hot encoded, and gaps get the median.

    ``as_given`` keeps a DataFrame, with categories for its text.
    """
    if name == "text":
        return _texts()
    if folder is None or name in BUNDLED:
        frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
    elif name in _files(folder):
        frame = pd.read_csv(_files(folder)[name], skipinitialspace=True)
    else:
        raise SystemExit(f"{folder} has no {name}.csv; it has {', '.join(names(folder))}.")
    X, target = frame.iloc[:, :-1], frame.iloc[:, -1]
    if as_given:
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    else:
        X = pd.get_dummies(X, dtype=float)
        X = X.fillna(X.median()).to_numpy(float)
    is_label = not pd.api.types.is_numeric_dtype(target) or (
        not pd.api.types.is_float_dtype(target) and target.nunique() <= MOST_CLASSES
    )
    y = pd.factorize(target, sort=True)[0] if is_label else target.to_numpy(float)
    return Data(name, X, y, is_label)


def command_line(description: str | None) -> argparse.ArgumentParser:
    """The options that every benchmark takes."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, help="a folder of CSV files (default: bundled data)")
    parser.add_argument("--out", type=Path, default=Path("benchmarks/results"))
    return parser
