"""Automated machine learning for biomedical research.

>>> run = prognos.fit("cohort.csv", target="died")  # doctest: +SKIP
>>> run.model.predict("new.csv")  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from prognos.errors import InputError, InputWarning
from prognos.versions import __version__ as __version__

if TYPE_CHECKING:
    from prognos.components import Component
    from prognos.estimators import AutoClassifier, AutoEffect, AutoRegressor, AutoSurvival
    from prognos.knobs import Range
    from prognos.model.file import load
    from prognos.model.model import Model
    from prognos.run.afterwards import update, validate
    from prognos.run.analysis import fit
    from prognos.run.base import Run
    from prognos.run.inspection import inspect
    from prognos.run.saliency import saliency
    from prognos.run.trajectory import trajectory

__all__ = [
    "AutoClassifier",
    "AutoEffect",
    "AutoRegressor",
    "AutoSurvival",
    "Component",
    "InputError",
    "InputWarning",
    "Model",
    "Range",
    "Run",
    "fit",
    "inspect",
    "load",
    "saliency",
    "trajectory",
    "update",
    "validate",
]

# Fitting needs libraries that take a second to import, predicting needs few, and help none.
_LAZY = {
    "AutoClassifier": "estimators",
    "AutoEffect": "estimators",
    "AutoRegressor": "estimators",
    "AutoSurvival": "estimators",
    "Component": "components",
    "Model": "model.model",
    "Range": "knobs",
    "Run": "run.base",
    "fit": "run.analysis",
    "inspect": "run.inspection",
    "load": "model.file",
    "saliency": "run.saliency",
    "trajectory": "run.trajectory",
    "update": "run.afterwards",
    "validate": "run.afterwards",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'prognos' has no attribute {name!r}")
    return getattr(import_module(f"prognos.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
