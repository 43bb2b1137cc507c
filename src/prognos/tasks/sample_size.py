"""How many patients a model needs, by the criteria of Riley and others (2019, 2020)."""

import math
from bisect import bisect_left

SHRINKAGE, MARGIN = 0.9, 0.05
CAUTIOUS_SHARE = 0.15
"""Of the most that could be explained: what to assume where a model explains less."""
OVERFITTING = "Effects overstated by at most 10%"
OPTIMISM = "Variation explained overstated by at most 5 points"


def for_risks(parameters: int, r2: float, most: float, variance: float) -> dict[str, int]:
    """`r2` is Cox and Snell's, `most` its maximum, and `variance` one row's in the mean risk."""
    r2 = min(r2 if r2 > 0.01 * most else CAUTIOUS_SHARE * most, 0.89)

    def shrunk_by(shrinkage: float) -> int:
        return math.ceil(parameters / ((shrinkage - 1) * math.log(1 - r2 / shrinkage)))

    return {
        OVERFITTING: shrunk_by(SHRINKAGE),
        OPTIMISM: shrunk_by(r2 / (r2 + MARGIN * most)),
        "Overall risk known to within 5 points": math.ceil(variance * (1.96 / MARGIN) ** 2),
    }


def for_quantity(parameters: int, r2: float) -> dict[str, int]:
    r2 = min(r2 if r2 > 0.01 else CAUTIOUS_SHARE, 0.999)

    def enough(rows: int) -> bool:
        apparent = (r2 * (rows - parameters - 1) + parameters) / (rows - 1)
        return 1 + (parameters - 2) / (rows * math.log(1 - apparent)) >= SHRINKAGE

    # With hardly more rows than parameters, the formula would pass on a perfect fit.
    sizes = range(2 * parameters + 2, 10**10)
    return {
        OVERFITTING: sizes[bisect_left(sizes, True, key=enough)],
        OPTIMISM: math.ceil(1 + parameters * (1 - r2) / MARGIN - 1e-9),
        "Spread of the errors known to within 10%": 234 + parameters,
    }
