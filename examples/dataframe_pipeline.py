"""A Pipeline with a ColumnTransformer, on a DataFrame with text, numbers and gaps."""

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder

from swarm_search import Integer, Real, SwarmSearchCV

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
numbers = ["mean texture", "mean smoothness", "mean concavity", "worst symmetry"]
X = (
    X[numbers]
    .mask(np.random.default_rng(0).random((len(X), len(numbers))) < 0.05)
    .assign(size=pd.qcut(X["mean radius"], 3, labels=["small", "medium", "large"]).astype(str))
)

columns = ColumnTransformer(
    [("numbers", SimpleImputer(), numbers), ("text", OneHotEncoder(), ["size"])]
)
model = Pipeline([("columns", columns), ("forest", RandomForestClassifier(random_state=0))])
space = {
    "columns__numbers__strategy": ["mean", "median"],  # each is fitted once a fold
    "forest__n_estimators": Integer(10, 60),
    "forest__min_samples_leaf": Integer(1, 30, log=True),
    "forest__max_features": Real(0.1, 1),
}
search = SwarmSearchCV(model, space, scoring="roc_auc", random_state=0).fit(X, y)

results = pd.DataFrame(search.cv_results_).sort_values("rank_test_score")
shown = ["mean_test_score", "n_splits_run", "engine", *(f"param_{name}" for name in space)]
print(results[shown].head().rename(columns=lambda name: name.split("__")[-1]).to_string())
