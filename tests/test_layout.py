"""Imports run one way, as docs/architecture.md lays out."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import swarm_search

PACKAGE = Path(swarm_search.__file__).parent
# Each part may import itself and those in later groups.
LAYERS = [
    {"plot", "__init__"},
    {"_search"},
    {"_launch"},
    {"_loop", "_course"},
    {"_proposals", "_stopping"},
    {"_rounds", "_workers", "_refit", "_report", "_next_fits", "_confirmation"},
    {"_checkpoint", "_history", "_sampling"},
    {"_evaluation", "_space", "_scouting", "_folds"},
    {"_shortcuts"},
    {"svm"},
    {"swarms", "_jit"},
    {"_loading", "_racing", "_records", "_cache", "_compat", "_tracking"},
]
PUBLIC = {"plot", "svm", "swarms"}


def imports():
    """For each module, the names of what it imports, in full."""
    for path in PACKAGE.rglob("*.py"):
        names = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                names |= {f"{node.module}.{alias.name}" for alias in node.names}
        yield ".".join(path.relative_to(PACKAGE).with_suffix("").parts), names


def test_imports_run_down_the_layers_and_in_no_circle():
    level = {part: number for number, parts in enumerate(LAYERS) for part in parts}
    graph = {}
    for module, names in imports():
        own = module.partition(".")[0]
        inside = [name.split(".")[1:] for name in names if name.startswith("swarm_search.")]
        for part, *_ in inside:
            assert part == own or level[part] > level[own], (module, part)
        graph[module] = {".".join(parts[:-1]) for parts in inside}
    TopologicalSorter(graph).prepare()


def test_private_names_of_scikit_learn_and_joblib_come_through_compat():
    for module, names in imports():
        names -= {"sklearn.utils._safe_indexing"}  # which is documented
        private = {
            name for name in names if name.startswith(("sklearn", "joblib")) and "._" in name
        }
        assert not private, (module, private)


def test_every_module_is_private_or_is_a_documented_package():
    api = (Path(__file__).parents[1] / "docs/api.md").read_text("utf-8")
    assert all(f"swarm_search.{name}" in api for name in PUBLIC)
    for module, _ in imports():
        assert module.startswith("_") or (module.partition(".")[0] in PUBLIC and "._" in module)
