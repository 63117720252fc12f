"""What a caller says about a design, beyond its formula."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from regselect.data import ReadOptions

Names = str | Iterable[str]


@dataclass(frozen=True, eq=False, kw_only=True)
class Specification:
    """Weights, offset, trials and each cluster are a column's name or an array. `.` skips every column named here."""

    response: str | None = None  # with no formula, it means `response ~ .`
    keep: Names | None = ()
    requires: Mapping[str, Names] | None = None
    weights: Any = None
    intercept: bool = True
    read: ReadOptions = ReadOptions()  # noqa: RUF009 (it is frozen)
    threads: int | None = None  # for reading
    offset: Any = None
    trials: Any = None
    cluster: tuple[Any, ...] = ()
    absorb: Names | None = ()
    unit: str | None = None
    time: str | None = None
    absorb_kept: bool = False  # whether a wide factor in `keep` may be absorbed
