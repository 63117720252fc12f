"""From the scan of a table to a design."""

from collections.abc import Iterable, Sequence

import numpy as np

from regselect.design.bridge import Formula
from regselect.design.design import Design
from regselect.design.encoding.chunks import ChunkReader
from regselect.design.encoding.coding import ColumnGroup, products_of
from regselect.design.encoding.encoder import Encoder
from regselect.design.inputs import fresh_name
from regselect.design.notes import alias_notes, constant_response, scan_notes
from regselect.design.request import Request
from regselect.design.rows import CheckedRows, Rows, TableRows
from regselect.design.scanning.passes import Scan
from regselect.design.scanning.screening import response_kind
from regselect.errors import RegselectError
from regselect.layout import Layout
from regselect.qr import Triangle

_LARGEST, _SMALLEST = 1e150, 1e-140  # beyond these, squares overflow or vanish


def assemble(request: Request, scan: Scan, formula: Formula) -> Design:
    """The design of one of the scanned formulas."""
    summary = scan.summary
    factors = {crossed[0] for crossed in summary.cells}
    numbered = list(products_of(formula, factors))
    groups = summary.groups([product for _, product in numbered])
    names = _distinct(name for group in groups for name in group.names(summary.widths))
    encoder = Encoder(
        formula,
        groups,
        [term for term, _ in numbered],
        names,
        request.spec.read,
        request.positional(formula),
        summary.states,
        summary.levels,
        {crossed: summary.ordered(crossed) for crossed in summary.cells},
        summary.response_levels,
    )
    triangle = Triangle.finish(summary.reduced_to([key for group in groups for key in group.column_keys]))
    _check(triangle, (*names, formula.response.name), scan)
    source: Iterable[Rows] = TableRows(scan, groups)
    if isinstance(scan.chunks, ChunkReader):
        source = CheckedRows(source, triangle)

    kept, requires = request.constraints.resolve(
        formula.names, formula.needs, lambda text: request.find(text, formula.terms, factors)
    )
    layout = Layout(encoder.term_of, len(formula.terms), formula.intercept, kept, requires)
    notes = scan_notes(request.table.notes, request.roles, scan)
    notes += alias_notes(triangle, layout, formula.names, names, _repeated_constants(groups))
    return Design(
        formula.response.name,
        formula.names,
        names,
        triangle,
        layout,
        notes,
        tuple(variable.name for variable in formula.variables if variable in factors),
        summary.response_levels,
        response_kind(*summary.response_range),
        formula.failures is not None,
        _source=source,
        _encoder=encoder,
    )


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


def _check(triangle: Triangle, names: Sequence[str], scan: Scan) -> None:
    extreme, constant = extreme_and_constant(triangle)
    if extreme.any():
        raise RegselectError(
            f"The values of {names[int(extreme.argmax())]!r} are too large or too small to square. Rescale it."
        )
    if triangle.n_obs == 1:
        raise RegselectError("Only one row can be used, and a regression needs more.")
    if constant[-1] and scan.plan.first.failures is None:  # equal successes can come from different trials
        raise constant_response(names[-1], scan)
