import pytest
from hypothesis import HealthCheck, settings

from swarm_search.svm import engine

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
    monkeypatch.setattr(engine, "LOADING", float("-inf"))
