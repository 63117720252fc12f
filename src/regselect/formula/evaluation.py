"""The values of a variable on some rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from regselect.data import Chunk
from regselect.errors import RegselectError, option
from regselect.formula.expressions import Variable, columns_in, is_truth
from regselect.formula.functions import FUNCTIONS, Kind
from regselect.formula.functions.lags import Panel, Timeline
from regselect.formula.functions.rowwise import ifelse
from regselect.formula.functions.values import Factor, TransformState
from regselect.formula.spelling import write
from regselect.formula.syntax import Call, Column, Constant, Node

State = dict[str, Any]
"""What a variable's functions learned from the fitting data, as plain JSON values under the text of each call."""


def evaluate(
    variable: Variable, chunk: Chunk, state: State, fitting: bool = False, counted: np.ndarray | None = None
) -> np.ndarray | pd.Categorical:
    """A Categorical, or floats as columns × rows. When `fitting`, `state` is filled from the `counted` rows."""
    if variable.is_column:
        values = chunk.columns[variable.name]
        if isinstance(values, pd.Categorical):
            return values
        if values.dtype.kind == "f":
            return values[None]
    values = Evaluator(variable, chunk, state, fitting, counted).value(variable.tree)
    if isinstance(values, Factor):
        return pd.Categorical.from_codes(values.positions, pd.Index(values.levels), validate=False)
    if isinstance(values, pd.Index):
        hint = ""
        if variable.is_column:
            parts = f"I({variable.text}.dt.year) or C({variable.text}.dt.month)"
            hint = f", such as {parts}, or pass {option('categorical', variable.name)} if they are levels"
        raise RegselectError(f"{variable.name!r} holds dates or times. Make a number or a factor of it{hint}.")
    if not isinstance(values, np.ndarray) or not values.ndim:
        raise RegselectError(f"{variable.name!r} does not give one value for each row. Correct it or remove it.")
    return np.atleast_2d(values)


@dataclass(frozen=True)
class Evaluator:
    """Computes the parts of one variable's tree."""

    variable: Variable
    chunk: Chunk
    state: State
    fitting: bool = False
    counted: np.ndarray | None = None

    def value(self, node: Node) -> Any:
        with self._explaining():
            return self._value(node)

    def periods(self) -> np.ndarray:
        """Each row's time, in steps of one lag."""
        with self._explaining():
            return self._timeline.periods // self._timeline.step

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Whatever goes wrong is put down to the variable, or to its saved state."""
        try:
            with np.errstate(all="ignore"):
                yield
        except RegselectError as error:
            raise RegselectError(
                f"Cannot {'use' if self.variable.is_column else 'compute'} {self.variable.name!r}. {error}"
            ) from None
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            advice = "Check its arguments" if self.fitting else "If the model was loaded, its file may be damaged"
            raise RegselectError(
                f"Cannot compute {self.variable.name!r}: {str(error).rstrip('.')}. {advice}."
            ) from error

    def _value(self, node: Node) -> Any:
        match node:
            case Column(name):
                return self._column(name)
            case Constant(value):
                return value
            case Call(name, args, keywords):
                function, values = FUNCTIONS[name], [self._value(arg) for arg in args]
                if name in ("C", "factor", "as.factor") and args and is_truth(args[0]):
                    values[0] = ifelse(values[0], "True", "False")
                if function.kind is Kind.LEARNED:
                    values = [self._state(write(node)), *values]
                elif function.kind is Kind.ACROSS_ROWS:
                    values = [self._timeline, self._state(write(Call("lag", args))), *values]
                return function.apply(*values, **{key.replace(".", "_"): self._value(v) for key, v in keywords})

    def _state(self, key: str) -> TransformState:
        return TransformState(self.state, key, self.fitting, self.counted)

    @cached_property
    def _timeline(self) -> Timeline:
        lagged = self._column(self.variable.columns[0])
        return Timeline.of(self.variable.panel, self._column, lagged, self.chunk.index, self._state(""))

    def _column(self, name: str) -> Any:
        values = self.chunk.columns[name]
        if isinstance(values, pd.Categorical):
            codes = self.chunk.codes.get(name, {})
            return Factor(values.codes, values.categories.tolist(), codes, name, values.ordered)
        return np.asarray(values, dtype=float) if values.dtype.kind in "fiub" else pd.Index(values)


def constant_value(variable: Variable, node: Node) -> Any:
    """The value of a part of a variable, or None if it depends on the data."""
    return None if columns_in(node) else Evaluator(variable, Chunk(pd.Index([]), {}), {}, fitting=True).value(node)


def periods_of(chunk: Chunk, unit: str | None, time: str) -> np.ndarray:
    """Each row's time in steps of one lag, or NaN where it is missing. A repeated pair of unit and time is refused."""
    return Evaluator(replace(Variable.column(time), panel=Panel(unit, time)), chunk, {}, fitting=True).periods()
