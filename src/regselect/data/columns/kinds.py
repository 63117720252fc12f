"""The kind of a column, from its distinct cells and their counts alone."""

import re
from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np

from regselect.data.cells.dates import is_date, is_day_number
from regselect.data.cells.numerals import TRUTH, are_addresses, numeral
from regselect.data.cells.text import fold, is_missing_number, tidy
from regselect.data.schema import ColumnKind
from regselect.data.sources.base import Storage, ValueLabels

ZERO_LED = re.compile(r"0\d+")
DATE_NAME = re.compile(  # but "sales to date" are no dates
    r"(?<![a-z])(?<![\W_][Tt]o[\W_])(?i:date|datum|fecha)(?![a-z])|(?<=[a-z])(?<!To)Date"
)
_CODE_NAME = re.compile(
    r"(?i)zip|post(?:al|code)|fips|code|naics|cusip|gvkey|county|district|region"
    r"|(?<![a-z])(?:geo)?(?:id|state|tract|sic|isco|isic|nace|plz|cep)(?![a-z])"
)
_IDENTIFIER = re.compile(r"[0-9A-Z][-0-9A-Z]{3,}")
_RATIO = re.compile(r"(?:\d|2[5-9]|[3-9]\d):\d\d")  # unlike 08:30, 1:10 need not be a time of day
_MEASURE = re.compile(r"(?P<before>\D{0,12}?)(?P<number>\d+(?:[., ]\d+)*)(?P<after>\D{0,12}\d?)")
_STARTS_WITH_DECIMALS = re.compile(r"[-+−]?\d+[.,]\d+(?![\d.])")
_FEW = 10  # "5 mg", "10 mg" and "20 mg" are levels; more than this many such cells are measurements


def infer_kind(name: str, counts: Mapping[Hashable, int], storage: Storage, implied: bool) -> ColumnKind:
    """A column that is mostly numbers is numbers, so that its odd cells are refused and not fitted as levels."""
    counts = {cell: count for cell, count in counts.items() if not is_missing_number(cell)}
    if not counts:
        return "number"
    if all(isinstance(cell, str | bool | np.bool_) and fold(cell) in TRUTH for cell in counts):
        return "boolean"
    if are_addresses(counts):
        return "factor"
    words = [cell for cell in counts if numeral(cell) is None]
    if not words:
        if _CODE_NAME.search(name) and any(ZERO_LED.fullmatch(tidy(cell)) for cell in counts):
            return "factor"
        return "date" if not storage.typed and DATE_NAME.search(name) and all(map(is_day_number, counts)) else "number"
    total, dates = sum(counts.values()), [cell for cell in words if is_date(cell)]
    if 2 * sum(counts[cell] for cell in dates) > total:
        return "factor" if len(dates) <= _FEW and any(_RATIO.fullmatch(tidy(cell)) for cell in dates) else "date"
    if implied and 10 * len(counts) > 9 * total and _are_identifiers(counts, words, storage):
        return "factor"
    mostly_numbers = 2 * sum(counts[cell] for cell in words) <= total or 2 * len(words) < len(counts)
    return "number" if mostly_numbers or _are_measurements(words) else "factor"


def labelled_kind(codes: Collection[Any], labels: ValueLabels) -> ColumnKind | None:
    """What a column with value labels is, by the codes in use and the file's own measure. None if that leaves it open.

    A measure of "scale" does not vouch for a label far from the other values, such as 99 for "refused".
    """
    if any(isinstance(code, str) for code in codes):
        return "factor"
    bare = [code for code in codes if code not in labels.texts or labels.texts[code] == tidy(code)]
    if len(bare) == len(codes):
        return "number"
    if labels.measure == "scale":
        return "number" if not bare or min(bare) - 2 <= min(codes) <= max(codes) <= max(bare) + 2 else None
    return "factor" if not bare or labels.measure == "nominal" else None


def _are_identifiers(cells: Collection[Any], words: list[Any], storage: Storage) -> bool:
    """Whether cells are like 41007 and 4108S. In a text file, which has no types, they must be equally long."""
    texts = list(map(tidy, cells))
    are_codes = all(text.isdigit() or _IDENTIFIER.fullmatch(text) for text in texts) and not all(
        map(str.isalpha, map(tidy, words))
    )
    is_text = all(isinstance(cell, str) for cell in cells)
    return are_codes and is_text and (storage.sep is None or len(set(map(len, texts))) == 1)


def _are_measurements(words: list[Hashable]) -> bool:
    """Whether the cells are like "12 kg", "<0.5" or "1.5 (0.2)", and not like "firm 12" or "7f3a"."""
    found = [parts for cell in words if (parts := _MEASURE.fullmatch(tidy(cell)))]
    found = [parts for parts in found if not any(map(str.isalpha, parts["before"])) or not parts["number"].isdigit()]
    n_units = len({parts["after"].strip().casefold() for parts in found})
    n_annotated = sum(bool(_STARTS_WITH_DECIMALS.match(tidy(cell))) for cell in words)
    return max(n_annotated, len(found) if len(found) > 3 * n_units else 0) > max(_FEW, len(words) / 2)
