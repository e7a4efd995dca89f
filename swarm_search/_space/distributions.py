"""Gives a ``ppf``, which a swarm needs to move along them, to distributions that have none."""

from typing import Any

import numpy as np

from swarm_search._records import identity, is_number

N_DRAWS = 1024


class RandomVariable:
    """One of scipy's newer kind, such as ``stats.Uniform``."""

    def __init__(self, variable: Any) -> None:
        self.variable = variable
        # scipy has no public way to ask. At irrational shares, no range gives only whole numbers.
        self.is_discrete = all(np.all(variable.icdf(n**-0.5) % 1 == 0) for n in (2, 3, 5, 7))

    def ppf(self, q: float) -> Any:
        return self.variable.icdf(q)

    def __repr__(self) -> str:
        return repr(self.variable)


class Quantiles:
    """Of numbers that were drawn. It gives no value that was not."""

    def __init__(self, draws: list[Any]) -> None:
        self.values = np.sort(draws)

    def ppf(self, q: float) -> Any:
        return self.values[min(int(q * len(self.values)), len(self.values) - 1)]

    def __repr__(self) -> str:
        return f"Quantiles({self.values[:: N_DRAWS // 8]})"


def from_draws(source: Any) -> Quantiles | list[Any]:
    """For an object with only ``rvs``. The draws never vary, so that a search can resume."""
    rng = np.random.RandomState(0)
    draws = [source.rvs(random_state=rng) for _ in range(N_DRAWS)]
    if all(map(is_number, draws)) and len(set(map(type, draws))) == 1:
        return Quantiles(draws)
    return list({identity(draw): draw for draw in draws}.values())
