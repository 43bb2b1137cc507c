"""Columns that give the length of follow-up away without being it in another unit."""

import numpy as np

from prognos.arrays import Floats, Ints

ANOTHER_ENDPOINT = "equal to the time of follow-up in many rows, as another endpoint's time is"
LAST_CONTACT = "the end of follow-up: less another column, it gives the time"
MOST_COLUMNS = 500
ROWS = 2000


def follow_up_leaks(x: Floats, levels: Ints, time: Floats) -> dict[int, str]:
    columns = np.flatnonzero(levels == 0)
    every = 1 + len(x) // ROWS
    x, time = x[::every, columns].astype(float), time[::every]
    if len(time) < 20 or not time.std():
        return {}
    # Against a shuffled copy, the same test counts the matches that chance makes.
    equal, by_chance = (
        np.isclose(x, each[:, None], rtol=1e-5).mean(axis=0)
        for each in (time, np.random.default_rng(0).permutation(time))
    )
    found = dict.fromkeys(columns[equal > 0.2 + 2 * by_chance].tolist(), ANOTHER_ENDPOINT)
    if len(columns) <= MOST_COLUMNS:
        found |= dict.fromkeys(columns[_ends(x, time)].tolist(), LAST_CONTACT)
    return found


def _ends(x: Floats, time: Floats) -> Ints:
    """Columns, such as the date or the age at last contact, that exceed another by the time."""
    known = np.isfinite(x).astype(float)
    x, time = np.nan_to_num(x), time[:, None]
    rows = np.maximum(known.T @ known, 1)

    def over_pairs(values: Floats) -> Floats:
        """Each column's mean, over the rows where it and each other column are both known."""
        return values.T @ known / rows

    means, products, squares = over_pairs(x), over_pairs(x * time), over_pairs(x * x)
    gap, when = means - means.T, over_pairs(known * time)
    covariance = products - products.T - gap * when
    variance = squares + squares.T - 2 * x.T @ x / rows - gap**2
    spread = variance * (over_pairs(known * time**2) - when**2)
    # The earlier column must add something, or a column that alone follows the time would count.
    alone = (products - means * when) ** 2 / np.maximum(squares - means**2, 1e-12) * variance
    close = (covariance**2 > 0.98 * spread) & (covariance**2 > 1.002 * alone) & (variance > 1e-6)
    return np.flatnonzero((close & (covariance > 0) & (gap > 0) & (rows >= 20)).any(axis=1))
