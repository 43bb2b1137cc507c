"""Dates and times of day in their usual spellings, as days since 1970."""

import re
from collections.abc import Iterable
from datetime import date
from typing import Any, Literal

import numpy as np

from prognos.arrays import Floats

Order = Literal["day first", "month first"]

EPOCH = date(1970, 1, 1).toordinal()
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_TIME = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?"
)
_DAYS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
    r"(?P<day>\d\d?)(?:st|nd|rd|th)?[-. /]*(?P<month>[a-z]{3,9})[-.,/ ]*(?P<year>\d{4}|\d\d)",
    r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
)
_MANGLED = re.compile(
    r"(\d\d?[-. ]{0,2}(mar|sep|dec|oct|nov|feb|apr)|(mar|sep|dec|oct|nov|feb|apr)-\d\d?"
    r"|\d{4}-(03|09|12|10|11|02|04)-[01]\d( 00:00:00)?)( \(\d\))?",
    re.I,
)
ISO = re.compile(r"\d{4}-\d\d-\d\d([ Tt]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?", re.ASCII)
_SPELLINGS = [re.compile(rf"{day}(?:(?:,? |t|:){_TIME})?") for day in _DAYS]


def _fields(text: str) -> dict[str, str] | None:
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(text):
            return found.groupdict()
    return None


def looks_like_date(text: str) -> bool:
    return any(days(text, order) is not None for order in ("day first", "month first"))


def is_ambiguous(text: str) -> bool:
    """Whether this is one date with the day first and another with the month first."""
    readings = {days(text, "day first"), days(text, "month first")}
    return len(readings) == 2 and None not in readings


def order_shown(texts: Iterable[str]) -> Order | None:
    """The order that the first telling date shows. Dates with dots always lead with the day."""
    for text in texts:
        fields = _fields(text)
        if fields and "first" in fields:
            if int(fields["other"]) > 12:
                return "month first"
            if int(fields["first"]) > 12 or fields["mark"] == ".":
                return "day first"
    return None


def days(text: str, order: Order) -> float | None:
    """The moment that case-folded text names, in UTC if it has a zone; None if it names none."""
    fields = _fields(text)
    if fields is None:
        return None
    if "first" in fields:
        names = ("day", "month") if order == "day first" else ("month", "day")
        fields.update(zip(names, (fields["first"], fields["other"]), strict=True))
    year, month = int(fields["year"]), fields["month"]
    if len(fields["year"]) == 2:
        year += 1900 if year >= 40 else 2000
    try:
        number = int(month) if month.isdigit() else MONTHS.index(month[:3]) + 1
        day = date(year, number, int(fields["day"]))
    except ValueError:
        return None
    return day.toordinal() - EPOCH + _hours(fields) / 24


def iso_days(values: list[Any]) -> Floats | None:
    """All at once, if all are plain ISO dates, as a registry's million time stamps are."""
    texts = list(map(str, values))
    if not all(map(ISO.fullmatch, texts)):
        return None
    try:
        return np.array(texts, "datetime64[us]").astype(float) / 86_400e6
    except ValueError:
        return None


def _hours(fields: dict[str, str]) -> float:
    hour = int(fields["hour"] or 0)
    if fields["half"]:
        hour = hour % 12 + 12 * (fields["half"] == "pm")
    zone = fields["zone"] or "+0"
    ahead = int(zone) + int(zone[0] + (fields["zone_minute"] or "0")) / 60
    return hour - ahead + int(fields["minute"] or 0) / 60 + float(fields["second"] or 0) / 3600


def spell(days: float) -> str:
    return date.fromordinal(EPOCH + int(days // 1)).isoformat()


def looks_like_gene(name: str) -> bool:
    """Whether a column's name is what a spreadsheet makes of SEPT2, MARCH1 and their like."""
    return bool(_MANGLED.fullmatch(name))
