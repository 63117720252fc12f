"""Rows of totals, which look like data and would be fitted as huge outliers."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from regselect.data.sources.base import Piece

_LABEL = re.compile(
    r"(?i)\W*(?:(?P<sure>(?:sub-?|grand )totals?(?:\W.{1,30})?|.{1,30} sub-?totals?)"
    r"|(?:.{1,30} )?totals?|total\W.{1,30}|sums?|summe|(?:ins)?gesamt|totale|totaal|合计|合計"
    r"|(?P<common>means?|average|avg|median|all|overall))\W*"
)
_LAST_ROWS = 4  # "Mean" may be followed by "SD", "Min" and "Max"
_MIN_ROWS = 4
_SUMMED_COLUMNS = 8
_DISTINCT_LABELS = 2000  # of a column with more, only this many at either end are looked at


def is_total_label(cell: object) -> bool:
    return isinstance(cell, str) and bool(_LABEL.fullmatch(cell))


class Label(NamedTuple):
    """A cell such as "Total" or "Mean"."""

    cell: str
    position: int
    where: str


class TotalsWatch:
    """Follows a pass over the rows. It keeps the first and the last piece, and the sums of some columns."""

    def __init__(self) -> None:
        self._ends: list[tuple[Piece, list[np.ndarray]]] = []
        self._n_rows = 0
        self._sums: np.ndarray | float = 0.0

    def add(self, piece: Piece, chunk: pd.DataFrame) -> None:
        if not len(chunk):
            return
        numeric = (values.to_numpy() for _, values in chunk.items() if values.dtype == np.float64)
        numbers = list(islice(numeric, _SUMMED_COLUMNS))
        with np.errstate(invalid="ignore", over="ignore"):
            self._sums += np.array([np.nansum(x) if np.isnan(total := x.sum()) else total for x in numbers])
        self._ends[1:] = [*self._ends[1:][-1:] * (len(chunk) < _LAST_ROWS), (piece, numbers)]
        self._n_rows += len(chunk)

    def labels(self) -> Iterator[Label]:
        """The cells that mark a row as totals: by their words and place, or by the numbers beside them."""
        if self._n_rows < _MIN_ROWS:
            return
        cells = pd.concat([piece.cells.select_dtypes([object, "str"]) for piece, _ in self._ends])
        numbers = [np.concatenate(parts) for parts in zip(*(numbers for _, numbers in self._ends), strict=True)]
        for position, values in cells.items():
            codes, distinct = pd.factorize(values.to_numpy())
            ends = {*range(len(distinct))[:_DISTINCT_LABELS], *range(len(distinct))[-_DISTINCT_LABELS:]}
            found = {code: words for code in sorted(ends) if (words := _LABEL.fullmatch(str(distinct[code])))}
            marked = np.flatnonzero(np.isin(codes, list(found)))
            for code, words in found.items():
                rows = np.flatnonzero(codes == code)
                if _is_totals(words, rows, len(codes)) or (not words["common"] and _sum_groups(rows, marked, numbers)):
                    yield Label(distinct[code], int(position), self._where(rows[0]))

    @np.errstate(invalid="ignore", over="ignore")
    def summing_row(self) -> str | None:
        """Where the first or the last row is, if its numbers are the sums of the others, to within rounding."""
        for end in (-1, 0) * (self._n_rows > _MIN_ROWS):
            piece, numbers = self._ends[end]
            row = np.array([column[end] for column in numbers])
            telling = np.isfinite(self._sums + row) & (row != 0) & (abs(row) != 1)
            matches = np.isclose(row[telling], (self._sums - row)[telling], rtol=1e-3, atol=0).sum()
            if matches >= (2 if telling.sum() <= 3 else 3):
                return f"{piece.place} {piece.cells.index[end]}"
        return None

    def _where(self, row: int) -> str:
        places = (f"{piece.place} {label}" for piece, _ in self._ends for label in piece.cells.index)
        return next(islice(places, row, None))


def _is_totals(words: re.Match[str], rows: np.ndarray, n_rows: int) -> bool:
    """Totals begin or end the data, and recur once a group or in one run. A level turns up anywhere."""
    gaps = np.diff(rows[:-1])
    is_level = len(rows) > 1 if words["common"] else (gaps == 1).any() and (gaps > 1).any()
    return bool(words["sure"] or (not is_level and (rows[0] == 0 or rows[-1] >= n_rows - _LAST_ROWS)))


def _sum_groups(rows: np.ndarray, marked: np.ndarray, numbers: list[np.ndarray]) -> bool:
    """Whether, in some column, each of these rows sums the two or more rows since the marked one before it."""
    starts = np.concatenate([[0], marked + 1])[np.searchsorted(marked, rows)]
    return bool((rows - starts > 1).all()) and any(
        all(
            x[row] > 1 and np.isclose(x[row], np.nansum(x[start:row]), 1e-3)
            for start, row in zip(starts, rows, strict=True)
        )
        for x in numbers
    )
