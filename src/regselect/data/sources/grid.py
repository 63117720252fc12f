"""Finding the table among the titles, empty rows and footnotes of a text file or a sheet."""

import re
from abc import ABC
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, pairwise

import numpy as np
import pandas as pd

from regselect.data.cells.numerals import numeral
from regselect.data.cells.text import fold, is_missing_number, shown, tidy
from regselect.data.sources.base import Settings, Source
from regselect.errors import RegselectError, option
from regselect.wording import count

Row = Sequence[object]

_NOTE = re.compile(r"(?i)(?:data )?(?:notes?|sources?|quelle|fuente) ?:|©")
_REMARK = re.compile(rf"{_NOTE.pattern}|# |\*+ ?\w|```|\x1a")
_SAMPLED_ROWS, _SAMPLED_COLUMNS = 60, 12


class GridSource(Source, ABC):
    """Cells that people typed or exported, which may hold more than the table."""

    def __init__(self, settings: Settings) -> None:
        self._options, self._schema = settings.options, settings.schema
        self._ranges = settings.options.row_ranges()
        self._skipped: Counter[str] = Counter()

    @property
    def notes(self) -> list[str]:
        counts = {"title row": self._n_titles, **self._skipped}
        parts = [count(n, kind) for kind, n in counts.items() if n]
        return [f"Skipped {', '.join(parts)}."] if parts else []

    def layout_advice(self, missing_name: str | None = None) -> str:
        if missing_name is None:
            return f" {placing_advice()}"
        word = re.compile(rf"(?<!\w){re.escape(fold(missing_name))}(?!\w)")
        if lines := [line for line, row in self._other_rows.items() if word.search(fold(" ".join(map(str, row))))]:
            exact = next((line for line in lines if fold(missing_name) in map(fold, self._other_rows[line])), lines[-1])
            return f" If the names are on line {exact}, pass {option('header', exact)} (see also {option('rows')})."
        return "" if any(map(_has_numbers, islice(self._other_rows.values(), 5))) else f" {placing_advice()}"

    def _choose_header(self, sample: Mapping[int, Row], name: str) -> int:
        """The line that holds the names, among some rows by line."""
        if (line := self._options.header) is None:
            start = self._ranges[0].start
            rows = {
                at: row for at, row in sample.items() if any(map(tidy, row)) and (at < start or self._is_chosen(at))
            }
            if not rows:
                raise RegselectError(f"{name} is empty.")
            numbered = max((at for at in rows if at < start and _has_numbers(rows[at])), default=0)
            if any(numbered < at < start and len(filled(rows[at])) > 1 for at in rows):  # an earlier table ends there
                rows = {at: row for at, row in rows.items() if at > numbered}
            line = _row_with_names(rows, self._schema or ()) or _find_header(rows, name)
        elif not filled(sample.get(line, ())):
            raise RegselectError(f"{name} has no names where {option('header', line)} points. Count from 1.")
        self._n_titles = sum(at < line and bool(filled(row)) for at, row in sample.items())
        self._other_rows = {at: row[:50] for at, row in islice(sample.items(), _SAMPLED_ROWS) if at != line}
        self.empty_columns = [
            column
            for column in set(range(len(sample[line]))).difference(filled(sample[line]))
            if not any(filled(row[column : column + 1]) for at, row in sample.items() if at > line)
        ]
        return line

    def _is_chosen(self, line: int) -> bool:
        return any(line in lines for lines in self._ranges)

    def _data_rows(self, cells: pd.DataFrame, skipped: Counter[str]) -> pd.DataFrame:
        """The rows but for empty ones and remarks."""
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
        if self._schema is not None or _has_numbers(row):
            return bool(_NOTE.match(tidy(row[0])))
        return is_remark(row) or not filled(row)


def placing_advice() -> str:
    return (
        f"If there is more than the table, say which line holds the names with {option('header')}, "
        f"and which hold the data with {option('rows')}."
    )


def filled(row: Row) -> list[int]:
    """The positions of the cells that hold something."""
    return [at for at, cell in enumerate(row) if not isinstance(cell, str) or cell.strip()]


def is_remark(row: Row, *, min_words: int = 3) -> bool:
    """Whether a row is a footnote, a comment or a heading."""
    cells = list(islice((cell for cell in row if not isinstance(cell, str) or cell.strip()), 2))
    if not cells or not isinstance(first := cells[0], str) or numeral(first):
        return False
    alone = len(cells) == 1 and bool(tidy(row[0]))
    return bool(_REMARK.match(first.strip())) or (alone and len(first.split()) >= min_words)


def _row_with_names(rows: Mapping[int, Row], names: Iterable[str]) -> int | None:
    """The first of the fullest rows that have the most of these names, if any row has one."""
    wanted = set(map(fold, names))
    first = islice(rows.items(), _SAMPLED_ROWS if wanted else 0)
    scores = {at: (len(wanted & set(map(fold, row))), len(filled(row))) for at, row in first}
    return max((at for at in scores if scores[at][0]), key=scores.__getitem__, default=None)


def _find_header(rows: Mapping[int, Row], name: str) -> int:
    """The line that holds the column names: the fullest one above the data."""
    fills = {at: set(filled(row)) for at, row in rows.items()}
    table = [at for at in fills if not is_remark(rows[at]) or len(fills[at]) == len(rows[at]) > 1]
    if not table or all(len(cells) == 1 for cells in fills.values()):
        return min(fills)
    body = table[len(table) // 2 :][:12]
    used = set().union(*(fills[at] for at in body))
    numeric = [
        column
        for column in sorted(used)[-_SAMPLED_COLUMNS:]
        if 2 * sum(_has_numbers(rows[at][column : column + 1]) for at in body[-3:]) > len(body[-3:])
    ]
    unindexed = [set(sorted(used)[skip:]) for skip in range(1, max(2, min(len(used) - 1, 4)))]  # an index has no names
    header, *wide = [at for at in table if 2 * len(fills[at] & used) > len(used) or fills[at] in unindexed] or table
    for at in wide:
        if not numeric or 2 * sum(_has_numbers(rows[at][column : column + 1]) for column in numeric) > len(numeric):
            break
        if any(numeral(rows[at][column]) or is_missing_number(rows[at][column]) for column in fills[at]):
            continue
        set_apart = at - 1 not in fills or is_remark(rows[header]) or _has_numbers(rows[header])
        if len(fills[at]) > len(fills[header] | {min(used)}) or (set_apart and fills[at] >= fills[header]):
            header = at
    if sum(len(list(filter(numeral, row))) > 1 for at, row in rows.items() if at < header) > 2:
        raise RegselectError(f"{name} has rows of numbers above the names on line {header}. {placing_advice()}")
    if _is_data(rows[header], [row for at, row in rows.items() if at > header]):
        raise RegselectError(
            f"{name} seems to have no header: line {header} is {', '.join(map(shown, rows[header][:3]))}, ... "
            f"Add a row of column names, or pass {option('header', header)} if these are names. {placing_advice()}"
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


def _has_numbers(row: Row) -> bool:
    return any(map(numeral, row))


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Numbers can be names when they run in order, as years and wavelengths do, unless they are like those below."""
    values = {at: found.either for at, found in enumerate(map(numeral, row)) if found}
    if 2 * len(values) <= len(filled(row)):
        return False
    steps = {(after > before) - (after < before) for before, after in pairwise(values.values())}
    if len(steps) > 1 or 0 in steps:
        return True

    def is_typical(at: int) -> bool:
        column = [found.either for other in below if at < len(other) and (found := numeral(other[at]))]
        return bool(column) and min(column) <= values[at] <= max(column)

    return any(value % 1 for value in values.values()) and all(map(is_typical, values))
