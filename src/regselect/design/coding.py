"""From terms to columns of X.

A term spans the products of its numbers with the indicators of its cells, whatever else is in the model. Its own
columns are only those that the intercept and its parents do not span already, since it never enters without them.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from regselect.design.values import Cell, Values
from regselect.formula.terms import Formula, Term, Variable
from regselect.qr.reduction import BLOCK_ROWS

Column = tuple[Term, Cell, int]  # some variables, a level of each factor among them, and which product of the numbers
References = Mapping[Variable, object]  # the reference level of each factor


class Piece(NamedTuple):
    """Some of a term's variables, multiplied."""

    variables: Term
    factors: Term = ()
    reduced: frozenset[Variable] = frozenset()  # the factors whose reference level gets no column

    def own(self, cells: list[Cell], references: References) -> list[Cell]:
        """The cells that get columns. There is always one, so that no term is without columns."""
        if not self.reduced:
            return cells
        skipped = [(at, references[factor]) for at, factor in enumerate(self.factors) if factor in self.reduced]
        return [cell for cell in cells if all(cell[at] != level for at, level in skipped)] or cells[:1]


class Block(NamedTuple):
    """Neighbouring columns of X: `width` products of numbers for each cell."""

    piece: Piece
    cells: list[Cell]
    width: int

    @classmethod
    def of(cls, piece: Piece, cells: list[Cell], widths: Mapping[Variable, int]) -> "Block":
        return cls(piece, cells, prod([widths.get(variable, 1) for variable in piece.variables]))

    @property
    def size(self) -> int:
        return len(self.cells) * self.width

    def columns(self) -> list[Column]:
        return [(self.piece.variables, cell, k) for cell in self.cells for k in range(self.width)]

    def names(self, widths: Mapping[Variable, int]) -> Iterator[str]:
        variables, factors, reduced = self.piece
        if self.width == 1 and not factors:
            yield ":".join([variable.name for variable in variables])
            return
        shape = [widths.get(variable, 1) for variable in variables]
        for cell in self.cells:
            levels = dict(zip(factors, cell, strict=True))
            for positions in product(*map(range, shape)):
                yield ":".join(
                    f"{variable.name}[{'T.' * (variable in reduced)}{label(levels[variable])}]"
                    if variable in factors
                    else variable.name + f"[{position + 1}]" * (width > 1)
                    for variable, position, width in zip(variables, positions, shape, strict=True)
                )


def label(level: object) -> str:
    """A level as text, the same for 4, 4.0 and "4"."""
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


def pieces_of(formula: Formula, categorical: Mapping[Variable, object]) -> Iterator[tuple[int, Piece]]:
    """Each term's number with each of its pieces."""
    for number, term in enumerate(formula.terms):
        factors = [variable for variable in term if variable in categorical] if categorical else []
        if not factors:
            yield number, Piece(term)
            continue
        numbers = set(term).difference(factors)
        parents = [set(formula.terms[parent]) for parent in formula.parents.get(number, ())]
        parents += [set()] * formula.intercept
        covered = [parent - numbers for parent in parents if numbers <= parent]
        for coding in _uncovered(factors, covered):
            variables = tuple(variable for variable in term if variable in coding or variable in numbers)
            reduced = frozenset(factor for factor in coding if coding[factor])
            yield number, Piece(variables, tuple(factor for factor in factors if factor in coding), reduced)


def _uncovered(factors: list[Variable], covered: list[set[Variable]]) -> Iterator[dict[Variable, bool]]:
    """Codings, as {factor: whether it is reduced}, that span the cells of the factors given the covered margins."""
    if not covered:
        yield dict.fromkeys(factors, False)
    elif not any(margin.issuperset(factors) for margin in covered):
        first, *rest = factors
        with_first = [margin - {first} for margin in covered if first in margin]
        if all(any(margin - {first} <= other for other in with_first) for margin in covered):
            yield from ({first: False} | coding for coding in _uncovered(rest, with_first))
        else:
            yield from _uncovered(rest, [margin - {first} for margin in covered])
            yield from ({first: True} | coding for coding in _uncovered(rest, with_first))


def slices(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Runs of rows whose part of X takes a few megabytes."""
    step = max(BLOCK_ROWS * max(1, 256 // (n_columns + 1)), n_columns + 2)
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def expand(values: Values, blocks: Sequence[Block]) -> Iterator[tuple[slice | np.ndarray, np.ndarray]]:
    """X for the used rows, a run at a time, each with its positions in the chunk."""
    if not values.n_used:
        return
    steps = []
    n_columns = 0
    for block in blocks:
        numbers = [values.numbers[v] for v in block.piece.variables if v not in block.piece.factors]
        indicators = None
        if block.piece.factors:
            cell_of_row, cells = values.cells(block.piece.factors)
            found = {cell: number for number, cell in enumerate(cells)}
            wanted = np.array([[found.get(cell, -1)] for cell in block.cells], dtype=cell_of_row.dtype)
            indicators = cell_of_row, wanted
        steps.append((slice(n_columns, n_columns := n_columns + block.size), numbers, indicators))

    for rows in slices(values.n_used, n_columns):
        positions = values.positions(rows)
        x = np.empty((n_columns, rows.stop - rows.start))
        for columns, numbers, indicators in steps:
            parts = [matrix[:, positions] for matrix in numbers]
            if indicators:
                parts.insert(0, indicators[0][rows] == indicators[1])
            x[columns] = reduce(_products, parts)
        yield positions, x.T


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each row of the first times each row of the second."""
    with np.errstate(all="ignore"):  # an overflow is found in the factor
        return (first[:, None] * second).reshape(-1, first.shape[1])
