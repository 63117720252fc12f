"""Finding the table among the titles, empty rows and footnotes of a text file or a sheet."""

import re
from abc import ABC
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from regselect.data.cells.missing import is_missing_number
from regselect.data.cells.numerals import numeral
from regselect.data.cells.text import shown, tidy
from regselect.data.options import ReadOptions
from regselect.data.sources.base import Source
from regselect.data.totals import is_total_label
from regselect.errors import RegselectError

Row = Sequence[object]

_NOTE = re.compile(r"(?i)(?:data )?(?:notes?|sources?|quelle|fuente) ?:|©")
_REMARK = re.compile(rf"{_NOTE.pattern}|# |\*+ ?\w|```|\x1a")
_SAMPLED_COLUMNS = 12


class GridSource(Source, ABC):
    """Cells that people typed or exported, which may hold more than the table."""

    typed = False

    def __init__(self, options: ReadOptions) -> None:
        self._dropped_totals = [mark for mark in options.na if is_total_label(mark)]
        self._keeps_empty_rows = options.for_prediction
        self._above = 0
        self._skipped: Counter[str] = Counter()

    @property
    def notes(self) -> list[str]:
        counts = {"title row": self._above, **self._skipped}
        parts = [f"{count:,} {kind}{'s' * (count > 1)}" for kind, count in counts.items() if count]
        return [f"Skipped {', '.join(parts)}."] if parts else []

    def _find_header(self, rows: Sequence[Row], name: str) -> int:
        at = find_header(rows, name)
        self._above = sum(bool(filled(row)) for row in rows[:at])
        self.empty_columns = [
            column
            for column in set(range(len(rows[at]))).difference(filled(rows[at]))
            if not any(filled(row[column : column + 1]) for row in rows[at:])
        ]
        return at

    def _data_rows(self, cells: pd.DataFrame, skipped: Counter[str]) -> pd.DataFrame:
        """The rows but for empty ones, remarks, and totals that the user listed as missing."""
        if self._dropped_totals:
            totals = cells.select_dtypes(object).map(tidy).isin(self._dropped_totals).any(axis=1)
            skipped["totals row"] += int(totals.sum())
            cells = cells[~totals]
        if len(self.names) == 1 or not len(sparse := _sparse_rows(cells)):
            return cells
        suspects = cells.take(sparse)
        labels = []
        for label, row in zip(suspects.index, suspects.to_numpy(object, na_value=""), strict=True):
            if self._is_no_data(row):
                labels.append(label)
                skipped["remark" if filled(row) else "empty row"] += 1
        return cells.drop(labels)

    def _is_no_data(self, row: Row) -> bool:
        """A name with a star or of several words may begin a row of data. New rows must keep their places."""
        if self._keeps_empty_rows or any(map(numeral, row)):
            return bool(_NOTE.match(tidy(row[0])))
        return is_remark(row) or not filled(row)


def filled(row: Row) -> list[int]:
    """The positions of the cells that hold something."""
    return [at for at, cell in enumerate(row) if not isinstance(cell, str) or cell.strip()]


def is_remark(row: Row, *, min_words: int = 3) -> bool:
    """Whether a row is a footnote, a comment or a heading."""
    cells = [row[at] for at in filled(row)]
    if not cells or not isinstance(first := cells[0], str) or numeral(first):
        return False
    alone = len(cells) == 1 and bool(tidy(row[0]))
    return bool(_REMARK.match(first.strip())) or (alone and len(first.split()) >= min_words)


def find_header(rows: Sequence[Row], name: str) -> int:
    """Which of the first rows holds the column names: the fullest one above the data."""
    fills = {at: set(cells) for at, row in enumerate(rows) if (cells := filled(row))}
    if not fills:
        raise RegselectError(f"{name} is empty.")
    table = [at for at in fills if not is_remark(rows[at]) or len(fills[at]) == len(rows[at]) > 1]
    if not table or all(len(cells) == 1 for cells in fills.values()):
        return min(fills)
    body = table[len(table) // 2 :][:12]
    used = set().union(*(fills[at] for at in body))
    numeric = [
        column
        for column in sorted(used)[-_SAMPLED_COLUMNS:]
        if 2 * sum(_has_number(rows[at], column) for at in body[-3:]) > len(body[-3:])
    ]
    unindexed = [set(sorted(used)[skip:]) for skip in range(1, max(2, min(len(used) - 1, 4)))]  # an index has no names
    wide = [at for at in table if 2 * len(fills[at] & used) > len(used) or fills[at] in unindexed] or table
    header = wide[0]
    for at in wide[1:]:
        if not numeric or 2 * sum(_has_number(rows[at], column) for column in numeric) > len(numeric):
            break
        names = [rows[at][column] for column in fills[at]]
        if any(numeral(cell) or is_missing_number(cell) for cell in names):
            continue
        set_apart = at - 1 not in fills or is_remark(rows[header]) or any(map(numeral, rows[header]))
        if len(fills[at]) > len(fills[header] | {min(used)}) or (set_apart and fills[at] >= fills[header]):
            header = at
    if _is_data(rows[header], rows[header + 1 :]):
        first = ", ".join(map(shown, rows[header][:3]))
        raise RegselectError(
            f"{name} seems to have no header: its first row is {first}, ... Add a row of column names."
        )
    return header


def header_names(row: Row) -> list[str]:
    """The names in a header row, up to the last one."""
    return [cell.strip() if isinstance(cell, str) else tidy(cell) for cell in row[: filled(row)[-1] + 1]]


def _sparse_rows(cells: pd.DataFrame) -> np.ndarray:
    """The rows with nothing in the last column and at most two cells in all."""
    last, *others = cells.columns[::-1]
    rows = np.flatnonzero(pd.isna(cells[last].array))
    counts = np.zeros(len(rows), int)
    for column in others:
        if not len(rows):
            break
        counts += pd.notna(cells[column].array[rows])
        rows, counts = rows[counts <= 2], counts[counts <= 2]
    return rows


def _has_number(row: Row, column: int) -> bool:
    return column < len(row) and numeral(row[column]) is not None


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Numbers can be names when they run in order, as years and wavelengths do, unless they are like those below."""
    values = {at: found.either for at, found in enumerate(map(numeral, row)) if found}
    if 2 * len(values) <= len(filled(row)):
        return False
    steps = set(np.sign(np.diff(list(values.values()))))
    if len(steps) > 1 or 0 in steps:
        return True

    def is_typical(at: int) -> bool:
        column = [found.either for other in below if at < len(other) and (found := numeral(other[at]))]
        return bool(column) and min(column) <= values[at] <= max(column)

    return any(value % 1 for value in values.values()) and all(map(is_typical, values))
