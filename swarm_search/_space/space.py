"""The user's ``param_grid``, as a unit cube."""

import math
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

from swarm_search._compat import declared_intervals
from swarm_search._records import Trial, configured, identity
from swarm_search._space.axes import Axis, Choices, is_estimator, make_axis

MAX_PARAMETERS = 1000


class Space:
    """Maps points of the unit cube to trials, and back.

    Each parameter with more than one value has a coordinate. In a list of dicts, the first
    coordinate chooses the dict, and each dict has coordinates of its own.
    """

    def __init__(self, param_grid: Mapping | list) -> None:
        grids = [param_grid] if isinstance(param_grid, Mapping) else param_grid
        ParameterGrid([grid for grid in grids if not isinstance(grid, dict)])  # raises for these
        if not grids:
            raise ValueError("No fits were performed: param_grid is an empty list.")
        self._check_width(max(map(len, grids)))
        self.grids = [
            dict(sorted((name, make_axis(name, values)) for name, values in grid.items()))
            for grid in grids
        ]
        self._ranged = [
            frozenset(name for name, axis in grid.items() if axis.size == math.inf)
            for grid in self.grids
        ]
        self._chooser = Choices(range(len(grids)))
        levels = [len(grids)] if len(grids) > 1 else []
        self._columns: list[dict[str, int]] = []
        for grid in self.grids:
            varied = [name for name, axis in grid.items() if axis.size > 1]
            self._columns.append({name: len(levels) + i for i, name in enumerate(varied)})
            levels += [grid[name].n_unordered for name in varied]
        self.levels = np.array(levels or [0])
        self.n_parameters = max(map(len, self._columns)) + (len(grids) > 1)

    @staticmethod
    def _check_width(n_parameters: int) -> None:
        if n_parameters > MAX_PARAMETERS:
            raise ValueError(
                f"param_grid has {n_parameters:,} parameters; the limit is {MAX_PARAMETERS:,}."
            )

    @property
    def size(self) -> float:
        """The number of points that ``GridSearchCV`` would try, which may be infinite."""
        lengths = [[len(axis.as_given) for axis in grid.values()] for grid in self.grids]
        return math.inf if any(0 in row for row in lengths) else sum(map(math.prod, lengths))

    @property
    def names(self) -> set[str]:
        return {name for grid in self.grids for name in grid}

    def coordinates(self) -> Iterator[tuple[int, str, int, Axis]]:
        """The dict, name, column and axis of each parameter that has a coordinate."""
        for branch, columns in enumerate(self._columns):
            yield from ((branch, n, at, self.grids[branch][n]) for n, at in columns.items())

    def check_searchable(self) -> None:
        """Raise if the dicts together have too many parameters for a swarm."""
        self._check_width(sum(map(len, self._columns)))

    def samples(self) -> Iterator[tuple[dict[str, Any], dict[str, float]]]:
        """Typical candidates, each with the number of values of its parameters."""
        for branch, params in self.typical():
            yield params, {name: float(axis.size) for name, axis in self.grids[branch].items()}

    def typical(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """For each dict, by number, a typical candidate with each choice of sub-estimator."""
        for branch, grid in enumerate(self.grids):
            typical = {name: axis.value(0.5) for name, axis in grid.items()}
            yield branch, typical
            for name, axis in grid.items():
                if axis.n_unordered > 1 and any(map(is_estimator, axis.as_given)):
                    yield from ((branch, {**typical, name: value}) for value in axis.as_given)

    def check_against(self, estimator: Any) -> None:
        """Raise what ``set_params`` raises. It may take names that ``get_params`` omits."""
        checked = set()
        for branch, params in self.typical():
            grid = self.grids[branch]
            parents = {name.rpartition("__")[0] for name in params}
            shape = tuple(
                (name, name in parents and identity(value)) for name, value in params.items()
            )
            if shape not in checked:
                checked.add(shape)
                model = configured(estimator, params)
                if not any(grid[parent].size > 1 for parent in parents & {*grid}):
                    _check_fractions(grid, model)

    def with_fixed(self, values: dict[int, dict[str, Any]]) -> Space:
        """The space that is left if some parameters of some dicts have only one value."""
        grids = [{name: axis.source for name, axis in grid.items()} for grid in self.grids]
        for branch, own in values.items():
            grids[branch] |= {name: [value] for name, value in own.items()}
        return Space(grids) if values else self

    def whole_grid(self) -> Iterator[Trial]:
        """Every point of a finite grid, in ``ParameterGrid``'s order."""
        return (
            self._trial(branch, params)
            for branch, grid in enumerate(self.grids)
            for params in ParameterGrid({name: axis.as_given for name, axis in grid.items()})
        )

    def _trial(self, branch: int, params: dict[str, Any]) -> Trial:
        ranged = self._ranged[branch]
        ids: dict[str, Hashable] = {
            name: None if name in ranged else (identity(params[name]),) for name in params
        }
        return Trial(params, ids, branch)

    def snap(self, positions: np.ndarray) -> np.ndarray:
        """One point for all positions that mean the same; NaN in the unused coordinates."""
        points = np.full(positions.shape, np.nan)
        groups: list[tuple[int, Any]] = [(0, slice(None))]
        if len(self.grids) > 1:
            points[:, 0] = self._chooser.snap(positions[:, 0])
            branches = self._chooser.index(positions[:, 0]).astype(int)
            groups = [(b, branches == b) for b in np.unique(branches) if self._columns[b]]
        for branch, rows in groups:
            for name, column in self._columns[branch].items():
                points[rows, column] = self.grids[branch][name].snap(positions[rows, column])
        return points

    def decode(self, point: np.ndarray) -> Trial:
        branch = self._chooser.value(point[0]) if len(self.grids) > 1 else 0
        columns = self._columns[branch]
        params = {
            name: axis.value(point[columns[name]] if name in columns else 0.5)
            for name, axis in self.grids[branch].items()
        }
        return self._trial(branch, params)

    def encode(self, params: dict[str, Any]) -> Trial | None:
        """The trial that has these parameters; None if they lie outside."""
        for branch, grid in enumerate(self.grids):
            if grid.keys() == params.keys() and all(
                axis.locate(params[name]) is not None for name, axis in grid.items()
            ):
                # Listed values as they were given; any other as it is, to the last digit.
                listed = self.decode(self.point_of(branch, params)).params
                return self._trial(branch, listed | {n: params[n] for n in self._ranged[branch]})
        return None

    def point_of(self, branch: int, params: dict[str, Any]) -> np.ndarray:
        """The nearest point of one dict; NaN where the parameters say nothing of a coordinate."""
        point = np.full(len(self.levels), self._chooser.coordinate(branch))
        for name, column in self._columns[branch].items():
            axis = self.grids[branch][name]
            point[column] = axis.nearest(params[name]) if name in params else np.nan
        return point

    def all_points(self) -> Iterator[np.ndarray]:
        """Those of the dicts that are finite."""
        for branch, columns in enumerate(self._columns):
            axes: dict[int, Axis] = {c: self.grids[branch][name] for name, c in columns.items()}
            if any(axis.size == math.inf for axis in axes.values()):
                continue
            for number in range(math.prod(int(axis.size) for axis in axes.values())):
                position = np.full(len(self.levels), self._chooser.coordinate(branch))
                for column, axis in axes.items():
                    number, index = divmod(number, int(axis.size))
                    position[column] = axis.coordinate(index)
                yield position


def _check_fractions(grid: dict[str, Axis], model: Any) -> None:
    """Raise for a continuous range where the estimator takes only whole numbers."""
    for name, axis in grid.items():
        if axis.size == math.inf and isinstance(typical := axis.value(0.5), float):
            declared = declared_intervals(model, name)
            values = [axis.value(q) for q in (0.001, 0.5, 0.999)]
            if any(each.is_satisfied_by(round(typical)) for each in declared) and not any(
                each.is_satisfied_by(value) for each in declared for value in values
            ):
                raise ValueError(
                    f"Parameter {name!r} takes whole numbers, but its range gives values such as "
                    f"{typical!r}. Use Integer(low, high) or a list."
                )
