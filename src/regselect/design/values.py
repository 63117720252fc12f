"""The values of a formula's variables on one chunk, and which of its rows can be used."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from regselect.design.feed import Chunk
from regselect.errors import RegselectError
from regselect.formula.terms import Term, Variable
from regselect.limits import MAX_LEVELS, MAX_TERMS

Cell = tuple[Hashable, ...]  # a level of each of some factors
Learned = dict[Variable, dict[int, Any]]  # what each variable's transforms took from the fitting data


class Values:
    """A row is used if every variable has a value in it and its weight is not zero."""

    def __init__(self, chunk: Chunk, variables: Iterable[Variable], learned: Learned, weights: str | None = None):
        self.chunk = chunk
        self.numbers: dict[Variable, np.ndarray] = {}  # each is columns × rows
        self.factors: dict[Variable, pd.Categorical] = {}
        self._cells: dict[Term, tuple[np.ndarray, list[Cell]]] = {}

        self.weights = None if weights is None else _checked_weights(chunk, weights)
        counted = None if self.weights is None else self.weights != 0
        gaps = {} if self.weights is None else {str(weights): np.isnan(self.weights)}
        infinite = {}
        with np.errstate(all="ignore"):
            for variable in variables:
                values = _evaluate(variable, chunk, learned, counted)
                if isinstance(values, pd.Categorical):
                    self.factors[variable] = values
                    gaps[variable.name] = values.codes < 0
                    continue
                self.numbers[variable] = values
                if not math.isfinite(values.sum()):
                    gaps[variable.name] = np.isnan(values).any(axis=0)
                    infinite[variable.name] = np.isinf(values).any(axis=0)

        usable = np.ones(len(chunk.index), dtype=bool) if counted is None else counted.copy()
        self.n_weightless = len(usable) - int(np.count_nonzero(usable))
        self.missing = Counter[str]()
        for name, gap in gaps.items():
            if count := np.count_nonzero(gap if counted is None else gap & counted):
                self.missing[name] = int(count)
                usable &= ~gap
        for name, rows in infinite.items():
            if (rows := rows & usable).any():
                where = chunk.row(int(rows.argmax()))
                raise RegselectError(f"{name!r} is infinite in {where}. Correct that value, or mark it as missing.")
        self.n_used = int(np.count_nonzero(usable))
        self._used = None if self.n_used == len(usable) else np.flatnonzero(usable)

    def positions(self, rows: slice) -> slice | np.ndarray:
        """Where in the chunk some of the used rows are."""
        return rows if self._used is None else self._used[rows]

    def cells(self, factors: Term) -> tuple[np.ndarray, list[Cell]]:
        """The combinations of levels that occur in the used rows, and for each such row the number of its own."""
        if factors not in self._cells:
            self._cells[factors] = self._levels(factors[0]) if len(factors) == 1 else self._crossed(factors)
        return self._cells[factors]

    def _levels(self, variable: Variable) -> tuple[np.ndarray, list[Cell]]:
        factor = self.factors[variable]
        codes = factor.codes[self.positions(slice(None))]
        occurs = np.bincount(codes, minlength=len(factor.categories)) > 0
        check_levels(variable, int(occurs.sum()))
        if occurs.all():
            return codes, [(level,) for level in factor.categories.tolist()]
        return (np.cumsum(occurs) - 1).astype(codes.dtype)[codes], [(v,) for v in factor.categories[occurs].tolist()]

    def _crossed(self, factors: Term) -> tuple[np.ndarray, list[Cell]]:
        (outer, heads), (inner, tails) = self.cells(factors[:-1]), self.cells(factors[-1:])
        numbers, pairs = pd.factorize(outer.astype(np.int64) * len(tails) + inner)
        if len(pairs) > MAX_TERMS:
            raise too_wide()
        cells = [heads[pair // len(tails)] + tails[pair % len(tails)] for pair in pairs.tolist()]
        return numbers.astype(np.int16), cells


def check_levels(variable: Variable, count: int) -> None:
    if count > MAX_LEVELS:
        raise RegselectError(
            f"The factor {variable.name!r} has {count:,} levels or more, and the limit is {MAX_LEVELS:,}. "
            "Group its levels, or leave it out."
        )


def too_wide() -> RegselectError:
    return RegselectError(
        f"The terms need more than the limit of {MAX_TERMS:,} columns. Cross fewer factors, or group their levels."
    )


def _evaluate(variable: Variable, chunk: Chunk, learned: Learned, counted: np.ndarray | None) -> Any:
    """A Categorical, or floats as columns × rows."""
    if variable.code is None:
        values = chunk.columns[variable.name]
        if isinstance(values, np.ndarray):
            return values[None]
    else:
        from regselect.formula.evaluation import compute  # it loads formulaic, which plain columns do not need

        values = compute(variable, chunk.columns, learned.setdefault(variable, {}), counted)
        if np.ndim(values) not in (1, 2) or len(values) != len(chunk.index) or 0 in np.shape(values)[1:]:
            raise RegselectError(f"{variable.name!r} does not give one value for each row. Correct it or remove it.")
    if isinstance(values, pd.Categorical):
        return values
    if np.ndim(values) == 2:
        return pd.DataFrame(values).to_numpy(float, na_value=np.nan).T
    series = pd.Series(values).infer_objects()
    if series.dtype.kind in "fiub":
        return series.to_numpy(float, na_value=np.nan)[None]
    if series.dtype.kind == "O":
        return series.astype("category").array
    if series.dtype.kind == "c":
        raise RegselectError(f"{variable.name!r} is complex. Take its real part.")
    example = f"I({variable.text}.dt.year) or C({variable.text}.dt.month)"
    hint = f", such as {example}" if variable.code is None else ""
    raise RegselectError(f"{variable.name!r} holds dates or times. Make a number or a factor of it{hint}.")


def _checked_weights(chunk: Chunk, name: str) -> np.ndarray:
    weights = chunk.columns[name]
    if not isinstance(weights, np.ndarray):
        raise RegselectError(f"Weights must be numbers, and {name!r} is not. Name a numeric column.")
    if (wrong := (weights < 0) | (weights == np.inf)).any():
        first = int(wrong.argmax())
        raise RegselectError(
            f"The weight in {chunk.row(first)} is {weights[first]:g}. Weights must be finite and not negative."
        )
    return weights
