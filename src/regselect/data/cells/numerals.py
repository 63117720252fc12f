"""Numbers as people write them: 1.234,5 and $1,200 and 12 % and (3.5)."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple

from regselect.data.cells.text import MISSING, tidy

TRUTH = {"true": 1.0, "false": 0.0}

_TO_ASCII = str.maketrans("−–‐‑－．，％’\u00a0\u202f\u2009", "-----.,%'   ", "\0")
_UNIT = (
    r"%|(?:US|[ACR])?[$¢-¥₠-₿]|kr\.?|Rs\.?|zł|Kč"
    r"|USD|EUR|GBP|CHF|JPY|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RUB|INR|CNY|RMB|HKD|SGD|KRW|BRL|MXN|ZAR"
)
_DECORATED = re.compile(
    rf"(?P<bracket>\()? *(?P<sign>[-+])? *(?:(?P<before>{_UNIT}) *(?P<inner_sign>[-+])? *)?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][-+]?\d+)?|[iI]nf(?:inity)?|INF)"
    rf" *(?P<after>{_UNIT})?(?(bracket)\)|(?P<last_sign>-)?)"
)
_DIGITS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?P<group>[{thousands}' ])(?:\d{{3}}(?P=group))*\d{{3}}"
        rf"|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}})"  # lakhs: 12,34,567
        rf"(?:[{mark}]\d*)?(?:e[-+]?\d+)?|inf(?:inity)?",
        re.IGNORECASE,
    )
    for mark, thousands in (".,", ",.")
}
_TO_PYTHON = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_NAME = re.compile(r"[A-Za-z]+(?:\d\d?|0\d+)")  # CAD2 is a stage of a disease, not two dollars
_ADDRESS = re.compile(r"[12]?\d?\d(?:\.[12]?\d?\d){3}")
_ANSWERS = re.compile(r"(?:1[0-2]|[1-9])(?:,(?:1[0-2]|[1-9]))*")  # the boxes ticked in a question with several
_ENOUGH_VOTES = 9


class Numeral(NamedTuple):
    """A cell's value under each decimal mark (None where it has none), and its percent or currency sign."""

    point: float | None
    comma: float | None
    unit: str = ""

    @property
    def either(self) -> float:
        """The value where the mark matters little, as in sorting."""
        return self.point or self.comma or 0.0

    def value(self, decimal: str) -> float | None:
        return self.point if decimal == "." else self.comma


def numeral(cell: object) -> Numeral | None:
    """The number in a cell, or None if it is not one under either decimal mark."""
    if isinstance(cell, int):
        return Numeral(value := float(Decimal(cell)), value)  # which is infinite, not an error, past 1e308
    if not isinstance(cell, str):
        return Numeral(float(cell), float(cell)) if isinstance(cell, Real | Decimal) else None
    parts = _DECORATED.fullmatch((cell if cell.isascii() and "\0" not in cell else cell.translate(_TO_ASCII)).strip())
    if not parts or (parts["before"] and _NAME.fullmatch(parts[0])):
        return None
    bracket, sign, before, inner_sign, digits, after, last_sign = parts.groups()
    direction = -1 if bracket or last_sign or "-" in (sign, inner_sign) else 1
    point, comma = (
        direction * float(digits.translate(_TO_PYTHON[mark])) if _DIGITS[mark].fullmatch(digits) else None
        for mark in ".,"
    )
    return None if point is None and comma is None else Numeral(point, comma, before or after or "")


def are_addresses(cells: Iterable[object]) -> bool:
    """Whether all cells are like 10.100.200.100, which alone could be a number with thousands."""
    return all(_ADDRESS.fullmatch(tidy(cell)) for cell in cells)


def decimal_mark(cells: Collection[object], sep: str | None) -> str | None:
    """The mark that most cells of a column call for. 1,5 and 1.234.567 call for a comma; 1,234 settles nothing.

    Nor do 1 and 2 beside 1,2 and 2,3, which may be lists, unless the fields have semicolons between them.
    """
    marked = (numeral(cell) for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell))
    mark = _majority("," if found.point is None else "." for found in marked if found and None in found)
    if mark != ",":
        return mark
    texts = [text for text in map(tidy, islice(cells, 1000)) if text not in MISSING]
    may_be_lists = sep != ";" and all(map(_ANSWERS.fullmatch, texts)) and any(map(str.isdigit, texts))
    return None if may_be_lists or are_addresses(texts) else mark


def shared_decimal_mark(columns: Iterable[Sequence[object]], sep: str | None) -> str | None:
    """The mark that most columns of numbers call for. A numeral among text has no say."""
    return _majority(mark for cells in columns if (mark := decimal_mark(cells, sep)) and _are_numbers(cells))


class MissingMarks:
    """The user's marks for a missing value. A number matches however it is written."""

    def __init__(self, marks: Sequence[object]) -> None:
        self.texts = tuple(dict.fromkeys(map(tidy, marks)))
        self.numbers = [found.either for found in map(numeral, marks) if found]

    def __contains__(self, cell: object) -> bool:
        if self.numbers and (found := numeral(cell)) and found.either in self.numbers:
            return True
        return tidy(cell) in self.texts


def _are_numbers(cells: Iterable[object]) -> bool:
    written = (cell for cell in cells if isinstance(cell, str) and cell.strip() not in MISSING)
    return bool(_majority(numeral(cell) is not None for cell in written))


def _majority(votes: Iterable[Any]) -> Any:
    """The commonest of the first votes, or None if there are none."""
    winner = Counter(islice(votes, _ENOUGH_VOTES)).most_common(1)
    return winner[0][0] if winner else None
