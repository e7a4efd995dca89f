import pytest

from swarm_search._evaluation.evaluator import Evaluator


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.db"


@pytest.fixture
def fits(monkeypatch):
    """The fits that this process has made, refits aside."""
    made, run = [], Evaluator.run
    monkeypatch.setattr(
        Evaluator, "run", lambda self, task: made.extend(task.fits) or run(self, task)
    )
    return made
