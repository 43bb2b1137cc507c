"""What a user adds to the search: a scikit-learn estimator or transformer, with its space."""

import pkgutil
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from prognos.errors import InputError, did_you_mean
from prognos.knobs import Knob, Range


class Component:
    """Each keyword is one of the estimator's parameters, with a `Range` or a list of values.

    >>> from sklearn.svm import SVC
    >>> Component(SVC(), C=Range(0.1, 100.0, log=True), kernel=["rbf", "poly"]).name
    'SVC'
    """

    def __init__(self, estimator: Any, /, **space: Range | Sequence[Any]) -> None:
        from sklearn.base import BaseEstimator

        if not isinstance(estimator, BaseEstimator):
            raise InputError(f"{estimator!r:.60} is no scikit-learn estimator, such as SVC().")
        self.estimator, self.name = estimator, type(estimator).__name__
        for name, among in space.items():
            if name not in (known := estimator.get_params()):
                raise InputError(f"{self.name} has no {name!r}. {did_you_mean(name, known)}")
            if not (isinstance(among, Range | list | tuple) and among):
                raise InputError(f"{self.name}'s {name!r} needs a Range, or a list of values.")
        self.knobs = {name: Knob.of(among) for name, among in space.items()}

    @property
    def predicts(self) -> bool:
        from sklearn.base import is_classifier, is_regressor

        return is_classifier(self.estimator) or is_regressor(self.estimator)


def read_components(path: Path) -> list[Component]:
    """Each table is named by a class's path. A key is a value, a list of them, or a range."""
    try:
        listed = tomllib.loads(path.expanduser().read_text("utf-8-sig"))
        if not listed:
            raise ValueError("it is empty")
        return [_component(name, dict(entries)) for name, entries in listed.items()]
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, TypeError, ImportError, AttributeError) as error:
        raise InputError(
            f'{path}: {str(error).rstrip(".")}. It should have tables such as ["sklearn.svm.SVC"], '
            "with lines such as C = { low = 0.1, high = 100.0, log = true }."
        ) from None


def _component(name: str, entries: dict[str, Any]) -> Component:
    from sklearn.base import BaseEstimator

    kind = pkgutil.resolve_name(name)
    if not (isinstance(kind, type) and issubclass(kind, BaseEstimator)):
        raise ValueError(f"{name} is no scikit-learn estimator")
    fixed = {key: each for key, each in entries.items() if not isinstance(each, list | dict)}
    space = {
        key: Range(**each) if isinstance(each, dict) else each
        for key, each in entries.items()
        if key not in fixed
    }
    return Component(kind(**fixed), **space)
