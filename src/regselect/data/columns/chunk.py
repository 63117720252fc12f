"""From a source's batch to a chunk of typed columns. The same code runs here and on a cluster's workers."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from regselect.data.cells.numerals import numeral
from regselect.data.cells.text import shown, text_of, tidy
from regselect.data.columns.converter import BadCell, Converter, is_single
from regselect.data.sources.base import RawBatch
from regselect.errors import RegselectError, option


@dataclass(frozen=True, eq=False)
class Chunk:
    """Some rows. Each column is a NumPy array of floats, a pandas Categorical, or a pandas array of dates."""

    index: pd.Index
    columns: dict[str, Any]
    in_file: bool = False
    verbatim: dict[str, np.ndarray] = field(default_factory=dict)  # some columns as text, as they were typed
    codes: Mapping[str, Mapping[Hashable, float]] = field(default_factory=dict)  # of the labelled columns' levels

    def __len__(self) -> int:
        return len(self.index)

    def row(self, position: int) -> str:
        """A row, as a message names it."""
        (label,) = self.index[position : position + 1].tolist()
        return f"data row {label + 1}" if self.in_file else f"the row with index {label!r}"

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.columns, self.index, copy=False)


def type_chunk(
    batch: RawBatch,
    columns: Mapping[str, Converter],
    first_row: int | None = None,
    reconsider: Callable[[Any, BadCell], None] | None = None,
) -> Chunk:
    """Convert these columns. Rows are numbered from `first_row`, or else keep their labels.

    Before a cell is refused, `reconsider` may settle its column by all the rows.
    """
    cells = batch.cells
    dtypes = dict(zip(cells.columns.tolist(), cells.dtypes.tolist(), strict=True))
    plain = {x.position for x in columns.values() if x.takes_as_is(dtypes[x.position], batch.decimal)}
    arrays = _floats(cells, sorted(plain), dtypes)
    for column in columns.values():
        while (at := column.position) not in arrays:
            try:
                arrays[at] = column.convert(simplified(cells[at]), batch.decimal)
            except BadCell as bad:
                if column.settled or not reconsider:
                    raise _refusal(bad, column, batch, first_row) from None
                reconsider(column, bad)
        may_be_rounded = is_single(dtypes[at]) and column.type.kind == "number"
        if may_be_rounded and not column.type.precision and _is_rounded(arrays[at]):
            column.type = replace(column.type, precision=2.0**-23)
    index = cells.index if first_row is None else pd.RangeIndex(first_row, first_row + len(cells))
    return Chunk(index, {name: arrays[column.position] for name, column in columns.items()}, first_row is not None)


def as_typed(values: pd.Series) -> np.ndarray:
    """The cells as text, with "" for an empty one."""
    cells = values.to_numpy(object, na_value="") if values.dtype == object else values.astype(object).fillna("")
    return np.array(list(map(text_of, cells.tolist())), object)


def simplified(values: pd.Series) -> pd.Series:
    """Durations as days, years as numbers, other periods as their first days, and times as their clocks showed."""
    if isinstance(values.dtype, pd.PeriodDtype):
        is_year = values.array.freqstr.startswith("Y")
        return values.dt.year.where(values.notna()) if is_year else values.dt.to_timestamp()
    if values.dtype.kind == "m":
        return values / pd.Timedelta(days=1)
    return pd.Series(pd.DatetimeIndex(values).tz_localize(None)) if values.dtype.kind == "M" else values


def _floats(cells: pd.DataFrame, positions: list[int], dtypes: Mapping[int, Any]) -> dict[int, Any]:
    """Columns of numbers as doubles. Doubles are not copied, unless they are so many and short that this is quicker."""
    copies_all = len(cells) < 4096 and len(positions) > 8
    copied = [at for at in positions if copies_all or dtypes[at] != np.float64]
    arrays = dict(zip(copied, cells[copied].to_numpy(float).T, strict=True)) if copied else {}
    return arrays | {at: cells[at].to_numpy() for at in positions if at not in arrays}


@np.errstate(invalid="ignore")
def _is_rounded(x: np.ndarray) -> bool:
    """Single precision rounds all but small whole numbers, such as the dummies and years that Stata stores in it."""
    return not len(x) or x[0] % 1 > 0 or ((x % 1 > 0) | (abs(x) > 2**24)).any()


def _refusal(bad: BadCell, column: Converter, batch: RawBatch, first_row: int | None) -> RegselectError:
    """The error for a cell. Where its row may be a footer or a second header, it says how to leave that out."""
    cells = simplified(batch.cells[column.position]).tolist()
    row = next((row for row, cell in enumerate(cells) if cell is not pd.NA and cell == bad.cell), 0)
    (line,) = batch.cells.index[row : row + 1].tolist()
    found = f"Column {column.name!r} has {shown(bad.cell)} in {batch.place} {line!r}"
    if first_row is None or batch.place == "row":
        return RegselectError(f"{found}, {bad.reason}.")
    following = batch.cells.iloc[row : row + 20].dropna(how="all")
    is_last = len(following) < 5 <= first_row + row
    numbered = [at for at, *texts in following.itertuples() if any(numeral(x) for x in texts if x == x)]
    if column.type.kind == "factor" or not numbered or numbered[0] == line or following.iloc[0].count() < 2:
        footer = f" If the data ends above it, pass {option('rows', f':{line - 1}')}." if is_last else ""
        return RegselectError(f"{found} (data row {first_row + row + 1}), {bad.reason}.{footer}")
    below = option("rows", f"{numbered[0]}:")
    ways_out = below if first_row + row < 3 else f"{option('rows', f':{line - 1}')} or {below}"
    return RegselectError(
        f"{found}, a row with no numbers, like a row of units or another header. Say which rows hold the data, as in "
        f"{ways_out}, and which holds the names, as in {option('header', line)}. If the row is data, correct it or "
        f"pass {option('na', tidy(bad.cell)[:200])}."
    )
