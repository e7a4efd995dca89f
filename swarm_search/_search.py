"""``SwarmSearchCV``: checks its input, sets up a run, and refits the winner."""

import os
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, closing
from functools import cached_property, partial
from itertools import repeat
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import indexable
from sklearn.utils.validation import check_is_fitted

from swarm_search._checkpoint.checkpoint import Checkpoint, FileCheckpoint
from swarm_search._checkpoint.store import Store
from swarm_search._compat import (
    BaseSearchCV,
    Interval,
    MultimetricScorer,
    StrOptions,
    callback_metadata,
    check_method_params,
    fit_context,
)
from swarm_search._course import Course
from swarm_search._evaluation.callbacks import Callbacks, announced, leaves
from swarm_search._evaluation.evaluator import Evaluator
from swarm_search._evaluation.plan import Plan
from swarm_search._evaluation.problem import Problem
from swarm_search._evaluation.scoring import Metrics
from swarm_search._history import History
from swarm_search._launch import Launch
from swarm_search._loop import Loop
from swarm_search._records import Fold, configured
from swarm_search._refit import Refit
from swarm_search._report.findings import Findings
from swarm_search._report.importances import importances
from swarm_search._report.progress import Progress
from swarm_search._report.summary import Summary, summarise, to_widen, why_declined
from swarm_search._report.table import Table
from swarm_search._scouting import Rows
from swarm_search._shortcuts.base import Policy
from swarm_search._space.candidates import Candidates
from swarm_search._space.refine import refine
from swarm_search._space.space import Space
from swarm_search._tracking import is_every_fit_recorded, unrecorded
from swarm_search._workers.choose import open_pool
from swarm_search._workers.scheduler import Scheduler
from swarm_search.swarms import ALGORITHMS, Swarm
from swarm_search.swarms._base import MAX_PARTICLES, seed_from


class SwarmSearchCV(BaseSearchCV):
    """Search an estimator's parameters with a swarm. A drop-in for ``GridSearchCV``.

    A grid that fits the budget is run whole, and has ``GridSearchCV``'s winner. In any larger
    space a swarm proposes generations of candidates, a cheap model picks the promising ones, and
    those that clearly lose are dropped after a fold or two. The winner's scores are always those
    that ``GridSearchCV`` gives for it.

    Parameters
    ----------
    estimator : estimator object
        The estimator to tune.
    param_grid : dict or list of dicts
        Parameter names, each with its values: a list, tuple, range or array of any objects, a
        :class:`Real` or :class:`Integer`, a ``scipy.stats`` distribution or random variable, or
        any object with ``rvs``. A swarm searches at most 1,000 parameters.
    algorithm : {"pso", "bsa", "qpso"} or swarm object, default="pso"
        The swarm: a name, or an object such as ``BSA(n_particles=30)``.
    n_candidates : int or "auto", default="auto"
        The budget. An int is spent exactly, unless the space or the time runs out. "auto" is
        ``max(64, 40 + 20 * d)`` for ``d`` parameters with more than one value, and lets the
        search end once it has converged. With ``max_time`` it goes on, for up to ten times that.
    batch_size : int or "auto", default="auto"
        The candidates in a generation under screening; "auto" is 4. A larger one keeps more
        workers busy, but the search then tries more candidates before it converges.
    start_from : dict or list of dicts, default=None
        Parameters to try first, on every fold; ``{}`` is the estimator as given. They may lie
        outside the space, and the search never ends below them. By default, a swarm starts
        from the estimator's own settings if those lie in the space.
    constraint : callable, default=None
        Is given a candidate's parameters, as a dict. False rules the candidate out: it gets no
        row, and costs no budget.
    n_finalists : int, default=1
        This many of the best rows are complete, with the estimator's own scores.
    racing : bool or "always", default=True
        In a swarm search, stop scoring a candidate that clearly loses. "always" also races a
        grid that is run whole, which is quicker but may miss its winner. Off in effect if
        ``refit`` is a callable, or if there are several metrics and ``refit`` names none.
    screening : bool, default=True
        Let a Gaussian process pick among the particles' possible moves. If False, every
        particle moves in every generation.
    engine : {"auto", "estimator"}, default="auto"
        "auto" takes shortcuts to the scores of the estimators that it knows, and checks them
        against ``estimator``. With "estimator", every fit is made by ``estimator``.
    cache_size : float, default=1000
        Megabytes for what fits share, such as kernels and Pipeline output, over all workers.
    max_time : float, default=None
        Seconds to use; no fit of the search starts after them. One candidate is always
        finished, and the winner is still confirmed and refit.
    fit_timeout : float, default=None
        Seconds after which a fit, with its scoring, is stopped and counts as failed. The
        candidate's other folds are skipped. The refit has no limit.
    checkpoint : str or path, default=None
        A file in which each finished fit is stored. A search goes on from the work that it
        finds there.
    random_state : int, RandomState instance or None, default=None
        Seeds the swarm. One seed gives one result for any ``n_jobs`` and backend.
    scoring : str, callable, list, tuple or dict, default=None
        As in ``GridSearchCV``.
    n_jobs : int, default=None
        As in ``GridSearchCV``.
    refit : bool, str or callable, default=True
        As in ``GridSearchCV``.
    cv : int, cross-validation generator or iterable, default=None
        As in ``GridSearchCV``. It is split once, so all candidates see the same folds.
    verbose : int, default=0
        1 shows progress, as a bar or in a log as lines; 2 prints each fit; 3 also its score.
    pre_dispatch : int or str, default="2*n_jobs"
        As in ``GridSearchCV``.
    error_score : "raise" or float, default=np.nan
        As in ``GridSearchCV``.
    return_train_score : bool, default=False
        As in ``GridSearchCV``.

    Attributes
    ----------
    cv_results_ : dict of arrays
        As in ``GridSearchCV``, with ``generation``, ``n_splits_run`` and ``engine`` ("fast" or
        "estimator"). A dropped candidate has NaN in the folds that it did not run, and its
        means are estimates that lie below the best complete row's.
    history_ : dict of arrays
        For each ``generation``: the seconds ``elapsed`` since ``fit`` began, and the
        ``best_score``, ``n_candidates`` and ``n_fits`` so far. The last ``n_fits`` includes
        the confirmation of the winner; the last ``elapsed`` does not.
    stop_reason_ : str
        "exhausted" if every point was tried; or else "budget", "converged", "max_time" or
        "interrupted".
    param_importances_ : dict
        Each tuned parameter's share in the variance of the score over the space, the largest
        first. They sum to 1, and are computed on first use.
    params_at_bounds_ : list of str
        The numeric parameters whose best value lies at an end of its range, where going further
        is possible and worth trying.
    best_estimator_, best_score_, best_params_, best_index_, scorer_, n_splits_, refit_time_, \
multimetric_, classes_, n_features_in_, feature_names_in_
        As in ``GridSearchCV``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from swarm_search import Real, SwarmSearchCV
    >>> space = {"C": Real(0.01, 100, log=True), "kernel": ["linear", "rbf"]}
    >>> search = SwarmSearchCV(SVC(), space, random_state=0).fit(*load_iris(return_X_y=True))
    >>> bool(search.best_score_ >= 0.98)
    True
    """

    _parameter_constraints: dict = {
        **BaseSearchCV._parameter_constraints,
        "param_grid": [dict, list],
        "algorithm": [StrOptions(set(ALGORITHMS)), Swarm],
        "n_candidates": [Interval(Integral, 1, None, closed="left"), StrOptions({"auto"})],
        "batch_size": [Interval(Integral, 1, MAX_PARTICLES, closed="both"), StrOptions({"auto"})],
        "start_from": [Mapping, list, tuple, None],
        "constraint": [callable, None],
        "n_finalists": [Interval(Integral, 1, None, closed="left")],
        "racing": ["boolean", StrOptions({"always"})],
        "screening": ["boolean"],
        "engine": [StrOptions({"auto", "estimator"})],
        "cache_size": [Interval(Real, 0, None, closed="left")],
        "max_time": [Interval(Real, 0, None, closed="neither"), None],
        "fit_timeout": [Interval(Real, 0, None, closed="neither"), None],
        "checkpoint": [str, os.PathLike, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        estimator: Any,
        param_grid: dict | list,
        *,
        algorithm: str | Swarm = "pso",
        n_candidates: int | str = "auto",
        batch_size: int | str = "auto",
        start_from: dict | list[dict] | None = None,
        constraint: Callable[[dict[str, Any]], bool] | None = None,
        n_finalists: int = 1,
        racing: bool | str = True,
        screening: bool = True,
        engine: str = "auto",
        cache_size: float = 1000,
        max_time: float | None = None,
        fit_timeout: float | None = None,
        checkpoint: str | os.PathLike | None = None,
        random_state: Any = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: Any = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator=estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.param_grid = param_grid
        self.algorithm = algorithm
        self.n_candidates = n_candidates
        self.batch_size = batch_size
        self.start_from = start_from
        self.constraint = constraint
        self.n_finalists = n_finalists
        self.racing = racing
        self.screening = screening
        self.engine = engine
        self.cache_size = cache_size
        self.max_time = max_time
        self.fit_timeout = fit_timeout
        self.checkpoint = checkpoint
        self.random_state = random_state

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search, and refit the best candidate.

        After a ``KeyboardInterrupt``, the object has ``cv_results_``, ``history_`` and the best
        fully scored candidate so far, but no ``best_estimator_``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples, n_samples)
            The training data, or a precomputed kernel.
        y : array-like, default=None
            The target.
        **params : dict
            Passed to the estimator, the scorer and the splitter, as by ``GridSearchCV``.

        Returns
        -------
        self : object
            The fitted search.
        """
        started, space = time.time(), Space(self.param_grid)
        estimator, (scorer, _) = clone(self.estimator), self._get_scorers()
        X, y = indexable(X, y)
        params = check_method_params(X, params=params)
        routed = self._get_routed_params_for_fit(params)
        cv = check_cv(self.cv, y, classifier=is_classifier(estimator))
        folds = _split(cv, X, y, routed.splitter.split)
        space.check_against(estimator)
        candidates = Candidates(space, estimator, self.start_from, self.constraint)
        problem = Problem(
            estimator,
            X,
            y,
            dict(routed.estimator.fit),
            scorer,
            dict(routed.scorer.score),
            self.error_score,
            self.return_train_score,
        )
        metrics = Metrics(
            scorer, self.refit, self._check_refit_for_multimetric, self.return_train_score
        )
        course = Course(self, candidates)
        policy, budget = Policy(not metrics.best_mean_wins, course.is_whole_grid), course.budget
        plan = Plan(problem, candidates.names, len(folds), policy)
        if self.engine == "auto":
            plan.choose(space.samples(), course.usual_budget)
        callbacks = None
        if hasattr(self, "_skl_callbacks"):
            callbacks = Callbacks(self, callback_metadata(routed, params))
        metadata = callbacks.metadata if callbacks else {}

        with ExitStack() as stack:
            checkpoint = Checkpoint()
            if self.checkpoint is not None:
                store = stack.enter_context(closing(Store(self.checkpoint)))
                checkpoint = FileCheckpoint(
                    store, problem, candidates, budget, policy, self.fit_timeout
                )
            folds = checkpoint.use_folds(folds, cv, routed.splitter.split)
            evaluator, cache_bytes = Evaluator(problem, plan, callbacks), self.cache_size * 2**20
            with open_pool(
                evaluator, self.n_jobs, self.pre_dispatch, self.fit_timeout, cache_bytes
            ) as pool:
                self._forget_last_fit()  # only now, so that refused input costs nothing
                self.n_splits_ = len(folds)
                self.scorer_ = scorer._scorers if isinstance(scorer, MultimetricScorer) else scorer
                root = self._init_callback_context(max_subtasks=1 + (self.refit is not False))
                stack.enter_context(announced(root, self, X, y, metadata))
                context = root.subcontext(
                    task_name="search", max_subtasks=budget * len(folds), sequential_subtasks=False
                )
                contexts = leaves(context) if callbacks else repeat(None)
                workers = Scheduler(pool, folds, checkpoint, contexts)
                workers.use_shortcuts = self.engine == "auto"
                seed = seed_from(self.random_state)
                seed = checkpoint.seed(seed) if self.random_state is None else seed
                race = course.race(folds, y, seed) if metrics.best_mean_wins else None
                labels, groups = y if is_classifier(estimator) else None, params.get("groups")
                # Callbacks are told beforehand how many fits there may be.
                rows = None if callbacks else Rows(labels, groups)
                loop = Loop(
                    History(len(folds), metrics, self.error_score),
                    workers,
                    Progress(self.verbose, budget, len(folds), self.max_time),
                    course.grid or Launch(course, plan, folds, rows, seed, checkpoint),
                    race,
                    course.limits(started),
                    partial(self._choose, metrics),
                    self.n_finalists,
                )
                refit = Refit(problem, beside_threads=not pool.has_processes)
                is_watched = callbacks or is_every_fit_recorded()
                if self.refit and not is_watched and (pool.has_processes or plan.most_threads):
                    loop.refit_early = refit.early
                with announced(context, self, None, None, {}):
                    unrecorded(partial(self._search, loop, plan, space))
            if self.refit:
                context = root.subcontext(task_name="refit-with-best-params")
                self._refit(refit, partial(announced, context, self, X, y, metadata))
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_" if self.refit else "cv_results_")

    def _forget_last_fit(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)

    def _choose(self, metrics: Metrics, table: Table) -> int | None:
        if not metrics.has_winner or (table.all_failed and table.is_complete.any()):
            return None
        return self._select_best_index(self.refit, metrics.steering, table.columns)

    def _search(self, loop: Loop, plan: Plan, space: Space) -> None:
        loop.progress.begin(whole=loop.is_exhaustive)
        try:
            table, row = loop.run()
        except KeyboardInterrupt:
            history = loop.history
            if history.trials and history.trials[-1].generation >= len(history.generations):
                history.end_generation(loop.elapsed(), loop.workers.n_fits)
            table, loop.stop_reason = Table(history), "interrupted"
            self._publish(loop, plan, space, table, table.best_complete_row())
            raise
        finally:
            loop.progress.close()
        table.report_failures(self.error_score)
        if n_lost := loop.workers.n_recovered:
            warnings.warn(
                "A worker process died, by a crash or by running out of memory. "
                f"{n_lost} fits that were lost with it were run again.",
                RuntimeWarning,
                stacklevel=3,
            )
        self._publish(loop, plan, space, table, row)
        notes = why_declined(self._findings) + to_widen(self._findings)
        loop.progress.end(loop.history, loop.stop_reason, notes)

    def _publish(self, loop: Loop, plan: Plan, space: Space, table: Table, row: int | None) -> None:
        self.cv_results_, self.history_ = table.columns, table.by_generation(loop.workers.n_fits)
        self.stop_reason_ = loop.stop_reason
        self.multimetric_ = loop.history.metrics.is_multimetric
        self._findings = findings = Findings.of(loop.history, table, space, loop.is_whole_grid)
        findings.declined = plan.declined | findings.declined
        findings.n_sampled_rows = loop.progress.n_sampled_rows
        findings.n_stored_fits = loop.workers.n_stored
        if row is not None:
            self.best_index_, self.best_params_ = row, table.rows[row].params
            if not callable(self.refit):
                self.best_score_ = table.means[row]
            findings.centre_on(row, self.estimator)
            self.params_at_bounds_ = list(findings.at_bounds)

    def _refit(self, refit: Refit, announce: Callable[[Any], AbstractContextManager]) -> None:
        model, self.refit_time_ = refit.run(self.best_params_, announce)
        self.best_estimator_ = model
        if hasattr(model, "feature_names_in_"):
            self.feature_names_in_ = model.feature_names_in_

    @cached_property
    def param_importances_(self) -> dict[str, float]:
        """Each tuned parameter's share in the variance of the score, the largest first."""
        check_is_fitted(self, "cv_results_")
        return importances(self._findings)

    def summary(self) -> Summary:
        """A short report: the winner and its rivals, the work done, and what to try next.

        Returns
        -------
        summary : object
            It prints as text, and shows as a table in a notebook.
        """
        check_is_fitted(self, "cv_results_")
        return summarise(self, self._findings)

    def refined_space(self) -> dict[str, Any]:
        """A ``param_grid`` for a second stage of the search.

        Each numeric range is narrower around the best value, and reaches further where that lay
        at an end, within the limits that the estimator declares. Other parameters keep their
        best value.

        Returns
        -------
        param_grid : dict
            With :class:`Real` and :class:`Integer` ranges, and lists of one value.
        """
        check_is_fitted(
            self,
            "best_params_",
            msg="This %(name)s has no best_params_: fit it, with one metric or with refit set.",
        )
        if (centre := (findings := self._findings).centre) is None:
            raise ValueError("No candidate of param_grid was tried, so there is nothing to refine.")
        best, axes = findings.params[centre], findings.grids[findings.branches[centre]]
        model = configured(self.estimator, best)
        return {name: refine(axis, name, best[name], model) for name, axis in axes.items()}


def _split(cv: Any, X: Any, y: Any, params: dict[str, Any]) -> list[Fold]:
    n_splits, splits = cv.get_n_splits(X, y, **params), list(cv.split(X, y, **params))
    if len(splits) != n_splits:
        raise ValueError(
            "cv.split and cv.get_n_splits return inconsistent results. "
            f"Expected {n_splits} splits, got {len(splits)}"
        )
    if not splits:
        raise ValueError(
            "No fits were performed. Was the CV iterator empty? Were there no candidates?"
        )
    return [Fold(number, *map(np.asarray, rows)) for number, rows in enumerate(splits)]
