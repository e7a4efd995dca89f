"""A private name of another library that goes missing."""

import pytest

from swarm_search._compat import private
from tests.helpers import run_script


def test_a_missing_name_raises_a_clear_error_only_when_it_is_used():
    gone = private("sklearn.utils.validation", "_gone")
    assert not isinstance(1, gone)
    with pytest.raises(ImportError, match=r"needs sklearn.utils.validation._gone, which sklearn 1"):
        gone()


def test_the_package_imports_with_every_private_name_gone():
    output = run_script("""
        import importlib, types
        import sklearn.model_selection

        def without_private_names(name, package=None):
            return types.SimpleNamespace()

        real, importlib.import_module = importlib.import_module, without_private_names
        import swarm_search._compat
        importlib.import_module = real

        from sklearn.linear_model import Ridge
        try:
            swarm_search.SwarmSearchCV(Ridge(), {"alpha": [1]}).fit([[0], [1]] * 9, [0, 1] * 9)
        except (ImportError, ValueError) as error:
            print(repr(error))
    """)
    assert "Upgrade swarm_search, or install an earlier" in output
