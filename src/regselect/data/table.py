"""A source's columns by name, in typed chunks."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import pandas as pd

from regselect.data.cells.dates import shows_dayfirst
from regselect.data.cells.numerals import MissingMarks, shared_decimal_mark
from regselect.data.cells.text import listed
from regselect.data.columns.chunk import Chunk, as_typed, simplified, type_chunk
from regselect.data.columns.converter import BadCell, Converter
from regselect.data.columns.inferring import InferringConverter
from regselect.data.names import Names
from regselect.data.options import END, ReadOptions
from regselect.data.schema import ColumnKind, Schema
from regselect.data.sources.base import RawBatch, Source, check_width
from regselect.data.sources.frames import DaskSource
from regselect.data.totals import TotalsCheck, TotalsRow, refusal
from regselect.errors import RegselectError, option


class Reinterpreted(Exception):
    """A late chunk overturned how earlier ones were read. The table has updated itself: start the pass again."""


class Table:
    """Data that can be read again and again. Only the columns asked for are typed and checked."""

    def __init__(self, source: Source, options: ReadOptions, schema: Schema | None = None) -> None:
        check_width(len(source.names))
        self._source, self._options, self._given = source, options, schema
        self._names = Names(source, options.drop)
        self._missing = MissingMarks([*(() if schema is None else schema.na), *options.na])
        self._declared: dict[str, ColumnKind] = dict.fromkeys(map(self.resolve, options.categorical), "factor")
        for name in map(self.resolve, options.numeric):
            if self._declared.setdefault(name, "number") != "number":
                raise RegselectError(f"{name!r} cannot be in both {option('numeric')} and {option('categorical')}.")
        self._converters: dict[str, Converter] = {}
        self._totals_labels: list[tuple[int, str]] = []  # the column and the text that mark a row to be left out

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that are candidates for a model."""
        return self._names.usable

    @property
    def schema(self) -> Schema:
        """The types of the columns that have been read. Final after a full pass."""
        types = {name: column.type for name, column in self._converters.items()}
        return Schema(types, self._missing.texts, self._source.storage.sep)

    @property
    def notes(self) -> tuple[str, ...]:
        """How the data was understood and what was left out. Final after a full pass."""
        concerned = defaultdict(list)
        for column in _inferring(self._converters):
            for sentence in column.notes():
                concerned[sentence].append(repr(column.name))
        liberties = [sentence.replace("{}", listed(names), 1) for sentence, names in concerned.items()]
        totals = [f"Skipped the totals labelled {label!r}." for _, label in self._totals_labels]
        return (*self._source.notes, *totals, *self._names.notes, *liberties)

    @property
    def is_new(self) -> bool:
        """Whether these are new rows, which are read by the schema of earlier data."""
        return self._given is not None

    def resolve(self, name: str) -> str:
        """The column that a name means: exactly, or else in another letter case if that is unambiguous."""
        return self._names.resolve(name)

    def reopened(self) -> "Table":
        """The same data, with nothing decided about its columns yet."""
        return Table(self._source, self._options, self._given)

    def chunks(
        self,
        columns: Iterable[str],
        *,
        implied: Collection[str] = (),
        labels: Collection[str] = (),
        verbatim: Iterable[str] = (),
    ) -> Iterator[Chunk]:
        """One pass over the rows, in at least one chunk. With no schema it may raise `Reinterpreted`, even at its end.

        Later chunks may bring new levels. A frame is one chunk, with its own index. A file's rows are numbered from 0.

        The `implied` columns came with `.`, which leaves out dates and identifiers, so their cells are not checked.
        Those in `labels` only name groups, so any cell will do. The `verbatim` ones come as they were typed.
        """
        wanted = self._select(columns, implied, labels)
        inferring = _inferring(wanted)
        for column in inferring:
            column.start_pass()
        copied = {name: self._names.position(name) for name in verbatim}
        as_text = {*copied.values(), *(column.position for column in wanted.values() if column.needs_text)}
        has_last_row = self._options.row_ranges()[-1].stop < END
        totals = None if self._source.storage.typed or self.is_new or has_last_row else TotalsCheck()
        n_rows = 0

        def reconsider(column: InferringConverter, bad: BadCell) -> None:
            self._settle(column, bad)
            if n_rows:
                raise Reinterpreted

        for batch in self._read({*copied.values(), *(column.position for column in wanted.values())}, as_text):
            chunk = type_chunk(batch, wanted, n_rows if self._source.in_file else None, reconsider)
            if totals:
                totals.add(batch, chunk)
            for name, position in copied.items():
                chunk.verbatim[name] = as_typed(batch.cells[position])
            n_rows += len(chunk)
            if len(chunk):
                yield chunk
        if not n_rows:
            if self._source.in_file:
                where = f" in {option('rows', self._options.rows)}" if self._options.rows else ""
                raise RegselectError(f"The file has column names but no rows of data{where}.")
            yield chunk
        if totals and (found := totals.find()):
            self._leave_out(found)
        if any([column.conclude() for column in inferring]):  # noqa: C419 (every column must conclude)
            raise Reinterpreted

    def partitions(
        self, columns: Iterable[str], *, implied: Collection[str] = (), labels: Collection[str] = ()
    ) -> list[Any] | None:
        """For a Dask DataFrame, its chunks as `dask.delayed` objects, to be reduced where they live. Otherwise None.

        Columns of text are counted on the cluster first, so that every partition is read in the same way.
        """
        if not isinstance(source := self._source, DaskSource):
            return None
        import dask

        wanted = self._select(columns, implied, labels)
        unsettled = [x for x in _inferring(wanted) if not x.settled]
        if texts := [x for x in unsettled if source.dtypes[x.position].kind in "OU" or x.name in self._declared]:
            count = dask.delayed(partial(_count, columns=texts), pure=False)
            counts = dask.compute(*map(count, source.partitions([column.position for column in texts])))
            for column, *batches in zip(texts, *counts, strict=True):
                column.settle(batches, source.dtypes[column.position])
        type_chunk(source.no_rows, wanted)  # which gives the other columns the types of their dtypes
        convert = dask.delayed(partial(type_chunk, columns={name: copy(x) for name, x in wanted.items()}), pure=False)
        return list(map(convert, source.partitions([column.position for column in wanted.values()])))

    def _select(self, names: Iterable[str], implied: Collection[str], labels: Collection[str]) -> dict[str, Converter]:
        selected, implied = {}, set(implied)
        for name in names if self.is_new else map(self.resolve, names):
            column = selected[name] = self._converters.get(name) or self._converter(name)
            self._converters[name] = column
            if isinstance(column, InferringConverter):
                column.role = "labels" if name in labels else "implied" if name in implied else "named"
                if self.is_new and not column.settled:  # so that no pass over new rows starts again
                    self._settle(column)
        return selected

    def _converter(self, name: str) -> Converter:
        position, storage = self._names.position(name), self._source.storage
        if position in self._source.value_labels:
            storage = storage._replace(labels=self._source.value_labels[position])
        common = name, position, storage, self._options, self._missing
        if self._given is None or name not in self._given:
            return InferringConverter(*common, self._declared.get(name))
        type_ = self._given[name]
        other_dialect = type_.kind == "number" and storage.sep not in (None, self._given.sep)
        return Converter(*common, replace(type_, decimal=None) if other_dialect else type_)

    def _read(self, positions: Collection[int], as_text: Collection[int] = ()) -> Iterator[RawBatch]:
        for batch in self._source.read(sorted(positions), as_text):
            for position, label in self._totals_labels:
                batch = batch._replace(cells=batch.cells[batch.cells[position] != label])
            yield batch

    def _settle(self, column: InferringConverter, bad: BadCell | None = None) -> None:
        """Decide a column by a pass over its cells, and by more if only later rows or other columns show its form."""

        def batches() -> Iterator[pd.Series]:
            return (simplified(batch.cells[column.position]) for batch in self._read([at], [at]))

        at = column.position
        column.settle(map(column.count, batches()), next(batches()).dtype, bad)
        if column.type.kind == "number" and column.type.decimal is None and bad:
            column.type = replace(column.type, decimal=self._decimal_anywhere)
        if column.type.kind == "date" and column.type.dayfirst is None:
            orders = (shows_dayfirst(values.unique()) for values in batches())
            column.type = replace(column.type, dayfirst=next((order for order in orders if order is not None), None))

    @cached_property
    def _decimal_anywhere(self) -> str | None:
        for batch in self._read([at for at in range(len(self._source.names)) if at not in self._source.unusable]):
            texts = (values.tolist() for _, values in batch.cells.items() if values.dtype.kind == "O")
            if mark := batch.decimal or shared_decimal_mark(texts, self._source.storage.sep):
                return mark
        return None

    def _leave_out(self, totals: list[TotalsRow]) -> None:
        """Leave out all rows with the labels of these, if the user listed them as missing. Otherwise refuse them."""
        marked = [[(at, label) for at, label in row.labels if label in self._missing] for row in totals]
        if not all(marked):
            first = self._source.first_line
            raise refusal(totals, [range(max(x.start, first), x.stop) for x in self._options.row_ranges()])
        self._totals_labels += dict.fromkeys(labels[0] for labels in marked)
        raise Reinterpreted


def _inferring(columns: Mapping[str, Converter]) -> list[InferringConverter]:
    return [column for column in columns.values() if isinstance(column, InferringConverter)]


def _count(batch: RawBatch, columns: Iterable[InferringConverter]) -> list[dict[Hashable, int]]:
    return [column.count(simplified(batch.cells[column.position])) for column in columns]
