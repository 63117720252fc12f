"""The columns in use, chunk by chunk: those of a table, and arrays that go with its rows."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from regselect.data import Table, sort_levels
from regselect.errors import RegselectError


@dataclass(frozen=True, eq=False)
class Chunk:
    """Some rows. Each column is an array of floats, a pandas Categorical, or an array of dates."""

    index: pd.Index
    columns: dict[Any, Any]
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
    implied: Collection[str] = ()  # these three are as in `Table.chunks`
    labels: Collection[str] = ()
    verbatim: Sequence[str] = ()

    def __iter__(self) -> Iterator[Chunk]:
        frames = self.table.chunks(self.names, implied=self.implied, labels=self.labels, verbatim=self.verbatim)
        start = 0
        for frame in [_gathered(list(frames))] if self.gathered else frames:
            rows = slice(start, start := start + len(frame))
            if all(len(values) >= start for values in self.arrays.values()):
                chunk = Chunk.of(frame, self.table.in_file)
                chunk.columns.update((name, values[rows]) for name, values in self.arrays.items())
                yield replace(chunk, codes=self._codes(chunk))
        for name, values in self.arrays.items():
            _check_length(name, values, start)

    def partitions(self) -> list[Any] | None:
        """Delayed frames, if the table is a Dask DataFrame whose partitions can be reduced one by one."""
        if self.gathered or self.arrays:
            return None
        return self.table.partitions(self.names, implied=self.implied, labels=self.labels)

    def _codes(self, chunk: Chunk) -> dict[str, dict[Hashable, float]]:
        factors = [name for name, cells in chunk.columns.items() if isinstance(cells, pd.Categorical)]
        return {
            name: {level: code for level, code in zip(kind.levels, kind.codes, strict=True) if code is not None}
            for name, kind in (self.table.schema.only(factors) if factors else {}).items()
            if kind.codes
        }


def _check_length(name: str, values: np.ndarray, n_rows: int) -> None:
    if len(values) != n_rows:
        raise RegselectError(f"The data has {n_rows:,} rows but {name} has {len(values):,}. Give one value a row.")


def merge_levels(*orders: list[Hashable]) -> list[Hashable]:
    """The levels of several chunks, in the order that they would have in one."""
    levels = list(dict.fromkeys(chain(*orders)))
    return next((order for order in orders if len(order) == len(levels)), None) or sort_levels(levels)


def _gathered(frames: list[pd.DataFrame]) -> pd.DataFrame:
    if len(frames) == 1:
        return frames[0]
    factors = frames[-1].select_dtypes("category").columns
    whole = pd.concat([frame.drop(columns=factors) for frame in frames])
    for name in factors:
        parts = [frame[name].astype("category").array for frame in frames]
        levels = pd.Index(merge_levels(*(part.categories.tolist() for part in parts)))
        codes = [np.append(levels.get_indexer(part.categories), -1)[part.codes] for part in parts]
        whole[name] = pd.Categorical.from_codes(np.concatenate(codes), levels, ordered=parts[-1].ordered)
    return whole
