"""Small grids such as people run, in the proportions of a survey of 202 public search calls."""

from typing import Any, NamedTuple

import numpy as np
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn import ensemble, linear_model, neighbors, svm, tree
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from xgboost import XGBClassifier, XGBRegressor


class Grid(NamedTuple):
    data: str  # a set's name, perhaps with ":" and a number of rows
    model: Any
    values: dict[str, Any]
    form: str = "array"  # see ``everyday.prepare``
    cv: int = 5
    scoring: str | None = None


Forest, RegressionForest = ensemble.RandomForestClassifier, ensemble.RandomForestRegressor
DEPTHS = {"n_estimators": [50, 100, 200], "max_depth": [None, 10, 20]}
SPLITS, LEAVES = {"min_samples_split": [2, 5, 10]}, {"min_samples_leaf": [1, 2, 4]}
ROUNDS = {"max_depth": [3, 5, 7], "n_estimators": [100, 200], "learning_rate": [0.01, 0.05, 0.1]}
KERNELS = {"C": [0.1, 1, 10, 100], "gamma": [1, 0.1, 0.01, 0.001]}
WEIGHTS = {"weights": ["uniform", "distance"]}

GRIDS = {
    "forest, 27 points": Grid("pima", Forest(random_state=42), DEPTHS | SPLITS),
    "forest, 81 points": Grid("vehicle", Forest(random_state=0), DEPTHS | SPLITS | LEAVES, cv=3),
    "forest, unseeded, balanced": Grid(
        "german",
        Forest(class_weight="balanced"),
        {"n_estimators": [300, 100], "max_depth": [None, 8, 4]},
        scoring="f1",
    ),
    "forest, with NaN": Grid("pima", Forest(random_state=1), DEPTHS, "gaps"),
    "forest, one-hot": Grid("german", Forest(), DEPTHS | LEAVES, "one-hot", 3, "roc_auc"),
    "forest, entropy, 10 folds": Grid(
        "vowel",
        Forest(random_state=7),
        {"n_estimators": [100, 200, 300], "criterion": ["gini", "entropy"], "max_depth": [8, None]},
        cv=10,
    ),
    "regression forest": Grid(
        "concrete",
        RegressionForest(random_state=0),
        DEPTHS | SPLITS,
        cv=3,
        scoring="neg_mean_squared_error",
    ),
    "regression forest, unseeded": Grid(
        "compactiv:3000",
        RegressionForest(),
        {"n_estimators": [30, 60], "max_depth": [5, 10, None]},
        cv=3,
    ),
    "XGBoost": Grid("pima", XGBClassifier(), ROUNDS),
    "XGBoost, regression": Grid(
        "california_housing",
        XGBRegressor(subsample=0.8),
        {"n_estimators": [50, 100, 200], "max_depth": [3, 6], "learning_rate": [0.05, 0.2]},
        "frame",
        3,
    ),
    "LightGBM": Grid(
        "credit_default",
        LGBMClassifier(verbose=-1),
        {"n_estimators": [50, 100, 200], "num_leaves": [15, 31], "learning_rate": [0.03, 0.1]},
        cv=3,
        scoring="roc_auc",
    ),
    "SVC": Grid("spambase:2000", svm.SVC(), KERNELS, "scaled"),
    "SVC, two kernels, probabilities": Grid(
        "pima",
        svm.SVC(probability=True),
        {"C": [0.1, 1, 10], "kernel": ["linear", "rbf"], "gamma": ["scale", "auto"]},
        "scaled",
    ),
    "SVR, four kernels": Grid(
        "airfoil",
        svm.SVR(),
        {"C": [0.1, 1, 10], "kernel": ["linear", "poly", "rbf", "sigmoid"]},
        "scaled",
    ),
    "neighbours, 20 values": Grid(
        "segment", neighbors.KNeighborsClassifier(), {"n_neighbors": range(1, 21)}, "scaled"
    ),
    "neighbours, 3 values": Grid(
        "winequality_red",
        neighbors.KNeighborsRegressor(),
        {"n_neighbors": [3, 5, 7], "metric": ["euclidean", "manhattan"]} | WEIGHTS,
        "scaled",
    ),
    "logistic regression": Grid(
        "german",
        linear_model.LogisticRegression(solver="liblinear", random_state=0),
        {"C": np.logspace(-3, 2, 6), "l1_ratio": [0, 1]},
        "scaled",
    ),
    "decision tree": Grid(
        "vehicle",
        tree.DecisionTreeClassifier(random_state=0),
        {"max_depth": [3, 5, 7, 10, None]} | SPLITS | LEAVES,
        "frame",
    ),
    "gradient boosting": Grid(
        "pima",
        ensemble.GradientBoostingClassifier(random_state=0),
        {"n_estimators": [50, 100, 200], "learning_rate": [0.01, 0.1], "max_depth": [3, 5]},
        cv=3,
    ),
    "lasso, 50 values": Grid(
        "concrete", linear_model.Lasso(), {"alpha": np.logspace(-4, 0, 50)}, "scaled"
    ),
    "perceptron": Grid(
        "pima",
        MLPClassifier(random_state=0),
        {
            "hidden_layer_sizes": [(20,), (20, 20)],
            "alpha": [1e-4, 0.05],
            "activation": ["relu", "tanh"],
        },
        "scaled",
        3,
    ),
    "text": Grid(
        "text:4000",
        Pipeline([("words", TfidfVectorizer()), ("model", MultinomialNB())]),
        {
            "words__ngram_range": [(1, 1), (1, 2)],
            "words__min_df": [1, 3],
            "model__alpha": [0.01, 0.1, 1],
        },
    ),
    "CatBoost": Grid(
        "german",
        CatBoostClassifier(verbose=0, allow_writing_files=False),
        {"iterations": [50, 100, 150], "depth": [4, 6], "learning_rate": [0.03, 0.1]},
        cv=3,
    ),
}
# These were written after the shortcuts, none of which was changed to suit them.
UNSEEN = {
    "extra trees": Grid(
        "splice",
        ensemble.ExtraTreesClassifier(random_state=0),
        {"n_estimators": [50, 100, 150], "max_depth": [None, 15, 30], "min_samples_split": [2, 5]},
        cv=3,
    ),
    "SVR": Grid(
        "winequality_red",
        svm.SVR(),
        {"C": [0.1, 1, 10], "gamma": ["scale", 0.01, 1], "epsilon": [0.1, 0.3]},
        "scaled",
        scoring="neg_mean_squared_error",
    ),
    "forest, 19,020 rows": Grid(
        "magic",
        Forest(random_state=42, class_weight="balanced_subsample"),
        {"n_estimators": [25, 50], "max_depth": [10, 20], "min_samples_leaf": [1, 4]},
        "frame",
        3,
        "roc_auc",
    ),
    "regression forest, features": Grid(
        "airfoil",
        RegressionForest(),
        {"n_estimators": [100, 200], "max_features": ["sqrt", 1.0], "max_depth": [10, None]}
        | SPLITS,
        cv=3,
        scoring="neg_mean_absolute_error",
    ),
    "XGBoost, categories": Grid(
        "diamonds",
        XGBRegressor(enable_categorical=True),
        {"n_estimators": [100, 200, 300], "max_depth": [3, 5], "learning_rate": [0.05, 0.1]},
        "categories",
        3,
        "neg_root_mean_squared_error",
    ),
    "LightGBM, four classes": Grid(
        "vehicle",
        LGBMClassifier(verbose=-1),
        {
            "n_estimators": [100, 200],
            "max_depth": [3, 5],
            "learning_rate": [0.05, 0.1],
            "subsample": [0.8, 1.0],
        },
        scoring="f1_macro",
    ),
    "SVC, three kernels": Grid(
        "segment",
        svm.SVC(class_weight="balanced"),
        {"C": [0.1, 1, 10, 100], "kernel": ["linear", "rbf", "poly"], "gamma": ["scale", 0.01]},
        "scaled",
    ),
    "neighbours, 10 values": Grid(
        "spambase",
        neighbors.KNeighborsClassifier(),
        {"n_neighbors": range(1, 11), "p": [1, 2]} | WEIGHTS,
        "scaled",
    ),
    "logistic regression, two solvers": Grid(
        "credit_default",
        linear_model.LogisticRegression(random_state=0),
        {"C": [0.01, 0.1, 1, 10], "solver": ["lbfgs", "liblinear"], "max_iter": [100, 500]},
        "scaled",
        3,
        "roc_auc",
    ),
    "regression tree": Grid(
        "california_housing",
        tree.DecisionTreeRegressor(random_state=42),
        {"max_depth": [5, 10, 15, None]} | SPLITS | LEAVES,
    ),
    "AdaBoost": Grid(
        "german",
        ensemble.AdaBoostClassifier(random_state=0),
        {"n_estimators": [50, 100, 200], "learning_rate": [0.1, 0.5, 1]},
    ),
    "ridge, 30 values": Grid(
        "compactiv", linear_model.Ridge(), {"alpha": np.logspace(-3, 3, 30)}, "scaled", 10
    ),
}
