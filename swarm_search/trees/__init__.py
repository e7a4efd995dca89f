"""The search's engine for scikit-learn's trees, forests and gradient boosting."""
