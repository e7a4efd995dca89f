"""One screen on what a search found, and on what to do next."""

import html
import math
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np

from swarm_search._records import identity
from swarm_search._report.findings import Findings
from swarm_search._report.text import described, printable, short

MOST_LISTED, WIDTH, MARGIN = 3, 100, 12
ENDINGS = {
    "exhausted": "every point was tried",
    "budget": "the budget was spent; raise n_candidates to go on",
    "converged": "converged: what was left to gain was small beside the noise; give n_candidates "
    "or max_time to go on",
    "max_time": "max_time ran out",
    "interrupted": "interrupted; nothing was confirmed or refit",
}


class Summary:
    """Headings, each with lines of plain text."""

    def __init__(self, sections: dict[str, list[str]]) -> None:
        self.sections = {
            heading: list(map(printable, lines)) for heading, lines in sections.items() if lines
        }

    def __repr__(self) -> str:
        return "\n".join(
            textwrap.fill(
                line,
                WIDTH,
                initial_indent=("" if number else heading).ljust(MARGIN),
                subsequent_indent=" " * (MARGIN + 2),
            )
            for heading, lines in self.sections.items()
            for number, line in enumerate(lines)
        )

    def _repr_html_(self) -> str:
        cell = 'style="text-align: left; vertical-align: top"'
        rows = (
            f"<tr><th {cell}>{heading}</th>"
            f"<td {cell}>{'<br>'.join(map(html.escape, lines))}</td></tr>"
            for heading, lines in self.sections.items()
        )
        # These classes keep a notebook from reading dollar signs as mathematics.
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'


def summarise(search: Any, findings: Findings) -> Summary:
    results, winner = search.cv_results_, getattr(search, "best_index_", None)
    sections = {"Winner": ["none: no row is complete, or refit names no metric"]}
    if winner is not None and math.isnan(findings.scores[winner]):
        sections = {"Winner": ["none with a score: the warnings say why"]}
    elif winner is not None:
        folds = (f"split{i}_test_{findings.steering}" for i in range(search.n_splits_))
        scores = np.transpose([results[name] for name in folds])
        sections = {
            "Winner": [
                f"{metric_of(search)} {_mean(scores[winner])}",
                described(search.best_params_),
            ],
            "Starts": _few(_gains(results, findings, winner)),
            "Level": _few(_level(results, scores, winner)),
        }
    shares = search.param_importances_.items()
    matter = ", ".join(f"{name} {share:.0%}" for name, share in shares if share >= 0.05)
    return Summary(
        sections
        | {
            "Matters": [matter] * (len({share for _, share in shares}) > 1 and bool(matter)),
            "Fits": list(_fits(search, findings)),
            "Stopped": [ENDINGS[search.stop_reason_]],
            "Shortcuts": _shortcuts(search, findings),
            "Widen": to_widen(findings),
        }
    )


def metric_of(search: Any) -> str:
    steering = search._findings.steering
    return search.scoring if isinstance(search.scoring, str) else steering


def _error(scores: np.ndarray) -> Any:
    """The standard error of the mean over the folds."""
    return scores.std(axis=-1) / math.sqrt(scores.shape[-1] - 1)


def _mean(scores: np.ndarray) -> str:
    error = f" ± {_error(scores):.2g} (standard error)" if len(scores) > 1 else ""
    return f"{scores.mean():.6g}{error}"


def _few(lines: list[str]) -> list[str]:
    n_more = len(lines) - MOST_LISTED
    return lines if n_more <= 1 else [*lines[:MOST_LISTED], f"and {n_more:,} more"]


def _gains(results: dict[str, Any], findings: Findings, winner: int) -> list[str]:
    def gain(row: int) -> str:
        lead = findings.scores[winner] - findings.scores[row]
        if row == winner or math.isnan(lead):
            return "the winner is" if row == winner else "no score for"
        return f"{lead:+.2g} over {findings.scores[row]:.6g} for"

    return [f"{gain(row)} {described(results['params'][row])}" for row in findings.starts]


@np.errstate(all="ignore")
def _level(results: dict[str, Any], scores: np.ndarray, winner: int) -> list[str]:
    """The complete rows that trail by less than two standard errors, fold by fold."""
    if np.isfinite(scores).all(axis=1).sum() < 2:
        return ["not known, as no other row is complete; raise n_finalists"]
    if scores.shape[1] < 2:
        return ["not known, as one fold shows no noise"]
    gaps = scores[winner] - scores
    leads = gaps.mean(axis=1)
    is_level = np.abs(leads) <= 2 * _error(gaps)
    rows = sorted({*np.flatnonzero(is_level)} - {winner}, key=lambda row: (leads[row], row))
    shared = set(map(identity, results["params"][winner].items()))

    def what_differs(params: dict[str, Any]) -> str:
        own = {name: v for name, v in params.items() if identity((name, v)) not in shared}
        return described(own or params)

    lines = [
        f"{scores[row].mean():.6g} with {what_differs(results['params'][row])}" for row in rows
    ]
    return lines or ["no other complete row is within noise of the winner"]


def _fits(search: Any, findings: Findings) -> Iterator[str]:
    n_rows, n_run = len(findings.params), search.cv_results_["n_splits_run"].sum()
    yield (
        f"{n_run:,} folds of {n_rows:,} candidates; fits by your estimator, checks included: "
        f"{findings.n_own_fits:,}"
    )
    is_grid = findings.n_points < math.inf
    n_theirs = search.n_splits_ * (findings.n_points if is_grid else n_rows)
    yield f"GridSearchCV would have made {n_theirs:,} for {'the grid' if is_grid else 'as many'}"
    if search.checkpoint is not None:
        yield f"{findings.n_stored_fits:,} results came from the checkpoint"
    if findings.n_sampled_rows:
        yield f"a first search on {findings.n_sampled_rows:,} rows found where to start"


def _shortcuts(search: Any, findings: Findings) -> list[str]:
    if search.engine == "estimator":
        return ['none, because of engine="estimator"; "auto" allows them']
    lines = [f"{name}: scored {n:,} folds" for name, n in findings.used.items()]
    return lines + why_declined(findings) or [
        "none knows this estimator's class, or these candidates have no work to share"
    ]


def why_declined(findings: Findings) -> list[str]:
    return [
        f"The shortcut for {name} left fits to the estimator, because {reason}."
        for name, reason in findings.declined.items()
    ]


def to_widen(findings: Findings) -> list[str]:
    lines = [
        f"The best {name}, {short(value)}, lies at an end of its range."
        for name, value in findings.at_bounds.items()
    ]
    return lines and [*lines, "refined_space() gives ranges for a second stage."]
