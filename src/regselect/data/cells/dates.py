"""Dates and times in their many spellings, so that none is taken for a factor."""

import datetime
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from regselect.data.cells.text import tidy, tidy_all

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
_NUMERIC = re.compile(r"(?:[A-Za-z]{3,9},? )?(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?:[Tt:, ]+|$)")  # 31/1/24
_COMPACT = re.compile(rf"{_YEAR}(?:0[1-9]|1[0-2])[0-3]\d")
_SERIAL = re.compile(r"[2-5]\d{4}")  # a spreadsheet's day numbers for 1954 to 2064
_ZONE = re.compile(r"(:\d\d[:.\d]*) ?(?:Z|UTC|GMT|[-+]\d\d:?(?:\d\d)?)$")
_FOR_PANDAS: tuple[tuple[str, Any], ...] = (
    (rf"(?i)^({_YEAR})(?::|[- ]?m)(\d\d?)$", r"\1-\2"),
    (rf"(?i)^q([1-4])[-/ ]?({_YEAR})$", r"\2q\1"),
    (rf"(?i)^({_YEAR})[-: ]?q([1-4])$", lambda quarter: f"{quarter[1]}-{3 * int(quarter[2]) - 2}"),
    (r"(?i)^([a-z]{3,9})[-/ ]?(\d\d)$", r"1 \1 \2"),
    (r"^(?=\d\d?:)", "1970-01-01 "),  # or else a time alone would fall on the day of the run
)


def is_date(cell: object) -> bool:
    if isinstance(cell, str):
        text = _WORD.sub(lambda word: "jan" if word[0].lower() in _MONTH_WORDS else word[0], tidy(cell))
        return bool(_DATE.fullmatch(text))
    return isinstance(cell, datetime.date | datetime.time | np.datetime64 | pd.Period)


def is_day_number(cell: object) -> bool:
    """Whether a number could be a date: 20240131, or a spreadsheet's 45322."""
    return bool(_COMPACT.fullmatch(text := tidy(cell)) or _SERIAL.fullmatch(text))


def needs_order(cell: object) -> bool:
    """Whether a date is written like 01/02/2024, with its day and its month in either order."""
    return bool(isinstance(cell, str) and (parts := _NUMERIC.match(cell.strip())) and int(parts[1]) != int(parts[3]))


def shows_dayfirst(cells: Iterable[object]) -> bool | None:
    """Whether days come first, by the first cell that shows it: 31/01/2024, 01/31/2024 or 01.02.2024."""
    for cell in cells:
        parts = isinstance(cell, str) and not cell[:4].isdigit() and _NUMERIC.match(cell.strip())
        if parts and (max(int(parts[1]), int(parts[3])) > 12 or parts[2] == "."):
            return int(parts[3]) <= 12
    return None


def to_dates(cells: list[Any], dayfirst: bool) -> np.ndarray:
    """The cells as datetime64, with NaT for those that are no date. A time is as written, whatever its zone."""
    texts = pd.Series([_year_first(text, dayfirst) for text in tidy_all(cells)], dtype=object)
    dates = np.full(len(texts), np.datetime64("NaT", "us"))
    for spelling in ("ISO8601", "%Y-%m-%d %I:%M:%S %p", "mixed"):  # the last is slow, but has little left to do
        if spelling == "mixed":
            texts = texts[texts.map(is_date).astype(bool)]
            for pattern, replacement in _FOR_PANDAS:
                texts = texts.str.replace(pattern, replacement, regex=True)
        found = pd.to_datetime(texts, format=spelling, errors="coerce", utc=True).dt.tz_localize(None)
        dates[texts.index] = found.dt.as_unit("us")
        if (texts := texts[found.isna()]).empty:
            break
    return dates


def _year_first(text: str, dayfirst: bool) -> str:
    if text[4:5] == "-" and (len(text) == 10 or (len(text) < 20 and text[-3] == ":")):  # ISO, with no zone
        return text
    if text.isdigit() and not _COMPACT.fullmatch(text):
        return str(np.datetime64("1899-12-30") + int(text)) if _SERIAL.fullmatch(text) else ""
    if len(text) > 16:
        text = _ZONE.sub(r"\1", text)
    if not (parts := _NUMERIC.match(text)):
        return text
    day, month, year = parts.group(1, 3, 4) if dayfirst else parts.group(3, 1, 4)
    century = "" if len(year) == 4 else "19" if year > "68" else "20"
    return f"{century}{year}-{month:0>2}-{day:0>2} {text[parts.end() :]}".strip() if int(month) <= 12 else ""
