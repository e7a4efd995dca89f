"""Draw the three plots of a search, as PNG files in the current folder. Needs the extra "plot"."""

from sklearn.datasets import load_breast_cancer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from swarm_search import Real, SwarmSearchCV
from swarm_search.plot import ConvergenceDisplay, LandscapeDisplay, ParameterDisplay

X, y = load_breast_cancer(return_X_y=True)
model = make_pipeline(StandardScaler(), SVC())
space = {"svc__C": Real(0.01, 1000, log=True), "svc__gamma": Real(1e-5, 1, log=True)}
searches = [
    SwarmSearchCV(model, space, algorithm=name, scoring="roc_auc", random_state=0).fit(X, y)
    for name in ("pso", "bsa", "qpso")
]

ConvergenceDisplay.from_search(searches).figure_.savefig("convergence.png")
LandscapeDisplay.from_search(searches[0]).figure_.savefig("landscape.png")
ParameterDisplay.from_search(searches[0]).figure_.savefig("parameters.png")
print("Wrote convergence.png, landscape.png and parameters.png")
