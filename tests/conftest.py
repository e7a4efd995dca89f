import signal

import pytest
from hypothesis import HealthCheck, settings
from sklearn import model_selection

from swarm_search._history import History
from tests.helpers import make_shortcuts_eager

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
def eager_shortcuts(monkeypatch):
    make_shortcuts_eager(monkeypatch)


@pytest.fixture
def log(tmp_path):
    """A file for ``Bowl`` to note its fits in."""
    return tmp_path / "log"


@pytest.fixture(autouse=True)
def grid_search_is_the_real_one():
    assert model_selection.GridSearchCV.__module__.startswith("sklearn.")


@pytest.fixture(autouse=True)
def no_shortcut_raises_or_disagrees(request, monkeypatch):
    """A search only warns and goes on. That must fail a test, whatever warnings it ignores."""
    trouble, record = [], History.record

    def watched(history, fit, result):
        trouble.extend(filter(None, [*result.warnings.values(), result.disagreement]))
        record(history, fit, result)

    monkeypatch.setattr(History, "record", watched)
    yield
    assert bool(trouble) == ("broken_shortcut" in request.keywords), trouble[:1]


@pytest.fixture
def hears_ctrl_c():
    """A shell starts its background jobs with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
