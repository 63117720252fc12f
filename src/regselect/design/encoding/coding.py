"""From terms to columns of X.

A cell is a combination of levels of a term's factors. The term spans the indicator of each cell times its numeric
variables. It never enters a model without the intercept and its parents, so it gets columns only for what they lack.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import reduce
from math import prod
from typing import NamedTuple

import numpy as np

from regselect.design.encoding.values import Cell, Values
from regselect.formula import Formula, Term, Variable, label
from regselect.qr.reduction import BLOCK_ROWS

ColumnKey = tuple[Term, Cell, int]  # some variables, a level of each factor among them, and which product of numbers
References = Mapping[Variable, object]  # the reference level of each factor


class Product(NamedTuple):
    """Some of a term's variables, multiplied. Most terms are one product; `a:b` without `a` and `b` is two."""

    variables: Term
    factors: Term = ()
    reduced: frozenset[Variable] = frozenset()  # the factors whose reference level gets no column

    def coded_cells(self, cells: list[Cell], references: References) -> list[Cell]:
        """The cells that get columns. There is always one, so that no term is without columns."""
        if not self.reduced:
            return cells
        skipped = [(at, references[factor]) for at, factor in enumerate(self.factors) if factor in self.reduced]
        return [cell for cell in cells if all(cell[at] != level for at, level in skipped)] or cells[:1]


class ColumnGroup(NamedTuple):
    """Neighbouring columns of X: `width` products of numbers for each cell."""

    product: Product
    cells: list[Cell]
    width: int

    @classmethod
    def of(cls, product: Product, cells: list[Cell], widths: Mapping[Variable, int]) -> "ColumnGroup":
        return cls(product, cells, prod([widths.get(variable, 1) for variable in product.variables]) if widths else 1)

    @property
    def size(self) -> int:
        return len(self.cells) * self.width

    @property
    def column_keys(self) -> list[ColumnKey]:
        return [(self.product.variables, cell, k) for cell in self.cells for k in range(self.width)]

    def names(self, widths: Mapping[Variable, int]) -> Iterator[str]:
        variables, factors, reduced = self.product
        if self.width == 1 and not factors:
            yield ":".join([variable.name for variable in variables])
            return

        def suffix(variable: Variable, levels: Mapping[Variable, object], position: int) -> str:
            if variable in levels:
                return f"[{'T.' if variable in reduced else ''}{label(levels[variable])}]"
            return f"[{position + 1}]" if widths.get(variable, 1) > 1 else ""

        shape = [widths.get(variable, 1) for variable in variables]
        for cell in self.cells:
            levels = dict(zip(factors, cell, strict=True))
            for positions in itertools.product(*map(range, shape)):
                yield ":".join(
                    variable.name + suffix(variable, levels, position)
                    for variable, position in zip(variables, positions, strict=True)
                )


def products_of(formula: Formula, categorical: Collection[Variable]) -> Iterator[tuple[int, Product]]:
    """Each term's number with each of its products."""
    for number, term in enumerate(formula.terms):
        factors = [variable for variable in term if variable in categorical] if categorical else []
        if not factors:
            yield number, Product(term)
            continue
        if len(factors) == len(term) and term in formula.absorbed:
            continue  # the effects stand for its columns
        numbers = set(term).difference(factors)
        parents = [set(formula.terms[parent]) for parent in formula.parents.get(number, ())]
        if formula.intercept:
            parents.append(set())
        covered = [parent - numbers for parent in parents if numbers <= parent]
        for coding in _uncovered(factors, covered):
            variables = tuple(variable for variable in term if variable in coding or variable in numbers)
            reduced = frozenset(factor for factor in coding if coding[factor])
            yield number, Product(variables, tuple(factor for factor in factors if factor in coding), reduced)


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


def expand(values: Values, groups: Sequence[ColumnGroup]) -> Iterator[tuple[slice | np.ndarray, np.ndarray]]:
    """X for the used rows, a run at a time, each with its positions in the chunk."""
    if not values.n_used:
        return
    steps = []
    n_columns = 0
    for group in groups:
        numbers = [values.numbers[v] for v in group.product.variables if v not in group.product.factors]
        indicators = None
        if group.product.factors:
            cell_of_row, cells = values.cells(group.product.factors)
            found = {cell: number for number, cell in enumerate(cells)}
            wanted = np.array([[found.get(cell, -1)] for cell in group.cells], dtype=cell_of_row.dtype)
            indicators = cell_of_row, wanted
        steps.append((slice(n_columns, n_columns := n_columns + group.size), numbers, indicators))

    for rows in slices(values.n_used, n_columns):
        positions = values.positions(rows)
        x = np.empty((n_columns, rows.stop - rows.start))
        for columns, numbers, indicators in steps:
            parts = [matrix[:, positions] for matrix in numbers]
            if indicators:
                parts.insert(0, indicators[0][rows] == indicators[1])
            x[columns] = reduce(_row_products, parts)
        yield positions, x.T


def _row_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each row of the first times each row of the second."""
    with np.errstate(all="ignore"):  # an overflow is found in the triangle
        return (first[:, None] * second).reshape(-1, first.shape[1])
