"""Which candidates a search may try: those that ``constraint`` allows, and the user's starts."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from swarm_search._records import OUTSIDE, Trial, configured, identity
from swarm_search._space.space import Space

MOST_LISTED = 10**6  # points of a grid that are put to ``constraint``, to see if few are left
NONE_ALLOWED = "No fits were performed: constraint rules out every candidate that was drawn."


class Start(NamedTuple):
    params: dict[str, Any]  # as given
    twin: Trial | None  # the trial of the space that means the same, if there is one
    settings: dict[str, Any]  # all of the estimator's, with those parameters set

    def trial(self) -> Trial:
        ids: dict[str, Hashable] = {name: (identity(v),) for name, v in self.params.items()}
        branch = self.twin.branch if self.twin else OUTSIDE
        return Trial(dict(self.params), ids, branch, is_start=True, twin=self.twin)


class Candidates:
    def __init__(
        self,
        space: Space,
        estimator: Any,
        start_from: Mapping | Sequence | None,
        constraint: Callable[[dict[str, Any]], Any] | None,
    ) -> None:
        self.space, self._estimator, self.constraint = space, estimator, constraint
        given = [start_from] if isinstance(start_from, Mapping) else start_from or []
        if not all(isinstance(each, Mapping) for each in given):
            raise TypeError(f"start_from must be a dict or a list of dicts. Got {start_from!r}.")
        distinct = {identity(dict(each)): dict(each) for each in given}
        self.starts = list(map(self._start, distinct.values()))

    @property
    def names(self) -> set[str]:
        return self.space.names.union(*(start.params for start in self.starts))

    def allows(self, params: dict[str, Any]) -> bool:
        return self.constraint is None or bool(self.constraint(dict(params)))

    def _start(self, params: dict[str, Any]) -> Start:
        try:
            settings = configured(self._estimator, params).get_params() | params
        except (ValueError, AttributeError) as error:
            raise ValueError(f"start_from has {params!r}, which cannot be set: {error}") from error
        own = self._estimator.get_params()
        changed = {n for n in params if n not in own or identity(own[n]) != identity(params[n])}
        for grid in self.space.grids:
            if changed <= grid.keys() <= settings.keys():
                values = {name: axis.own_form(settings[name]) for name, axis in grid.items()}
                if twin := self.space.encode(values):
                    return Start(params, twin, settings)
        return Start(params, None, settings)

    def own_settings(self) -> list[Start]:
        """The estimator as it was given, if that lies in the space."""
        start = self._start({})
        is_inside = start.twin is not None and self.allows(start.twin.params)
        return [start._replace(params=start.twin.params)] if start.twin and is_inside else []

    def whole_grid(self, budget: int) -> list[Trial] | None:
        """Every allowed point and then the other starts; None if there are too many points."""
        if self.space.size > (budget if self.constraint is None else max(budget, MOST_LISTED)):
            return None
        allowed = (trial for trial in self.space.whole_grid() if self.allows(trial.params))
        if not (trials := list(islice(allowed, budget + 1))):
            raise ValueError(NONE_ALLOWED)
        if len(trials) > budget:
            return None
        by_identity = {identity(trial.params): trial for trial in trials[::-1] if self.starts}
        for start in self.starts:
            if same := start.twin and by_identity.get(identity(start.twin.params)):
                same.is_start = True
            else:
                trials.append(start.trial())
        return trials

    def check_any_allowed(self, n_draws: int) -> None:
        points = np.random.default_rng(0).random((n_draws, len(self.space.levels)))
        if not any(self.allows(self.space.decode(point).params) for point in points):
            raise ValueError(NONE_ALLOWED)
