"""``SwarmSearchCV``: checks its input, sets up a run, and refits the winner."""

import os
import time
from contextlib import ExitStack, closing
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state, indexable
from sklearn.utils.validation import check_is_fitted

from swarm_search._engine import choose_engine
from swarm_search._private import (
    BaseSearchCV,
    Interval,
    StrOptions,
    _check_method_params,
    _fit_context,
    _MultimetricScorer,
    callback_metadata,
    get_namespace_and_device,
)
from swarm_search._progress import Progress
from swarm_search._refine import end_reached, refine
from swarm_search._results import GridTable, Results
from swarm_search._run import Run
from swarm_search._space import Space
from swarm_search.evaluation.callbacks import announced, leaves
from swarm_search.evaluation.checkpoint import Checkpoint
from swarm_search.evaluation.evaluator import Evaluator
from swarm_search.evaluation.job import Job
from swarm_search.evaluation.pools import Pool, open_pool
from swarm_search.evaluation.records import Fold, configured
from swarm_search.evaluation.scoring import Metrics
from swarm_search.evaluation.store import Store
from swarm_search.swarms import ALGORITHMS, Swarm, as_swarm
from swarm_search.swarms.base import MAX_PARTICLES
from swarm_search.swarms.proposer import Proposer

AUTO_BATCH_SIZE = 4


class SwarmSearchCV(BaseSearchCV):
    """Search an estimator's parameters with a swarm. A drop-in for ``GridSearchCV``.

    A grid that fits the budget is run whole. In any larger space a swarm proposes generations
    of candidates, a cheap model picks the promising ones, and those that clearly lose are
    dropped after a fold or two. The winner's scores always come from ``estimator`` itself, on
    every fold.

    Parameters
    ----------
    estimator : estimator object
        The estimator to tune.
    param_grid : dict or list of dicts
        Parameter names, each with its values: a list, tuple, range or array of any objects, a
        :class:`Real` or :class:`Integer`, or a frozen ``scipy.stats`` distribution. A swarm
        searches at most 1,000 parameters.
    algorithm : {"pso", "bsa", "qpso"} or swarm object, default="pso"
        The swarm: a name, or an object such as ``BSA(n_particles=30)``.
    n_candidates : int or "auto", default="auto"
        The budget. An int is spent exactly, unless the space or the time runs out. "auto" is
        ``max(64, 40 + 20 * d)`` for ``d`` parameters with more than one value, and lets the
        search end once it has converged.
    batch_size : int or "auto", default="auto"
        The candidates in a generation under screening; "auto" is 4. With many workers, use
        about one for each.
    racing : bool, default=True
        Stop scoring a candidate that clearly loses. Off in effect if ``refit`` is a callable,
        or if there are several metrics and ``refit`` names none.
    screening : bool, default=True
        Let a Gaussian process pick among the particles' possible moves. If False, every
        particle moves in every generation.
    engine : {"auto", "estimator"}, default="auto"
        "auto" scores the candidates of scikit-learn's SVMs, trees, forests, gradient boosting
        (all with numba) and nearest neighbours by faster code, and confirms the winner. With
        "estimator", every fit is made by ``estimator``.
    cache_size : float, default=1000
        Megabytes for what fits share, such as kernels and Pipeline output, over all workers.
    max_time : float, default=None
        Seconds after which no fit of the search starts. One candidate is always finished, and
        the winner is still confirmed and refit.
    fit_timeout : float, default=None
        Seconds after which a fit, with its scoring, is stopped and counts as failed. The
        candidate's other folds are skipped. The refit has no limit.
    checkpoint : str or path, default=None
        A file in which each finished fit is stored. A search that finds its fits there does
        not repeat them.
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
        1 prints progress; 2 also each fit; 3 also its fold and score.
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
        ``mean_test_score`` is an estimate that lies below the winner's.
    history_ : dict of arrays
        For each ``generation``: the seconds ``elapsed`` since ``fit`` began, and the
        ``best_score``, ``n_candidates`` and ``n_fits`` so far. The last ``n_fits`` includes
        the confirmation of the winner; the last ``elapsed`` does not.
    params_at_bounds_ : list of str
        The numeric parameters whose best value lies at an end of its range.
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
        "racing": ["boolean"],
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
        racing: bool = True,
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
        self.racing = racing
        self.screening = screening
        self.engine = engine
        self.cache_size = cache_size
        self.max_time = max_time
        self.fit_timeout = fit_timeout
        self.checkpoint = checkpoint
        self.random_state = random_state

    @_fit_context(prefer_skip_nested_validation=False)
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
        started = time.perf_counter()
        swarm, space = as_swarm(self.algorithm), Space(self.param_grid)
        estimator = clone(self.estimator)
        scorer, _ = self._get_scorers()
        X, y = indexable(X, y)
        params = _check_method_params(X, params=params)
        routed = self._get_routed_params_for_fit(params)
        cv = check_cv(self.cv, y, classifier=is_classifier(estimator))
        folds = _split(cv, X, y, routed.splitter.split)
        space.check_against(estimator)
        budget = self._budget(space)
        has_callbacks = hasattr(self, "_skl_callbacks")
        job = Job(
            estimator,
            X,
            y,
            fit_params=dict(routed.estimator.fit),
            scorer=scorer,
            score_params=dict(routed.scorer.score),
            error_score=self.error_score,
            return_train_score=self.return_train_score,
            n_splits=len(folds),
            tuned=space.names,
            is_whole_grid=space.size == budget,
            caller=self if has_callbacks else None,
            callback_params=callback_metadata(routed, params) if has_callbacks else {},
        )
        if self.engine == "auto":
            job.engine = choose_engine(job, space.samples(), budget)

        with ExitStack() as stack:
            checkpoint = None
            if self.checkpoint is not None:
                store = stack.enter_context(closing(Store(self.checkpoint)))
                checkpoint = Checkpoint(store, job, self.fit_timeout)
                folds = checkpoint.use_folds(folds, cv, routed.splitter.split)
            with open_pool(
                job, self.n_jobs, self.pre_dispatch, self.fit_timeout, self.cache_size * 2**20
            ) as pool:
                self._forget_last_fit()  # only now, so that refused input costs nothing
                self.n_splits_ = len(folds)
                self.scorer_ = scorer._scorers if isinstance(scorer, _MultimetricScorer) else scorer
                root = self._init_callback_context(max_subtasks=1 + (self.refit is not False))
                stack.enter_context(announced(root, self, X, y, job.callback_params))
                self._search(space, budget, swarm, pool, folds, checkpoint, root, started)
            if self.refit:
                self._refit(job, root)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_" if self.refit else "cv_results_")

    def __dir__(self) -> list[str]:
        # Like its columns (see ``GridTable``), a plain grid search lists GridSearchCV's attributes.
        is_plain_grid = isinstance(getattr(self, "cv_results_", None), GridTable)
        unlisted = ("history_", "params_at_bounds_") if is_plain_grid else ()
        return [name for name in super().__dir__() if name not in unlisted]

    def _forget_last_fit(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)

    def _budget(self, space: Space) -> int:
        if self.n_candidates == "auto":
            budget = max(64, 40 + 20 * space.n_parameters)
        else:
            budget = int(self.n_candidates)
        if space.size <= budget:
            return int(space.size)
        space.check_searchable()
        return budget

    def _proposer(self, swarm: Swarm, space: Space, checkpoint: Checkpoint | None) -> Proposer:
        if self.random_state is None:
            seed = int(np.random.default_rng().integers(2**31))
            seed = checkpoint.seed(seed) if checkpoint else seed
        else:
            seed = check_random_state(self.random_state).randint(2**31 - 1)
        size = AUTO_BATCH_SIZE if self.batch_size == "auto" else int(self.batch_size)
        return Proposer(swarm, space, size if self.screening else None, np.random.default_rng(seed))

    def _search(
        self,
        space: Space,
        budget: int,
        swarm: Swarm,
        pool: Pool,
        folds: list[Fold],
        checkpoint: Checkpoint | None,
        root: Any,
        started: float,
    ) -> None:
        job = pool.job
        context = root.subcontext(
            task_name="search",
            max_subtasks=(budget + bool(job.engine)) * len(folds),
            sequential_subtasks=False,
        )
        contexts = None if job.caller is None else leaves(context)
        run = Run(
            space,
            Evaluator(pool, folds, checkpoint, contexts),
            Metrics(job.scorer, self.refit, self.error_score, self._check_refit_for_multimetric),
            Progress(self.verbose, budget, len(folds), self.max_time),
            racing=self.racing,
            started=started,
            max_time=self.max_time,
        )
        try:
            with announced(context, self, None, None, {}):
                if job.is_whole_grid:
                    run.score_whole_grid()
                else:
                    proposer = self._proposer(swarm, space, checkpoint)
                    run.search(proposer, budget, may_converge=self.n_candidates == "auto")
                results, index = run.conclude(partial(self._select_best_index, self.refit))
        except KeyboardInterrupt:
            results = run.results()
            self._publish(run, space, results, results.best_so_far())
            raise
        run.report_failures(results)
        self._publish(run, space, results, index)
        at_bounds = {
            name: self.best_params_[name] for name in vars(self).get("params_at_bounds_", [])
        }
        run.progress.end(len(results.rows), self.history_["best_score"][-1], run.ending, at_bounds)

    def _publish(self, run: Run, space: Space, results: Results, index: int | None) -> None:
        self.cv_results_, self.history_ = results.table, run.history(results)
        self.multimetric_ = run.metrics.is_multimetric
        # For the plots.
        self._is_whole_grid = run.evaluator.job.is_whole_grid
        self._grids, self._steering, self._failed = (
            space.grids,
            run.metrics.steering,
            results.failed,
        )
        if index is None:
            return
        winner = results.rows[index]
        self.best_index_, self.best_params_ = index, winner.params
        if not callable(self.refit):
            self.best_score_ = results.means[index]
        self._best_axes = space.grids[winner.branch]
        self.params_at_bounds_ = [
            name for name, axis in self._best_axes.items() if end_reached(axis, winner.params[name])
        ]

    def _refit(self, job: Job, root: Any) -> None:
        model = configured(job.estimator, self.best_params_)
        context = root.subcontext(task_name="refit-with-best-params")
        with announced(context, self, job.X, job.y, job.callback_params, model):
            start = time.perf_counter()
            model.fit(job.X, *([] if job.y is None else [job.y]), **job.fit_params)
            self.refit_time_ = time.perf_counter() - start
            self.best_estimator_ = model
        if hasattr(model, "feature_names_in_"):
            self.feature_names_in_ = model.feature_names_in_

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
        best, model = self.best_params_, configured(self.estimator, self.best_params_)
        return {
            name: refine(axis, name, best[name], model) for name, axis in self._best_axes.items()
        }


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
    xp, _, device = get_namespace_and_device(X)
    index = partial(xp.asarray, device=device)
    return [Fold(number, index(train), index(test)) for number, (train, test) in enumerate(splits)]
