"""The verdict on a column of text, from its distinct cells and their counts alone."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from regselect.data.cells.dates import is_date, is_day_first, is_day_number
from regselect.data.cells.levels import merge_spellings
from regselect.data.cells.missing import is_missing_number
from regselect.data.cells.numerals import numeral
from regselect.data.cells.text import fold, tidy

TRUTH = {"true": 1.0, "false": 0.0}
ZERO_LED = re.compile(r"0\d+")
DATE_NAME = re.compile(  # but "sales to date" are no dates
    r"(?<![a-z])(?<![\W_][Tt]o[\W_])(?i:date|datum|fecha)(?![a-z])|(?<=[a-z])(?<!To)Date"
)
_CODE_NAME = re.compile(
    r"(?i)zip|post(?:al|code)|fips|code|naics|cusip|gvkey|county|district|region"
    r"|(?<![a-z])(?:geo)?(?:id|state|tract|sic|isco|isic|nace|plz|cep)(?![a-z])"
)
_MEASURE = re.compile(r"(?P<before>\D{0,12}?)(?P<number>\d+(?:[., ]\d+)*)(?P<after>\D{0,12}\d?)")
_STARTS_WITH_DECIMALS = re.compile(r"[-+−]?\d+[.,]\d+(?![\d.])")
_FEW = 10  # "5 mg", "10 mg" and "20 mg" are levels; more than this many such cells are measurements


@dataclass(frozen=True)
class Reading:
    """How a column's cells are to be converted."""

    kind: Literal["number", "boolean", "date", "factor"]
    levels: dict[str, str] = field(default_factory=dict)  # spellings that are not their own level, or not missing
    doubts: dict[str, str] = field(default_factory=dict)  # spellings that cannot be read, and why
    day_first: bool = False


NUMBER = Reading("number")


def judge(name: str, counts: Mapping[Hashable, int], *, typed: bool, declared: bool) -> Reading:
    """Decide what a column is. One that is mostly numbers is numbers, so that its odd cells are refused.

    `typed` says that the source has types of its own, so that levels stay as they are; `declared` that the user
    called the column categorical.
    """
    if not declared:
        present = {cell: count for cell, count in counts.items() if not is_missing_number(cell)}
        if reading := _other_than_factor(name, present, typed):
            return reading
    return Reading("factor") if typed else Reading("factor", *merge_spellings(counts, declared))


def _other_than_factor(name: str, counts: Mapping[Hashable, int], typed: bool) -> Reading | None:
    if counts and all(isinstance(cell, str | bool | np.bool_) and fold(cell) in TRUTH for cell in counts):
        return Reading("boolean")
    words = [cell for cell in counts if numeral(cell) is None]
    if not words:
        if _CODE_NAME.search(name) and any(ZERO_LED.fullmatch(tidy(cell)) for cell in counts):
            return None
        dated = counts and not typed and DATE_NAME.search(name) and all(map(is_day_number, counts))
        return Reading("date") if dated else NUMBER
    total = sum(counts.values())
    dates = [cell for cell in words if is_date(cell)]
    if 2 * sum(counts[cell] for cell in dates) > total:
        return Reading("date", day_first=is_day_first(dates))
    mostly_numbers = 2 * sum(counts[cell] for cell in words) <= total or 2 * len(words) < len(counts)
    return NUMBER if mostly_numbers or _are_measurements(words) else None


def _are_measurements(words: list[Hashable]) -> bool:
    """Whether the cells are like "12 kg", "<0.5" or "1.5 (0.2)", and not like "firm 12" or "7f3a"."""
    found = [parts for cell in words if (parts := _MEASURE.fullmatch(tidy(cell)))]
    found = [parts for parts in found if not any(map(str.isalpha, parts["before"])) or not parts["number"].isdigit()]
    units = {parts["after"].strip().casefold() for parts in found}
    n_annotated = sum(bool(_STARTS_WITH_DECIMALS.match(tidy(cell))) for cell in words)
    return max(n_annotated, len(found) * (len(found) > 3 * len(units))) > max(_FEW, len(words) / 2)
