"""A digest of objects that is the same in every process, and that sees the user's own code.

``joblib.hash`` knows a function only by its name, so it misses an edit and fails on a lambda.
"""

import dis
import hashlib
import logging
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from scipy import sparse

# The last version that changed what this package's own estimators compute.
_OWN_VERSION = "0.1.0"
_ATOMS = (type(None), bool, int, float, complex, str, bytes)
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
# Bookkeeping that Python or scikit-learn adds to a class or an instance as it is used.
_NOT_SETTINGS = {
    *("__dict__", "__doc__", "__firstlineno__", "__module__", "__slotnames__", "__weakref__"),
    *("__annotations__", "__dataclass_fields__", "_abc_impl"),
    *("_parent_callback_ctx", "_skl_callbacks"),
}


def fingerprint(*values: Any) -> str:
    digest = _Digest()
    digest.add(values)
    return digest.hash.hexdigest()


@cache
def _library_version(module_name: str | None) -> str | None:
    """The version of the installed package that a module is in; None for the user's own code."""
    package = (module_name or "").partition(".")[0]
    if package in sys.builtin_module_names:
        return ""
    module = sys.modules.get(package)
    if package == "__main__" or not (file := getattr(module, "__file__", None)):
        return None
    if package == "swarm_search":
        return _OWN_VERSION
    if not _LIBRARY_FOLDERS.intersection(Path(file).parts):
        return "" if Path(file).is_relative_to(sysconfig.get_path("stdlib")) else None
    # A package that states no version may change unseen, so it counts as the user's.
    version = getattr(module, "__version__", None)
    return None if version is None else str(version)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _tallies(function: FunctionType) -> set[str]:
    """Names that a function counts in or appends to. They record its calls; they set nothing."""
    steps = (step for step in _instructions(function.__code__) if step.opname != "SWAP")
    names = set()
    for first, second in pairwise(steps):
        if second.argval == "append" and second.opname in ("LOAD_METHOD", "LOAD_ATTR"):
            names.add(first.argval)
        elif first.argrepr == "+=" and second.opname in (
            "STORE_GLOBAL",
            "STORE_DEREF",
            "STORE_ATTR",
        ):
            names.add(second.argval)
    return {name for name in names if isinstance(name, str)}


class _Digest:
    def __init__(self) -> None:
        self.hash = hashlib.blake2b(digest_size=20)
        self._open: list[int] = []
        self._code_seen: set[Any] = set()

    def _write(self, text: str) -> None:
        self.hash.update(f"{len(text)}:{text}".encode(errors="backslashreplace"))

    def add(self, value: Any) -> None:
        if type(value) in _ATOMS:
            self._write(repr(value))
        elif id(value) in self._open:
            self._write(f"cycle {self._open.index(id(value))}")
        else:
            self._open.append(id(value))
            self.add_all(type(value).__name__, *self._parts(value))
            self._open.pop()

    def add_all(self, *values: Any) -> None:
        self._write(str(len(values)))
        for value in values:
            self.add(value)

    def _parts(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return value
        if type(value) is dict:
            return [item for item in value.items() if item[0] not in _NOT_SETTINGS]
        if type(value) in (set, frozenset):
            return sorted(map(fingerprint, value))
        if type(value) in (np.ndarray, np.memmap):
            if value.dtype.hasobject or value.dtype.kind == "T":
                return value.shape, value.ravel().tolist()
            self.hash.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
            return value.shape, str(value.dtype)
        if sparse.issparse(value):
            rows = value.tocsr().sorted_indices()
            return rows.shape, rows.data, rows.indices, rows.indptr
        if type(value).__module__.startswith("pandas") and hasattr(value, "to_numpy"):
            return self._pandas_parts(value)
        if isinstance(value, FunctionType | type | ModuleType):
            return self._definition_parts(value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, cached_property):
            return (value.func,)
        if isinstance(value, staticmethod | classmethod):
            return (value.__func__,)
        return self._object_parts(value)

    @staticmethod
    def _pandas_parts(value: Any) -> Any:
        """By content: equal tables may be laid out differently in memory."""
        if value.ndim == 2:
            return value.index, [column.reset_index(drop=True) for _, column in value.items()]
        labels = getattr(value, "name", None), getattr(value, "index", None)
        return labels, repr(value.dtype), getattr(value.dtype, "categories", None), value.to_numpy()

    def _definition_parts(self, value: Any) -> Any:
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__
        version = _library_version(module)
        name = (module, getattr(value, "__qualname__", ""), version)
        if value in self._code_seen or isinstance(value, ModuleType):
            return name
        self._code_seen.add(value)
        if isinstance(value, FunctionType):
            # A library's decorator or factory may hold the user's function or settings.
            return name, self._closure(value), version is None and self._function_body(value)
        if version is not None:
            return name
        methods = [member for member in vars(value).values() if isinstance(member, FunctionType)]
        tallies = set().union(*map(_tallies, methods))
        return name, value.__bases__, {k: v for k, v in vars(value).items() if k not in tallies}

    @staticmethod
    def _closure(function: FunctionType) -> dict[str, Any]:
        contents = {}
        cells = function.__closure__ or ()
        for name, cell in zip(function.__code__.co_freevars, cells, strict=True):
            if name not in _tallies(function) and cell != type(cell)():  # it may be empty
                contents[name] = cell.cell_contents
        return contents

    @staticmethod
    def _function_body(function: FunctionType) -> Any:
        steps = list(_instructions(function.__code__))
        names = {step.argval for step in steps if step.opcode in dis.hasname} - _tallies(function)
        loaded = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        used = {
            n: function.__globals__[n] for n in sorted(names & loaded & {*function.__globals__})
        }
        # Follow ``helpers.cost`` and ``from helpers import cost`` into the user's own modules.
        imported = [sys.modules.get(step.argval) for step in steps if step.opname == "IMPORT_NAME"]
        pending, visited = [*used.values(), *_Digest._closure(function).values(), *imported], set()
        while pending:
            module = pending.pop()
            if not isinstance(module, ModuleType) or module in visited:
                continue
            if _library_version(module.__name__) is None:
                visited.add(module)
                for name in sorted(names & {*vars(module)}):
                    used[f"{module.__name__}.{name}"] = vars(module)[name]
                    pending.append(vars(module)[name])
        return function.__code__, function.__defaults__, function.__kwdefaults__, used

    @staticmethod
    def _object_parts(value: Any) -> Any:
        if isinstance(value, logging.Logger):
            return ()
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:  # a lock, an open file: it has no state to compare
            return (type(value),)
        if isinstance(reduced, str):  # a global, such as a ufunc or a cached function
            return type(value), reduced, getattr(value, "__wrapped__", None)
        return type(value), [list(p) if isinstance(p, Iterator) else p for p in reduced]
