"""From a source's batch to a chunk of typed columns. The same code runs here and on a cluster's workers."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regselect.data.cells.numerals import numeral
from regselect.data.cells.text import shown, text_of, tidy
from regselect.data.columns.converter import BadCell, Converter, is_single
from regselect.data.sources.base import RawBatch
from regselect.errors import RegselectError, option


def verbatim_name(name: str) -> Hashable:
    """The label, in a chunk, of a column as it was typed."""
    return name, "verbatim"


def type_chunk(
    batch: RawBatch,
    columns: Mapping[str, Converter],
    first_row: int | None = None,
    reconsider: Callable[[Any, BadCell], None] | None = None,
) -> pd.DataFrame:
    """Convert these columns. Rows are numbered from `first_row`, or else keep their labels.

    Before a cell is refused, `reconsider` may settle its column by all the rows.
    """
    cells = batch.cells
    index = cells.index if first_row is None else pd.RangeIndex(first_row, first_row + len(cells))
    dtypes = dict(zip(cells.columns.tolist(), cells.dtypes.tolist(), strict=True))
    plain = {x.position: None for x in columns.values() if x.takes_as_is(dtypes[x.position], batch.decimal)}
    chunk = _view(cells, list(plain))
    if any(dtypes[position] != np.float64 for position in plain):
        chunk = chunk.astype(np.float64)
    chunk.index = index
    arrays: dict[int, Any] = {}
    for column in [column for column in columns.values() if column.position not in plain]:
        while column.position not in arrays:
            try:
                arrays[column.position] = column.convert(simplified(cells[column.position]), batch.decimal)
            except BadCell as bad:
                if column.settled or not reconsider:
                    raise _refusal(bad, column, batch, first_row) from None
                reconsider(column, bad)
    if arrays:
        chunk = _side_by_side([chunk, pd.DataFrame(arrays, index, copy=False)])
    chunk = _view(chunk, [column.position for column in columns.values()])
    _note_precision(chunk, [x for x in columns.values() if is_single(dtypes[x.position]) and x.type.kind == "number"])
    chunk.columns = pd.Index(list(columns), dtype=object)
    return chunk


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


@np.errstate(invalid="ignore")
def _note_precision(chunk: pd.DataFrame, singles: list[Converter]) -> None:
    """Single precision rounds all but small whole numbers, such as the dummies and years that Stata stores in it."""

    def is_rounded(x: np.ndarray) -> Any:
        return ((x % 1 > 0) | (abs(x) > 2**24)).any(axis=0) | (len(x) == 0)

    if singles := [column for column in singles if not column.type.precision]:
        head = chunk.iloc[:9][[column.position for column in singles]].to_numpy()
        for column, in_head in zip(singles, is_rounded(head), strict=True):
            if in_head or is_rounded(chunk[column.position].to_numpy()):
                column.type = replace(column.type, precision=2.0**-23)


def _view(cells: pd.DataFrame, positions: list[int]) -> pd.DataFrame:
    """Some columns in any order. Indexing by a list would copy them, so runs of neighbours are sliced and joined."""
    if cells.columns.tolist() == positions:
        return cells.copy(deep=False)
    at = cells.columns.get_indexer(positions)
    runs = np.split(at, np.flatnonzero(np.diff(at) != 1) + 1)
    return _side_by_side([cells.iloc[:, run[0] : run[-1] + 1] for run in runs if len(run)] or [cells.iloc[:, :0]])


def _side_by_side(frames: list[pd.DataFrame]) -> pd.DataFrame:
    return frames[0].copy(deep=False) if len(frames) == 1 else pd.concat(frames, axis=1)


def _refusal(bad: BadCell, column: Converter, batch: RawBatch, first_row: int | None) -> RegselectError:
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
