"""Stores each generation and each finished fit, and finds them again."""

import json
import uuid
import warnings
from collections.abc import Container, Hashable
from copy import copy
from dataclasses import asdict
from typing import Any

import numpy as np
import scipy
import sklearn
from sklearn import get_config

from swarm_search._checkpoint.fingerprint import Digest, fingerprint
from swarm_search._checkpoint.format_1 import Format1
from swarm_search._checkpoint.parameters import Codec
from swarm_search._checkpoint.store import Store
from swarm_search._evaluation.problem import Problem
from swarm_search._records import Fit, Fold, Kind, Mode, Result, Trial, identity
from swarm_search._shortcuts.base import Policy
from swarm_search._space.candidates import Candidates

_NOTHING = asdict(Result())
_SHORTCUTS = {Mode.FASTEST: "shortcut", Mode.EXACT: "exact"}


class Checkpoint:
    """That of a search which was given no file."""

    def seed(self, fresh: int) -> int:
        """For a search that was given no seed: that of its first run."""
        return fresh

    def use_folds(self, folds: list[Fold], cv: Any, split_params: dict[str, Any]) -> list[Fold]:
        """The folds to use: those of the first run, if ``cv`` draws new ones each time."""
        return folds

    def on(self, sample: Fold) -> Checkpoint:
        """For the fits of a search whose only fold is this."""
        return self

    def note_generation(self, trials: list[Trial]) -> None:
        pass

    def instead_of(self, proposed: list[Trial], tried: Container[Hashable]) -> list[Trial] | None:
        """The next stored generation, unless that is the very one proposed."""
        return None

    def get(self, fit: Fit, use_shortcuts: bool) -> Result | None:
        return None

    def put(self, fits: list[Fit], results: list[Result]) -> None:
        pass


class FileCheckpoint(Checkpoint):
    """The part of a store that belongs to one problem. docs/long-searches.md gives the format."""

    def __init__(
        self,
        store: Store,
        problem: Problem,
        candidates: Candidates,
        budget: int,
        policy: Policy,
        fit_timeout: float | None,
    ) -> None:
        self._store, self._allows, self._budget = store, candidates.allows, budget
        self._policy, self._fit_timeout = policy, fit_timeout
        self._with_train_scores, self._is_sample = problem.return_train_score, False
        digest = Digest(
            (problem.estimator, problem.X, problem.y, problem.fit_params),
            (problem.scorer, problem.score_params, problem.return_train_score),
            [get_config()[name] for name in ("enable_metadata_routing", "transform_output")],
            [library.__version__ for library in (np, scipy, sklearn)],
        )
        self._problem, self._codec = digest.hex(), Codec(candidates)
        for doubt in (digest.doubts + self._codec.doubts)[:1]:
            warnings.warn(
                f"The checkpoint cannot tell whether {doubt} changes between runs, so fits that "
                "rest on it will be made again when the search is resumed.",
                RuntimeWarning,
                stacklevel=4,
            )
        self._format_1 = Format1(store, problem)
        self._results = store.read(f"results {self._problem}")

    def _first(self, key: str, fresh: Any) -> Any:
        return self._store.first(f"draws {self._problem}", key, self._format_1.draw(key, fresh))

    def seed(self, fresh: int) -> int:
        return self._first("seed", fresh)

    def use_folds(self, folds: list[Fold], cv: Any, split_params: dict[str, Any]) -> list[Fold]:
        if getattr(cv, "random_state", 0) is None and getattr(cv, "shuffle", True):
            fresh = [[rows.tolist() for rows in fold[1:]] for fold in folds]
            stored = self._first(f"folds {fingerprint(cv, split_params)}", fresh)
            folds = [Fold(i, *map(np.array, rows)) for i, rows in enumerate(stored)]
        self._folds = [fingerprint(fold.train, fold.test) for fold in folds]
        self._log = f"generations {self._problem} {fingerprint(self._folds)}"
        self._to_resume = [entry for _, entry in sorted(self._store.read(self._log).items())]
        self._logged = set(map(json.dumps, self._to_resume))
        self._unwritten: dict[str, Any] = {}
        self._was_fitted = {key.partition(" ")[0] for key in self._results}
        return folds

    def on(self, sample: Fold) -> Checkpoint:
        other = copy(self)
        other._folds, other._is_sample = [fingerprint(sample.train, sample.test)], True
        return other

    def _entry(self, trials: list[Trial]) -> dict[str, Any]:
        return {"budget": self._budget, "trials": [self._codec.encode(t.params) for t in trials]}

    def note_generation(self, trials: list[Trial]) -> None:
        if (text := json.dumps(entry := self._entry(trials))) not in self._logged:
            # The suffix keeps apart the entries of searches that run at the same time.
            self._unwritten[f"{len(self._logged):08} {uuid.uuid4().hex[:8]}"] = entry
            self._logged.add(text)
            # A gap in the log, as from a full disk, would lead a resumed search elsewhere.
            if self._store.write(self._log, self._unwritten):
                self._unwritten.clear()

    def instead_of(self, proposed: list[Trial], tried: Container[Hashable]) -> list[Trial] | None:
        own_keys = [self._codec.key(self._codec.encode(trial.params)) for trial in proposed]
        while self._to_resume:
            entry = self._to_resume.pop(0)
            keys = [self._codec.key(stored) for stored in entry["trials"]]
            if keys == own_keys and entry["budget"] == self._budget:
                return None
            found = {}
            for key, stored in zip(keys, entry["trials"], strict=True):
                trial = self._codec.decode(stored) if key in self._was_fitted else None
                if trial and self._allows(trial.params):
                    found[identity(trial.params)] = trial
            if new := [trial for name, trial in found.items() if name not in tried]:
                return new
        return None

    def _key(self, fit: Fit, maker: str) -> str:
        trial = self._codec.key(self._codec.encode(fit.trial.params))
        return f"{trial} {self._folds[fit.fold]} {maker}"

    def get(self, fit: Fit, use_shortcuts: bool) -> Result | None:
        makers = ["check"] if fit.mode is Mode.CHECK else ["estimator", "check"]
        if fit.mode in _SHORTCUTS and use_shortcuts:
            makers.insert(0, _SHORTCUTS[fit.mode])
        for maker in makers if self._results else ():
            if stored := self._results.get(self._key(fit, maker)):
                result = Result(**{name: stored[name] for name in stored.keys() & _NOTHING.keys()})
                result.kind = Kind(result.kind)
                if fit.mode is not Mode.CHECK:
                    result.disagreement = None
                if self._still_holds(result):
                    return result
        if fit.mode is not Mode.CHECK and (old := self._format_1.get(fit, self._folds[fit.fold])):
            self.put([fit], [old])
            return old
        return None

    def _still_holds(self, result: Result) -> bool:
        if result.timed_out_after is not None:
            return self._fit_timeout is not None and self._fit_timeout <= result.timed_out_after
        if result.shortcut and self._policy.objection(result.kind, is_seeded=bool(result.bounds)):
            return False
        # What made a fit fail may have been mended since.
        return result.is_sound(self._with_train_scores)

    def put(self, fits: list[Fit], results: list[Result]) -> None:
        entries = {}
        for fit, result in zip(fits, results, strict=True):
            maker = _SHORTCUTS.get(fit.mode, "check") if result.shortcut else "estimator"
            fields: dict[str, Any] = asdict(result) | {"warnings": {}}
            fields = {name: value for name, value in fields.items() if value != _NOTHING[name]}
            fold = "sample" if self._is_sample else fit.fold
            about = {"params": self._codec.encode(fit.trial.params), "fold": fold}
            entries[self._key(fit, "check" if fit.mode is Mode.CHECK else maker)] = about | fields
        self._store.write(f"results {self._problem}", entries)
