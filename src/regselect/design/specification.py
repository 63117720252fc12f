"""What a caller says about a design, beyond its formula."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from regselect.data import ReadOptions, as_names
from regselect.errors import RegselectError, option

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
    ordered: bool = False  # whether something besides a lag goes by the order of the rows, unless there is a time
    absorb_kept: bool = False  # whether a wide factor in `keep` may be absorbed

    def __post_init__(self) -> None:
        if len(self.cluster) > 2:
            raise RegselectError(f"{option('cluster')} takes one or two columns, not {len(self.cluster)}.")
        absorb = as_names(self.absorb) if self.absorb is None or isinstance(self.absorb, str) else self.absorb
        is_names = isinstance(absorb, list | tuple | set | pd.Index) and all(isinstance(name, str) for name in absorb)
        if not is_names or not all(isinstance(name, str | None) for name in (self.unit, self.time)):
            raise RegselectError(
                f"{option('absorb')}, {option('unit')} and {option('time')} take the names of columns, since new rows "
                "need them too. Put the values in a data frame with the rest."
            )
        object.__setattr__(self, "absorb", tuple(absorb))
