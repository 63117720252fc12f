"""The marks for a missing value: the usual ones, and the user's own."""

import string
from collections.abc import Sequence

from regselect.data.cells.numerals import numeral
from regselect.data.cells.text import MISSING, fold, tidy

_MISSING_AMONG_NUMBERS = {
    *(mark.lower() for mark in MISSING),
    *("n.a.", "-nan", "nat", "..", "._", "#null!"),
    *(f".{letter}" for letter in string.ascii_lowercase),  # Stata's and SAS's extended missing values
}


def is_missing_number(cell: object) -> bool:
    """Whether a cell means "missing" in a column of numbers or dates, where more marks are safe than among levels."""
    return isinstance(cell, str) and fold(cell) in _MISSING_AMONG_NUMBERS


class MissingMarks:
    """The user's marks for a missing value. A number matches however it is written."""

    def __init__(self, marks: Sequence[object]) -> None:
        self._texts = set(map(tidy, marks))
        self.numbers = [found.either for found in map(numeral, marks) if found]

    def __bool__(self) -> bool:
        return bool(self._texts)

    def __contains__(self, cell: object) -> bool:
        if self.numbers and (found := numeral(cell)) and found.either in self.numbers:
            return True
        return tidy(cell) in self._texts
