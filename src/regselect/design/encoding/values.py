"""The values of a formula's variables on one chunk, and which of its rows can be used."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import pandas as pd

from regselect.data import Chunk
from regselect.errors import RegselectError, option
from regselect.formula import State, Term, Variable, evaluate
from regselect.limits import MAX_LEVELS, MAX_TERMS

Cell = tuple[Hashable, ...]  # a level of each of some factors
States = dict[Variable, State]  # what each variable's transforms learned from the fitting data


class Values:
    """A row is used if every variable has a value in it and its weight is not zero."""

    def __init__(
        self,
        chunk: Chunk,
        variables: Iterable[Variable],
        states: States,
        absorbed: Iterable[Term] = (),
        weights: str | None = None,
        *,
        fitting: bool = False,
        training: np.ndarray | None = None,
    ) -> None:
        self.chunk = chunk
        self.numbers: dict[Variable, np.ndarray] = {}  # each is columns × rows
        self.factors: dict[Variable, pd.Categorical] = {}
        self._cells: dict[Term, tuple[np.ndarray, list[Cell]]] = {}

        self.weights = None if weights is None else _checked_weights(chunk, weights)
        counted = None if self.weights is None else self.weights != 0
        gaps = {} if self.weights is None else {str(weights): np.isnan(self.weights)}
        infinite = {}
        labels = {variable for term in absorbed for variable in term if variable.is_column}
        learned_from = counted if training is None else training
        with np.errstate(all="ignore"):
            for variable in variables:
                state = states.get(variable, {})
                if labels and variable in labels and chunk.columns[variable.name].dtype.kind == "M":  # absorbed dates
                    values = pd.Categorical(chunk.columns[variable.name]).rename_categories(str)
                else:
                    values = evaluate(variable, chunk, state, fitting, learned_from)
                if state:
                    states[variable] = state
                if isinstance(values, pd.Categorical):
                    self.factors[variable] = values
                    gaps[variable.name] = values.codes < 0
                    continue
                self.numbers[variable] = values
                if not math.isfinite(values.sum()):
                    gaps[variable.name] = np.isnan(values).any(axis=0)
                    infinite[variable.name] = np.isinf(values).any(axis=0)

        self._usable = np.ones(len(chunk), dtype=bool)
        self.n_used = len(chunk)
        self.used: slice | np.ndarray = slice(None)  # the positions of the used rows in the chunk
        self.dropped = Counter[str]()  # how many rows went for each reason other than a missing value
        self.missing = Counter[str]()  # how many rows lack each variable
        if counted is not None:
            self.drop(~counted, "zero weight")
        for name, gap in gaps.items():
            if count := np.count_nonzero(gap if counted is None else gap & counted):
                self.missing[name] = int(count)
                self._usable &= ~gap
        if self.missing:
            self._count()
        for name, rows in infinite.items():
            self.refuse(rows, f"{name!r} is infinite in {{}}. Correct that value, or mark it as missing.")

    def drop(self, rows: np.ndarray, reason: str) -> None:
        """Stop using the rows of a mask."""
        if count := np.count_nonzero(rows & self._usable):
            self.dropped[reason] += int(count)
            self._usable &= ~rows
            self._count()

    def refuse(self, rows: np.ndarray, message: str) -> None:
        """Raise an error if any row of a mask is used. Its name replaces the last {} of the message."""
        if (rows := rows & self._usable).any():
            raise RegselectError(self.chunk.row(int(rows.argmax())).join(message.rsplit("{}", 1)))

    def positions(self, rows: slice) -> slice | np.ndarray:
        """Where in the chunk some of the used rows are."""
        return rows if isinstance(self.used, slice) else self.used[rows]

    def column(self, variable: Variable, role: str) -> np.ndarray:
        """The values of a variable that has to be one column of numbers."""
        if variable in self.factors:
            raise RegselectError(f"The {role} {variable.name!r} is text or a factor. Give a numeric column.")
        if len(self.numbers[variable]) != 1:
            raise RegselectError(f"The {role} {variable.name!r} has several columns. Give one.")
        return self.numbers[variable][0]

    def offset(self, variables: Sequence[Variable]) -> np.ndarray | None:
        """The sum of these offsets, if there are any."""
        return np.sum([self.column(variable, "offset") for variable in variables], axis=0) if variables else None

    def cells(self, factors: Term) -> tuple[np.ndarray, list[Cell]]:
        """For each used row the number of its cell, and the cells that occur in those rows."""
        if factors not in self._cells:
            self._cells[factors] = self._levels(factors[0]) if len(factors) == 1 else self._crossed(factors)
        return self._cells[factors]

    def _count(self) -> None:
        self.used = np.flatnonzero(self._usable)
        self.n_used = int(np.count_nonzero(self._usable))

    def _levels(self, variable: Variable) -> tuple[np.ndarray, list[Cell]]:
        factor = self.factors[variable]
        codes = factor.codes[self.used]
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
            f"Group its levels, leave it out, or absorb it with {option('absorb')}."
        )


def too_wide() -> RegselectError:
    return RegselectError(
        f"The terms need more than the limit of {MAX_TERMS:,} columns. Cross fewer factors, or group their levels."
    )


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
