"""A column of the fitting data, whose type is decided as it is read."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, Literal

import numpy as np
import pandas as pd

from regselect.data.cells.dates import shows_dayfirst, to_dates
from regselect.data.cells.levels import merge_spellings, sort_levels
from regselect.data.cells.numerals import MissingMarks, Numeral, decimal_mark, numeral
from regselect.data.cells.text import is_missing_number, shown, text_of, tidy
from regselect.data.columns.converter import BadCell, Converter
from regselect.data.columns.kinds import DATE_NAME, ZERO_LED, infer_kind, labelled_kind
from regselect.data.options import ReadOptions
from regselect.data.schema import ColumnKind, ColumnType
from regselect.data.sources.base import Storage
from regselect.errors import RegselectError, option
from regselect.limits import MAX_LEVELS

_MAX_COUNTED = 2 * MAX_LEVELS  # more distinct cells than this change no decision, and would make memory grow
_NUMBER = ColumnType("number")


class InferringConverter(Converter):
    """The first batch suggests a type, which is `settled` once it rests on all of the column's cells."""

    settled = _by_code = False
    role: Literal["named", "implied", "labels"] = "named"  # see `Table.chunks`
    _has_type = False  # whether any batch has suggested a type yet
    _has_bare = _has_zero_led = False  # whether some of its numbers have no unit, and whether some are like 007
    _is_outdated = False  # whether cells have been counted since the type was decided
    _dtype: Any = None  # of the last batch that was counted
    _doubts: Mapping[str, str] = {}  # as `merge_spellings` gives them

    def __init__(
        self,
        name: str,
        position: int,
        storage: Storage,
        options: ReadOptions,
        missing: MissingMarks,
        kind: ColumnKind | None,
    ) -> None:
        super().__init__(name, position, storage, options, missing, _NUMBER)
        self._declared = kind
        self._counts: dict[Hashable, int] = {}

    @property
    def needs_text(self) -> bool:
        return self._declared == "factor" or self.type.kind != "number"

    def start_pass(self) -> None:
        """Forget the counts of a pass that was abandoned."""
        if not self.settled and self.type.kind != "number":
            self._counts = {}

    def takes_as_is(self, dtype: Any, decimal: str | None) -> bool:
        return self.role != "labels" and super().takes_as_is(dtype, decimal)

    def convert(self, values: pd.Series, decimal: str | None) -> Any:
        if values.dtype.kind == "M" and not self._has_type and not self._declared:
            self.type, self._has_type, self.settled = ColumnType("date"), True, True
        converted = super().convert(values, decimal)
        if self.role == "labels" and self.type.kind == "number" and (too_long := abs(converted) >= 2**53).any():
            raise BadCell(values.iloc[too_long.argmax()], "which has more digits than a number can keep")
        return converted

    def count(self, values: pd.Series) -> dict[Hashable, int]:
        """How often each of the first distinct cells occurs."""
        return _counts_of(*self._distinct(values))

    def settle(self, counts: Iterable[Mapping[Hashable, int]], dtype: Any, bad: BadCell | None = None) -> None:
        """Decide the type by the counts of all batches, and a cell that the suggested type could not convert."""
        if bad and self.role == "labels" and self.type.kind != "factor":
            self._declared = self._declared or "factor"
        self._counts, self._dtype, self.settled, self._has_bare = {}, dtype, True, False
        for batch in counts:
            self._add_counts(batch)
        if bad and len(self._counts) >= _MAX_COUNTED:
            self._counts.setdefault(bad.cell, 1)
        self._decide()

    def conclude(self) -> bool:
        """At the end of a pass, settle a column that is not numbers. Say whether that changes what a cell became."""
        if self.settled or self.type.kind == "number":
            return False
        self.settled = True
        if not self._is_outdated:
            return False
        before = self._outcome()
        self._decide()
        return self._outcome() != before

    def notes(self) -> Iterator[str]:
        """The liberties taken with the column, for whose name {} stands."""
        if self.type.kind == "number" and self.type.levels:
            yield "Read {} as numbers: the codes behind the value labels."
        elif self.type.kind == "number" and self._storage.typed and any(isinstance(x, str) for x in self._counts):
            yield "Read {} as numbers, not text."
        if unit := self.type.unit:
            yield f"Read {{}} without the sign {unit}, so that 12{unit} is 12."
        if self._has_zero_led and self.type.kind == "number" and self.role != "labels":
            yield f"Read {{}} as numbers despite leading zeros. Use {option('categorical')} for codes."
        if self.type.levels and not self._storage.typed:
            pairs = zip(map(tidy, self._counts), self._to_levels(list(self._counts)), strict=True)
            for text, level in islice((pair for pair in pairs if pair[1] not in (None, pair[0])), 1):
                yield f"Merged spellings of one level in {{}}, such as {shown(text)} with {shown(level)}."

    def _outcome(self) -> object:
        return self.type.kind, self._doubts, self.type.kind == "factor" and self._to_levels(list(self._counts))

    def _add_counts(self, counts: Mapping[Hashable, int]) -> None:
        self._is_outdated = True
        for cell, count in counts.items():
            if cell in self._counts or len(self._counts) < _MAX_COUNTED:
                self._counts[cell] = self._counts.get(cell, 0) + count

    def _decide(self) -> None:
        self._has_type, self._is_outdated, self._doubts, kind = True, False, {}, self._kind()
        levels: list[str] = []
        if self._labels:
            listed: Any = self._counts if kind == "factor" else self._labels.texts
            levels = [tidy(self._label(code)) for code in sorted(listed)]
        elif kind == "factor" and len(self._counts) < _MAX_COUNTED:
            levels = self._levels()
        ordered = self._labels.measure != "nominal" if self._labels else getattr(self._dtype, "ordered", False)
        found = ColumnType(kind, tuple(dict.fromkeys(levels)), ordered=kind == "factor" and bool(ordered))
        codes = self._labels.codes() if self._labels else {}
        numbers = tuple(codes.get(level, found.code(level)) for level in found.levels)
        if any(code is not None for code in numbers) and np.isfinite([code or 0 for code in numbers]).all():
            found = replace(found, codes=numbers)
        if kind == "number":
            decimal = self.type.decimal or decimal_mark(self._counts, self._storage.sep)
            found = replace(found, decimal=decimal, percent=self._storage.percent, precision=self.type.precision)
        self.type = replace(found, dayfirst=self.type.dayfirst) if kind == "date" else found

    def _kind(self) -> ColumnKind:
        if self._declared or isinstance(self._dtype, pd.CategoricalDtype):
            return self._declared or "factor"
        if self.role == "labels":
            return "number" if all(numeral(cell) or is_missing_number(cell) for cell in self._counts) else "factor"
        if not self._labels:
            return infer_kind(self.name, self._counts, self._storage, self.role == "implied")
        if kind := labelled_kind(self._counts, self._labels):
            return kind
        code, label = next(pair for pair in self._labels.texts.items() if pair[0] in self._counts)
        raise RegselectError(
            f"Column {self.name!r} has labels on only some of its values, such as {shown(label)} on {tidy(code)}. Pass "
            f"{option('numeric', self.name)} if they are all numbers, {option('categorical', self.name)} if they are "
            f"categories, or {option('na', label)} if that label marks a missing value."
        )

    def _levels(self) -> list[str]:
        if isinstance(self._dtype, pd.CategoricalDtype):
            stated = () if self._dtype.categories is None else self._dtype.categories[:_MAX_COUNTED]
            cells = [*self.type.levels, *(cell for cell in stated if cell not in self._missing), *self._counts]
            levels = list(dict.fromkeys(map(text_of, cells)))
            return levels if len(levels) < _MAX_COUNTED else []
        if self._storage.typed:
            return sort_levels(set(map(text_of, self._counts)))
        levels, self._doubts = merge_spellings(self._counts, self._declared == "factor")
        return sort_levels(levels)

    def _takes_numbers(self, dtype: Any, decimal: str | None) -> bool:
        may_be_dates = not self._has_type and not self._storage.typed and DATE_NAME.search(self.name)
        if self._labels or self._declared == "factor" or (may_be_dates and not self._declared):
            return False
        kind: ColumnKind = "boolean" if dtype.kind == "b" else "number"
        if not self._has_type:
            if kind == "boolean" or self._storage.percent:
                self.type = ColumnType(kind, percent=self._storage.percent)
            self._has_type, self.settled = True, kind == "boolean"
        if self.type.kind != kind or self.type.unit == "%":
            return False
        if decimal and decimal != self.type.decimal:
            self.type = replace(self.type, decimal=decimal)
        self._has_bare = True
        return True

    def _convert_cells(self, dtype: Any, rows: np.ndarray, cells: list[Any], decimal: str | None) -> Any:
        if not self.settled and not (self._has_type and self.type.kind == "number"):
            if cells and self._has_type and dtype.kind in "fiu" and self._storage.sep and self.type.kind != "date":
                raise BadCell(cells[0], "which lost its spelling")  # pandas took this stretch of levels for numbers
            self._dtype = dtype
            self._add_counts(_counts_of(rows, cells))
            if not self._has_type or isinstance(dtype, pd.CategoricalDtype):
                self._decide()
        for cell in (cell for cell in cells if tidy(cell) in self._doubts) if self._doubts else ():
            keep, level = option("categorical", self.name), self._doubts[tidy(cell)]
            if level:
                raise BadCell(cell, f"which may or may not be {shown(level)}. Pass {keep} to keep both, or correct it")
            ways_out = f"Pass {keep} if it is one, or {option('na', 'NA')} if it is a missing value"
            raise BadCell(cell, f"which among such codes may be a level, like Namibia or North America. {ways_out}")
        if self.type.kind == "number":
            decimal = self._options.decimal or decimal or self.type.decimal or decimal_mark(cells, self._storage.sep)
            self.type = replace(self.type, decimal=decimal)
        return super()._convert_cells(dtype, rows, cells, self.type.decimal)

    def _ordered(self, levels: list[Any]) -> list[Any]:
        return sort_levels(levels) if len(self.type.levels) < len(levels) <= MAX_LEVELS else levels

    def _to_dates(self, cells: list[Any]) -> np.ndarray:
        if self.type.dayfirst is None:
            given = self._options.dayfirst
            self.type = replace(self.type, dayfirst=shows_dayfirst(cells) if given is None else bool(given))
        return to_dates(cells, bool(self.type.dayfirst)) if self.role == "implied" else super()._to_dates(cells)

    def _decimal_for(self, cell: Hashable, found: Numeral, shown: str | None) -> str | None:
        if self.type.decimal is None and self.settled and "," not in str(cell):
            self.type = replace(self.type, decimal=self._storage.usual_decimal)
        if not self.type.thousands and ("." if self.type.decimal == "," else ",") in str(cell):
            self.type = replace(self.type, thousands=True)
        return self.type.decimal

    def _in_unit(self, cell: Hashable, value: float, unit: str) -> float:
        earlier = self.type.unit
        if unit != earlier and ((unit and earlier) or earlier == "%" or (unit == "%" and self._has_bare)):
            seen = f"are in {earlier!r}" if earlier else "have no such sign"  # $12 beside 12 is clear; 12% is not
            raise BadCell(cell, f"but earlier numbers {seen}. Write the whole column in one unit")
        if unit and not earlier:
            self.type = replace(self.type, unit=unit, percent=100.0 if unit == "%" else None)
        self._has_bare |= not unit
        self._has_zero_led |= isinstance(cell, str) and cell[0] == "0" and bool(ZERO_LED.fullmatch(cell))
        return value

    def _ways_out(self, cell: Hashable, first: str = "Correct it") -> str:
        drop = f", {option('drop', self.name)} if it is no regressor" if self.role == "implied" else ""
        return super()._ways_out(
            cell, f"{first}, pass {option('categorical', self.name)} if the column holds levels{drop}"
        )


def _counts_of(rows: np.ndarray, cells: list[Any]) -> dict[Hashable, int]:
    return dict(zip(cells[:_MAX_COUNTED], np.bincount(rows + 1)[1 : _MAX_COUNTED + 1].tolist(), strict=True))
