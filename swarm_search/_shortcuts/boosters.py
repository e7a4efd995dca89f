"""Paths for XGBoost, LightGBM and CatBoost, none of which is ever imported here."""

from copy import copy
from typing import Any

import numpy as np

from swarm_search._compat import is_model
from swarm_search._records import FoldData, Unsupported
from swarm_search._shortcuts.base import ANY, FoldContext, Settings
from swarm_search._shortcuts.paths import Path


class Booster(Path):
    is_ensemble = True

    def is_seeded(self, settings: Settings) -> bool:
        return True  # each has a fixed seed by default

    def accept(self, estimator: Any, settings: Settings) -> None:
        super().accept(estimator, settings)
        if not isinstance(settings.get("objective") or settings.get("loss_function"), str | None):
            raise Unsupported(
                "the objective is the user's own, and may depend on the rounds; name a built-in one"
            )


class XGBoost(Booster):
    name = "XGBoost"
    known = {
        **dict.fromkeys(("eta", "alpha", "lambda", "seed", "nthread", "min_split_loss"), ANY),
        **dict.fromkeys(("num_class", "use_label_encoder", "silent", "verbose"), ANY),
        **dict.fromkeys(("quantile_alpha", "huber_slope", "tweedie_variance_power"), ANY),
        **dict.fromkeys(("early_stopping_rounds", "callbacks"), (None,)),
        "booster": (None, "gbtree"),  # dart rescales its earlier trees
    }
    fit_params = frozenset({"sample_weight", "verbose", "eval_set"})
    sizes = frozenset({"n_estimators"})

    def covers(self, kind: type) -> bool:
        return is_model(kind, "xgboost", "XGB")

    def cut(self, model: Any, size: int, context: FoldContext) -> Any:
        if context.scorer_sees_model and "eval_set" in context.fit_params:
            return None
        smaller = copy(model)
        smaller.n_estimators, smaller._Booster = size, model.get_booster()[:size]
        return smaller


class LightGBM(Booster):
    name = "LightGBM"
    known = {
        **dict.fromkeys(("verbose", "verbosity", "seed", "deterministic", "metric"), ANY),
        **dict.fromkeys(("force_row_wise", "force_col_wise", "max_bin", "min_data_in_bin"), ANY),
        **dict.fromkeys(("feature_fraction", "feature_fraction_bynode", "extra_trees"), ANY),
        **dict.fromkeys(("bagging_fraction", "bagging_freq", "data_sample_strategy"), ANY),
        **dict.fromkeys(("top_rate", "other_rate", "lambda_l1", "lambda_l2", "path_smooth"), ANY),
        **dict.fromkeys(("min_data_in_leaf", "min_gain_to_split", "min_sum_hessian_in_leaf"), ANY),
        **dict.fromkeys(("is_unbalance", "scale_pos_weight", "num_class", "linear_tree"), ANY),
        **dict.fromkeys(("cat_l2", "cat_smooth", "max_cat_to_onehot", "min_data_per_group"), ANY),
        **dict.fromkeys(("monotone_constraints", "max_delta_step", "boost_from_average"), ANY),
        **dict.fromkeys(("alpha", "tweedie_variance_power", "num_threads"), ANY),
        "boosting_type": ("gbdt", "goss"),  # dart rescales its earlier trees
    }
    fit_params = frozenset({"sample_weight", "categorical_feature", "feature_name"})
    sizes = frozenset({"n_estimators"})

    def covers(self, kind: type) -> bool:
        return is_model(kind, "lightgbm", "LGBM")

    def train(self, model: Any, data: FoldData, fit_params: dict[str, Any]) -> None:
        # A round that finds no split leaves no tree. With sampling, a later one may find one.
        kept: list[int] = []
        count = [lambda state: kept.append(state.model.current_iteration())]
        super().train(model, data, fit_params | {"callbacks": count})
        model._rounds_kept = kept

    def cut(self, model: Any, size: int, context: FoldContext) -> Any:
        booster, n_kept = model.booster_, model._rounds_kept[size - 1]
        if not context.scorer_sees_model:
            # It then predicts with so many rounds. A copy would cost a tenth of the fit.
            booster.best_iteration = n_kept
            return model
        smaller = copy(model)
        smaller._Booster = type(booster)(model_str=booster.model_to_string(n_kept))
        smaller._other_params = dict(model._other_params)
        return smaller.set_params(n_estimators=size)


class CatBoost(Booster):
    name = "CatBoost"
    known = {
        **dict.fromkeys(("early_stopping_rounds", "od_type", "od_wait", "od_pval"), (None,)),
        **dict.fromkeys(("model_shrink_rate", "monotone_constraints", "callback"), (None,)),
        **dict.fromkeys(("langevin", "posterior_sampling", "save_snapshot"), (None, False)),
        "task_type": (None, "CPU"),
    }
    fit_params = frozenset({"sample_weight", "cat_features", "verbose", "silent"})
    sizes = frozenset({"iterations", "n_estimators", "num_boost_round", "num_trees"})
    default_size = 1000
    FEW_ROUNDS = 200  # with fewer, CatBoost has cheaper defaults

    def covers(self, kind: type) -> bool:
        return is_model(kind, "catboost", "CatBoost") and kind.__name__ != "CatBoost"

    def accept(self, estimator: Any, settings: Settings) -> None:
        super().accept(estimator, settings)
        if settings.get("learning_rate", settings.get("eta")) is None:
            raise Unsupported("CatBoost picks its learning rate by the rounds; set learning_rate")

    def cut(self, model: Any, size: int, context: FoldContext) -> Any:
        # ``shrink`` refuses more trees than the model has splits, and some trees have none.
        if size > min(model.tree_count_, np.log2(model.get_tree_leaf_counts()).sum()):
            return None
        if size < self.FEW_ROUNDS <= model.tree_count_:
            used, given = model.get_all_params(), model.get_params()
            cheaper = ("leaf_estimation_iterations", "max_ctr_complexity")
            if any(used.get(name, 1) > 1 and name not in given for name in cheaper):
                return None
        smaller = model.copy()
        smaller.shrink(size)
        if context.scorer_sees_model:
            smaller._init_params.update(dict.fromkeys(self.sizes & model.get_params().keys(), size))
            smaller.get_feature_importance()  # which it keeps for ``feature_importances_``
        return smaller
