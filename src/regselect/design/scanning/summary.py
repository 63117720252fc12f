"""All that is kept of some rows. Each chunk is summarised on its own, and summaries add up."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from regselect.data import Chunk
from regselect.design.encoding.chunks import merge_levels
from regselect.design.encoding.coding import ColumnGroup, ColumnKey, Product, expand, products_of
from regselect.design.encoding.values import Cell, States, Values, check_levels, too_wide
from regselect.design.scanning.plan import Plan
from regselect.design.scanning.screening import CONSTANT, Profile, count_range, faults, looks_like_identifier
from regselect.errors import RegselectError
from regselect.formula import Term, Variable
from regselect.limits import MAX_FACTOR_CELLS, MAX_LEVELS, MAX_TERMS
from regselect.qr import Reduction


class NeedsAllRows(Exception):
    """The response is a factor, and no single chunk shows which of its levels counts as 1."""


@dataclass(eq=False)
class Summary:
    """The counts, the levels and the QR reduction of some rows."""

    profiles: dict[str, Profile]  # of the columns that `.` brought in
    left_out: Collection[str]  # those of them that played no part
    identifiers: list[str]  # those of them that are numbers but look like identifiers, in the first chunk
    n_rows: int
    n_used: int
    dropped: Counter[str]  # as in `Values`
    missing: Counter[str]
    states: States
    response_levels: tuple[str, ...] | None = None
    response_range: tuple[float, float] = (np.inf, -np.inf)  # as `count_range` gives it
    factors: frozenset[Variable] = frozenset()
    widths: dict[Variable, int] = field(default_factory=dict)  # of the variables with several columns
    levels: dict[Variable, list[Hashable]] = field(default_factory=dict)  # in order; some may not occur
    cells: dict[Term, list[Cell]] = field(default_factory=dict)  # those that occur, for each set of crossed factors
    keys: list[ColumnKey] = field(default_factory=list)  # of the columns of X in the reduction
    reduction: Reduction = field(default_factory=lambda: Reduction.empty(0))

    def __add__(self, other: "Summary") -> "Summary":
        levels = {v: merge_levels(self.levels.get(v, []), other.levels.get(v, [])) for v in self.levels | other.levels}
        cells = {
            factors: list(dict.fromkeys(self.cells.get(factors, []) + other.cells.get(factors, [])))
            for factors in self.cells | other.cells
        }
        for factors in cells:
            if len(factors) == 1:
                check_levels(factors[0], len(cells[factors]))
        keys = list(dict.fromkeys(self.keys + other.keys))
        check_size(self.n_used + other.n_used, len(keys))
        ends = list(zip(self.response_range, other.response_range, strict=True))
        return replace(
            self,
            profiles={name: profile + other.profiles[name] for name, profile in self.profiles.items()},
            n_rows=self.n_rows + other.n_rows,
            n_used=self.n_used + other.n_used,
            dropped=self.dropped + other.dropped,
            missing=self.missing + other.missing,
            response_range=(min(ends[0]), max(ends[1])),
            factors=self.factors | other.factors,
            widths=self.widths | other.widths,
            levels=levels,
            cells=cells,
            keys=keys,
            reduction=self.reduced_to(keys).joined(other.reduced_to(keys)),
        )

    def reduced_to(self, keys: list[ColumnKey]) -> Reduction:
        """The reduction with these columns of X. One for a cell that did not occur here is zero."""
        if keys == self.keys:
            return self.reduction
        position = {key: at for at, key in enumerate(self.keys)}
        return self.reduction.take([position.get(key, -1) for key in keys])

    def groups(self, products: Sequence[Product]) -> list[ColumnGroup]:
        """The products' columns, in the order of the levels. The first level that occurs is the reference."""
        references = {factors[0]: self.ordered(factors)[0][0] for factors in self.cells if len(factors) == 1}
        return [
            ColumnGroup.of(p, p.coded_cells(self.ordered(p.factors), references) if p.factors else [()], self.widths)
            for p in products
        ]

    def ordered(self, factors: Term) -> list[Cell]:
        """The cells that occur, with the first factor's level changing fastest."""
        ranks = [{level: at for at, level in enumerate(self.levels[factor])} for factor in factors]
        return sorted(self.cells[factors], key=lambda cell: list(map(dict.get, ranks, cell))[::-1])


def summarise(chunk: Chunk, plan: Plan, left_out: Collection[str] | None = None, alone: bool = False) -> Summary:
    """Reduce a chunk without the columns in `left_out`, which by default this chunk decides.

    Unless the chunk is `alone` every level gets a column, since another chunk may bring the reference level.
    """
    profiles = {name: Profile.of(chunk.columns[name]) for name in plan.implied}
    if left_out is None:
        left_out = _likely_faults(chunk, profiles, plan.intercept, alone)
    plan = plan.without(left_out)
    with np.errstate(invalid="ignore"):
        identifiers = [name for name in plan.implied if looks_like_identifier(name, chunk.columns[name])]
    states: States = {}
    values = plan.values(chunk, states, fitting=True)
    counts = len(chunk), values.n_used, values.dropped, values.missing
    summary = Summary(profiles, left_out, identifiers, *counts, states)
    if not values.n_used:
        return summary

    plan.periods(chunk)  # only to refuse a time that is repeated or irregular
    y, summary.response_levels = plan.response(values)
    if summary.response_levels and not alone:
        raise NeedsAllRows
    summary.response_range = count_range(y[values.used])
    summary.factors = frozenset(values.factors)
    products = _distinct_products(plan, values, alone)
    summary.widths = {variable: len(numbers) for variable, numbers in values.numbers.items() if len(numbers) > 1}
    _record_cells(summary, products, values)
    groups = summary.groups(products)
    check_size(values.n_used, sum(group.size for group in groups))
    summary.keys = [key for group in groups for key in group.column_keys]

    summary.reduction = Reduction.empty(len(summary.keys))
    if plan.first.absorbed:
        return summary  # the QR has to wait until the effects are taken out
    if (offset := values.offset(plan.first.offsets)) is not None:
        y = y - offset
    for rows, x in expand(values, groups):
        weights = None if values.weights is None else values.weights[rows]
        summary.reduction = summary.reduction.with_rows(x, y[rows], weights)
    return summary


def _likely_faults(chunk: Chunk, profiles: dict[str, Profile], intercept: bool, alone: bool) -> set[str]:
    """A column that is constant so far often varies later, so it is carried along unless that would cost rows."""
    return {
        name
        for name, fault in faults(profiles, intercept).items()
        if alone or fault != CONSTANT or pd.isna(chunk.columns[name]).any()
    }


def _distinct_products(plan: Plan, values: Values, reduce: bool) -> list[Product]:
    """Each product of variables once, with every column that some term needs of it."""
    products: dict[Term, Product] = {}
    for formula in plan.formulas:
        for _, product in products_of(formula, values.factors):
            earlier = products.setdefault(product.variables, product)
            if earlier.reduced:
                shared = earlier.reduced & product.reduced if reduce else frozenset()
                products[product.variables] = product._replace(reduced=shared)
    return list(products.values())


def _record_cells(summary: Summary, products: list[Product], values: Values) -> None:
    """Note the levels of each factor, then the cells of those that are crossed."""
    for variable in dict.fromkeys(factor for product in products for factor in product.factors):
        cells = summary.cells[variable,] = values.cells((variable,))[1]
        declared = values.factors[variable].categories
        summary.levels[variable] = [level for (level,) in cells] if len(declared) > MAX_LEVELS else declared.tolist()
    n_cells = 0
    for product in products:
        if len(product.factors) > 1:
            summary.cells[product.factors] = values.cells(product.factors)[1]
            n_cells += len(summary.cells[product.factors])
            if n_cells > 2 ** len(product.factors) * MAX_TERMS:
                raise too_wide()


def check_size(n_rows: int, n_columns: int) -> None:
    if n_columns > MAX_TERMS:
        raise too_wide()
    if min(n_rows, n_columns) * n_columns > MAX_FACTOR_CELLS:
        raise RegselectError(
            f"{n_columns:,} columns with {n_rows:,} rows are past the limit of {MAX_FACTOR_CELLS:,} for "
            "min(rows, columns) × columns. Use fewer terms, or group the levels of factors."
        )
