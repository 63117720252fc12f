"""The finished coding of a formula, which turns any rows into X: new ones, or the fitting data again."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from regselect.data import KnownLevels, ReadOptions, Reinterpreted, listed, open_table
from regselect.design.coding import Block, Piece, expand, label
from regselect.design.feed import Chunk, Feed
from regselect.design.inputs import as_table
from regselect.design.values import Cell, Learned, Values
from regselect.errors import RegselectError
from regselect.formula.terms import Formula, Term, Variable, spell


@dataclass(frozen=True, eq=False)
class Encoder:
    formula: Formula
    blocks: list[Block]
    term_of_block: Sequence[int]
    read: ReadOptions
    positional: Sequence[str]  # the names of a bare array's columns
    learned: Learned = field(default_factory=dict)
    levels: dict[Variable, list[Hashable]] = field(default_factory=dict)
    cells: dict[Term, list[Cell]] = field(default_factory=dict)

    @classmethod
    def of_columns(cls, response: str, names: Sequence[str], intercept: bool) -> Self:
        """For an X whose columns are its terms."""
        formula = Formula.of_columns(response, names, intercept)
        blocks = [Block(Piece(term), [()], 1) for term in formula.terms]
        return cls(formula, blocks, range(len(names)), ReadOptions(), names)

    def spell(self, terms: Iterable[int]) -> str:
        """Formula text that refits these terms, even without the option that made a column of numbers a factor."""

        def text(variable: Variable) -> str:
            declared = variable.code is None and variable.name.casefold() in map(str.casefold, self.read.categorical)
            return f"C({variable.text})" if declared else variable.text

        written = [":".join(map(text, self.formula.terms[term])) for term in terms]
        return spell(self.formula.response.text, written, self.formula.intercept)

    def matrix(self, data: Any, terms: Iterable[int]) -> tuple[pd.Index, np.ndarray]:
        """See `Design.matrix`."""
        wanted = set(terms)
        variables = list(dict.fromkeys(variable for term in sorted(wanted) for variable in self.formula.terms[term]))
        in_use = [term in wanted for term in self.term_of_block]
        blocks = [block for block, used in zip(self.blocks, in_use, strict=True) if used]
        filled = np.repeat(in_use, [block.size for block in self.blocks]).astype(bool)

        values = Values(self._read(data, variables), variables, self.learned)
        self._check(values, blocks)
        x = np.zeros((len(values.chunk.index), len(filled)), order="F")
        part = np.full((len(x), np.count_nonzero(filled)), np.nan, order="F")
        for rows, expanded in expand(values, blocks):
            part[rows] = expanded
        x[:, filled] = part
        return values.chunk.index, x

    def _check(self, values: Values, blocks: list[Block]) -> None:
        """Refuse rows that the fitting data says nothing about."""
        for variable in values.factors:
            if (variable,) not in self.cells:
                raise RegselectError(f"{variable.name!r} was numeric in the fitting data. Give numbers here too.")
        for factors in [*zip(values.factors), *(block.piece.factors for block in blocks if block.piece.factors[1:])]:
            if values.n_used and (unseen := set(values.cells(factors)[1]).difference(self.cells[factors])):
                raise _unseen(factors, min(unseen, key=str), self.cells[factors])

    def _read(self, data: Any, variables: list[Variable]) -> Chunk:
        """The columns that the variables need, typed as they were in the fitting data."""
        names = list(dict.fromkeys(name for variable in variables for name in variable.columns))
        levels = {name: self.levels[key] for name in names if (key := Variable.column(name)) in self.levels}
        options = replace(self.read, sheet=None, drop=(), categorical=KnownLevels(levels))
        table = open_table(as_table(data, self.positional), options)
        while True:
            with suppress(Reinterpreted):
                (chunk,) = Feed(table, names, whole=True)
                return replace(chunk, columns={name: chunk.columns[table.resolve(name)] for name in names})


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
