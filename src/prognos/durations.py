"""Lengths of time, as people write them."""

import re

DAY = 86_400.0
SECONDS = {
    "seconds": 1.0,
    "minutes": 60.0,
    "hours": 3600.0,
    "days": DAY,
    "weeks": 7 * DAY,
    "months": 365.25 / 12 * DAY,
    "years": 365.25 * DAY,
}
DATES = "dates"
"""The unit of times that are moments in the calendar."""
SPELLINGS = {
    "seconds": "seconds|secs?",
    "minutes": "minutes?|mins?",
    "hours": "hours?|hrs?",
    "days": "days?",
    "weeks": "weeks?|wks?",
    "months": "months?|mos?|mths?",
    "years": "years?|yrs?",
}
LETTERS = {"s": "seconds", "h": "hours", "d": "days", "w": "weeks", "y": "years"}
"""A lone m could be minutes or months."""


def unit_in(words: str) -> str:
    """The one unit that these lower-case words name, if there is just one."""
    found = [unit for unit, names in SPELLINGS.items() if re.search(rf"\b({names})\b", words)]
    return found[0] if len(found) == 1 else ""


def parsed(text: str) -> tuple[float, str] | None:
    """An amount and its unit, which a bare number lacks.

    >>> parsed("48h"), parsed("1.5 Years"), parsed("90"), parsed("3m")
    ((48.0, 'hours'), (1.5, 'years'), (90.0, ''), None)
    """
    found = re.fullmatch(r"(-?(?:\d{1,15}(?:\.\d*)?|\.\d+)) ?([a-z]*)", text.strip().casefold())
    if not found:
        return None
    unit = LETTERS.get(found[2]) or unit_in(found[2])
    return (float(found[1]), unit) if unit or not found[2] else None


def spelled(length: float, measured: bool) -> str:
    """In seconds if it is `measured`, and else in a unit that is not known.

    >>> spelled(21_600, True), spelled(90 * DAY, True), spelled(SECONDS["years"], True)
    ('6 h', '90 days', '1 year')
    """
    if not measured:
        return f"{length:.6f}".rstrip("0").rstrip(".")
    for unit, word, least in (
        ("years", "year", 1),
        ("days", "day", 3),
        ("hours", "h", 1),
        ("minutes", "min", 1),
    ):
        if (count := round(length / SECONDS[unit], 6)) >= least and not count % 0.5:
            return f"{count:g} {word}" + "s" * (count != 1 and unit in ("years", "days"))
    return f"{length / DAY:.4g} days" if length >= DAY else f"{length:g} s"
