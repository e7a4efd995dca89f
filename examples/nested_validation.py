"""best_score_ flatters its winner. Nested validation does not, as labels of pure noise show."""

import numpy as np
from sklearn.model_selection import cross_validate
from sklearn.svm import SVC

from swarm_search import Real, SwarmSearchCV

rng = np.random.default_rng(0)
X, y = rng.normal(size=(200, 5)), rng.permutation(200) % 2

space = {"C": Real(0.01, 100, log=True), "gamma": Real(0.001, 10, log=True)}
nested = cross_validate(SwarmSearchCV(SVC(), space, random_state=0), X, y, return_estimator=True)

claimed = np.mean([search.best_score_ for search in nested["estimator"]])
print("No model can beat an accuracy of 0.5 here.")
print(f"best_score_, on the folds that chose the winner: {claimed:.3f}")
print(f"on rows that the search never saw:               {nested['test_score'].mean():.3f}")
