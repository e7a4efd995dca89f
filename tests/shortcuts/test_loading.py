"""Compiled code: when it is loaded, and a cache that is stale or damaged."""

import shutil
import time
from pathlib import Path

import pytest
from sklearn.svm import SVC

import swarm_search
from swarm_search import SwarmSearchCV, warm_up
from swarm_search._loading import Code
from swarm_search._shortcuts import SHORTCUTS
from swarm_search._shortcuts.svm import SupportVectors
from tests.helpers import IRIS, run_script

pytestmark = pytest.mark.slow


def test_a_small_search_loads_nothing_heavy():
    run_script("""
        import sys, swarm_search
        assert not {"numba", "matplotlib", "sklearn.ensemble"} & set(sys.modules)
        from sklearn.datasets import load_iris
        from sklearn.svm import SVC
        swarm_search.SwarmSearchCV(SVC(), {"C": [1, 10]}).fit(*load_iris(return_X_y=True))
        assert "numba" not in sys.modules
    """)


def test_a_compiler_that_is_switched_off_is_named_once():
    script = """
        from sklearn.datasets import load_iris
        from sklearn.svm import SVC
        from swarm_search import Real, SwarmSearchCV
        search = SwarmSearchCV(SVC(), {"C": Real(1, 10)}, n_candidates=80)
        assert "fast" not in search.fit(*load_iris(return_X_y=True)).cv_results_["engine"]
    """
    output = run_script(script, NUMBA_DISABLE_JIT="1", PYTHONWARNINGS="always")
    assert output.count("RuntimeWarning") == 1 and "NUMBA_DISABLE_JIT" in output


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_rebuilt_with_one_warning(tmp_path, suffix):
    (tmp_path / "small.py").write_text(
        "from swarm_search._jit import compiled\n@compiled\ndef exercise(): return 1\n"
    )
    script = f"""
        import sys
        from swarm_search._loading import Code
        sys.path.append({str(tmp_path)!r})
        print(Code("small", "exercise").load())
    """
    assert run_script(script, NUMBA_CACHE_DIR=str(tmp_path)) == "None\n"
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(b"")
    assert "damaged" in run_script(script, NUMBA_CACHE_DIR=str(tmp_path))
    assert run_script(script, NUMBA_CACHE_DIR=str(tmp_path)) == "None\n"


def test_an_edit_to_one_compiled_file_renames_the_cache_of_the_others(tmp_path):
    package = tmp_path / "swarm_search"
    shutil.copytree(Path(swarm_search.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    script = """
        import sys
        sys.path.insert(0, sys.argv[1])
        from swarm_search._shortcuts.trees.compiled_tree import grow
        print(grow.py_func.__qualname__)
    """
    before = run_script(script, tmp_path)
    with open(package / "_shortcuts/trees/compiled_split.py", "a") as file:
        file.write("SAME_VALUE *= 2\n")
    assert run_script(script, tmp_path) != before


def test_no_row_pays_for_loading(eager_shortcuts, monkeypatch):
    clock, skipped = time.perf_counter, []
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + sum(skipped))
    SupportVectors.code.load()
    monkeypatch.setattr(Code, "load", lambda code: skipped.append(9000))
    results = SwarmSearchCV(SVC(), {"C": [0.01, 1]}).fit(*IRIS).cv_results_
    assert skipped and results["engine"][0] == "fast" and results["mean_fit_time"].max() < 900


def test_warm_up_fills_the_cache_where_a_search_looks():
    warm_up()
    assert all(shortcut.code.is_cached() for shortcut in SHORTCUTS if shortcut.code)


def test_a_whole_grid_does_not_wait_for_a_cold_cache(tmp_path):
    script = """
        from sklearn.datasets import load_breast_cancer
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.svm import SVC
        from swarm_search import _loading
        from tests.helpers import *
        data = load_breast_cancer(return_X_y=True)
        try:
            assert_same_results(*both(SVC(), {"C": range(1, 31)}, *data))
            forest = RandomForestClassifier(30, random_state=0)
            assert_same_results(*both(forest, {"max_depth": range(1, 11)}, *data, cv=3))
            assert "numba" not in sys.modules
            assert [each.poll() for each in _loading._compilers.values()] == [None, None]
        finally:
            for each in _loading._compilers.values():
                each.kill()
    """
    run_script(script, NUMBA_CACHE_DIR=str(tmp_path))


def test_the_background_process_leaves_the_code_ready(tmp_path):
    (tmp_path / "small.py").write_text(
        "from swarm_search._jit import compiled\n@compiled\ndef exercise(): return 1\n"
    )
    script = """
        import sys
        from swarm_search import _loading
        sys.path.append(sys.argv[1])
        code = _loading.Code("small", "exercise")
        assert not code.is_ready()
        _loading._compilers[code].wait()
        assert code.is_ready() and code.is_cached()
    """
    run_script(script, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "new"))
