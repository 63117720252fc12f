"""All that is kept of some rows. Each chunk is digested on its own, and digests add up."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from regselect.design.census import CONSTANT, Tally, faults
from regselect.design.coding import Block, Column, Piece, expand, pieces_of
from regselect.design.feed import Chunk, merge_levels
from regselect.design.values import Cell, Learned, Values, check_levels, too_wide
from regselect.errors import RegselectError
from regselect.formula.terms import Formula, Term, Variable
from regselect.limits import MAX_FACTOR_CELLS, MAX_LEVELS, MAX_TERMS
from regselect.qr import Reduction


@dataclass(frozen=True, eq=False)
class Request:
    """Formulas for one response that share their rows, and the columns that go with the rows."""

    formulas: tuple[Formula, ...]
    weights: str | None = None
    labels: str | None = None

    @property
    def response(self) -> Variable:
        return self.formulas[0].response

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(dict.fromkeys([self.response, *(v for formula in self.formulas for v in formula.variables)]))

    @cached_property
    def columns(self) -> list[str]:
        names = [name for variable in self.variables for name in variable.columns] + [self.weights, self.labels]
        return [name for name in dict.fromkeys(names) if name is not None]

    @cached_property
    def implied(self) -> list[str]:
        """The columns in use that no formula asks for by name."""
        bare = [(v.name, v.name in f.implied) for f in self.formulas for v in f.variables if v.code is None]
        named = {name for name, implied in bare if not implied}
        return list(dict.fromkeys(name for name, _ in bare if name not in named))

    @property
    def intercept(self) -> bool:
        return all(formula.intercept for formula in self.formulas)

    def without(self, names: Collection[str]) -> "Request":
        return replace(self, formulas=tuple(formula.without(names) for formula in self.formulas)) if names else self

    def values(self, chunk: Chunk, learned: Learned) -> Values:
        values = Values(chunk, self.variables, learned, self.weights)
        if len(values.numbers.get(self.response, ())) != 1:
            raise RegselectError(
                f"The response {self.response.name!r} is text or a factor. Choose a numeric column, or code it as one."
                if self.response in values.factors
                else f"The response {self.response.name!r} has several columns. Give one."
            )
        if self.labels is not None and pd.isna(chunk.columns[self.labels][values.positions(slice(None))]).any():
            raise RegselectError(f"{self.labels!r} is missing in some rows. Fill it in, or remove those rows.")
        return values


@dataclass(eq=False)
class Digest:
    """Some rows, reduced."""

    tallies: dict[str, Tally]  # of the implied columns
    left_out: Collection[str]  # the implied columns that played no part
    n_rows: int
    n_weightless: int
    missing: Counter[str]  # how many rows lack each variable
    learned: Learned
    widths: dict[Variable, int] = field(default_factory=dict)  # of the numeric variables
    levels: dict[Variable, list[Hashable]] = field(default_factory=dict)  # in order; some may not occur
    cells: dict[Term, list[Cell]] = field(default_factory=dict)  # those that occur, for each set of crossed factors
    columns: list[Column] = field(default_factory=list)
    reduction: Reduction = field(default_factory=lambda: Reduction.empty(0))

    def __add__(self, other: "Digest") -> "Digest":
        levels = {v: merge_levels(self.levels.get(v, []), other.levels.get(v, [])) for v in self.levels | other.levels}
        cells = {
            factors: list(dict.fromkeys(self.cells.get(factors, []) + other.cells.get(factors, [])))
            for factors in self.cells | other.cells
        }
        for factors in cells:
            if len(factors) == 1:
                check_levels(factors[0], len(cells[factors]))
        columns = list(dict.fromkeys(self.columns + other.columns))
        check_size(self.reduction.n_obs + other.reduction.n_obs, len(columns))
        return Digest(
            {name: tally + other.tallies[name] for name, tally in self.tallies.items()},
            self.left_out,
            self.n_rows + other.n_rows,
            self.n_weightless + other.n_weightless,
            self.missing + other.missing,
            self.learned,
            self.widths | other.widths,
            {v: order if (v,) in cells else order[:MAX_LEVELS] for v, order in levels.items()},
            cells,
            columns,
            self.reduced_to(columns).joined(other.reduced_to(columns)),
        )

    def reduced_to(self, columns: list[Column]) -> Reduction:
        """The reduction with these columns of X. One for a cell that did not occur here is zero."""
        if columns == self.columns:
            return self.reduction
        position = {column: at for at, column in enumerate(self.columns)}
        return self.reduction.take([position.get(column, -1) for column in columns])

    def blocks(self, pieces: Sequence[Piece]) -> list[Block]:
        """The pieces' columns, in the order of the levels. The first level that occurs is the reference."""
        ranks = {variable: {level: at for at, level in enumerate(order)} for variable, order in self.levels.items()}

        def ordered(factors: Term) -> list[Cell]:
            if not factors:
                return [()]
            orders = [ranks[factor] for factor in factors]
            return sorted(self.cells[factors], key=lambda cell: list(map(dict.get, orders, cell))[::-1])

        references = {factors[0]: ordered(factors)[0][0] for factors in self.cells if len(factors) == 1}
        return [Block.of(piece, piece.own(ordered(piece.factors), references), self.widths) for piece in pieces]


def digest(chunk: Chunk, request: Request, left_out: Collection[str] | None = None, alone: bool = False) -> Digest:
    """Reduce a chunk without the columns in `left_out`, which by default this chunk decides.

    Unless the chunk is `alone` every level gets a column, since another chunk may bring the reference level.
    """
    tallies = {name: Tally.of(chunk.columns[name]) for name in request.implied}
    if left_out is None:
        left_out = _likely_faults(chunk, tallies, request.intercept, alone)
    request = request.without(left_out)
    learned: Learned = {}
    values = request.values(chunk, learned)
    result = Digest(tallies, left_out, len(chunk.index), values.n_weightless, values.missing, learned)
    if not values.n_used:
        return result

    pieces = _distinct_pieces(request, values, alone)
    result.widths = {variable: len(numbers) for variable, numbers in values.numbers.items()}
    _record_cells(result, request, pieces, values)
    blocks = result.blocks(pieces)
    n_columns = sum(block.size for block in blocks)
    check_size(values.n_used, n_columns)
    result.columns = [column for block in blocks for column in block.columns()]

    result.reduction = Reduction.empty(n_columns)
    y, weights = values.numbers[request.response][0], values.weights
    for rows, x in expand(values, blocks):
        result.reduction = result.reduction.with_rows(x, y[rows], None if weights is None else weights[rows])
    return result


def _likely_faults(chunk: Chunk, tallies: dict[str, Tally], intercept: bool, alone: bool) -> set[str]:
    """A column that is constant so far often varies later. If it costs no rows, carrying it does no harm."""
    return {
        name
        for name, fault in faults(tallies, intercept).items()
        if alone or fault != CONSTANT or pd.isna(chunk.columns[name]).any()
    }


def _distinct_pieces(request: Request, values: Values, reduced: bool) -> list[Piece]:
    """Each product of variables once, with every column that some term needs of it."""
    pieces: dict[Term, Piece] = {}
    for formula in request.formulas:
        for _, piece in pieces_of(formula, values.factors):
            earlier = pieces.setdefault(piece.variables, piece)
            if earlier.reduced:
                pieces[piece.variables] = piece._replace(
                    reduced=earlier.reduced & (piece.reduced if reduced else set())
                )
    return list(pieces.values())


def _record_cells(result: Digest, request: Request, pieces: list[Piece], values: Values) -> None:
    """Note the levels of each factor, and of each text column that a variable is made from; then their cells."""
    for variable, factor in values.factors.items():
        result.cells[variable,] = values.cells((variable,))[1]
        many = len(factor.categories) > MAX_LEVELS
        result.levels[variable] = (
            [level for (level,) in result.cells[variable,]] if many else factor.categories.tolist()
        )
    for name in {name for variable in request.variables if variable.code for name in variable.columns}:
        if isinstance(column := values.chunk.columns[name], pd.Categorical):
            result.levels.setdefault(Variable.column(name), column.categories[:MAX_LEVELS].tolist())
    n_cells = 0
    for piece in pieces:
        if len(piece.factors) > 1:
            result.cells[piece.factors] = values.cells(piece.factors)[1]
            if (n_cells := n_cells + len(result.cells[piece.factors])) > 2 ** len(piece.factors) * MAX_TERMS:
                raise too_wide()


def check_size(n_rows: int, n_columns: int) -> None:
    if n_columns > MAX_TERMS:
        raise too_wide()
    if min(n_rows, n_columns) * n_columns > MAX_FACTOR_CELLS:
        raise RegselectError(
            f"{n_columns:,} columns with {n_rows:,} rows are past the limit of {MAX_FACTOR_CELLS:,} for "
            "min(rows, columns) × columns. Use fewer terms, or group the levels of factors."
        )
