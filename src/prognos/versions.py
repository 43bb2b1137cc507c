"""The releases of the libraries that a result depends on."""

from functools import cache

__version__ = "0.1.0"
LIBRARIES = ("prognos", "numpy", "scipy", "numba", "lightgbm", "scikit-learn", "polars")


@cache
def versions() -> dict[str, str]:
    from importlib.metadata import version  # It is slow to load, and help has no need of it.

    return {name: version(name) for name in LIBRARIES}
