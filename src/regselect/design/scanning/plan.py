"""What a pass over the data has to read."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from regselect.design.encoding.chunks import Chunk
from regselect.design.encoding.values import States, Values
from regselect.errors import RegselectError, option
from regselect.formula import Formula, Term, Variable, label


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
        found: list[Variable] = []
        for formula in (*self.formulas, *self.others):
            found += filter(None, [formula.response, formula.failures])
            found += [*formula.variables, *formula.offsets, *(v for term in formula.absorbed for v in term)]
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
        if variable.is_column and (codes := values.chunk.codes.get(variable.name)):
            return np.array([codes.get(level, np.nan) for level in factor.categories])[factor.codes], None
        occurring = np.unique(factor.codes[values.used])
        if len(occurring) > 2:
            raise RegselectError(
                f"The response {variable.name!r} is text or a factor with {len(occurring):,} levels. Choose a numeric "
                f"column or one with two levels. If these are numbers, say {option('numeric', variable.name)}."
            )
        return (factor.codes == occurring[-1]).astype(float), tuple(map(label, factor.categories[occurring]))
