"""Between risks and scales without ends."""

import numpy as np

from prognos.arrays import Floats

SUREST = 1e-12


def logit(p: Floats) -> Floats:
    p = np.clip(p, SUREST, 1 - SUREST)
    return np.log(p / (1 - p))


def sigmoid(scores: Floats) -> Floats:
    p: Floats = 1 / (1 + np.exp(-np.maximum(scores, -80)))
    return p


def cloglog(p: Floats) -> Floats:
    return np.log(-np.log1p(-np.clip(p, SUREST, 1 - SUREST)))


def gompertz(values: Floats) -> Floats:
    return -np.expm1(-np.exp(np.minimum(values, 10)))
