"""The ways into a design: a formula and a table, X and y, or several formulas."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from regselect.design.assembly import assemble, extreme_and_constant, joint_triangle, with_exact_aliases
from regselect.design.design import Design
from regselect.design.encoding.coding import slices
from regselect.design.inputs import array_names, as_array, as_table, as_vector, fresh_name, name_of
from regselect.design.notes import alias_notes, no_rows
from regselect.design.request import Request
from regselect.design.rows import CheckedRows, HeldRows, Rows
from regselect.design.scanning.passes import COPIED_CELLS, Scan, scan
from regselect.design.scanning.plan import Plan
from regselect.design.scanning.screening import count_range, response_kind
from regselect.design.scanning.summary import check_size
from regselect.design.specification import Specification
from regselect.errors import RegselectError
from regselect.layout import Layout
from regselect.qr import Triangle

_DEFAULT = Specification()


def build_design(formula_or_x: Any, data_or_y: Any, spec: Specification = _DEFAULT) -> Design:
    """Read the data once and reduce it."""
    has_x = formula_or_x is not None and not isinstance(formula_or_x, str)
    if (formula_or_x is None) == (spec.response is None):
        raise RegselectError("Give either a formula, or X and y, or the name of the response.")
    if has_x and isinstance(data_or_y, str):
        raise RegselectError("Put the formula first and the data second, as in ('y ~ .', data), or pass X and y.")
    if data_or_y is None:
        raise RegselectError("y is missing. Pass it after X." if has_x else "The data is missing. Pass it second.")
    if has_x and (design := _of_arrays(formula_or_x, data_or_y, spec)):
        return design

    request = Request(as_table(formula_or_x if has_x else data_or_y), spec)
    if isinstance(formula_or_x, str):
        formula = request.parse(formula_or_x)
    else:
        formula = request.all_columns(data_or_y if has_x else None)
    scanned = _scan(request, request.plan([formula]))
    return assemble(request, scanned, scanned.plan.first)


@dataclass(frozen=True, eq=False)
class Rivals:
    """Several formulas on the same rows."""

    designs: tuple[Design, ...]  # one for each formula
    triangle: Triangle | None  # of all their columns, if they share response and offsets and absorb nothing
    columns: tuple[np.ndarray, ...] = ()  # where each design's columns are in that triangle's X


def build_rivals(formulas: Sequence[str], data: Any, spec: Specification = _DEFAULT) -> Rivals:
    """A design for each formula, on the rows that are complete for all of them."""
    if isinstance(formulas, str) or not len(formulas) or not all(isinstance(text, str) for text in formulas):
        raise RegselectError("Give the models as a list of formulas, such as ['y ~ a', 'y ~ a + b'].")
    request = Request(as_table(data), spec)
    parsed = list(map(request.parse, formulas))
    shared = _scan(request, request.plan(parsed))
    plan = shared.plan
    if len({(f.response, f.failures, frozenset(f.offsets), frozenset(f.absorbed)) for f in parsed}) > 1:
        scans = [_scan(request, replace(plan, formulas=(f,), others=plan.formulas)) for f in plan.formulas]
        return Rivals(tuple(assemble(request, own, own.plan.first) for own in scans), None)

    designs = tuple(assemble(request, shared, formula) for formula in plan.formulas)
    return Rivals(designs, None) if plan.absorbed else Rivals(designs, *joint_triangle(request, shared, designs))


def _scan(request: Request, plan: Plan) -> Scan:
    scanned = scan(request.table, request.arrays, plan, request.spec.threads)
    if not scanned.summary.n_used:
        raise no_rows(scanned.summary)
    return scanned


def _of_arrays(x: Any, y: Any, spec: Specification) -> Design | None:
    """The short way, for an array that is its own design matrix. None if anything needs the long way."""
    x = as_array(x)
    if x is None or x.ndim != 2 or x.dtype.kind not in "fiub" or spec.read != _DEFAULT.read:
        return None
    extras = spec.offset, spec.trials, spec.unit, spec.time
    if isinstance(spec.weights, str) or spec.cluster or spec.absorb or any(extra is not None for extra in extras):
        return None
    response, y = name_of(y), as_vector(y, "y", x, factor=True)
    weights = None if spec.weights is None else as_vector(spec.weights, "weights", x)
    names = array_names(x.shape[1])
    if len(x) < 2 or len(y) != len(x) or y.dtype.kind != "f" or not spec.named_terms.issubset(names):
        return None
    if weights is not None and not (len(weights) == len(x) and weights.min() > 0):
        return None
    check_size(*x.shape)
    precisions = _array_precisions(x)
    borrowed = x.size > COPIED_CELLS
    x = x if borrowed else x.astype(np.float64)

    triangle = Triangle.of(x, y, weights)
    extreme, constant = extreme_and_constant(triangle)
    if extreme.any() or constant[-1] or (spec.intercept and constant.any()):
        return None
    kept, requires = spec.constraints(names, {}, lambda text: [])
    layout = Layout(np.arange(len(names)), len(names), bool(spec.intercept), kept, requires)
    source: Iterable[Rows] = HeldRows(Rows(x, y, weights, pd.RangeIndex(len(y))))
    if borrowed:
        source = CheckedRows(source, triangle)
    triangle, source = with_exact_aliases(triangle, source, precisions)
    notes = alias_notes(triangle, layout, names, names)
    response, kind = fresh_name(response, names), response_kind(*count_range(y))
    return Design(response, names, names, triangle, layout, notes, response_kind=kind, _source=source)


def _array_precisions(x: np.ndarray) -> np.ndarray:
    """How finely each column was stored, if that is less than double precision. Whole numbers are exact."""
    if x.dtype.kind != "f" or x.dtype.itemsize >= 8:
        return np.zeros(x.shape[1])
    eps = float(np.finfo(x.dtype).eps)
    exact = np.abs(x[0]) * eps <= 1
    for rows in (slice(1), *slices(*x.shape)):
        if exact.any():
            exact &= (x[rows] == np.rint(x[rows])).all(axis=0)
    return np.where(exact, 0.0, eps)
