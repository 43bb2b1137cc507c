"""scikit-learn estimators over the same engine."""

from prognos.estimators.survival import AutoSurvival
from prognos.estimators.tabular import AutoClassifier, AutoRegressor

__all__ = ["AutoClassifier", "AutoRegressor", "AutoSurvival"]
