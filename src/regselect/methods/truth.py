"""What a simulation takes to be true: the mean of each row, and the errors around it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from regselect.data import open_table
from regselect.design import Design, Rows, build_design
from regselect.design.inputs import as_table, as_vector
from regselect.errors import RegselectError, require_choice
from regselect.methods.options import Options, call_users
from regselect.methods.rivals import unpack
from regselect.results.model import Model, estimates_of

Errors = Callable[[np.random.Generator, tuple[int, int]], np.ndarray]

ERRORS: dict[str, Errors] = {  # each has mean 0 and variance 1
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "t5": lambda rng, shape: rng.standard_t(5, shape) * math.sqrt(3 / 5),
    "laplace": lambda rng, shape: rng.laplace(0, math.sqrt(1 / 2), shape),
    "uniform": lambda rng, shape: rng.uniform(-math.sqrt(3), math.sqrt(3), shape),
    "exponential": lambda rng, shape: rng.standard_exponential(shape) - 1,
}
_OF_THE_DESIGN = ("response", "keep", "requires", "weights", "intercept", "read")


@dataclass(frozen=True, eq=False)
class Truth:
    design: Design  # the candidates
    rows: Rows  # with the true mean as the response
    sd: float

    @classmethod
    def of(cls, formula: Any, data: Any, truth: Any, sd: Any, options: Options) -> "Truth":
        """From the arguments of `simulate`."""
        if sd is not None and not (isinstance(sd, Real) and 1e-100 < float(sd) < 1e100):
            raise RegselectError(f"sd must be a positive number, not {sd!r}.")
        formula, truth = (_model(given) or given for given in (formula, truth))
        if isinstance(formula, Model) or hasattr(formula, "fittedvalues"):
            design, rows, variance = _of_model(formula, data, truth, options)
        elif formula is None or isinstance(formula, str):
            data = data if data is None or not isinstance(truth, str) else open_table(as_table(data), options.read)
            design, rows, variance = _of_table(formula, data, truth, options)
        else:
            design, rows, variance = _of_arrays(formula, data, truth, options)
        if sd is None and not variance > 0:
            raise RegselectError(
                "Give sd, the standard deviation of the errors around the true mean; or give as truth a fitted model, "
                "or its formula, that leaves an estimate of it."
            )
        return cls(design, rows, float(sd or math.sqrt(variance)))


def sampler(errors: Any) -> Errors:
    """Errors by name, or a user's function with its output checked."""
    if not callable(errors):
        require_choice("errors", errors, ERRORS)
        return ERRORS[errors]

    def checked(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        values = np.asarray(call_users("errors", errors, rng=rng, shape=shape))
        if values.shape != shape or values.dtype.kind not in "fiu" or not np.isfinite(values).all():
            raise RegselectError("errors(rng, shape) must return finite numbers of that shape, which is (draws, rows).")
        return values

    return checked


def _model(given: Any) -> Model | None:
    best = getattr(given, "best", None)
    return best if isinstance(best, Model) else None


def _of_model(model: Any, data: Any, truth: Any, options: Options) -> tuple[Design, Rows, float]:
    given = [name for name in _OF_THE_DESIGN if not _is_default(options, name)]
    if data is not None or truth is not None or given:
        raise RegselectError(
            "A model passed first brings its own candidates, rows and truth. To change any of them, pass a formula and "
            "data, and the model as truth=."
        )
    design, terms = unpack(model, "The model")
    fit, rows = design.fit(terms), design.all_rows()
    return design, replace(rows, y=fit.predict(rows.x)), fit.rss / max(design.n_obs - fit.rank, 1)


def _is_default(options: Options, name: str) -> bool:
    value, default = getattr(options, name), getattr(Options, name)
    return type(value) is type(default) and value == default


def _of_table(formula: str | None, data: Any, truth: Any, options: Options) -> tuple[Design, Rows, float]:
    design = build_design(formula, data, options.specification)
    rows = design.all_rows()
    if truth is None:
        return design, rows, math.nan
    if isinstance(truth, str):
        source = build_design(truth, data, Options(weights=options.weights, read=options.read).specification)
        fit = source.fit(terms := tuple(range(len(source.terms))))
        index, x = source.matrix(data, terms)
        mean, variance = pd.Series(fit.predict(x), index), fit.rss / max(source.n_obs - fit.rank, 1)
    else:
        mean, variance = _stated(truth, data)
        source = estimates_of(truth).encoder if isinstance(truth, Model) else design
    if source.response != design.response:
        raise RegselectError(f"The truth explains {source.response!r}, and the candidates {design.response!r}.")
    return design, replace(rows, y=_aligned(mean, rows)), variance


def _of_arrays(x: Any, y: Any, truth: Any, options: Options) -> tuple[Design, Rows, float]:
    if isinstance(truth, str) or (truth is None and y is None):
        raise RegselectError("After X, pass the true mean of each row, or a fitted model as truth=.")
    mean, variance = _stated(y if truth is None else truth, x)
    mean = as_vector(mean, "The true mean", x)
    # A true mean may be constant, as no response may. Row numbers stand in for it, and show which rows are used.
    design = build_design(x, np.arange(len(mean)), options.specification)
    rows = design.all_rows()
    return design, replace(rows, y=_aligned(mean[rows.y.astype(np.int64)], rows)), variance


def _stated(truth: Any, data: Any) -> tuple[Any, float]:
    """The mean, and the error variance if the truth comes with one."""
    if isinstance(truth, Model):
        return truth.predict(data), truth.variance
    if hasattr(truth, "fittedvalues"):  # statsmodels
        return truth.fittedvalues, float(truth.scale)
    return truth, math.nan


def _aligned(mean: Any, rows: Rows) -> np.ndarray:
    """The mean of each row in use: by label if it has labels, and otherwise by position."""
    if isinstance(mean, pd.Series) and not mean.index.equals(rows.index):
        if not (mean.index.is_unique and rows.index.isin(mean.index).all()):
            raise RegselectError("The truth must have one value for the label of each row in use. Reset the index.")
        mean = mean.loc[rows.index]
    mean = as_vector(mean, "truth", None)
    if len(mean) != len(rows.y):
        raise RegselectError(f"The truth has {len(mean):,} values for the {len(rows.y):,} rows in use.")
    if not np.isfinite(mean).all():
        row = rows.index[~np.isfinite(mean)][0]
        raise RegselectError(f"The true mean of row {row} is missing or infinite. Remove such rows from the data.")
    return mean
