"""What functions take and give.

A value is a column of floats, several such columns (columns × rows), a `Factor`, a pandas index of dates or durations,
a constant, or a list of constants. A truth is 0 or 1, and whatever is missing is NaN.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from regselect.data import sort_levels
from regselect.errors import RegselectError, unknown

TIMES = (pd.DatetimeIndex, pd.TimedeltaIndex, pd.Timestamp, pd.Timedelta)


def label(level: object) -> str:
    """A level as text, the same for 4, 4.0 and "4"."""
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


@dataclass(frozen=True, eq=False)
class Factor:
    positions: np.ndarray  # of each row's level, or -1 where it is missing
    levels: list[Hashable]
    codes: Mapping[Hashable, float] = field(default_factory=dict)  # the numbers behind a file's value labels
    column: str | None = None  # its name, if it comes straight from the data
    ordered: bool = False  # whether the data says that its levels run from low to high

    @classmethod
    def of(cls, x: Any) -> "Factor":
        """Any column as a factor. Dates and durations become text."""
        if isinstance(x, Factor):
            return x
        positions, levels = pd.factorize(x if isinstance(x, pd.Index) else column(x), sort=True)
        return cls(positions, [str(level) for level in levels] if isinstance(x, pd.Index) else levels.tolist())

    @classmethod
    def of_texts(cls, texts: np.ndarray) -> Self:
        positions, levels = pd.factorize(texts)
        return cls(positions, levels.tolist()).with_levels(sort_levels(levels.tolist()))

    def by_row(self, by_level: list[Any], missing: Any = np.nan, dtype: Any = float) -> np.ndarray:
        """For each row, the entry for its level."""
        return np.array([*by_level, missing], dtype=dtype)[self.positions]

    def with_levels(self, levels: list[Hashable]) -> Self:
        """With the levels in this order. Rows of any other level are missing."""
        at = {level: position for position, level in enumerate(levels)}
        return type(self)(self.by_row([at.get(level, -1) for level in self.levels], -1, np.intp), levels, self.codes)

    def number(self, level: Hashable) -> float:
        """The code of a level, or the number or truth that it spells. NaN if there is none."""
        try:
            return float(self.codes.get(level, {"true": 1, "false": 0}.get(text := label(level).lower(), text)))
        except ValueError:
            return np.nan

    def matching(self, constant: Any) -> list[Hashable]:
        """The levels that a constant names: text by their labels, and a number by their numbers."""
        if isinstance(constant, str):
            return [level for level in self.levels if label(level) == constant]
        return [level for level in self.levels if self.number(level) == scalar(constant, "A level")]

    def ranks(self, level: str) -> tuple[np.ndarray, int]:
        """The place of each row's level in the order of the levels, and that of one level."""
        names = list(map(label, self.levels))
        if not self.ordered:
            raise RegselectError("The levels have no stated order, or one is new. Test a factor with == or %in%.")
        if level not in names:
            raise unknown("level", level, names)
        return self.by_row(list(range(len(names)))), names.index(level)

    def numbers(self) -> np.ndarray:
        values = self.by_row([self.number(level) for level in self.levels])
        if (lacking := np.isnan(values) & (self.positions >= 0)).any():
            level = label(self.levels[self.positions[lacking.argmax()]])
            raise RegselectError(f"The level {level!r} is not a number. Test a factor with == or %in%.")
        return values


@dataclass(frozen=True)
class TransformState:
    """What one call learns from the fitting data, and uses again on new data."""

    stored: dict[str, Any]  # the variable's state, as plain JSON values
    key: str
    fitting: bool
    counted: np.ndarray | None  # the rows to learn from, if not all

    def learn(self, compute: Callable[[], Any]) -> Any:
        if self.fitting and self.key not in self.stored:
            self.stored[self.key] = compute()
        return self.stored[self.key]

    def part(self, name: object) -> Self:
        """The state of one of several things that the call learns."""
        return replace(self, key=f"{self.key} {name}") if name else self

    def sample(self, x: Any) -> Any:
        """The values to learn from."""
        x = x if isinstance(x, pd.Index) else column(x)
        sample = x[~pd.isna(x) if self.counted is None else ~pd.isna(x) & self.counted]
        if not len(sample):
            raise RegselectError("There are no complete rows to learn from. Leave the term out.")
        if isinstance(sample, np.ndarray) and np.isinf(sample).any():
            raise RegselectError("It was given infinity. Correct that value, or mark it as missing.")
        return sample


def numbers(x: Any) -> Any:
    """A value that must be numeric."""
    if isinstance(x, np.ndarray | float | int | np.number | np.bool_):
        return np.asarray(x, dtype=float)[()]
    if isinstance(x, Factor):
        which = f"Column {x.column!r}" if x.column else "One part"
        raise RegselectError(f"{which} is a factor, not a number. Compare it with ==, or use as.numeric().")
    if isinstance(x, TIMES):
        raise RegselectError("Dates and durations are not numbers. Use as.numeric(), .dt.year or .dt.days.")
    raise RegselectError(f"It needs a number or a column where it has {'a list' if isinstance(x, list) else repr(x)}.")


def column(x: Any) -> np.ndarray:
    """A value that must be one column of numbers."""
    if np.ndim(x := numbers(x)) != 1:
        raise RegselectError("It needs one column where it has a constant or several columns.")
    return x


def scalar(x: Any, what: str) -> float:
    if not isinstance(x, float | int):
        raise RegselectError(f"{what} must be one number.")
    return float(x)


def scalars(x: Any, what: str) -> list[float]:
    return [scalar(item, f"Each of the {what}") for item in constants(x)]


def whole(x: Any, what: str, least: int, most: int) -> int:
    if isinstance(x, bool) or not (scalar(x, what) % 1 == 0 and least <= x <= most):
        raise RegselectError(f"{what} must be a whole number from {least:,} to the limit of {most:,}.")
    return int(x)


def flag(x: Any, what: str) -> bool:
    if not isinstance(x, float | int) or x not in (0, 1):
        raise RegselectError(f"{what} must be TRUE or FALSE.")
    return bool(x)


def constants(*items: Any) -> list[Any]:
    """Constants and lists of them as one list, as R's c() makes."""
    flat = [value for item in items for value in (item if isinstance(item, list) else [item])]
    if not all(isinstance(value, str | float | int | pd.Timestamp) for value in flat):
        raise RegselectError("A list can hold only constants, as in c(1, 2).")
    return flat


def is_missing(x: Any) -> Any:
    return x.positions < 0 if isinstance(x, Factor) else pd.isna(x if isinstance(x, (*TIMES, str)) else numbers(x))


def or_missing(values: Any, *operands: Any) -> Any:
    """Floats that are missing wherever an operand is."""
    for operand in operands:
        values = np.where(is_missing(operand), np.nan, values)
    return numbers(values)
