"""A trial's parameters as readable JSON, and back."""

import json
import reprlib
from itertools import product
from typing import Any

import numpy as np

from swarm_search._checkpoint.fingerprint import Digest, fingerprint
from swarm_search._records import Trial
from swarm_search._space.candidates import Candidates

_short = reprlib.Repr()
_short.maxother = _short.maxstring = 200


def _is_plain(value: Any) -> bool:
    is_scalar = type(value) in (type(None), bool, int, float, str)
    return (is_scalar or isinstance(value, np.integer | np.floating | np.bool_)) and value == value


class Codec:
    """Any value but a number, a string or None is known by its fingerprint."""

    def __init__(self, candidates: Candidates) -> None:
        self._space, self.doubts = candidates.space, list[str]()
        self._by_id: dict[int, dict[str, str]] = {}
        self._by_fingerprint: dict[tuple[str, str], list[Any]] = {}
        # Before any fit, which could change what the user's code keeps.
        listed = [(n, axis.as_given) for grid in self._space.grids for n, axis in grid.items()]
        listed += [(n, [v]) for start in candidates.starts for n, v in start.params.items()]
        for name, values in listed:
            for value in () if isinstance(values, range) else values:
                if not _is_plain(value):
                    digest = Digest(value)
                    self.doubts += digest.doubts
                    self._by_id[id(value)] = {"repr": _short.repr(value), "id": digest.hex()}
                    self._by_fingerprint.setdefault((name, digest.hex()), []).append(value)

    def encode(self, params: dict[str, Any]) -> dict[str, Any]:
        return {
            name: self._by_id.get(id(value)) or (value.item() if hasattr(value, "item") else value)
            for name, value in params.items()
        }

    @staticmethod
    def key(stored: dict[str, Any]) -> str:
        ids = {name: [v["id"]] if isinstance(v, dict) else v for name, v in stored.items()}
        return fingerprint(json.dumps(ids, sort_keys=True))

    def decode(self, stored: dict[str, Any]) -> Trial | None:
        """The trial, if it lies in the space."""
        options = [
            self._by_fingerprint.get((name, value["id"]), [])
            if isinstance(value, dict)
            else [value]
            for name, value in stored.items()
        ]
        # Several dicts may each have their own copy of an object.
        found = (self._space.encode(dict(zip(stored, v, strict=True))) for v in product(*options))
        return next(filter(None, found), None)
