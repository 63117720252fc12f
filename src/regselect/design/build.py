"""The ways into a design: a formula and a table, X and y, or several formulas."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from regselect.data import ReadOptions, Table, open_table
from regselect.design.assembly import Reading, oddities
from regselect.design.design import Design
from regselect.design.digest import Request, check_size
from regselect.design.hierarchy import Names, Rules
from regselect.design.inputs import array_names, as_array, as_table, as_vector, fresh_name, name_of
from regselect.design.notes import alias_notes
from regselect.design.sources import COPIED_CELLS, ArraySource
from regselect.errors import RegselectError
from regselect.formula.terms import Formula
from regselect.qr import Triangle

_AS_IT_IS = ReadOptions()


def build_design(
    formula_or_x: Any,
    data_or_y: Any,
    *,
    keep: Names | None = (),
    requires: Mapping[str, Names] | None = None,
    weights: Any = None,
    intercept: bool = True,
    read: ReadOptions = _AS_IT_IS,
    response: str | None = None,
    labels: Any = None,
) -> Design:
    """Read the data once and reduce it.

    `response` with no formula means `response ~ .`. `weights` and `labels` are each a column's name, which `.` then
    skips, or an array. `labels` plays no part in the fit: it comes back with the rows, to name clusters for instance.
    """
    rules = Rules(keep, requires)
    has_x = formula_or_x is not None and not isinstance(formula_or_x, str)
    if (formula_or_x is None) == (response is None):
        raise RegselectError("Give either a formula, or X and y, or the name of the response.")
    if has_x and isinstance(data_or_y, str):
        raise RegselectError("Put the formula first and the data second, as in ('y ~ .', data), or pass X and y.")
    if data_or_y is None:
        raise RegselectError("y is missing. Pass it after X." if has_x else "The data is missing. Pass it second.")
    if (
        has_x
        and read == _AS_IT_IS
        and (design := _of_arrays(formula_or_x, data_or_y, rules, weights, labels, intercept))
    ):
        return design

    data = as_table(formula_or_x if has_x else data_or_y)
    given = _Given(data, read, weights, labels)
    if isinstance(formula_or_x, str):
        formula = given.parse(formula_or_x)
    else:
        target = given.attach(data_or_y, name_of(data_or_y)) if has_x else given.table.resolve(str(response))
        formula = Formula.of_columns(target, given.others({target}), intercept)
    formula = replace(formula, intercept=formula.intercept and bool(intercept), implied=formula.implied - rules.names)
    reading = given.read([formula])
    return reading.design(reading.request.formulas[0], rules, given.positional(formula))[0]


@dataclass(frozen=True, eq=False)
class Rivals:
    """Several formulas for one response, on the same rows."""

    designs: tuple[Design, ...]  # one for each formula
    triangle: Triangle  # of all their columns together
    columns: tuple[np.ndarray, ...]  # where each design's columns are in that factor's X


def build_rivals(formulas: Sequence[str], data: Any, *, weights: Any = None, read: ReadOptions = _AS_IT_IS) -> Rivals:
    """A design for each formula, on the rows that are complete for all of them."""
    if isinstance(formulas, str) or not len(formulas) or not all(isinstance(text, str) for text in formulas):
        raise RegselectError("Give the models as a list of formulas, such as ['y ~ a', 'y ~ a + b'].")
    given = _Given(as_table(data), read, weights, None)
    first, *others = parsed = list(map(given.parse, formulas))
    for other in others:
        if other.response != first.response:
            raise RegselectError(
                f"The responses {first.response.name!r} and {other.response.name!r} differ, so the models' scores are "
                "on different scales and cannot be compared. Give every formula the same response."
            )
    reading = given.read(parsed)
    positional = given.positional(first)
    designs, columns = zip(*(reading.design(f, Rules(), positional) for f in reading.request.formulas), strict=True)
    position = {column: at for at, column in enumerate(dict.fromkeys(c for own in columns for c in own))}
    places = tuple(np.array([position[column] for column in own], dtype=np.int64) for own in columns)
    return Rivals(designs, reading.triangle(list(position)), places)


class _Given:
    """A table, with the weights and labels that are columns of it or run beside it."""

    def __init__(self, data: Any, options: ReadOptions, weights: Any, labels: Any) -> None:
        self.data, self.options = data, options
        self.table: Table = open_table(data, options)
        self.beside: dict[str, np.ndarray] = {}
        self.weights, self.labels = self._column(weights, "weights", True), self._column(labels, "cluster", False)

    def _column(self, values: Any, name: str, numeric: bool) -> str | None:
        if values is None:
            return None
        return self.table.resolve(values) if isinstance(values, str) else self.attach(values, name, numeric)

    def attach(self, values: Any, name: str, numeric: bool = True) -> str:
        """Run an array beside the table, and return the name that it goes by."""
        fresh = fresh_name(name, {*self.table.columns, *self.beside})
        self.beside[fresh] = as_vector(values, name, self.data, numeric=numeric)
        return fresh

    def others(self, taken: Collection[str] = ()) -> list[str]:
        """The columns that `.` may stand for."""
        return [name for name in self.table.columns if name not in taken and name not in (self.weights, self.labels)]

    def positional(self, formula: Formula) -> list[str]:
        """What the columns of a bare array of new rows are: those of the data, less the response."""
        names = map(str, self.data.columns.tolist()) if isinstance(self.data, pd.DataFrame) else self.table.columns
        return [name for name in names if name not in formula.response.columns]

    def parse(self, text: str) -> Formula:
        from regselect.formula.parsing import parse_formula  # it loads formulaic, which plain columns do not need

        try:
            return parse_formula(text, self.table, self.others())
        except RecursionError:
            raise RegselectError("The formula is nested too deeply. Compute its longest part as a column.") from None

    def read(self, formulas: Sequence[Formula]) -> Reading:
        return Reading.of(self.table, self.options, Request(tuple(formulas), self.weights, self.labels), self.beside)


def _of_arrays(x: Any, y: Any, rules: Rules, weights: Any, labels: Any, intercept: bool) -> Design | None:
    """The short way, for an array that is its own design matrix. None if any of its rows or columns must go."""
    x = as_array(x)
    if x is None or x.ndim != 2 or x.dtype.kind not in "fiub" or isinstance(weights, str) or isinstance(labels, str):
        return None
    response, y = name_of(y), as_vector(y, "y", x)
    weights = None if weights is None else as_vector(weights, "weights", x)
    labels = None if labels is None else as_vector(labels, "cluster", x, numeric=False)
    if len(x) < 2 or any(values is not None and len(values) != len(x) for values in (y, weights, labels)):
        return None
    if (weights is not None and not weights.min() > 0) or (labels is not None and pd.isna(labels).any()):
        return None
    check_size(*x.shape)
    borrowed = x.size > COPIED_CELLS
    x = x if borrowed else x.astype(np.float64)

    triangle = Triangle.of(x, y, weights)
    extreme, constant = oddities(triangle)
    if extreme.any() or constant[-1] or (intercept and constant.any()):
        return None
    names, term_of, intercept = array_names(x.shape[1]), np.arange(x.shape[1]), bool(intercept)
    response = fresh_name(response, names)
    layout = rules.layout(names, term_of, intercept, {})
    source = ArraySource(x, y, weights, labels, response, intercept, borrowed)
    return Design(
        response, names, names, triangle, layout, source, alias_notes(triangle, intercept, term_of, names, names)
    )
