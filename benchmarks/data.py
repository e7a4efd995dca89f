"""Data sets: scikit-learn's bundled ones, or a folder of CSV files."""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split

BUNDLED = ("breast_cancer", "diabetes", "digits", "wine")
MOST_CLASSES = 30


@dataclass(frozen=True)
class Data:
    name: str
    X: np.ndarray
    y: np.ndarray
    is_classification: bool

    def rows(self, index: np.ndarray) -> Self:
        return replace(self, X=self.X[index], y=self.y[index])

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


def _files(folder: Path) -> dict[str, Path]:
    return {path.name.split(".csv")[0]: path for path in sorted(folder.glob("*.csv*"))}


def names(folder: Path | None) -> list[str]:
    return list(_files(folder) if folder else BUNDLED)


def load(name: str, folder: Path | None) -> Data:
    """The last column is the target. Text is one-hot encoded, and gaps get the median."""
    if folder is None:
        frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
    elif name in _files(folder):
        frame = pd.read_csv(_files(folder)[name], skipinitialspace=True)
    else:
        raise SystemExit(f"{folder} has no {name}.csv; it has {', '.join(names(folder))}.")
    features, target = pd.get_dummies(frame.iloc[:, :-1], dtype=float), frame.iloc[:, -1]
    X = features.fillna(features.median()).to_numpy(float)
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
