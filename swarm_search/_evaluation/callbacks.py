"""Tells scikit-learn's callbacks of the tasks of a search."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import count
from typing import Any, NamedTuple


class Callbacks(NamedTuple):
    caller: Any  # the search
    metadata: dict[str, dict]  # for each hook


@contextmanager
def announced(
    context: Any, caller: Any, X: Any, y: Any, metadata: dict[str, dict], model: Any = None
) -> Iterator[None]:
    """Call the hooks around a task, and pass the callbacks on to the ``model`` that it fits."""
    details = {"estimator": caller, "X": X, "y": y}
    with nullcontext() if model is None else context.propagate_callback_context(model):
        context.call_on_fit_task_begin(
            **details, metadata=metadata.get("on_fit_task_begin") or None
        )
        try:
            yield
        finally:
            context.call_on_fit_task_end(
                **details, metadata=metadata.get("on_fit_task_end") or None
            )


def leaves(search_context: Any) -> Iterator[Any]:
    """A context for each fit, as ``GridSearchCV`` names them."""
    for task_id in count():
        # The number of fits is not known ahead: a winner may need confirming more than once.
        search_context.max_subtasks = max(search_context.max_subtasks, task_id + 1)
        yield search_context.subcontext(task_name="candidate-split-evaluation", task_id=task_id)
