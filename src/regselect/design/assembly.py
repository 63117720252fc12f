"""From the scan of a table to a design."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from regselect.data import listed
from regselect.design.absorbing.absorbed import Absorbed, within
from regselect.design.absorbing.levels import AbsorbedLevels
from regselect.design.design import Design
from regselect.design.encoding.chunks import ChunkReader
from regselect.design.encoding.coding import ColumnGroup, ColumnKey, products_of
from regselect.design.encoding.encoder import Encoder
from regselect.design.inputs import fresh_name
from regselect.design.notes import absorbed_notes, alias_notes, constant_response, scan_notes
from regselect.design.request import Request
from regselect.design.rows import AliasedRows, CheckedRows, HeldRows, Rows, TableRows, gathered
from regselect.design.scanning.passes import Scan
from regselect.design.scanning.screening import response_kind
from regselect.design.scanning.summary import summarise
from regselect.errors import RegselectError
from regselect.formula import Formula
from regselect.layout import Layout
from regselect.qr import Triangle
from regselect.qr.rounding import make_exact

_LARGEST, _SMALLEST = 1e150, 1e-140  # beyond these, squares overflow or vanish


def assemble(request: Request, scan: Scan, formula: Formula) -> Design:
    """The design of one of the scanned formulas."""
    summary, factors = scan.summary, scan.summary.factors
    numbered = list(products_of(formula, factors))
    groups = summary.groups([product for _, product in numbered])
    names = _distinct(name for group in groups for name in group.names(summary.widths))
    triangle, source, absorbed = (_absorbed_rows if formula.absorbed else _plain_rows)(request, scan, groups, names)
    encoder = Encoder(
        formula,
        groups,
        [term for term, _ in numbered],
        names,
        request.table.schema,
        request.positional(formula),
        summary.states,
        {crossed: summary.ordered(crossed) for crossed in summary.cells},
        summary.response_levels,
        absorbed.levels if absorbed else AbsorbedLevels(),
        tuple(map(request.table.resolve, request.spec.read.categorical)),
    ).trimmed()
    kept, requires = request.spec.constraints(
        formula.names, formula.needs, lambda text: request.find(text, formula.terms, factors)
    )
    layout = Layout(encoder.term_of, len(formula.terms), encoder.intercept, kept, requires)
    notes, explained = scan_notes(request.table.notes, request.roles, scan), _repeated_constants(groups)
    if absorbed:
        layout = replace(layout, absorbed_rank=absorbed.rank)
        notes += absorbed_notes(absorbed, layout, formula.names)
        explained += np.flatnonzero(absorbed.constant_columns).tolist()
    return Design(
        formula.response.name,
        formula.names,
        names,
        triangle,
        layout,
        notes + alias_notes(triangle, layout, formula.names, names, explained),
        tuple(variable.name for variable in formula.variables if variable in factors),
        summary.response_levels,
        response_kind(*summary.response_range),
        formula.failures is not None,
        absorbed,
        source,
        encoder,
        partial(_relearned, request, replace(scan, whole=None), formula) if summary.states else None,
    )


def _relearned(request: Request, scan: Scan, formula: Formula, training: np.ndarray) -> Design | None:
    """The design whose transforms learn from the rows at these positions, if that makes any difference."""
    (chunk,) = scan.chunks
    plan = replace(scan.plan, training=np.isin(np.arange(len(chunk)), training))
    summary = summarise(chunk, plan, left_out=(), alone=True)
    if summary.states == scan.summary.states:
        return None
    return assemble(request, replace(scan, summary=summary, whole=chunk if plan.absorbed else None), formula)


def joint_triangle(request: Request, scan: Scan, designs: Sequence[Design]) -> tuple[Triangle, tuple[np.ndarray, ...]]:
    """The triangle of all the designs' columns, and where each design's are in it."""
    keys = [[key for group in design.encoder.groups for key in group.column_keys] for design in designs]
    position = {key: at for at, key in enumerate(dict.fromkeys(key for own in keys for key in own))}
    columns = tuple(np.array([position[key] for key in own], dtype=np.int64) for own in keys)
    triangle = Triangle.finish(scan.summary.reduced_to(list(position)))
    return make_exact(triangle, _precisions(request, scan, list(position)) * _lengths(triangle))[0], columns


def with_exact_aliases(
    triangle: Triangle, source: Iterable[Rows], precisions: np.ndarray
) -> tuple[Triangle, Iterable[Rows]]:
    """The triangle and the rows once relations that hold to the columns' stored precisions are exact."""
    if not precisions.any():
        return triangle, source
    triangle, relations = make_exact(triangle, precisions * _lengths(triangle))
    return triangle, AliasedRows(source, relations) if relations else source


def _plain_rows(
    request: Request, scan: Scan, groups: Sequence[ColumnGroup], names: Sequence[str]
) -> tuple[Triangle, Iterable[Rows], Absorbed | None]:
    keys = [key for group in groups for key in group.column_keys]
    triangle = Triangle.finish(scan.summary.reduced_to(keys))
    _refuse_degenerate(triangle, names, scan)
    source: Iterable[Rows] = TableRows(scan, groups)
    if isinstance(scan.chunks, ChunkReader):
        source = CheckedRows(source, triangle)
    return *with_exact_aliases(triangle, source, _precisions(request, scan, keys)), None


def _absorbed_rows(
    request: Request, scan: Scan, groups: Sequence[ColumnGroup], names: Sequence[str]
) -> tuple[Triangle, Iterable[Rows], Absorbed | None]:
    """As `_plain_rows`, for what the absorbed effects leave of the rows."""
    assert scan.whole is not None
    values = scan.plan.values(scan.whole, scan.summary.states)
    levels, codes = AbsorbedLevels.of(scan.plan.first.absorbed, values)
    rows = gathered(TableRows(replace(scan, chunks=[scan.whole]), groups), values.n_used, len(names))
    with np.errstate(over="ignore", under="ignore"):
        extreme = [not _SMALLEST**2 < v @ v < _LARGEST**2 and v.any() for v in (*rows.x.T, rows.target)]
    _check_range(np.array(extreme), (*names, scan.plan.first.response.name))
    precisions = _precisions(request, scan, [key for group in groups for key in group.column_keys])
    triangle, rows, absorbed = within(rows, levels, codes, TableRows(replace(scan, whole=None), groups), precisions)
    if not rows.y.any():
        raise RegselectError(
            f"The effects of {listed(map(repr, absorbed.names))} explain the response "
            f"{scan.plan.first.response.name!r} entirely, which leaves nothing to fit. Absorb fewer factors."
        )
    _refuse_degenerate(triangle, names, scan)
    return triangle, HeldRows(rows), absorbed


def _precisions(request: Request, scan: Scan, keys: Sequence[ColumnKey]) -> np.ndarray:
    """For each column of X, the share of its length that storing the data may have changed."""
    stored = {name: kind.precision for name, kind in request.table.schema.items() if kind.precision}
    if not stored:
        return np.zeros(len(keys))
    # A column's powers are all computed from the same stored numbers, so rounding cannot be what relates them.
    numeric = (variable for variable in scan.plan.variables if variable not in scan.summary.factors)
    widths = {variable: scan.summary.widths.get(variable, 1) for variable in numeric}
    uses = Counter(name for variable in widths for name in variable.columns * widths[variable])
    precision = {v: max(stored.get(name, 0) if uses[name] == 1 else 0 for name in v.columns) for v in widths}
    return np.array([max(precision.get(variable, 0) for variable in variables) for variables, _, _ in keys], float)


def _lengths(triangle: Triangle) -> np.ndarray:
    return triangle.units(intercept=False)[1:-1]


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    """Names made unique, since a column of the data may be called what a coded column is, such as `a[T.b]`."""
    taken: dict[str, None] = {}
    for name in names:
        taken[fresh_name(name, taken)] = None
    return tuple(taken)


def _repeated_constants(groups: Sequence[ColumnGroup]) -> list[int]:
    """With no intercept each factor spans the constant, so the last column of all but the first is always aliased."""
    complete = [g.product.variables == g.product.factors and not g.product.reduced for g in groups]
    return (np.cumsum([group.size for group in groups]) - 1)[complete][1:].tolist() if any(complete) else []


def extreme_and_constant(triangle: Triangle) -> tuple[np.ndarray, np.ndarray]:
    """Which columns of [X y] are out of the range of floating point, and which are constant."""
    sizes = np.abs(triangle.r[:, 1:])
    spread = sizes[1:].max(axis=0, initial=0)
    size = np.maximum(spread, sizes[0])
    return ~(size < _LARGEST) | ((size < _SMALLEST) & (size > 0)), spread <= 1e-16 * size


def _check_range(extreme: np.ndarray, names: Sequence[str]) -> None:
    if extreme.any():
        raise RegselectError(
            f"The values of {names[int(extreme.argmax())]!r} are too large or too small to square. Rescale it."
        )


def _refuse_degenerate(triangle: Triangle, names: Sequence[str], scan: Scan) -> None:
    response = scan.plan.first.response.name
    extreme, constant = extreme_and_constant(triangle)
    _check_range(extreme, (*names, response))
    if triangle.n_obs == 1:
        raise RegselectError("Only one row can be used, and a regression needs more.")
    if constant[-1] and scan.plan.first.failures is None:  # equal successes can come from different trials
        raise constant_response(response, scan)
