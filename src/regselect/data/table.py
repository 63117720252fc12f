"""A source's columns by name, in typed chunks."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from copy import deepcopy
from functools import cached_property, partial
from typing import Any

import pandas as pd

from regselect.data.cells.column import Column, add_counts
from regselect.data.cells.missing import MissingMarks
from regselect.data.cells.numerals import shared_decimal_mark
from regselect.data.cells.text import shown
from regselect.data.chunk import type_chunk
from regselect.data.names import Names
from regselect.data.notes import column_notes
from regselect.data.options import ReadOptions
from regselect.data.sources.base import Piece, Source, check_width
from regselect.data.sources.frames import DaskSource
from regselect.data.totals import TotalsWatch
from regselect.errors import RegselectError


class Reinterpreted(Exception):
    """A late chunk overturned how earlier ones were read. The table has updated itself: start the pass again."""


class Table:
    """Data that can be read again and again. Only the columns asked for are typed and checked."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        check_width(len(source.names))
        self._source, self._options = source, options
        self._names = Names(source, options.drop)
        self._declared = self._names.factors(options.categorical)
        self._missing = MissingMarks(options.na)
        self._columns: dict[int, Column] = {}

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that are candidates for a model."""
        return self._names.usable

    @property
    def notes(self) -> tuple[str, ...]:
        """How the data was understood and what was left out. Final after a full pass."""
        return (*self._source.notes, *self._names.notes, *column_notes(self._columns.values()))

    @property
    def in_file(self) -> bool:
        """Whether the rows are numbered from 0, for want of labels."""
        return self._source.in_file

    def resolve(self, name: str) -> str:
        """The column that a name means: exactly, or else in another letter case if that is unambiguous."""
        return self._names.resolve(name)

    def chunks(self, columns: Iterable[str]) -> Iterator[pd.DataFrame]:
        """One pass over the rows, in at least one chunk. It may raise `Reinterpreted`, even after the last chunk.

        Columns are float64, category or datetime64. Later chunks may bring new levels. A frame is one
        chunk, with its own index and no copy of its floats. The rows of a file are numbered from 0.
        """
        wanted = self._select(columns)
        for column in wanted.values():
            column.start_pass()
        totals = TotalsWatch()
        n_rows = 0

        def settle(position: int) -> None:
            self._survey(position)
            if n_rows:
                raise Reinterpreted

        for piece in self._source.read(list(wanted), {at for at, column in wanted.items() if column.needs_text}):
            chunk = type_chunk(piece, wanted, n_rows if self._source.in_file else None, settle)
            if not self._source.typed and not self._options.for_prediction:
                totals.add(piece, chunk)
            n_rows += len(chunk)
            if len(chunk):
                yield chunk
        if not n_rows:
            if self._source.in_file:
                raise RegselectError("The file has column names but no rows of data.")
            yield chunk
        self._refuse_totals(totals)
        if any([column.conclude() for column in wanted.values()]):  # noqa: C419 (every column must conclude)
            raise Reinterpreted

    def partitions(self, columns: Iterable[str]) -> list[Any] | None:
        """For a Dask DataFrame, its chunks as `dask.delayed` objects, to be reduced where they live. Otherwise None.

        Columns of text are counted on the cluster first, so that every partition is read in the same way.
        """
        if not isinstance(self._source, DaskSource):
            return None
        import dask

        wanted = self._select(columns)
        dtypes = self._source.dtypes
        unsure = {at: column for at, column in wanted.items() if not column.settled and dtypes[at].kind in "OU"}
        if unsure:
            tally = dask.delayed(partial(_tally, columns=unsure), pure=False)
            tallies = dask.compute(*map(tally, self._source.partitions(list(unsure))))
            for position, column in unsure.items():
                column.settle(_total(counts[position] for counts in tallies))
        convert = dask.delayed(partial(type_chunk, columns=deepcopy(wanted)), pure=False)
        return list(map(convert, self._source.partitions(list(wanted))))

    def _select(self, names: Iterable[str]) -> dict[int, Column]:
        selected = {}
        for name in map(self.resolve, names):
            position = self._names.position(name)
            if position not in self._columns:
                self._columns[position] = Column(
                    name,
                    self._source.typed,
                    self._missing,
                    self._source.default_decimal,
                    declared=name in self._declared,
                    known_levels=self._declared.get(name),
                    decimal=self._options.decimal,
                )
            selected[position] = self._columns[position]
        return selected

    def _survey(self, position: int) -> None:
        """Settle a column by a pass over all of its cells, and over the others if only they show the decimal mark."""
        column = self._columns[position]
        pieces = self._source.read([position], [position])
        column.settle(_total(column.tally(piece.cells[position])[2] for piece in pieces))
        if column.decimal is None and column.reading and column.reading.kind == "number":
            column.decimal = self._decimal_anywhere

    @cached_property
    def _decimal_anywhere(self) -> str | None:
        pieces = self._source.read(range(len(self._source.names)))
        return next(filter(None, map(_decimal_in, pieces)), None)

    def _refuse_totals(self, totals: TotalsWatch) -> None:
        for cell, position, where in totals.labels():
            if (name := self._source.names[position]) not in self._declared:
                level = f", or name {name!r} in --categorical if the row is data" * bool(name)
                raise RegselectError(
                    f"Column {name or position + 1!r} has {shown(cell)} in {where}, which looks like a totals row. "
                    f"Delete it or pass --na {shown(cell)} to leave it out{level}."
                )
        if row := totals.summing_row():
            raise RegselectError(
                f"The data in {row} looks like a totals row: it sums the others. "
                "Delete it, or if it is data, move it among them."
            )


def _tally(piece: Piece, columns: Mapping[int, Column]) -> dict[int, dict[Hashable, int]]:
    return {position: column.tally(piece.cells[position])[2] for position, column in columns.items()}


def _total(tallies: Iterable[dict[Hashable, int]]) -> Counter[Hashable]:
    total: Counter[Hashable] = Counter()
    for counts in tallies:
        add_counts(total, counts)
    return total


def _decimal_in(piece: Piece) -> str | None:
    texts = (values.tolist() for _, values in piece.cells.items() if values.dtype.kind == "O")
    return piece.decimal or shared_decimal_mark(texts)
