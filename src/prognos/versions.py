"""The releases of the libraries that a result depends on."""

from functools import cache
from importlib.metadata import version

LIBRARIES = ("prognos", "numpy", "scipy", "numba", "lightgbm", "scikit-learn", "polars")


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}
