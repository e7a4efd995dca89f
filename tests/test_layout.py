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
    {"_run"},
    {"_results", "_progress", "_space", "_refine"},
    {"_axes"},
    {"_ranges", "_engine"},
    {"svm", "trees", "neighbors"},
    {"evaluation", "swarms"},
    {"_private", "_jit"},
]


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


def test_private_names_of_scikit_learn_and_joblib_are_imported_in_one_file():
    for module, names in imports():
        private = {
            name for name in names if name.startswith(("sklearn", "joblib")) and "._" in name
        }
        assert module == "_private" or not private, (module, private)
