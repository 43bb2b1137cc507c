"""Simulated patients whose records grow over time, with known truth."""

import numpy as np
import pandas as pd


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def long(ids, hours, values):
    """`values` has a matrix of patients by hours for each variable, with gaps as NaN."""
    frames = [
        pd.DataFrame(own, pd.Index(ids, name="patient"), pd.Index(hours, name="hour"))
        .stack()
        .rename("value")
        .dropna()
        .reset_index()
        .assign(variable=name)
        for name, own in values.items()
    ]
    return pd.concat(frames, ignore_index=True)[["patient", "hour", "variable", "value"]]


def ward(n=200, seed=0, hours=24, signal=1.0):
    """Lactate, the pulse and the outcomes follow a hidden state that wanders."""
    rng, ids = np.random.default_rng(seed), [f"P{seed}-{i}" for i in range(n)]
    state = np.cumsum(rng.normal(0, 0.3, (n, hours)), axis=1) + rng.normal(0, 0.7, (n, 1))
    age = rng.normal(65, 12, n).round()
    struck = rng.random((n, hours)) < sigmoid(-4.2 + 1.3 * signal * state)
    stay = np.where(struck.any(axis=1), struck.argmax(axis=1) + 1, hours)

    def measured(values, share):
        seen = (rng.random((n, hours)) < share) & (np.arange(hours) < stay[:, None])
        return np.where(seen, values.round(2), np.nan)

    values = {
        "lactate": measured(np.exp(0.6 + 0.3 * state + rng.normal(0, 0.05, state.shape)), 0.5),
        "pulse": measured(85 + 4 * state + rng.normal(0, 12, state.shape), 0.9),
        "sodium": measured(rng.normal(140, 4, state.shape), 0.3),
        "x-ray": measured(np.ones(state.shape), 0.05),
    }
    at_noon = state[np.arange(n), np.minimum(stay - 1, 11)]
    died = rng.random(n) < sigmoid(-1 + 1.5 * signal * at_noon)
    table = pd.DataFrame({"patient": ids, "age": age, "died": 1 * died, "stay_hours": stay})
    table["arrest"] = 1 * struck.any(axis=1)
    return table, long(ids, np.arange(hours), values)


def treated_when_ill(n=1500, seed=0, plan=None, steps=3, timed=False):
    """The drug helps by lowering the marker, but the ill get it, and so those who do fare worse."""
    rng, ids = np.random.default_rng(seed), np.arange(n)
    marker, drug = np.zeros((2, n, steps))
    level, stay, died = rng.normal(0, 1, n), np.full(n, steps + 0.0), np.zeros(n, int)
    for step in range(steps):
        marker[:, step] = level
        habit = 1.5 * (2 * drug[:, step - 1] - 1) if step else 0
        chosen = rng.random(n) < sigmoid(1.1 * level + habit)
        drug[:, step] = chosen if plan is None else plan[step]
        level = 0.9 * level - 0.2 * drug[:, step] + rng.normal(0, 0.5, n)
        struck = (rng.random(n) < sigmoid(-2.5 + level)) & (stay == steps)
        gone = (rng.random(n) < 0.05 * (plan is None)) & (stay == steps) & ~struck
        stay[struck | gone], died[struck] = step + 0.5, 1
    seen = np.where((np.arange(steps) < stay[:, None]) | (not timed), 0, np.nan)
    events = long(ids, np.arange(steps), {"marker": marker.round(2) + seen, "drug": drug + seen})
    table = pd.DataFrame({"patient": ids, "age": rng.normal(60, 10, n).round(), "score": level})
    return table.assign(hours=stay, died=died), events
