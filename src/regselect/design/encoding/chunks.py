"""The columns in use, chunk by chunk: those of a table, and arrays that go with its rows."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from regselect.data import Chunk, Table, sort_levels
from regselect.errors import RegselectError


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
        chunks = self.table.chunks(self.names, implied=self.implied, labels=self.labels, verbatim=self.verbatim)
        n_rows = 0
        for chunk in [_gathered(list(chunks))] if self.gathered else chunks:
            rows = slice(n_rows, n_rows := n_rows + len(chunk))
            if all(len(values) >= n_rows for values in self.arrays.values()):
                chunk.columns.update((name, values[rows]) for name, values in self.arrays.items())
                yield replace(chunk, codes=self._codes(chunk))
        for name, values in self.arrays.items():
            if len(values) != n_rows:
                raise RegselectError(
                    f"The data has {n_rows:,} rows but {name} has {len(values):,}. Give one value a row."
                )

    def partitions(self) -> list[Any] | None:
        """Delayed chunks, if the table is a Dask DataFrame whose partitions can be reduced one by one."""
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


def merge_levels(*orders: list[Hashable]) -> list[Hashable]:
    """The levels of several chunks, in the order that they would have in one."""
    levels = list(dict.fromkeys(chain(*orders)))
    return next((order for order in orders if len(order) == len(levels)), None) or sort_levels(levels)


def _gathered(chunks: list[Chunk]) -> Chunk:
    first, *rest = chunks
    if not rest:
        return first
    return Chunk(
        first.index.append([chunk.index for chunk in rest]),
        {name: _joined([chunk.columns[name] for chunk in chunks]) for name in first.columns},
        first.in_file,
        {name: _joined([chunk.verbatim[name] for chunk in chunks]) for name in first.verbatim},
    )


def _joined(parts: list[Any]) -> Any:
    """One column from its parts in several chunks."""
    if isinstance(parts[-1], np.ndarray):
        return np.concatenate(parts)
    if not isinstance(parts[-1], pd.Categorical):
        return pd.concat(map(pd.Series, parts)).array
    parts = list(map(pd.Categorical, parts))
    levels = pd.Index(merge_levels(*(part.categories.tolist() for part in parts)))
    codes = [np.append(levels.get_indexer(part.categories), -1)[part.codes] for part in parts]
    return pd.Categorical.from_codes(np.concatenate(codes), levels, ordered=parts[-1].ordered)
