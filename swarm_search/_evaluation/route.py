"""How one trial can be scored: by which shortcuts, and together with which other trials."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from traceback import format_exc
from typing import Any

from swarm_search._records import Trial, Unsupported
from swarm_search._shortcuts.base import Settings, Shortcut


def bug_report(name: str, traceback: str) -> str:
    return (
        f"The shortcut for {name} raised an error, so the estimator made those fits. The results "
        f"are right, but came more slowly.\n{traceback}"
    )


@dataclass(slots=True)
class Refusals:
    """Why shortcuts did not score a fit, by their names."""

    reasons: dict[str, str] = field(default_factory=dict)
    bugs: dict[str, str] = field(default_factory=dict)  # warnings for the user

    def note(self, shortcut: Shortcut, error: Exception) -> None:
        if isinstance(error, Unsupported):
            self.reasons[shortcut.name] = str(error)
        else:
            self.reasons[shortcut.name] = f"it raised {error!r}"
            self.bugs[shortcut.name] = bug_report(shortcut.name, format_exc())


@dataclass(slots=True)
class Route:
    estimator: Any  # the one that predicts, not yet configured
    settings: Settings  # with the standard values, which equivalent trials share
    as_given: Settings  # the trial's own values for those
    ids: dict[str, Hashable]  # what identifies each setting
    outer: Hashable  # what identifies the parameters of the steps round the estimator
    shortcuts: list[Shortcut] = field(default_factory=list)  # those that accept it, in order
    refusals: Refusals = field(default_factory=Refusals)

    def apart_from(self, names: frozenset[str] = frozenset()) -> Hashable:
        """Equal for trials whose models differ only in these parameters."""
        return self.outer, *(item for item in self.ids.items() if item[0] not in names)


def family_of(trial: Trial, widely: bool = False) -> Hashable:
    """The same for trials that share work: all that they can, or only by their sizes."""
    if not (route := trial.route) or not route.shortcuts:
        return trial
    first = route.shortcuts[0]
    return first, route.apart_from(first.sizes | first.shared if widely else first.sizes)


def size_of(trial: Trial) -> int:
    route = trial.route
    return route.shortcuts[0].size_of(route.settings) if route and route.shortcuts else 1
