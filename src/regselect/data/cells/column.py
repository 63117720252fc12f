"""One column's cells, converted chunk by chunk under one reading."""

from collections import Counter
from collections.abc import Container, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import compress, islice
from typing import Any

import numpy as np
import pandas as pd

from regselect.data.cells.dates import to_dates
from regselect.data.cells.levels import match_levels, sort_levels
from regselect.data.cells.missing import MissingMarks, is_missing_number
from regselect.data.cells.numerals import Numeral, decimal_mark, numeral
from regselect.data.cells.reading import DATE_NAME, NUMBER, TRUTH, ZERO_LED, Reading, judge
from regselect.data.cells.text import MISSING, fold, shown, tidy
from regselect.errors import RegselectError
from regselect.limits import MAX_LEVELS

_MAX_TALLIED = 2 * MAX_LEVELS  # more distinct cells than this change no verdict, and would make memory grow


class Misfit(Exception):
    """A cell that the column's reading cannot convert, and the end of a sentence that says why."""

    def __init__(self, cell: Hashable, reason: str) -> None:
        self.cell, self.reason = cell, reason


@dataclass
class Column:
    """The first chunk suggests a reading. It is `settled` once it rests on all of the column's cells."""

    name: str
    typed: bool  # the source has types of its own, so levels stay as they are
    missing: MissingMarks
    default_decimal: str | None  # what 1.234 means when nothing else shows it
    declared: bool = False
    known_levels: Sequence[Hashable] | None = None
    reading: Reading | None = None
    settled: bool = False
    decimal: str | None = None
    counts: Counter[Hashable] = field(default_factory=Counter)
    units: dict[str, None] = field(default_factory=dict)  # in order of appearance; "" for a bare number
    zero_led: bool = False

    def __post_init__(self) -> None:
        self._numbers_may_be_other = self.declared or (not self.typed and bool(DATE_NAME.search(self.name)))

    @property
    def needs_text(self) -> bool:
        """Whether a reader must leave the cells as they are written."""
        return self.declared or self.settled or self.reading not in (None, NUMBER)

    def start_pass(self) -> None:
        """Forget the counts of a pass that was abandoned."""
        if self.counts and not self.settled and self.reading != NUMBER:
            self.counts = Counter()

    def accept_numbers(self) -> bool:
        """Whether a chunk that is numeric already can be used as it is. If so, the column is numbers from now on."""
        if self._numbers_may_be_other or self.reading not in (None, NUMBER) or "%" in self.units:
            return False
        self.reading, self.units[""] = NUMBER, None
        return True

    def convert(self, values: pd.Series, decimal: str | None) -> Any:
        """A chunk as an array of float64 or datetime64, or a Categorical. Raises Misfit."""
        if (converted := self._convert_by_dtype(values)) is not None:
            return converted
        codes, cells, counts = self.tally(values)
        if not self.settled and self.reading != NUMBER:
            if cells and values.dtype.kind in "fiu" and self.reading and not self._numbers_may_be_other:
                raise Misfit(cells[0], "which lost its spelling")  # a reader took this stretch of levels for numbers
            add_counts(self.counts, counts)
        if self.reading is None:
            self.reading = self._judge()
        if self.reading.kind == "factor":
            return self._to_factor(codes, cells, self.reading)
        if self.reading.kind == "date":
            return to_dates([*cells, ""], self.reading.day_first)[codes]
        if self.reading.kind == "boolean":
            return np.array([*map(self._to_truth, cells), np.nan])[codes]
        self.decimal = decimal or self.decimal or decimal_mark(cells)
        return np.array([*map(self._to_number, cells), np.nan])[codes]

    def tally(self, values: pd.Series) -> tuple[np.ndarray, list[Hashable], dict[Hashable, int]]:
        """Each row's code (-1 if missing), the distinct cells, and how often the first of those occur."""
        try:
            codes, distinct = pd.factorize(values)
        except TypeError:
            raise RegselectError(f"Column {self.name!r} holds lists or other nested values. Drop it.") from None
        cells = distinct.tolist()
        if self.missing:
            codes, cells = _without(codes, cells, self.missing)
        return codes, cells, dict(islice(zip(cells, np.bincount(codes + 1)[1:].tolist(), strict=True), _MAX_TALLIED))

    def settle(self, counts: Counter[Hashable]) -> None:
        """Judge the column by the counts of all its cells."""
        self.counts, self.settled, self.units = counts, True, {}
        self.reading = self._judge()
        self.decimal = self.decimal or decimal_mark(counts)

    def conclude(self) -> bool:
        """At the end of a pass, settle a column that is not numbers. Say whether that overturned its reading."""
        before = self.reading
        if not self.settled and before != NUMBER:
            self.settle(self.counts)
        return self.reading != before

    def _judge(self) -> Reading:
        if self.known_levels is not None:
            return Reading("factor")
        return judge(self.name, self.counts, typed=self.typed, declared=self.declared)

    def _convert_by_dtype(self, values: pd.Series) -> Any:
        """Convert a chunk whose dtype says what it is. None if its cells must be looked at."""
        kind = values.dtype.kind
        if kind == "c":
            raise RegselectError(f"Column {self.name!r} holds complex numbers. Take their real part, or drop it.")
        if isinstance(values.dtype, pd.CategoricalDtype) and self.known_levels is None:
            self.reading, self.settled = Reading("factor"), True
            factor = values.array  # its unused levels stay, to tell the order of those in other chunks
            return (
                factor.set_categories([x for x in factor.categories if x not in self.missing])
                if self.missing
                else factor
            )
        if self.declared or (self._numbers_may_be_other and kind != "M"):
            return None
        if kind == "M" or isinstance(values.dtype, pd.PeriodDtype):
            self.reading, self.settled = Reading("date"), True
            return values.array if kind == "M" else values.array.to_timestamp()
        if kind == "m":
            self.reading = NUMBER
            return (values / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
        if (kind == "b" and self.typed) or (kind in "fiu" and self.accept_numbers()):
            self.reading, numbers = NUMBER, values.to_numpy(float, na_value=np.nan)
            return np.where(np.isin(numbers, self.missing.numbers), np.nan, numbers) if self.missing else numbers
        return None

    def _to_factor(self, codes: np.ndarray, cells: list[Hashable], reading: Reading) -> pd.Categorical:
        if len(cells) > _MAX_TALLIED and self.known_levels is None:  # identifiers, too many to be worth tidying
            codes, cells = _without(codes, cells, () if self.typed else MISSING)
            return pd.Categorical.from_codes(codes, pd.Index(cells, object))
        levels: list[Any]
        if self.typed:
            levels = [cell if isinstance(cell, str) else tidy(cell) for cell in cells]
        else:
            texts = list(map(tidy, cells))
            for cell, text in zip(cells, texts, strict=True):
                if text in reading.doubts:
                    raise Misfit(cell, reading.doubts[text])
            levels = [reading.levels.get(text, None if text in MISSING else text) for text in texts]
        if self.known_levels is not None:
            matched = match_levels(cells, self.known_levels)
            levels = [matched.get(cell, level) for cell, level in zip(cells, levels, strict=True)]
        distinct = [level for level in dict.fromkeys(levels) if level is not None]
        ordered = sort_levels(distinct) if len(distinct) <= MAX_LEVELS else distinct
        position = {level: code for code, level in enumerate(ordered)}
        return pd.Categorical.from_codes(np.array([position.get(x, -1) for x in [*levels, None]])[codes], ordered)

    def _to_truth(self, cell: Hashable) -> float:
        if fold(cell) in TRUTH or is_missing_number(cell):
            return TRUTH.get(fold(cell), np.nan)
        raise Misfit(cell, "though its other cells are true or false. Correct it, or name the column in --categorical")

    def _to_number(self, cell: Hashable) -> float:
        found = numeral(cell)
        if found is None:
            if is_missing_number(cell):
                return np.nan
            raise Misfit(
                cell,
                f"which is not a number, though the column looks numeric. Correct it, pass --na {shown(cell)} if it "
                "is a missing value, or name the column in --categorical or --drop",
            )
        value = found.point if found.point == found.comma else self._under_mark(cell, found)
        assert value is not None
        if value and found.unit not in self.units:
            self._add_unit(cell, found.unit)
        if isinstance(cell, str) and cell.startswith("0") and ZERO_LED.fullmatch(cell):
            self.zero_led = True
        return value

    def _under_mark(self, cell: Hashable, found: Numeral) -> float:
        decimal = self.decimal
        if decimal is None and self.settled and "," not in str(cell):
            decimal = self.default_decimal
        if decimal is None:
            raise Misfit(
                cell,
                "and nothing shows whether that mark is for decimals or thousands. "
                "Give the decimal mark: --decimal . or --decimal ,",
            )
        if (value := found.value(decimal)) is None:
            raise Misfit(
                cell,
                f"which is not a number when the decimal mark is {decimal!r}. Correct it, give the other mark with "
                "--decimal, or name the column in --categorical or --drop",
            )
        return value

    def _add_unit(self, cell: Hashable, unit: str) -> None:
        for other in self.units:
            if (unit and other) or "%" in (unit, other):  # 12% beside 0.12 is a puzzle; $12 beside 12 is not
                seen = f"are in {other!r}" if other else "have no such sign"
                raise Misfit(cell, f"but earlier numbers {seen}. Write the whole column in one unit")
        self.units[unit] = None


def _without(codes: np.ndarray, cells: list[Hashable], marks: Container[Any]) -> tuple[np.ndarray, list[Hashable]]:
    """The codes and distinct cells, once these marks count as missing."""
    kept = np.array([cell not in marks for cell in cells] + [False])
    return np.where(kept, kept.cumsum() - 1, -1)[codes], list(compress(cells, kept))


def add_counts(total: Counter[Hashable], counts: dict[Hashable, int]) -> None:
    for cell, count in counts.items():
        if cell in total or len(total) < _MAX_TALLIED:
            total[cell] += count
