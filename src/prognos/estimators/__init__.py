"""scikit-learn estimators over the same engine."""

from prognos.estimators.effect import AutoEffect
from prognos.estimators.survival import AutoSurvival
from prognos.estimators.tabular import AutoClassifier, AutoRegressor

__all__ = ["AutoClassifier", "AutoEffect", "AutoRegressor", "AutoSurvival"]
