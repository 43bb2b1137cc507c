"""Simulated studies of a treatment, with each patient's true effect."""

import numpy as np
import pandas as pd
from scipy.special import expit

import prognos

BASELINE = "severity,marker,noise,sex"


def treated(rows=600, seed=0, confounded=True, varied=True):
    """The sicker are the more often treated. The drug raises `y`, and more with a high marker.

    It also lowers the risk of having `died`, or an `event` by time 1, by 0.15.
    """
    rng = np.random.default_rng(seed)
    severity, marker, noise = rng.normal(size=(3, rows)).round(3)
    given = rng.random(rows) < expit(confounded * severity)
    effect = 1 + varied * np.where(marker > 0, 2, -2)
    risk = 0.2 + 0.6 * expit(1.5 * severity) - 0.15 * given
    onset = rng.exponential(-1 / np.log1p(-risk))
    lost = rng.exponential(np.where(given, 1.2, 6))
    return pd.DataFrame(
        {
            "severity": severity,
            "marker": marker,
            "noise": noise,
            "sex": rng.choice(["female", "male"], rows),
            "arm": np.where(given, "drug", "placebo"),
            "y": (10 - 2 * severity + given * effect + rng.normal(size=rows)).round(3),
            "died": 1 * (rng.random(rows) < risk),
            "time": np.minimum(onset, lost).round(4) + 1e-4,
            "event": 1 * (onset <= lost),
            "effect": effect,
        }
    )


def compared(table, target="y", **options):
    options = {"treatment": "arm", "features": BASELINE, "effort": "quick", **options}
    return prognos.fit(table, None if "time" in options else target, **options)


def holds(estimate, truth, slack=1.5):
    """Whether the truth is in the interval, once that is widened so that chance cannot fail it."""
    return abs(estimate["value"] - truth) < slack * (estimate["high"] - estimate["low"]) / 2
