"""Weights for a search's best pipelines, from their held-out scores."""

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from prognos.arrays import Floats
from prognos.deep.judge import Judge

ADDITIONS, FIRST, DRAWS = 20, 3, 200


def best(departures: Floats, judge: Judge, rng: Generator) -> Floats:
    return np.eye(len(departures))[judge.costs(departures).argmin()]


def greedy(departures: Floats, judge: Judge, rng: Generator) -> Floats:
    """Ensemble selection with replacement, started from the best few (Caruana and others 2004)."""
    counts = np.zeros(len(departures), np.float32)
    counts[np.argsort(judge.costs(departures), kind="stable")[:FIRST]] = 1
    for _ in range(ADDITIONS):
        total = np.tensordot(counts, departures, 1)
        counts[judge.costs((total + departures) / (counts.sum() + 1)).argmin()] += 1
    return counts / counts.sum()


def bayes(departures: Floats, judge: Judge, rng: Generator) -> Floats:
    """Each one's posterior, from its held-out likelihood, over a Bayesian bootstrap of patients.

    That is pseudo-BMA+ (Yao, Vehtari, Simpson and Gelman 2018).
    """
    losses, among = judge.losses(departures) * judge.weights, judge.among
    patients = np.unique(among.groups, return_inverse=True)[1]
    totals = np.array([np.bincount(patients, each) for each in losses])
    evidence = among.worth / among.task.dispersion(float(losses.mean(axis=1).min()))
    drawn = rng.exponential(size=(totals.shape[1], DRAWS))
    return softmax(-evidence * (totals - totals.mean(axis=0)) @ drawn, axis=0).mean(axis=1)


WEIGHINGS = {"greedy": greedy, "bayes": bayes, "best": best}
