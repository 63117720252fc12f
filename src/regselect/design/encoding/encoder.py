"""The finished coding of a formula, which turns any rows into X."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from regselect.data import Chunk, ColumnType, ReadOptions, Schema, Table, listed, open_table
from regselect.design.absorbing.levels import AbsorbedLevels
from regselect.design.encoding import saving
from regselect.design.encoding.chunks import ChunkReader
from regselect.design.encoding.coding import ColumnGroup, Product, expand
from regselect.design.encoding.values import Cell, States, Values
from regselect.design.inputs import as_table
from regselect.errors import RegselectError
from regselect.formula import Formula, Term, Variable, check_row_order, label, tested_values
from regselect.limits import MAX_TERMS


class Batch(NamedTuple):
    """Some new rows, in their order. In a row with a missing value, X is NaN and the codes are -1."""

    index: pd.Index
    x: np.ndarray
    offset: np.ndarray | None
    verbatim: pd.DataFrame | None  # the columns that were asked for as they stand in the data
    codes: tuple[np.ndarray, ...]  # each row's level of each absorbed factor


@dataclass(frozen=True, eq=False)
class Encoder:
    """All that fitting decided about how columns become X. It holds no rows."""

    parsed: Formula
    groups: Sequence[ColumnGroup]
    term_of_group: Sequence[int]
    column_names: tuple[str, ...]
    schema: Schema
    positional: tuple[str, ...]  # the names of a bare array's columns
    states: States = field(default_factory=dict)
    cells: Mapping[Term, list[Cell]] = field(default_factory=dict)  # those of the fitting data, in order
    response_levels: tuple[str, ...] | None = None
    absorbed: AbsorbedLevels = field(default_factory=AbsorbedLevels)
    declared: tuple[str, ...] = ()  # the columns that an option made factors

    @classmethod
    def of_columns(cls, response: str, names: tuple[str, ...], intercept: bool) -> Self:
        """For an X whose columns are its terms."""
        formula = Formula.of_columns(response, names, intercept)
        groups = [ColumnGroup(Product(term), [()], 1) for term in formula.terms]
        return cls(formula, groups, range(len(names)), names, Schema(dict.fromkeys(names, ColumnType("number"))), names)

    @property
    def response(self) -> str:
        return self.parsed.response.name

    @property
    def terms(self) -> tuple[str, ...]:
        return self.parsed.names

    @property
    def intercept(self) -> bool:
        """Whether a model has a coefficient for the constant. Absorbed effects take its place."""
        return self.parsed.intercept and not self.parsed.absorbed

    @property
    def term_of(self) -> np.ndarray:
        """The term of each column."""
        sizes = np.array([group.size for group in self.groups], dtype=np.int64)
        return np.repeat(np.array(self.term_of_group, dtype=np.int64), sizes)

    @property
    def references(self) -> dict[str, str]:
        """For each factor whose coefficients are differences from one level, that level."""
        reduced = (v for group in self.groups for v in group.product.factors if v in group.product.reduced)
        return {variable.name: label(self.cells[variable,][0][0]) for variable in reduced}

    @property
    def formula(self) -> str:
        """Text that refits these terms, even without the option that made a column of numbers a factor."""

        def text(variable: Variable) -> str:
            return f"C({variable.text})" if variable.is_column and variable.name in self.declared else variable.text

        terms = (self.parsed.terms[term] for term in dict.fromkeys(self.term_of_group))
        return self.parsed.spell([":".join(map(text, term)) for term in terms])

    def only(self, terms: Iterable[int]) -> "Encoder":
        """The encoder of one model, which needs no data but that of these terms."""
        numbers = {term: number for number, term in enumerate(sorted(set(terms)))}
        parsed = replace(self.parsed, terms=tuple(self.parsed.terms[term] for term in numbers), implied=frozenset())
        groups = [group for group, term in zip(self.groups, self.term_of_group, strict=True) if term in numbers]
        return replace(
            self,
            parsed=parsed,
            groups=groups,
            term_of_group=[numbers[term] for term in self.term_of_group if term in numbers],
            column_names=tuple(compress(self.column_names, np.isin(self.term_of, list(numbers)))),
        ).trimmed()

    def trimmed(self) -> "Encoder":
        """The encoder less what it knows of variables that its formula lacks."""
        variables = {self.parsed.response, *self.parsed.inputs}
        columns = {name for variable in variables for name in variable.columns}
        crossed = {group.product.factors for group in self.groups}
        crossed |= {(factor,) for factors in crossed for factor in factors}
        schema = self.schema.only(name for name in self.schema if name in columns)
        tested = tested_values(variables).items() if any(not variable.is_column for variable in variables) else ()
        fewer = {name: schema[name].naming_only(texts) for name, texts in tested if name in schema}
        return replace(
            self,
            schema=replace(schema, columns={**schema.columns, **fewer}),
            states={variable: state for variable, state in self.states.items() if variable in variables},
            cells={factors: cells for factors, cells in self.cells.items() if factors in crossed},
            declared=tuple(name for name in self.declared if name in columns),
        )

    def batches(
        self, data: Any, read: ReadOptions | None = None, verbatim: Sequence[str] = (), threads: int | None = None
    ) -> Iterator[Batch]:
        """X for new rows, a few megabytes at a time and in at least one batch. `read` describes a new file."""
        gathered = any(variable.across_rows for variable in self.parsed.inputs)
        for chunk in self._chunks(data, read, threads, gathered=gathered, verbatim=verbatim):
            yield from self.encode(chunk)

    def read_whole(
        self, data: Any, read: ReadOptions | None = None, threads: int | None = None, response: bool = False
    ) -> Chunk:
        """All new rows in one chunk, perhaps with the response's columns, which are missing values if absent."""
        (chunk,) = self._chunks(data, read, threads, self.parsed.response.columns if response else (), gathered=True)
        return chunk

    def encode(self, chunk: Chunk) -> Iterator[Batch]:
        """The batches of one chunk."""
        values = Values(chunk, self.parsed.inputs, self.states, self.parsed.absorbed)
        self._check(values)
        offset, codes = values.offset(self.parsed.offsets), self.absorbed.codes(values)
        copied = pd.DataFrame(chunk.verbatim, chunk.index) if chunk.verbatim else None

        def batch(rows: slice, positions: Any, x: np.ndarray) -> Batch:
            if len(x) < rows.stop - rows.start:
                used, x = x, np.full((rows.stop - rows.start, x.shape[1]), np.nan)
                x[positions - rows.start] = used
            own = None if offset is None else offset[rows], None if copied is None else copied.iloc[rows]
            return Batch(chunk.index[rows], x, *own, tuple(levels[rows] for levels in codes))

        start = 0
        for positions, x in expand(values, self.groups):
            stop = positions.stop if isinstance(positions, slice) else positions[-1] + 1
            yield batch(slice(start, start := stop), positions, x)
        if start < len(chunk) or not start:
            yield batch(slice(start, len(chunk)), np.empty(0, int), np.empty((0, len(self.column_names))))

    def to_dict(self) -> dict[str, Any]:
        """As plain JSON values, in which a variable goes by its text."""
        return {
            "formula": self.parsed.to_json(),
            "response_levels": None if self.response_levels is None else list(self.response_levels),
            "schema": self.schema.to_dict(),
            "declared_factors": list(self.declared),
            "array_columns": list(self.positional),
            "learned": {variable.text: deepcopy(state) for variable, state in self.states.items()},
            "levels": [saving.cells_to_json(factors, cells) for factors, cells in self.cells.items()],
            "column_names": list(self.column_names),
            "columns": list(map(saving.group_to_json, self.groups, self.term_of_group)),
            "absorbed": self.absorbed.to_json(),
        }

    @classmethod
    def from_dict(cls, saved: Any) -> Self:
        """The inverse of `to_dict`. Damaged input raises ValueError, TypeError, KeyError or IndexError."""
        parsed = Formula.from_json(saved["formula"])
        cells = dict(saving.cells_from_json(entry, parsed.variables) for entry in saving.items(saved["levels"], dict))
        groups = [saving.group_from_json(entry, parsed.terms, cells) for entry in saving.items(saved["columns"], dict)]
        term_of_group = [entry["term"] for entry in saved["columns"]]
        names, levels = saving.items(saved["column_names"], str), saved["response_levels"]
        if not len(set(names)) == len(names) == sum(group.size for group in groups) <= MAX_TERMS:
            raise ValueError("the names of the columns do not match their coding")
        if term_of_group != sorted(term_of_group) or (levels is not None and len(levels) != 2):
            raise ValueError("the columns are out of order, or the response does not have two levels")
        learners = saving.named(list(saved["learned"]), [parsed.response, *parsed.inputs])
        return cls(
            parsed,
            groups,
            term_of_group,
            names,
            Schema.from_dict(saved["schema"]),
            saving.items(saved["array_columns"], str),
            dict(zip(learners, saving.items([saved["learned"][v.text] for v in learners], dict), strict=True)),
            cells,
            None if levels is None else saving.items(levels, str),
            AbsorbedLevels.from_json(parsed.absorbed, saved["absorbed"]),
            saving.items(saved["declared_factors"], str),
        )

    def _check(self, values: Values) -> None:
        """Refuse rows that the fitting data says nothing about."""
        if not values.n_used:
            return
        for group in self.groups:
            variables, factors, _ = group.product
            for variable in variables:
                if (variable in values.factors) != (variable in factors):
                    kind, wanted = ("a factor", "its levels") if variable in factors else ("numeric", "numbers")
                    raise RegselectError(f"{variable.name!r} was {kind} in the fitting data. Give {wanted} here too.")
            if math.prod(len(values.numbers[v]) for v in variables if v not in factors) != group.width:
                raise RegselectError(f"{variables[0].name!r} does not give the columns that the model was fitted to.")
        for factors in sorted(self.cells, key=len):
            if not values.factors.keys() >= set(factors):
                raise RegselectError(f"{factors[0].name!r} was a factor in the fitting data. Give its levels here too.")
            if unseen := set(values.cells(factors)[1]).difference(self.cells[factors]):
                raise _unseen(factors, min(unseen, key=str), self.cells[factors])

    def _chunks(
        self, data: Any, read: ReadOptions | None, threads: int | None, extra: Sequence[str] = (), **how: Any
    ) -> Iterator[Chunk]:
        """The columns that X needs, and `extra` ones, typed as they were in the fitting data."""
        table = open_table(as_table(data, self.positional), read, threads=threads, schema=self.schema)
        check_row_order(self.parsed, table)
        needed = dict.fromkeys(name for variable in self.parsed.inputs for name in variable.columns)
        for name in (name for offset in self.parsed.offsets for name in offset.columns):
            if name not in self.parsed.lagged_columns and not _has(table, name):
                raise RegselectError(f"The model has an offset, so the new rows need the column {name!r}.")
        optional = {*self.parsed.lagged_columns, *(name for name in extra if name not in needed)}
        absent = {name for name in optional if not _has(table, name)}
        names = [name for name in dict.fromkeys([*needed, *extra]) if name not in absent]
        for chunk in ChunkReader(table, names, **how):
            chunk.columns.update((name, _missing(self.schema.get(name), len(chunk))) for name in absent)
            yield chunk


def _has(table: Table, name: str) -> bool:
    with suppress(RegselectError):
        return bool(table.resolve(name))
    return False


def _missing(kind: ColumnType | None, n_rows: int) -> Any:
    if kind and kind.kind == "factor":
        return pd.Categorical.from_codes(np.full(n_rows, -1), kind.levels)
    return pd.DatetimeIndex([pd.NaT] * n_rows).array if kind and kind.kind == "date" else np.full(n_rows, np.nan)


def _unseen(factors: Term, cell: Cell, known: list[Cell]) -> RegselectError:
    name, level = ":".join(factor.name for factor in factors), ":".join(map(label, cell))
    if len(factors) > 1:
        return RegselectError(
            f"The levels {level!r} of {name!r} never occurred together in the fitting data, so the model says nothing "
            "about them. Remove those rows."
        )
    options = listed(repr(label(option)) for (option,) in known)
    return RegselectError(
        f"{name!r} has the level {level!r}, which the fitting data lacks. Use one of {options}, or remove the row."
    )
