"""Tells scikit-learn's callbacks of the tasks of a search."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import count
from typing import Any


@contextmanager
def announced(
    context: Any, caller: Any, X: Any, y: Any, fit_params: dict[str, Any], model: Any = None
) -> Iterator[None]:
    """Call the hooks around a task, and pass the callbacks on to the ``model`` that it fits."""
    weights = fit_params.get("sample_weight")
    metadata = None if weights is None else {"sample_weight": weights}
    details = {"estimator": caller, "X": X, "y": y, "metadata": metadata}
    with nullcontext() if model is None else context.propagate_callback_context(model):
        context.call_on_fit_task_begin(**details)
        try:
            yield
        finally:
            context.call_on_fit_task_end(**details)


def leaves(search_context: Any) -> Iterator[Any]:
    """A context for each fit, as ``GridSearchCV`` names them."""
    for task_id in count():
        # The number of fits is not known ahead: a winner may need confirming more than once.
        search_context.max_subtasks = max(search_context.max_subtasks, task_id + 1)
        yield search_context.subcontext(task_name="candidate-split-evaluation", task_id=task_id)
