"""From formulas and a table to their designs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from regselect.data import ReadOptions, Table
from regselect.design.coding import Column, pieces_of
from regselect.design.design import Design
from regselect.design.digest import Digest, Request
from regselect.design.encoder import Encoder
from regselect.design.feed import Chunk, Feed
from regselect.design.hierarchy import Rules, marginality
from regselect.design.inputs import fresh_name
from regselect.design.notes import alias_notes, left_out_notes, no_rows, row_notes
from regselect.design.scan import scan
from regselect.design.sources import COPIED_CELLS, TableSource
from regselect.errors import RegselectError
from regselect.formula.terms import Formula
from regselect.qr import Triangle

_LARGEST, _SMALLEST = 1e150, 1e-140  # beyond these, squares overflow or vanish


@dataclass(frozen=True, eq=False)
class Reading:
    """A table after its pass: everything that the designs of a request share."""

    table: Table
    options: ReadOptions
    request: Request  # without the columns that were left out
    whole: Digest
    chunks: Iterable[Chunk]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, options: ReadOptions, request: Request, beside: Mapping[str, np.ndarray]) -> "Reading":
        def feed(request: Request) -> Feed:
            names = [name for name in request.columns if name not in beside]
            return Feed(table, names, beside, whole=not all(variable.row_wise for variable in request.variables))

        whole, left_out, only = scan(feed(request), request)
        if not whole.reduction.n_obs:
            raise no_rows(whole)
        if request.implied:
            roles = {request.weights: "the weights", request.labels: "the clusters"}
            skipped = set(table.columns).difference(variable.name for variable in request.variables)
            left_out |= {name: role for name, role in roles.items() if name in skipped}
        request = request.without(left_out)
        chunks: Iterable[Chunk]
        if only and len(only.index) * len(request.columns) <= COPIED_CELLS:
            chunks = [Chunk(only.index, {name: only.columns[name].copy() for name in request.columns})]
        else:
            chunks = feed(request)
        return cls(table, options, request, whole, chunks, (*table.notes, *left_out_notes(left_out), *row_notes(whole)))

    def triangle(self, columns: list[Column]) -> Triangle:
        return Triangle.finish(self.whole.reduced_to(columns))

    def design(self, formula: Formula, rules: Rules, positional: Sequence[str]) -> tuple[Design, list[Column]]:
        """The design of one of the request's formulas, and what its columns are."""
        whole = self.whole
        categorical = {factors[0]: None for factors in whole.cells}
        numbered = list(pieces_of(formula, categorical))
        term_of_block = [term for term, _ in numbered]
        blocks = whole.blocks([piece for _, piece in numbered])
        columns = [column for block in blocks for column in block.columns()]
        names = _distinct(name for block in blocks for name in block.names(whole.widths))
        triangle = self.triangle(columns)
        check_factor(triangle, (*names, formula.response.name))

        sizes = [block.size for block in blocks]
        term_of = np.repeat(np.array(term_of_block, dtype=np.int64), np.array(sizes, dtype=np.int64))
        layout = rules.layout(formula.names, term_of, formula.intercept, marginality(formula), self._respelt(formula))
        # With no intercept each factor spans the constant. That they share it is no news.
        complete = [b.piece.variables == b.piece.factors and not b.piece.reduced for b in blocks]
        expected = (np.cumsum(sizes) - 1)[complete][1:].tolist() if any(complete) else []
        notes = self.notes + alias_notes(triangle, formula.intercept, term_of, formula.names, names, expected)

        encoder = Encoder(
            formula, blocks, term_of_block, self.options, positional, whole.learned, whole.levels, whole.cells
        )
        source = TableSource(self.chunks, self.request, encoder, borrowed=isinstance(self.chunks, Feed))
        factors = tuple(variable.name for variable in formula.variables if variable in categorical)
        return Design(formula.response.name, formula.names, names, triangle, layout, source, notes, factors), columns

    def _respelt(self, formula: Formula) -> Callable[[str], list[int]]:
        """Finds terms that are written another way: b:a for a:b, or I(x**2) for I(x^2)."""

        def find(text: str) -> list[int]:
            from regselect.formula.parsing import parse_terms

            numbers = {frozenset(term): number for number, term in enumerate(formula.terms)}
            with suppress(RegselectError, KeyError):
                return [numbers[term] for term in parse_terms(text, self.table)]
            return []

        return find


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    """A column of the data may be called what a coded column is, such as `a[T.b]`."""
    taken: dict[str, None] = {}
    for name in names:
        taken[fresh_name(name, taken)] = None
    return tuple(taken)


def oddities(triangle: Triangle) -> tuple[np.ndarray, np.ndarray]:
    """Which columns of [X y] are out of the range of floating point, and which are constant."""
    sizes = np.abs(triangle.r[:, 1:])
    spread = sizes[1:].max(axis=0, initial=0)
    size = np.maximum(spread, sizes[0])
    return ~(size < _LARGEST) | ((size < _SMALLEST) & (size > 0)), spread <= 1e-16 * size


def check_factor(triangle: Triangle, names: Sequence[str]) -> None:
    extreme, constant = oddities(triangle)
    if extreme.any():
        raise RegselectError(
            f"The values of {names[int(extreme.argmax())]!r} are too large or too small to square. Rescale it."
        )
    if triangle.n_obs == 1:
        raise RegselectError("Only one row can be used, and a regression needs more.")
    if constant[-1]:
        raise RegselectError(
            f"The response {names[-1]!r} is constant in the rows used, so there is nothing to explain. Choose another."
        )
