import pytest
from hypothesis import HealthCheck, settings
from sklearn import model_selection

from swarm_search.evaluation import specialist

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def eager_engine(monkeypatch):
    """Use the engine however small the search."""
    monkeypatch.setattr(specialist, "LOADING", float("-inf"))


@pytest.fixture(autouse=True)
def grid_search_is_the_real_one():
    assert model_selection.GridSearchCV.__module__.startswith("sklearn.")
