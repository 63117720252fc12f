"""What was decided about each column. It is kept with a model, and new rows are read by it."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import compress
from typing import Any, Literal, Self

from regselect.data.cells.numerals import TRUTH, numeral

ColumnKind = Literal["number", "boolean", "date", "factor"]


@dataclass(frozen=True)
class ColumnType:
    """How the cells of one column are read."""

    kind: ColumnKind
    levels: tuple[str, ...] = ()  # a factor's levels, unless they are too many to list, or a number's value labels
    codes: tuple[float | None, ...] = ()  # the number behind each level, if any level has one
    ordered: bool = False  # whether the format says that the levels run from low to high
    decimal: str | None = None
    thousands: bool = False  # whether the other mark stood between thousands
    dayfirst: bool | None = None
    unit: str = ""  # the percent or currency sign that the numbers carried
    percent: float | None = None  # what 100% is: 100 where the numbers carried the sign, and 1 in a workbook
    precision: float = 0.0  # the relative rounding of the storage, if it is coarser than a double's

    def code(self, level: str) -> float | None:
        """The number behind a level: the code of its value label, or else the number that it spells."""
        if level in self._code_of:
            return self._code_of[level]
        if found := numeral(level):
            return found.value(self.decimal or ".") or found.either
        return TRUTH.get(level.casefold())

    def naming_only(self, wanted: Collection[str]) -> Self:
        """The type without other levels than these, which may be people's names. Value labels and an order stay."""
        plain = ColumnType(self.kind, decimal=self.decimal)
        kept = [self.ordered or level in wanted or self.code(level) != plain.code(level) for level in self.levels]
        return replace(self, levels=tuple(compress(self.levels, kept)), codes=tuple(compress(self.codes, kept)))

    @cached_property
    def _code_of(self) -> dict[str, float | None]:
        return dict(zip(self.levels, self.codes, strict=False))


@dataclass(frozen=True)
class Schema(Mapping[str, ColumnType]):
    """The type of each column, by name."""

    columns: Mapping[str, ColumnType] = field(default_factory=dict)
    na: tuple[str, ...] = ()  # the user's marks for a missing value
    sep: str | None = None  # the decimal marks hold for files with this separator

    def __getitem__(self, name: str) -> ColumnType:
        return self.columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def only(self, names: Iterable[str]) -> Self:
        """The schema of those among these columns that it has."""
        return replace(self, columns={name: self[name] for name in names if name in self})

    def to_dict(self) -> dict[str, Any]:
        """As plain JSON values. What has its default is left out."""
        return {"columns": {name: _to_dict(type_) for name, type_ in self.items()}, "na": [*self.na], "sep": self.sep}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`. Damaged input raises ValueError, TypeError or KeyError."""
        columns, na, sep = saved["columns"], saved["na"], saved["sep"]
        if not (isinstance(columns, dict) and _are(list(columns), str) and _are(na, str) and _are([sep], str | None)):
            raise TypeError("a schema has columns by name, a list of missing marks and a separator")
        return cls({name: _from_dict(name, entry) for name, entry in columns.items()}, tuple(na), sep)


def _to_dict(type_: ColumnType) -> dict[str, Any]:
    values = {each.name: value for each in fields(type_) if (value := getattr(type_, each.name)) != each.default}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


def _from_dict(name: str, entry: Any) -> ColumnType:
    found = ColumnType(**entry)
    if not (
        found.kind in ("number", "boolean", "date", "factor")
        and _are(found.levels, str)
        and _are(found.codes, float | int | None)
        and len(set(found.levels)) == len(found.levels)
        and len(found.codes) in (0, len(found.levels))
        and all(code is None or abs(code) < math.nextafter(math.inf, 0) for code in found.codes)
        and _are([found.ordered, found.thousands, found.dayfirst], bool | None)
        and (found.decimal in (None, ".", ",") and isinstance(found.unit, str))
        and (found.percent in (None, 1, 100) and 0 <= found.precision < 1)
    ):
        raise ValueError(f"the type of column {name!r} is not valid")
    return replace(found, levels=tuple(found.levels), codes=tuple(found.codes))


def _are(items: Any, kind: Any) -> bool:
    return isinstance(items, list | tuple) and all(isinstance(item, kind) for item in items)
