"""The formula package under the names that it is about to have."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from regselect.errors import RegselectError
from regselect.formula import terms as old
from regselect.formula.terms import Term, Variable

__all__ = ["Term", "Variable"]
State = dict


def label(level):
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


@dataclass(frozen=True, eq=False)
class Formula(old.Formula):
    offsets: tuple = ()
    failures: Variable | None = None
    absorbed: tuple = ()

    @property
    def needs(self):
        needs = {term: set(parents) for term, parents in self.parents.items()}
        if any(variable.base for variable in self.variables):
            alone = {term[0]: number for number, term in enumerate(self.terms) if len(term) == 1}
            for number, term in enumerate(self.terms):
                needs.setdefault(number, set()).update(alone[v.base] for v in term if v.base in alone)
        return needs

    def spell(self, texts):
        return old.spell(self.response.text, [*texts, *(f"offset({v.text})" for v in self.offsets)], self.intercept)


def parse_formula(text, table, candidates, unit=None, time=None):
    from regselect.formula import parsing

    try:
        parsed = parsing.parse_formula(text, table, candidates)
    except RecursionError:
        raise RegselectError("The formula is nested too deeply. Compute its longest part as a column.") from None
    return Formula(parsed.response, parsed.terms, parsed.intercept, parsed.implied)


def parse_terms(text, table, unit=None, time=None):
    from regselect.formula import parsing

    return parsing.parse_terms(text, table)


def parse_absorbed(texts, table):
    return tuple((Variable.column(table.resolve(text)),) for text in texts)


def evaluate(variable, columns, state, *, fitting=False, counted=None, codes=None):
    if variable.code is None:
        values = columns[variable.name]
        if isinstance(values, np.ndarray):
            return values[None]
    else:
        from regselect.formula.evaluation import compute

        values = compute(variable, columns, state, counted)
        n_rows = len(columns[variable.columns[0]])
        if np.ndim(values) not in (1, 2) or len(values) != n_rows or 0 in np.shape(values)[1:]:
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
    raise RegselectError(f"{variable.name!r} holds dates or times. Make a number or a factor of it.")
