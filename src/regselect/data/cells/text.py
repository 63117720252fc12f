"""Cells as text: spaces, letter case, missing marks, and how one is quoted in a message."""

import unicodedata
from collections.abc import Iterable
from numbers import Real

MISSING = frozenset({"", ".", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NULL", "null", "NaN", "nan", "\\N"})
"""Missing in any column of a file. "None" is not here: it is a level."""

_LISTED = 6


def tidy(cell: object) -> str:
    """A cell's text with single spaces and composed accents. A whole number has no decimals."""
    if isinstance(cell, str):
        return " ".join(unicodedata.normalize("NFC", cell).replace("\0", "").split())
    return str(cell).removesuffix(".0") if isinstance(cell, Real) else str(cell)


def fold(cell: object) -> str:
    """What spellings that differ only in case or spaces have in common."""
    return tidy(cell).casefold()


def shown(cell: object) -> str:
    """A cell for a message: quoted, short, and with no control characters."""
    text = tidy(cell)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(items: Iterable[str], separator: str = ", ") -> str:
    """The first few items, and how many more there are."""
    items = list(items)
    return separator.join(items[:_LISTED]) + f"{separator}and {len(items) - _LISTED} more" * (len(items) > _LISTED)
