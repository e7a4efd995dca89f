"""Reads what is sure to be right in the entries of format 1, which a file keeps.

Those know a fit only by a fingerprint, so each can be found only when a search asks for it.
"""

import math
from typing import Any

import numpy as np
import scipy
import sklearn
from sklearn import get_config

from swarm_search._checkpoint.fingerprint import Digest
from swarm_search._checkpoint.store import Store
from swarm_search._evaluation.problem import Problem
from swarm_search._records import Fit, Result


class _OldDigest(Digest):
    """Format 1 missed some edits to the user's code, so nothing that rests on any is found."""

    def _own_name(self, module: str) -> str:
        return module.replace("._", ".")

    def _users_parts(self, value: Any) -> Any:
        return self._doubt("the user's code")


class Format1:
    def __init__(self, store: Store, problem: Problem) -> None:
        self._problem, self._fits, self._draws = problem, dict[str, Any](), dict[str, Any]()
        if store.has_scope_like("fits %"):
            name = _OldDigest(
                (problem.estimator, problem.X, problem.y, problem.fit_params),
                (
                    problem.scorer,
                    problem.score_params,
                    problem.error_score,
                    problem.return_train_score,
                ),
                [get_config()[name] for name in ("enable_metadata_routing", "transform_output")],
                [library.__version__ for library in (np, scipy, sklearn)],
            ).hex()
            self._fits, self._draws = store.read(f"fits {name}"), store.read(f"start {name}")

    def draw(self, key: str, fresh: Any) -> Any:
        """The seed or the folds of the first run."""
        return self._draws.get(key, fresh)

    def get(self, fit: Fit, fold: str) -> Result | None:
        """A successful fit by the estimator itself."""
        if not self._fits:
            return None
        trial = _OldDigest(fit.trial.params).hex()
        for maker in ("estimator", "fast"):  # the second also where the engine had declined
            old = self._fits.get(f"{trial} {fold} {maker}")
            if old and not (old["error"] or old["by_engine"]):
                result = Result(fit_time=old["fit_time"], score_time=old["score_time"])
                if isinstance(old["test"], dict):
                    result.metric_names = list(old["test"])
                for part in ("test", "train")[: 1 + self._problem.return_train_score]:
                    scores = old[part] if result.metric_names else {"score": old[part]}
                    result.scores |= {f"{part}_{name}": scores[name] for name in scores}
                # A scorer that raised left ``error_score``, and no other trace.
                scores = result.scores.values()
                if not any(math.isnan(s) or s == self._problem.error_score for s in scores):
                    return result
        return None
