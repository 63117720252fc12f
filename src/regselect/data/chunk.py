"""From a source's piece to a chunk of typed columns. The same code runs here and on a cluster's workers."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from regselect.data.cells.column import Column, Misfit
from regselect.data.cells.text import shown
from regselect.data.sources.base import Piece
from regselect.data.totals import is_total_label
from regselect.errors import RegselectError


def type_chunk(
    piece: Piece,
    columns: Mapping[int, Column],
    first_row: int | None = None,
    settle: Callable[[int], None] | None = None,
) -> pd.DataFrame:
    """Convert the columns at these positions. Rows are numbered from `first_row`, or else keep their labels.

    Before a cell is refused, `settle` may judge its column by all the rows.
    """
    cells = piece.cells
    index = cells.index if first_row is None else pd.RangeIndex(first_row, first_row + len(cells))
    dtypes = dict(zip(cells.columns.tolist(), cells.dtypes.tolist(), strict=True))
    plain = [
        at
        for at, column in columns.items()
        if _is_numpy_number(dtypes[at]) and not column.missing and column.accept_numbers()
    ]
    chunk = _view(cells, plain)
    if any(dtypes[position] != np.float64 for position in plain):
        chunk = chunk.astype(np.float64)
    chunk.index = index
    if len(plain) < len(columns):
        arrays: dict[int, Any] = {}
        for position in [at for at in columns if at not in chunk.columns]:
            column = columns[position]
            while position not in arrays:
                try:
                    arrays[position] = column.convert(cells[position], piece.decimal)
                except Misfit as misfit:
                    if column.settled or not settle:
                        message = _explain(misfit, column.name, cells[position], piece.place, first_row)
                        raise RegselectError(message) from None
                    settle(position)
        chunk = _view(pd.concat([chunk, pd.DataFrame(arrays, index, copy=False)], axis=1), list(columns))
    chunk.columns = pd.Index([column.name for column in columns.values()], dtype=object)
    return chunk


def _is_numpy_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiu"


def _view(cells: pd.DataFrame, positions: list[int]) -> pd.DataFrame:
    """Some columns in any order. Indexing by a list would copy them, so runs of neighbours are sliced and joined."""
    if cells.columns.tolist() == positions:
        return cells.copy(deep=False)
    at = cells.columns.get_indexer(positions)
    runs = np.split(at, np.flatnonzero(np.diff(at) != 1) + 1)
    slices = [cells.iloc[:, run[0] : run[-1] + 1] for run in runs if len(run)] or [cells.iloc[:, :0]]
    return slices[0] if len(slices) == 1 else pd.concat(slices, axis=1)


def _explain(misfit: Misfit, name: str, values: pd.Series, place: str, first_row: int | None) -> str:
    row = next(row for row, cell in enumerate(values.tolist()) if cell is not pd.NA and cell == misfit.cell)
    where = f"{place} {values.index[row : row + 1].tolist()[0]!r}"
    hint = ""
    if first_row is not None and place != "row":
        where += f" (data row {first_row + row + 1})"
        if is_total_label(misfit.cell):
            hint = " If this is a totals row, --na with its label leaves it out."
        elif first_row + row == 0 and not any(map(str.isdigit, str(misfit.cell))):
            hint = " If this is a row of units or a second header, delete it."
    return f"Column {name!r} has {shown(misfit.cell)} in {where}, {misfit.reason}.{hint}"
