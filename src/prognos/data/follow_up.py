"""Columns that give the length of follow-up away without being it in another unit."""

from collections.abc import Sequence

import numpy as np

from prognos.arrays import Floats, Ints, Mask

ANOTHER_ENDPOINT = "equal to the time of follow-up in many rows, as another endpoint's time is"
LAST_CONTACT = "the end of follow-up: less another column, it gives the time"
MOST_COLUMNS = 500
ROWS = 2000
_PER_UNIT = np.array([7, 12, 24, 30.44, 52.18, 365.25])
FACTORS = np.array([1, *_PER_UNIT, *(1 / _PER_UNIT)])
"""Between any two of hours, days, weeks, months and years that are used side by side."""


def follow_up_leaks(
    x: Floats, levels: Ints, dated: Mask, spans: Sequence[Floats], starts: Sequence[Floats]
) -> dict[int, str]:
    """`spans` are the time, and with delayed entry the time since entry too."""
    columns, every = np.flatnonzero(levels == 0), 1 + len(x) // ROWS
    least = min(float(span.var()) for span in spans)
    if len(x) < 20 or not 0 < len(columns) <= MOST_COLUMNS or not least:
        return {}
    x, found = x[::every, columns].astype(float), dict[int, str]()
    # A date may pair with a year. The start of follow-up is no predictor, and has no owner.
    dates = np.flatnonzero(dated[columns])
    owners = np.append(columns, columns[dates])
    moments = np.column_stack([x, x[:, dates] / 365.25, *(start[::every] for start in starts)])
    for span in spans:
        ends = _ends(moments, span[::every], least)[: len(owners)]
        found |= dict.fromkeys(owners[ends].tolist(), LAST_CONTACT)
    time = spans[0][::every]
    return found | dict.fromkeys(columns[_matches(x, time)].tolist(), ANOTHER_ENDPOINT)


def _matches(x: Floats, time: Floats) -> Mask:
    """Against a shuffled time, the same test counts the matches that chance makes."""
    rounding = 0.5 if (time % 1 == 0).all() else 0.05 * (np.ptp(time) > 20)
    shuffled, found = np.random.default_rng(0).permutation(time), np.zeros(x.shape[1], bool)
    for factor in FACTORS:
        share, slack = (1e-5, 0.0) if factor == 1 else (0.016, rounding)
        equal, by_chance = (
            np.isclose(x / factor, each[:, None], share, slack).mean(axis=0)
            for each in (time, shuffled)
        )
        found |= equal > 0.2 + 3 * by_chance
    return found


def _ends(x: Floats, time: Floats, least: float) -> Mask:
    """Columns, such as the date or the age at last contact, that exceed another by the time."""
    known = np.isfinite(x).astype(float)
    x, time = np.nan_to_num(x), time[:, None]
    rows = np.maximum(known.T @ known, 1)

    def over_pairs(values: Floats) -> Floats:
        """Each column's mean, over the rows where it and each other column are both known."""
        return values.T @ known / rows

    means, when = over_pairs(x), over_pairs(known * time)
    variances, with_time = over_pairs(x * x) - means**2, over_pairs(x * time) - means * when
    between, of_time = x.T @ x / rows - means * means.T, over_pairs(known * time**2) - when**2
    found = np.zeros(len(rows), bool)
    for k in FACTORS:
        # Variances of later - k * time, of earlier + k * time, and of what the two leave together.
        later = variances - 2 * k * with_time + k**2 * of_time
        earlier = variances.T + 2 * k * with_time.T + k**2 * of_time
        left = later + earlier - 2 * between - k**2 * of_time
        close = (left < 0.2 * k**2 * np.minimum(least, of_time)) & (
            2 * left < np.minimum(later, earlier)
        )
        found |= (close & (rows >= 20)).any(axis=1)
    return found
