"""The columns in use, chunk by chunk: those of a table, and arrays that go with its rows."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Self

import numpy as np
import pandas as pd

from regselect.data import Table, sort_levels
from regselect.errors import RegselectError


@dataclass(frozen=True, eq=False)
class Chunk:
    """Some rows. Each column is an array of floats, a pandas Categorical, or an array of dates."""

    index: pd.Index
    columns: dict[str, Any]
    in_file: bool = False
    codes: Mapping[str, Mapping[Hashable, float]] = field(default_factory=dict)  # of the labelled columns' levels

    @classmethod
    def of(cls, frame: pd.DataFrame, in_file: bool = False) -> Self:
        if len(frame) < 4096 and all(dtype.kind == "f" for dtype in frame.dtypes.tolist()):  # a copy is quicker
            return cls(frame.index, dict(zip(frame.columns.tolist(), frame.to_numpy().T, strict=True)), in_file)
        columns = {name: cells.to_numpy() if cells.dtype.kind == "f" else cells.array for name, cells in frame.items()}
        return cls(frame.index, columns, in_file)

    def row(self, position: int) -> str:
        """A row, as a message names it."""
        (label,) = self.index[position : position + 1].tolist()
        return f"data row {label + 1}" if self.in_file else f"the row with index {label!r}"


@dataclass(frozen=True, eq=False)
class ChunkReader:
    """Each iteration over it is a new pass over the table."""

    table: Table
    names: Sequence[str]
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)  # matched to the rows by position
    gathered: bool = False  # whether all rows come in one chunk

    def __iter__(self) -> Iterator[Chunk]:
        frames = self.table.chunks(self.names)
        start = 0
        for frame in [_gathered(list(frames))] if self.gathered else frames:
            rows = slice(start, start := start + len(frame))
            if all(len(values) >= start for values in self.arrays.values()):
                chunk = Chunk.of(frame, self.table.in_file)
                chunk.columns.update((name, values[rows]) for name, values in self.arrays.items())
                yield chunk
        for name, values in self.arrays.items():
            _check_length(name, values, start)

    def partitions(self) -> list[Any] | None:
        """Delayed frames, if the table is a Dask DataFrame whose partitions can be reduced one by one."""
        return None if self.gathered or self.arrays else self.table.partitions(self.names)


def _check_length(name: str, values: np.ndarray, n_rows: int) -> None:
    if len(values) != n_rows:
        raise RegselectError(f"The data has {n_rows:,} rows but {name} has {len(values):,}. Give one value a row.")


def merge_levels(first: Sequence[Hashable], second: Sequence[Hashable]) -> list[Hashable]:
    """The levels of two chunks, in the order that they would have in one."""
    both = list(dict.fromkeys([*first, *second]))
    if len(both) == len(first):
        return both
    return list(second) if len(both) == len(second) else sort_levels(both)


def _gathered(frames: list[pd.DataFrame]) -> pd.DataFrame:
    if len(frames) == 1:
        return frames[0]
    levels = {
        name: reduce(merge_levels, (frame[name].astype("category").cat.categories.tolist() for frame in frames))
        for name in frames[-1].select_dtypes("category")
    }
    whole = pd.concat(frames)
    return whole.assign(**{name: pd.Categorical(whole[name].astype(object), order) for name, order in levels.items()})
