"""What a pass over the data has to read."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from regselect.data import Chunk
from regselect.design.encoding.values import States, Values
from regselect.errors import RegselectError, option
from regselect.formula import Formula, Term, Variable, label, periods_of


@dataclass(frozen=True, eq=False)
class Plan:
    """Formulas that share their rows, and the columns that go with the rows. The first formula gives y."""

    formulas: tuple[Formula, ...]
    weights: str | None = None
    clusters: tuple[str, ...] = ()
    unit: str | None = None
    time: str | None = None
    others: tuple[Formula, ...] = ()  # formulas that only decide the rows
    training: np.ndarray | None = None  # a mask of the rows that transforms learn from, if not all

    @property
    def first(self) -> Formula:
        return self.formulas[0]

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """All that must have a value in a row for it to be used."""
        found = (v for f in (*self.formulas, *self.others) for v in (f.response, f.failures, *f.inputs) if v)
        return tuple(dict.fromkeys(found))

    @property
    def absorbed(self) -> list[Term]:
        return [term for formula in (*self.formulas, *self.others) for term in formula.absorbed]

    @property
    def groupings(self) -> list[str]:
        return [name for name in (*self.clusters, self.unit, self.time) if name is not None]

    @cached_property
    def columns(self) -> list[str]:
        names = [name for variable in self.variables for name in variable.columns] + [self.weights, *self.groupings]
        return [name for name in dict.fromkeys(names) if name is not None]

    @cached_property
    def implied(self) -> list[str]:
        """The columns in use that only `.` brought in."""
        bare = [(v.name, v.name in f.implied) for f in self.formulas for v in f.variables if v.is_column]
        named = {name for name, implied in bare if not implied}
        return list(dict.fromkeys(name for name, _ in bare if name not in named))

    @property
    def only_implied(self) -> set[str]:
        """Those of them that no expression uses, so that their cells do not matter if they are left out."""
        return set(self.implied).difference(*(v.columns for v in self.variables if not v.is_column))

    @property
    def labels(self) -> set[str]:
        """The columns that only tell groups of rows apart, so that any cell will do."""
        absorbed = {variable for term in self.absorbed for variable in term if variable.is_column}
        names = {*self.clusters, *filter(None, [self.unit]), *(variable.name for variable in absorbed)}
        for formula in (*self.formulas, *self.others) if names else ():
            for variable in formula.response, *formula.variables, *formula.offsets:
                names -= set(variable.columns) - ({self.unit} if variable.across_rows else set())
        return names - {self.time, self.weights}

    @property
    def intercept(self) -> bool:
        return all(formula.intercept for formula in self.formulas)

    @property
    def needs_all_rows(self) -> bool:
        """Whether the rows cannot be taken one chunk at a time."""
        return bool(self.absorbed) or self.time is not None or not all(variable.row_wise for variable in self.variables)

    def without(self, names: Collection[str]) -> "Plan":
        return replace(self, formulas=tuple(formula.without(names) for formula in self.formulas)) if names else self

    def values(self, chunk: Chunk, states: States, *, fitting: bool = False) -> Values:
        values = Values(
            chunk, self.variables, states, self.absorbed, self.weights, fitting=fitting, training=self.training
        )
        if (trials := self.trials(values)) is not None:
            successes = values.column(self.first.response, "response")
            values.refuse(
                (successes < 0) | (successes > trials),
                f"The successes {self.first.response.name!r} are not between 0 and the trials in {{}}. Correct them.",
            )
            values.drop(trials == 0, "no trials")
        for name in self.groupings:
            values.refuse(pd.isna(chunk.columns[name]), f"{name!r} is missing in {{}}. Fill it in, or remove the row.")
        return values

    def periods(self, chunk: Chunk) -> np.ndarray | None:
        """Each row's time in periods since the earliest, or -1. It refuses a unit that has a time twice."""
        if self.time is None:
            return None
        periods = periods_of(chunk, self.unit, self.time)
        return np.nan_to_num(periods - np.nanmin(periods), nan=-1).astype(np.int64)

    def trials(self, values: Values) -> np.ndarray | None:
        if self.first.failures is None:
            return None
        return values.column(self.first.response, "response") + values.column(self.first.failures, "response")

    def response(self, values: Values) -> tuple[np.ndarray, tuple[str, ...] | None]:
        """y for each row of the chunk, and if the response is a factor, the levels that count as 0 and 1."""
        variable = self.first.response
        if variable not in values.factors:
            return values.column(variable, "response"), None
        factor = values.factors[variable]
        occurring = np.unique(factor.codes[values.used])
        codes = values.chunk.codes.get(variable.name, {})
        if any(label(code) != level for level, code in codes.items()):  # numbers with value labels
            numbers = np.array([codes.get(level, np.nan) for level in factor.categories])
            if not np.isnan(numbers[occurring]).any():
                return numbers[factor.codes], None
        if len(occurring) > 2:
            raise RegselectError(
                f"The response {variable.name!r} is text or a factor with {len(occurring):,} levels. Choose a numeric "
                f"column or one with two levels. If these are numbers, say {option('numeric', variable.name)}."
            )
        return (factor.codes == occurring[-1]).astype(float), tuple(map(label, factor.categories[occurring]))
