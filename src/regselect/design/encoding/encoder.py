"""The finished coding of a formula, which turns any rows into X."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from regselect.data import KnownLevels, ReadOptions, Reinterpreted, listed, open_table
from regselect.design.absorbing.levels import AbsorbedLevels
from regselect.design.encoding import saving
from regselect.design.encoding.chunks import Chunk, ChunkReader
from regselect.design.encoding.coding import ColumnGroup, Product, expand
from regselect.design.encoding.values import Cell, States, Values
from regselect.design.inputs import as_table
from regselect.errors import RegselectError
from regselect.formula import Formula, Term, Variable, label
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
    read: ReadOptions
    positional: tuple[str, ...]  # the names of a bare array's columns
    states: States = field(default_factory=dict)
    levels: dict[Variable, list[Hashable]] = field(default_factory=dict)
    cells: Mapping[Term, list[Cell]] = field(default_factory=dict)  # those of the fitting data, in order
    response_levels: tuple[str, ...] | None = None
    absorbed: AbsorbedLevels = field(default_factory=AbsorbedLevels)

    @classmethod
    def of_columns(cls, response: str, names: tuple[str, ...], intercept: bool) -> Self:
        """For an X whose columns are its terms."""
        formula = Formula.of_columns(response, names, intercept)
        groups = [ColumnGroup(Product(term), [()], 1) for term in formula.terms]
        return cls(formula, groups, range(len(names)), names, ReadOptions(), names)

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
            declared = variable.is_column and variable.name.casefold() in map(str.casefold, self.read.categorical)
            return f"C({variable.text})" if declared else variable.text

        terms = (term for term in self.parsed.terms if term not in self.parsed.absorbed)
        return self.parsed.spell([":".join(map(text, term)) for term in terms])

    def only(self, terms: Iterable[int]) -> "Encoder":
        """The encoder of one model, which needs no data but that of these terms."""
        numbers = {term: number for number, term in enumerate(sorted(set(terms)))}
        parsed = replace(self.parsed, terms=tuple(self.parsed.terms[term] for term in numbers), implied=frozenset())
        groups = [group for group, term in zip(self.groups, self.term_of_group, strict=True) if term in numbers]
        crossed = {group.product.factors for group in groups} | set(zip(parsed.variables))
        variables = set(_inputs(parsed))
        return replace(
            self,
            parsed=parsed,
            groups=groups,
            term_of_group=[numbers[term] for term in self.term_of_group if term in numbers],
            column_names=tuple(
                n for n, t in zip(self.column_names, self.term_of.tolist(), strict=True) if t in numbers
            ),
            states={variable: state for variable, state in self.states.items() if variable in variables},
            cells={factors: cells for factors, cells in self.cells.items() if factors in crossed},
        )

    def batches(
        self, data: Any, read: ReadOptions | None = None, verbatim: Sequence[str] = (), threads: int | None = None
    ) -> Iterator[Batch]:
        """X for new rows, a few megabytes at a time and in at least one batch. `read` describes a new file."""
        variables = _inputs(self.parsed)
        values = Values(self._read(data, variables), variables, self.states, absorbed=self.parsed.absorbed)
        self._check(values)
        yield from self._batches(values)

    def to_dict(self) -> dict[str, Any]:
        """As plain JSON values."""
        return {
            "formula": self.parsed.to_json(),
            "response_levels": None if self.response_levels is None else list(self.response_levels),
            "array_columns": list(self.positional),
            "learned": {variable.text: deepcopy(state) for variable, state in self.states.items()},
            "levels": [
                {"factors": saving.texts(factors), "cells": list(map(list, cells))}
                for factors, cells in self.cells.items()
            ],
            "column_names": list(self.column_names),
            "columns": list(map(saving.group_to_json, self.groups, self.term_of_group)),
            "absorbed": self.absorbed.to_json(),
        }

    @classmethod
    def from_dict(cls, saved: Any) -> Self:
        """The inverse of `to_dict`. Damaged input raises ValueError, TypeError, KeyError or IndexError."""
        parsed = Formula.from_json(saved["formula"])
        cells = {}
        for entry in saving.items(saved["levels"], dict):
            factors = saving.named(entry["factors"], parsed.variables)
            cells[factors] = saving.cells_from_json(entry["cells"], factors)
        groups = [saving.group_from_json(entry, parsed.terms, cells) for entry in saving.items(saved["columns"], dict)]
        term_of_group = [entry["term"] for entry in saved["columns"]]
        names = tuple(saving.items(saved["column_names"], str))
        if not len(set(names)) == len(names) == sum(group.size for group in groups) <= MAX_TERMS:
            raise ValueError("the names of the columns do not match their coding")
        if term_of_group != sorted(term_of_group) or not isinstance(learned := saved["learned"], dict):
            raise ValueError("the columns are out of order, or what the transforms learned is missing")
        states = dict(
            zip(saving.named([*learned], _inputs(parsed)), saving.items([*learned.values()], dict), strict=True)
        )
        levels = None if saved["response_levels"] is None else tuple(saving.items(saved["response_levels"], str))
        if levels is not None and len(levels) != 2:
            raise ValueError("a response that is a factor has two levels")
        return cls(
            parsed,
            groups,
            term_of_group,
            names,
            ReadOptions(),
            tuple(saving.items(saved["array_columns"], str)),
            states,
            {},
            cells,
            levels,
            AbsorbedLevels.from_json(parsed.absorbed, saved["absorbed"]),
        )

    def _batches(self, values: Values) -> Iterator[Batch]:
        index, offset = values.chunk.index, values.offset(self.parsed.offsets)
        codes = self.absorbed.codes(values)

        def batch(start: int, stop: int, positions: slice | np.ndarray, x: np.ndarray) -> Batch:
            if len(x) < stop - start:
                used, x = x, np.full((stop - start, x.shape[1]), np.nan)
                x[np.subtract(positions, start)] = used  # type: ignore[arg-type]
            rows = slice(start, stop)
            return Batch(index[rows], x, None if offset is None else offset[rows], None, tuple(c[rows] for c in codes))

        start = 0
        for positions, x in expand(values, self.groups):
            stop = positions.stop if isinstance(positions, slice) else positions[-1] + 1
            yield batch(start, stop, positions, x)
            start = stop
        if start < len(index) or not start:
            yield batch(start, len(index), np.empty(0, dtype=int), np.empty((0, len(self.column_names))))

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

    def _read(self, data: Any, variables: list[Variable]) -> Chunk:
        """The columns that the variables need, typed as they were in the fitting data."""
        names = list(dict.fromkeys(name for variable in variables for name in variable.columns))
        levels = {name: self.levels[key] for name in names if (key := Variable.column(name)) in self.levels}
        options = replace(self.read, sheet=None, drop=(), categorical=KnownLevels(levels))
        table = open_table(as_table(data, self.positional), options)
        for name in (name for offset in self.parsed.offsets for name in offset.columns):
            try:
                table.resolve(name)
            except RegselectError:
                raise RegselectError(f"The model has an offset, so the new rows need the column {name!r}.") from None
        while True:
            with suppress(Reinterpreted):
                (chunk,) = ChunkReader(table, names, gathered=True)
                return replace(chunk, columns={name: chunk.columns[table.resolve(name)] for name in names})


def _inputs(formula: Formula) -> list[Variable]:
    """The variables that a prediction needs."""
    absorbed = (variable for term in formula.absorbed for variable in term)
    return list(dict.fromkeys([*formula.variables, *formula.offsets, *absorbed]))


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
