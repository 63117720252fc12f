"""Dates and times in their many spellings, so that none is taken for a factor."""

import datetime
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from regselect.data.cells.text import tidy

_YEAR = r"(?:1[5-9]|2[01])\d\d"
_MONTH = r"(?:0?[1-9]|1[0-2])"
_MONTH_NAMES = """january february march april may june july august september october november december
    januar februar märz mrz mai juni juli oktober dezember janvier février mars avril juin juillet août septembre
    octobre novembre décembre enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre
    diciembre"""
_MONTH_WORDS = {name[:length] for name in _MONTH_NAMES.split() for length in (3, 4, None)}
_WORD = re.compile(r"[^\W\d]{3,}")
_MONTH_NAME = r"jan\.?"  # which stands for any of those
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|[a-z]{3,4}|[-+]\d\d:?(?:\d\d)?)?"
_DAY = (
    rf"{_YEAR}[-/.年] ?\d\d?[-/.月] ?\d\d?日?"
    rf"|\d\d?[-/.] ?\d\d?[-/.] ?(?:{_YEAR}|\d\d)"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[-/ ]?{_MONTH_NAME}(?:[-/, ]*(?:{_YEAR}|\d\d))?"
    rf"|{_MONTH_NAME}[-/ ]\d\d?(?:st|nd|rd|th)?[-/, ]+(?:{_YEAR}|\d\d)"
    rf"|{_YEAR}[-/ ]{_MONTH_NAME}(?:[-/ ]\d\d?)?"
)
_PERIOD = (
    rf"{_YEAR}(?:[-/:]|[- ]?m){_MONTH}|{_MONTH}[-/]{_YEAR}|{_MONTH_NAME}[-/ ]?(?:{_YEAR}|\d\d?)"
    rf"|{_YEAR}[-: ]?(?:q[1-4]|h[12]|w\d\d?)|q[1-4][-/ ]?{_YEAR}"
)
_DATE = re.compile(rf"(?:[a-z]{{3,9}},? )?(?:{_DAY})(?:[t:, ]+{_TIME})?|{_PERIOD}|{_TIME}", re.IGNORECASE)
_DAY_FIRST = re.compile(r"(?:1[3-9]|[23]\d)[-/]|\d\d?\.")
_FOR_PANDAS: tuple[tuple[str, Any], ...] = (
    (rf"(?i)^({_YEAR})(?::|[- ]?m)(\d\d?)$", r"\1-\2"),
    (rf"(?i)^q([1-4])[-/ ]?({_YEAR})$", r"\2q\1"),
    (rf"(?i)^({_YEAR})[-: ]?q([1-4])$", lambda quarter: f"{quarter[1]}-{3 * int(quarter[2]) - 2}"),
    (r"(?i)^([a-z]{3,9})[-/ ]?(\d\d)$", r"1 \1 \2"),
)
_QUICK = {
    day_first: [day + time for day in days for time in ("", " %H:%M", " %H:%M:%S", " %I:%M:%S %p")]
    for day_first, days in ((True, ["%d/%m/%Y", "%d.%m.%Y"]), (False, ["%m/%d/%Y"]))
}
_COMPACT = re.compile(rf"{_YEAR}(?:0[1-9]|1[0-2])[0-3]\d")
_SERIAL = re.compile(r"[2-5]\d{4}")  # a spreadsheet's day numbers for 1954 to 2064


def is_date(cell: object) -> bool:
    if isinstance(cell, str):
        text = _WORD.sub(lambda word: "jan" if word[0].lower() in _MONTH_WORDS else word[0], tidy(cell))
        return bool(_DATE.fullmatch(text))
    return isinstance(cell, datetime.date | datetime.time | np.datetime64 | pd.Period)


def is_day_number(cell: object) -> bool:
    """Whether a number could be a date: 20240131, or a spreadsheet's 45322."""
    return bool(_COMPACT.fullmatch(text := tidy(cell)) or _SERIAL.fullmatch(text))


def is_day_first(cells: Iterable[object]) -> bool:
    return any(_DAY_FIRST.match(tidy(cell)) for cell in cells)


def to_dates(cells: Sequence[object], day_first: bool) -> np.ndarray:
    """The cells as datetime64, with NaT for those that are no date."""
    texts = pd.Series([tidy(cell) for cell in cells], dtype=object)
    dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    rest = texts[dates.isna() & (texts != "")]
    if rest.empty:
        return dates.dt.tz_localize(None).to_numpy()
    serial = rest.str.fullmatch(_SERIAL).astype(bool)
    dates[rest.index[serial]] = pd.Timestamp("1899-12-30", tz="UTC") + pd.to_timedelta(rest[serial].map(int), "D")
    rest = rest[~serial]
    for spelling in _QUICK[day_first]:  # far quicker than pandas' guess for each cell
        if pd.to_datetime(rest[:1], format=spelling, errors="coerce").notna().any():
            dates[rest.index] = pd.to_datetime(rest, format=spelling, errors="coerce", utc=True)
            rest = rest[dates[rest.index].isna()]
    for pattern, replacement in _FOR_PANDAS:
        rest = rest.str.replace(pattern, replacement, regex=True)
    dates[rest.index] = pd.to_datetime(rest, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    return dates.dt.tz_localize(None).to_numpy()
