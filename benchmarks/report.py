"""Timing and tables, shared by the benchmarks."""

from collections.abc import Callable, Iterable
from pathlib import Path
from time import perf_counter
from typing import Any

import joblib
import numpy as np
import pandas as pd


def timed[T](function: Callable[..., T], *args: Any, **kwargs: Any) -> tuple[T, float]:
    start = perf_counter()
    return function(*args, **kwargs), perf_counter() - start


def median_seconds(function: Callable, *args: Any, repeats: int = 3) -> float:
    return float(np.median([timed(function, *args)[1] for _ in range(repeats)]))


def remembered[T](path: Path, measure: Callable[[], T]) -> T:
    """Keeps a result in a file, so that a long benchmark can be stopped and started again."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(path.name + " unfinished")
        joblib.dump(measure(), unfinished)
        unfinished.rename(path)
    return joblib.load(path)


def spread(values: Iterable[float], digits: int = 4) -> str:
    series = pd.Series(values, dtype=float)
    deviation = f" ± {series.std():.{digits}f}" if len(series) > 1 else ""
    return f"{series.mean():.{digits}f}{deviation}"


def publish(path: Path, tables: dict[str, pd.DataFrame]) -> None:
    """Print the tables as Markdown, and write them to ``path``."""
    text = "\n\n".join(
        f"## {title}\n\n{table.to_markdown(floatfmt='.3g')}" for title, table in tables.items()
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n", encoding="utf-8")
    print(text)
