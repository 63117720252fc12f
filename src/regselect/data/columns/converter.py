"""One column's cells, converted batch by batch under a type that is already decided."""

from collections.abc import Hashable, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from regselect.data.cells.dates import needs_order, shows_dayfirst, to_dates
from regselect.data.cells.levels import LevelIndex
from regselect.data.cells.numerals import MissingMarks, Numeral, decimal_mark, numeral
from regselect.data.cells.text import MISSING, is_missing_number, text_of, tidy, tidy_all
from regselect.data.options import ReadOptions
from regselect.data.schema import ColumnType
from regselect.data.sources.base import Storage
from regselect.errors import RegselectError, option
from regselect.limits import MAX_LEVELS


class BadCell(Exception):
    """A cell that the column's type cannot convert, and the end of a sentence that says why."""

    def __init__(self, cell: Hashable, reason: str) -> None:
        self.cell, self.reason = cell, reason


class Converter:
    """Reads new rows. A cell gets the same value whatever rows come with it, or else it is refused."""

    settled = True  # whether the type is final
    _by_code = True  # whether a code may stand for its label, and a label for its code

    def __init__(
        self, name: str, position: int, storage: Storage, options: ReadOptions, missing: MissingMarks, type_: ColumnType
    ) -> None:
        self.name, self.position, self.type = name, position, type_
        self._storage, self._options, self._missing = storage, options, missing
        self._labels = storage.labels

    @property
    def needs_text(self) -> bool:
        """Whether the source must leave the cells as they are written."""
        return self.type.kind in ("factor", "date") or {self.type.decimal, self._storage.decimal} == {".", ","}

    def takes_as_is(self, dtype: Any, decimal: str | None) -> bool:
        """Whether a batch of this dtype can be used without a look at its values."""
        is_plain = isinstance(dtype, np.dtype) and dtype.kind in "fiu"
        return is_plain and not self._missing.texts and self._takes_numbers(dtype, decimal)

    def convert(self, values: pd.Series, decimal: str | None) -> Any:
        """A batch as a column of a `Chunk`. `decimal` is the mark that its file shows."""
        if values.dtype.kind in "fiub" and self._takes_numbers(values.dtype, decimal):
            numbers = values.to_numpy(float, na_value=np.nan)
            marks = np.array(self._missing.numbers, np.float32 if is_single(values.dtype) else float)
            return np.where(np.isin(numbers, marks), np.nan, numbers) if len(marks) else numbers
        if values.dtype.kind == "M" and self.type.kind == "date":
            return pd.array(values.to_numpy(), copy=False)
        return self._convert_cells(values.dtype, *self._distinct(values), decimal)

    def _takes_numbers(self, dtype: Any, decimal: str | None) -> bool:
        in_doubt = self.type.unit == "%" and self._storage.percent is not None
        return self.type.kind in ("number", "boolean") and not self._labels and not in_doubt

    def _distinct(self, values: pd.Series) -> tuple[np.ndarray, list[Any]]:
        """The distinct cells, and for each row the number of its own, or -1 if it is missing."""
        try:
            rows, distinct = pd.factorize(values)
        except (TypeError, NotImplementedError):
            raise RegselectError(f"Column {self.name!r} holds nested values, such as lists. Leave it out.") from None
        if is_single(values.dtype):  # so that a level is 0.1, and not 0.10000000149
            distinct = distinct.to_numpy(np.float32).astype(str).astype(float)
        cells = distinct.tolist()
        if not self._missing.texts:
            return rows, cells
        kept = np.array([x not in self._missing and self._label(x) not in self._missing for x in cells] + [False])
        return np.where(kept, kept.cumsum() - 1, -1)[rows], list(compress(cells, kept))

    def _convert_cells(self, dtype: Any, rows: np.ndarray, cells: list[Any], decimal: str | None) -> Any:
        if self.type.kind == "factor":
            return self._to_factor(rows, cells)
        if self.type.kind == "date":
            return pd.array(np.append(self._to_dates(cells), np.datetime64("NaT", "us"))[rows], copy=False)
        decimal = decimal or decimal_mark(cells, self._storage.sep)
        return np.array([*(self._to_number(cell, decimal) for cell in cells), np.nan])[rows]

    def _to_factor(self, rows: np.ndarray, cells: list[Any]) -> pd.Categorical:
        """Its levels are the type's, and then those of the batch that the type lacks."""
        found = self._to_levels(cells)
        levels = self._ordered([level for level in dict.fromkeys([*self.type.levels, *found]) if level is not None])
        if levels != found:
            position = {level: at for at, level in enumerate(levels)}
            rows = np.array([position.get(level, -1) for level in [*found, None]])[rows]
        ordered = self.type.ordered and len(levels) == len(self.type.levels)
        return pd.Categorical.from_codes(
            rows, pd.Index(levels, object) if len(levels) > MAX_LEVELS else levels, ordered
        )

    def _label(self, cell: Hashable) -> Hashable:
        return self._labels.texts.get(cell, cell) if self._labels else cell

    def _to_levels(self, cells: list[Any]) -> Sequence[str | None]:
        known = set(self.type.levels)
        if self._labels:  # a label is trusted over its code, which two files need not share
            cells = [x if tidy(x) in known and self._label(x) not in known else self._label(x) for x in cells]
        if known and (self._by_code or not self._storage.typed):
            index = LevelIndex(self.type, self._by_code)
            return [cell if cell in known else index.find(cell) for cell in cells]
        if self._storage.typed:
            return list(map(text_of, cells))
        return [None if text in MISSING else text for text in tidy_all(cells)]

    def _ordered(self, levels: list[Any]) -> list[Any]:
        return levels

    def _to_dates(self, cells: list[Any]) -> np.ndarray:
        shown = shows_dayfirst(cells)
        dayfirst = next((x for x in (self._options.dayfirst, self.type.dayfirst, shown) if x is not None), None)
        choices = f"{option('dayfirst', True)} if days come first, or {option('dayfirst', False)} if months do"
        if dayfirst is None and (cell := next(filter(needs_order, cells), None)):
            raise BadCell(cell, f"and nothing shows which is the day and which the month. Pass {choices}")
        if self._options.dayfirst is None and shown not in (None, dayfirst):
            cell = next(cell for cell in cells if shows_dayfirst([cell]) is not None)
            raise BadCell(cell, f"but earlier dates had the day and the month in the other order. Pass {choices}")
        dates = to_dates(cells, bool(dayfirst))
        for cell in compress(cells, np.isnat(dates)):
            if needs_order(cell):
                ways_out = self._ways_out(cell, f"Correct it, pass {option('dayfirst', not dayfirst)}")
                raise BadCell(cell, f"which is no date with the {'day' if dayfirst else 'month'} first. {ways_out}")
            if not is_missing_number(cell):
                raise BadCell(cell, f"which cannot be read as a date. {self._ways_out(cell, 'Write it as 2024-01-31')}")
        return dates

    def _to_number(self, cell: Hashable, decimal: str | None) -> float:
        if (found := numeral(cell)) is None:
            return self._word_to_number(cell)
        value = found.point
        if value is None or value != found.comma:
            if (mark := self._decimal_for(cell, found, decimal)) is None:
                marks = f"Give the decimal mark, {option('decimal', '.')} or {option('decimal', ',')}"
                raise BadCell(cell, f"and it is not clear what that mark stands for. {self._ways_out(cell, marks)}")
            if (value := found.value(mark)) is None:
                other = f"Correct it or pass {option('decimal', '.,'.replace(mark, ''))}"
                raise BadCell(cell, f"which is no number with the decimal mark {mark!r}. {self._ways_out(cell, other)}")
        return self._in_unit(cell, value, found.unit) if value else value  # zero is zero in any unit

    def _word_to_number(self, cell: Hashable) -> float:
        if (code := self.type.code(tidy(cell))) is not None and (self._by_code or self.type.kind == "boolean"):
            return code
        if is_missing_number(cell):
            return np.nan
        raise BadCell(cell, f"which is not a number, though the column looks numeric. {self._ways_out(cell)}")

    def _decimal_for(self, cell: Hashable, found: Numeral, shown: str | None) -> str | None:
        """For a cell such as 1,234 the fitting data, or else the file's separator, must agree with its other cells."""
        if None in found or self._options.decimal:
            return self._options.decimal or shown or ("," if found.point is None else ".")
        usual = None if "," in str(cell) else self._storage.usual_decimal
        fitted = self.type.decimal if self.type.thousands or str(self.type.decimal) in str(cell) else None
        marks = {fitted or usual, shown} - {None}
        return marks.pop() if len(marks) == 1 else None

    def _in_unit(self, cell: Hashable, value: float, unit: str) -> float:
        if unit == "%" and self.type.percent:
            return value / (100 / self.type.percent)
        if unit and unit != self.type.unit and (self.type.unit or unit == "%"):
            had = f"were in {self.type.unit!r}" if self.type.unit else "had no such sign"
            raise BadCell(cell, f"but the numbers of the fitting data {had}. Write it as they were written")
        if self.type.unit == "%" and self._storage.percent and not isinstance(cell, str):
            raise BadCell(cell, "but a workbook holds 12% as 0.12, and the fitting data had it as 12. Save it as CSV")
        return value

    def _ways_out(self, cell: Hashable, first: str = "Correct it") -> str:
        return f"{first}, or pass {option('na', tidy(cell)[:200])} if it is a missing value"


def is_single(dtype: Any) -> bool:
    """Whether numbers are stored in single precision or less."""
    return bool(dtype.kind == "f" and dtype.itemsize <= 4)
