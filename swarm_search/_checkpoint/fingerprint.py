"""A digest of objects that is the same in every process, and that sees the user's own code.

``joblib.hash`` knows a function only by its name, so it misses an edit and fails on a lambda.
Here the user's code counts by its bytecode and by every value that it can reach by name.
Stored checkpoints rest on these digests: a change to them needs a new format.
"""

import dis
import hashlib
import io
import logging
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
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
    *("__annotate_func__", "__annotations_cache__", "__static_attributes__"),
    *("_parent_callback_ctx", "_skl_callbacks"),
}


def fingerprint(*values: Any) -> str:
    return Digest(*values).hex()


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


class Digest:
    """``doubts`` names what could change unseen. With any, the digest matches no other."""

    def __init__(self, *values: Any) -> None:
        self.hash = hashlib.blake2b(digest_size=20)
        self.doubts: list[str] = []
        self._open: list[int] = []
        self._code_seen: set[Any] = set()
        self.add(values)

    def hex(self) -> str:
        return self.hash.hexdigest()

    def _doubt(self, what: str) -> tuple[str]:
        self.doubts.append(what)
        return (uuid.uuid4().hex,)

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
            members = list(map(type(self), value))
            self.doubts += [doubt for member in members for doubt in member.doubts]
            return sorted(member.hex() for member in members)
        if type(value) in (np.ndarray, np.memmap):
            if value.dtype.hasobject or value.dtype.kind == "T":
                return value.shape, value.ravel().tolist()
            self.hash.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
            return value.shape, str(value.dtype)
        if sparse.issparse(value):
            rows = value.tocsr().sorted_indices()
            return rows.shape, rows.data, rows.indices, rows.indptr
        if str(type(value).__module__).startswith("pandas") and hasattr(value, "to_numpy"):
            return self._pandas_parts(value)
        if isinstance(value, FunctionType | type | ModuleType):
            return self._definition_parts(value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, MappingProxyType):
            return (dict(value),)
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

    def _own_name(self, module: str) -> str:
        return "swarm_search"  # its modules may move

    def _definition_parts(self, value: Any) -> Any:
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__
        version = _library_version(module)
        if version and module.partition(".")[0] == "swarm_search":
            module = self._own_name(module)
        name = (module, getattr(value, "__qualname__", ""), version)
        if value in self._code_seen:
            return name
        if version is None or not isinstance(value, ModuleType):
            self._code_seen.add(value)
        if isinstance(value, FunctionType):
            # A library's decorator or factory may hold the user's function or settings.
            cells = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
            closure = {key: cell.cell_contents for key, cell in cells if cell != type(cell)()}
            return name, closure, version is None and self._users_parts(value)
        return name if version is not None else (name, self._users_parts(value))

    def _users_parts(self, value: Any) -> Any:
        if isinstance(value, type):
            return value.__bases__, dict(vars(value))
        if isinstance(value, ModuleType):
            return {key: each for key, each in vars(value).items() if not key.startswith("__")}
        used = {}
        for step in _instructions(value.__code__):
            name = step.argval
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                if name in value.__globals__:
                    used[name] = value.__globals__[name]
                elif name in ("globals", "eval", "exec", "__import__"):
                    return self._doubt(f"what {value.__qualname__} reads through {name}()")
            elif step.opname == "IMPORT_NAME":
                try:
                    used[f"import {name}"] = import_module(name)
                except ImportError, ValueError:
                    return self._doubt(f"what {value.__qualname__} imports")
        return value.__code__, value.__defaults__, value.__kwdefaults__, vars(value), used

    def _object_parts(self, value: Any) -> Any:
        if isinstance(value, logging.Logger):
            return ()
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:
            is_stateless = type(value).__module__ in ("_thread", "builtins", "threading")
            if isinstance(value, io.IOBase) or (is_stateless and not isinstance(value, Iterator)):
                return (type(value),)  # such as a file, a lock or a descriptor
            return self._doubt(f"an object of the type {type(value).__name__}")
        if isinstance(reduced, str):  # a global, such as a ufunc or a cached function
            return type(value), reduced, getattr(value, "__wrapped__", None)
        return type(value), [list(p) if isinstance(p, Iterator) else p for p in reduced]
