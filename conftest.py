"""For the tests and for the examples in docstrings: plots need no screen, and are closed."""

import os
import sys
from collections.abc import Iterator

import pytest

# On data so small, threads only wait for each other, and for minutes if the cores are busy.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--fuzz", type=int, default=8, help="grids that the fuzzer draws per family")
    parser.addoption("--fuzz-seed", type=int, default=0, help="gives the fuzzer other grids")


@pytest.fixture(autouse=True)
def _headless(monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    monkeypatch.setenv("MPLBACKEND", "agg")
    if matplotlib := sys.modules.get("matplotlib"):
        matplotlib.use("agg")
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
