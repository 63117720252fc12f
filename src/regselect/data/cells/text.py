"""Cells as text: spaces, letter case, the usual missing marks, and how cells are quoted in a message."""

import string
import unicodedata
from collections.abc import Iterable
from numbers import Real
from typing import Any

MISSING = frozenset({"", ".", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NULL", "null", "NaN", "nan", "\\N"})
"""Missing in any column of a file. "None" is not here: it is a level."""

_MISSING_AMONG_NUMBERS = {
    *(mark.lower() for mark in MISSING),
    *("n.a.", "-nan", "nat", "..", "._", "#null!"),
    *(f".{letter}" for letter in string.ascii_lowercase),  # Stata's and SAS's extended missing values
}
_LISTED = 6


def tidy(cell: object) -> str:
    """A cell's text with single spaces and composed accents. A whole number has no decimals, and a day no time."""
    if isinstance(cell, str):
        return " ".join(unicodedata.normalize("NFC", cell).replace("\0", "").split())
    return str(cell).removesuffix(".0" if isinstance(cell, Real) else " 00:00:00")


def text_of(cell: object) -> str:
    """Text exactly as it is, and any other cell as `tidy` writes it."""
    return cell if isinstance(cell, str) else tidy(cell)


def tidy_all(cells: list[Any]) -> list[str]:
    """`tidy` of each cell, at little cost if they are millions of plain identifiers."""
    text = " ".join(["|", *cells, "|"]) if set(map(type, cells)) == {str} else "\0"
    return cells if text.isascii() and text.isprintable() and "  " not in text else list(map(tidy, cells))


def fold(cell: object) -> str:
    """What spellings that differ only in case or spaces have in common."""
    return tidy(cell).casefold()


def is_missing_number(cell: object) -> bool:
    """Whether a cell means "missing" in a column of numbers or dates, where more marks are safe than among levels."""
    return isinstance(cell, str) and fold(cell) in _MISSING_AMONG_NUMBERS


def shown(cell: object) -> str:
    """A cell for a message: quoted, short, and with no control characters."""
    text = tidy(cell)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(items: Iterable[str], separator: str = ", ") -> str:
    """The first few items, and how many more there are."""
    items = list(items)
    more = [f"and {len(items) - _LISTED} more"] if len(items) > _LISTED else []
    return separator.join(items[:_LISTED] + more)
