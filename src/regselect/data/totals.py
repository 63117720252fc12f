"""Rows of totals, which would be fitted as huge outliers. They are known by their numbers, whatever their labels.

Each match between a cell and a sum is weighed by a rough chance of its being a coincidence.
"""

from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regselect.data.columns.chunk import Chunk
from regselect.data.options import END
from regselect.data.sources.base import RawBatch
from regselect.errors import RegselectError, option

_HEAD, _TAIL = 2000, 10  # the rows at either end that may be totals
_COLUMNS = 8  # how many columns of numbers are checked
_MIN_ROWS = 4
_SHOWN = 20  # ranges or labels in a message
_PLACES = 10.0 ** np.arange(-9, 7)
_SUM_CHANCE, _MEAN_CHANCE = 3e-5, 1e-3  # a match less likely than this is no coincidence

_Stretch = tuple[RawBatch, int, np.ndarray]  # a batch, a position in it, and the numbers from there on


class TotalsRow(NamedTuple):
    cells: pd.Series  # named by its line
    place: str
    holds: str  # "sums" or "means"
    is_last: bool  # whether the data ends here

    @property
    def labels(self) -> list[tuple[int, str]]:
        """Its cells of text, with their positions."""
        return [(at, cell) for at, cell in self.cells.items() if isinstance(cell, str) and any(map(str.isalpha, cell))]


class TotalsCheck:
    """Follows a pass over the rows. It keeps those at both ends, and the sums of some columns."""

    def __init__(self) -> None:
        self._head: list[_Stretch] = []
        self._tail: list[_Stretch] = []
        self._n_rows = 0
        self._totals: Any = 0.0  # each column's sum, and its number of values

    @np.errstate(all="ignore")
    def add(self, batch: RawBatch, chunk: Chunk) -> None:
        columns = list(islice((x for x in chunk.columns.values() if isinstance(x, np.ndarray)), _COLUMNS))
        if not columns or not len(chunk):
            return
        sums = [(total, len(x)) if np.isfinite(total := x.sum()) else (np.nansum(x), np.sum(x == x)) for x in columns]
        self._totals += np.array(sums).T
        if room := min(max(_HEAD - self._n_rows, 0), len(chunk)):
            self._head.append((batch, 0, np.stack([x[:room] for x in columns], axis=1)))
        if (start := max(room, len(chunk) - _TAIL)) < len(chunk):
            earlier = self._tail[-1:] if len(chunk) < _TAIL else []
            self._tail = [*earlier, (batch, start, np.stack([x[start:] for x in columns], axis=1))]
        self._n_rows += len(chunk)

    @np.errstate(all="ignore")
    def find(self) -> list[TotalsRow]:
        if self._n_rows <= _MIN_ROWS:
            return []
        parts = self._head + self._tail
        x = np.concatenate([numbers for _, _, numbers in parts])
        sums = _rows_of_sums(x, self._totals[0])
        if not (found := sums or _rows_of_means(x, *self._totals)):
            return []
        places = [(batch, start + at) for batch, start, numbers in parts for at in range(len(numbers))]
        totals = []
        for row in found:
            batch, position = places[row]
            is_last = not np.isfinite(x[row + 1 :]).any() or (row > 0 and not sums)
            totals.append(TotalsRow(batch.cells.iloc[position], batch.place, "sums" if sums else "means", is_last))
        return totals


def refusal(rows: list[TotalsRow], chosen: list[range]) -> RegselectError:
    """Its advice leaves these rows out of the lines that were `chosen`."""
    lines = [row.cells.name for row in rows]
    between = pairwise([0, *lines, *([] if rows[-1].is_last else [END])])
    kept = (range(max(above + 1, x.start), min(below, x.stop)) for above, below in between for x in chosen)
    spans = [f"{x.start}:{x.stop - 1 if x.stop < END else ''}" for x in kept if x]
    labels = list(dict.fromkeys(label for row in rows for _, label in row.labels[:1]))[:_SHOWN]
    ways_out = option("rows", ",".join(spans[:_SHOWN])) + (" and so on" if spans[_SHOWN:] else "")
    if labels:
        ways_out += f", or give their labels, as in {option('na', labels if labels[1:] else labels[0])}"
    return RegselectError(
        f"The data in {rows[0].place} {lines[0]} looks like a totals row: it holds the {rows[0].holds} of other rows. "
        f"To leave out all such rows, name the others, as in {ways_out}. If it is data, name the first and the last "
        f"row of the data in {option('rows')}."
    )


def _rows_of_sums(x: np.ndarray, sums: np.ndarray) -> list[int]:
    """A row that sums all above it, a first row that sums the rest, or a run of subtotals."""
    x = np.nan_to_num(x, posinf=0, neginf=0)
    above = x.cumsum(axis=0) - x
    above[_HEAD:] += sums - x.sum(axis=0)
    if _chance(x[0], sums - x[0], x[1:], at_end=True) < _SUM_CHANCE:
        return [0]
    start, totals, chance = 0, [], 1.0
    while start < len(x):
        partial = above[start:] - above[start]
        largest = np.maximum.accumulate(np.vstack([0 * sums, abs(x[start:-1])]))
        rows = start + np.flatnonzero(_agree(x[start:], partial, largest).any(axis=1))[:50]
        found = [(_chance(x[at], partial[at - start], x[start:at], at >= len(x) - _TAIL), at) for at in rows.tolist()]
        least, row = min(found, default=(1.0, 0))
        if least >= (0.05 if chance < _SUM_CHANCE else 1):
            break
        totals.append(row)
        start, chance = row + 1, chance * least
    return totals if chance < _SUM_CHANCE else []


def _last_digit(numbers: np.ndarray) -> np.ndarray:
    """The place value of each number's last digit that is not 0, such as 0.01 for 7.25."""
    multiples = numbers[..., None] / _PLACES
    is_whole = abs(multiples - multiples.round()) <= 1e-12 * abs(multiples)
    return np.where(is_whole, _PLACES, _PLACES[0]).max(axis=-1)


def _agree(cells: np.ndarray, sums: np.ndarray, largest: np.ndarray) -> np.ndarray:
    """A total that dwarfs its largest addend may be a little off, as when it counts rows that are not shown."""
    return abs(cells - sums) < np.where(abs(cells) > 10 * largest, 0.1, 1e-3) * abs(cells)


def _chance(row: np.ndarray, sums: np.ndarray, addends: np.ndarray, at_end: bool) -> float:
    """The more digits agree, and the further a cell stands out from its addends, the less is it a coincidence."""
    chance = 1.0
    for column in np.flatnonzero(_agree(row, sums, abs(addends).max(axis=0, initial=0))):
        cell, sizes = abs(row[column]), abs(addends[:, column])
        if np.count_nonzero(sizes) < 2 or abs(cell - 2 * sizes.max()) < 0.01 * cell:  # as in 1, 2, 4, 8, ...
            continue
        step = _last_digit(np.append(sizes[-50:], cell)).min()
        digits = max(step, 2 * abs(row[column] - sums[column])) / cell
        if cell > sizes.max():
            chance *= digits * (sizes.max() / cell) ** 3 * (1 if at_end else 10)
        elif at_end:
            chance *= max(digits, 2e-3)
    return chance


def _rows_of_means(x: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> list[int]:
    """A first row that holds the rounded means of the others; or a late one, of those above, and all that follow it."""
    rows = [0, *range(len(x) - 1, max(len(x) - _TAIL, _MIN_ROWS) - 1, -1)]
    filled = np.isfinite(ends := x[rows])
    values = np.where(filled, ends, 0)
    below, n_below = (np.vstack([part[:1], part[1:].cumsum(axis=0)]) for part in (values, filled))
    means = (sums - below) / (counts - n_below)
    step = np.minimum(_last_digit(ends), 1)
    is_mean = abs(ends - means) <= 0.501 * step + 1e-12 * abs(means)
    for at in np.flatnonzero((is_mean | ~filled).all(axis=1)):
        telling = filled[at] & ((x == ends[at]).sum(axis=0) <= 3)  # unlike a design's centre points, or imputed values
        chances = np.minimum(step[at, telling] / np.nanstd(x[:, telling], axis=0), 1)
        if chances.prod() * max(int(at) - 3, 1) ** 2 < _MEAN_CHANCE ** (1 if len(chances) > 1 else 1.5):
            return [row for row in range(rows[at], len(x)) if np.isfinite(x[row]).any()] if at else [0]
    return []
