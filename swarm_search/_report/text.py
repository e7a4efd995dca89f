"""The user's parameters, as short text."""

import textwrap
from typing import Any

LONGEST_VALUE = 60


def printable(line: str) -> str:
    """The user's values must not break a line or steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


def short(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    text = getattr(value, "__name__", None) or str(value)
    return text if len(text) <= LONGEST_VALUE else textwrap.shorten(text, LONGEST_VALUE)


def described(params: dict[str, Any]) -> str:
    text = ", ".join(f"{name}={short(value)}" for name, value in params.items())
    return text or "the estimator as given"
