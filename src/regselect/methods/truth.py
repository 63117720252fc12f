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
from regselect.errors import RegselectError, option, require_choice
from regselect.families import Family, family_for
from regselect.families.distributions import distribution_of
from regselect.families.links import IDENTITY
from regselect.inference.folds import linear_predictor
from regselect.methods.options import Options, call_users
from regselect.methods.rivals import Rival, rival_of
from regselect.results.model import Model, estimates_of

Errors = Callable[[np.random.Generator, tuple[int, int]], np.ndarray]

ERRORS: dict[str, Errors] = {  # each has mean 0 and variance 1
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "t5": lambda rng, shape: rng.standard_t(5, shape) * math.sqrt(3 / 5),
    "laplace": lambda rng, shape: rng.laplace(0, math.sqrt(1 / 2), shape),
    "uniform": lambda rng, shape: rng.uniform(-math.sqrt(3), math.sqrt(3), shape),
    "exponential": lambda rng, shape: rng.standard_exponential(shape) - 1,
}
_OF_THE_DESIGN = [
    "response",
    "keep",
    "requires",
    "weights",
    "intercept",
    "read",
    "family",
    "link",
    "offset",
    "trials",
    "absorb",
    "unit",
    "time",
]


@dataclass(frozen=True, eq=False)
class Truth:
    design: Design  # the candidates
    family: Family
    mean: np.ndarray  # of each row's response; for the binomial, the probability of a success
    sd: float  # NaN where the mean fixes the spread

    @classmethod
    def of(cls, formula: Any, data: Any, truth: Any, sd: Any, options: Options) -> "Truth":
        """From the arguments of `simulate`."""
        if sd is not None and not (isinstance(sd, Real) and 1e-100 < float(sd) < 1e100):
            raise RegselectError(f"sd must be a positive number, not {sd!r}.")
        formula, truth = (_model(given) or given for given in (formula, truth))
        if _is_fitted(formula):
            world = _of_model(formula, data, truth, options)
        elif formula is None or isinstance(formula, str):
            data = data if data is None or not isinstance(truth, str) else open_table(as_table(data), options.read)
            world = _of_table(formula, data, truth, _with_family_of(truth, options))
        else:
            world = _of_arrays(formula, data, truth, _with_family_of(truth, options))
        world._require_possible_means()

        title, meaning = world.family.title, distribution_of(world.family).sd_meaning
        if meaning is None and sd is not None:
            raise RegselectError(f"In {title} the mean fixes the spread. Leave out {option('sd')}.")
        if meaning is None:
            return replace(world, sd=math.nan)
        if sd is None and not (world.sd > 0 or (world.sd == 0 and not world.family.continuous)):
            raise RegselectError(
                f"Give {option('sd')}, {meaning}; or give as the truth a fitted model, or its formula, that leaves an "
                "estimate of it."
            )
        return replace(world, sd=float(sd or world.sd))

    def _require_possible_means(self) -> None:
        with np.errstate(all="ignore"):
            impossible = ~np.isfinite(self.family.link.predictor(self.mean))
        if impossible.any():
            raise RegselectError(
                f"A true mean of {self.mean[impossible][0]:g} is out of the reach of {self.family.title}. Give "
                f"{option('truth')} a formula or a fitted model, or means that are strictly inside the family's range."
            )


def sampler(errors: Any) -> Errors | None:
    """Errors by name, or a user's function with its output checked. None for the default."""
    if not callable(errors):
        require_choice("errors", errors, ERRORS)
        return None if errors == "normal" else ERRORS[errors]

    def checked(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        values = np.asarray(call_users("errors", errors, rng=rng, shape=shape))
        if values.shape != shape or values.dtype.kind not in "fiu" or not np.isfinite(values).all():
            raise RegselectError("errors(rng, shape) must return finite numbers of that shape, which is (draws, rows).")
        return values

    return checked


def _model(given: Any) -> Model | None:
    best = getattr(given, "best", None)
    return best if isinstance(best, Model) else None


def _is_fitted(given: Any) -> bool:
    return isinstance(given, Model) or (not isinstance(given, pd.DataFrame) and hasattr(given, "fittedvalues"))


def _with_family_of(truth: Any, options: Options) -> Options:
    """A fitted truth brings its family, unless another is named."""
    if options.family or not _is_fitted(truth):
        return options
    family = estimates_of(truth).family if isinstance(truth, Model) else rival_of(truth, "The truth").family
    return replace(options, family=family.name, link=options.link or family.link.name)


def _of_model(model: Any, data: Any, truth: Any, options: Options) -> Truth:
    given = [name for name in _OF_THE_DESIGN if not _is_default(options, name)]
    if data is not None or truth is not None or given:
        raise RegselectError(
            "A model passed first brings its own candidates, rows, family and truth. To change any of them, pass a "
            "formula and data, and the model as truth=."
        )
    rival = rival_of(model, "The model")
    return Truth(rival.design, rival.family, *_fitted(rival))


def _is_default(options: Options, name: str) -> bool:
    value, default = getattr(options, name), getattr(Options, name)
    return type(value) is type(default) and value == default


def _of_table(formula: str | None, data: Any, truth: Any, options: Options) -> Truth:
    design = build_design(formula, data, options.specification)
    family, rows = family_for(design, options.family, options.link), design.raw_rows()
    if truth is None:
        return Truth(design, family, family.observed(rows), math.nan)
    if isinstance(truth, str):
        trials = None if truth.lstrip().startswith("cbind(") else options.trials  # as a fitted model's formula has it
        unconstrained = replace(options, response=None, keep=(), requires=None, trials=trials)
        source = build_design(truth, data, unconstrained.specification)
        response, own = source.response, source.all_rows()
        mean, sd = _fitted(Rival(source, tuple(range(len(source.terms))), family))
        mean = pd.Series(mean, own.positions).reindex(rows.positions).to_numpy()
    else:
        mean, sd = _stated(truth, data)
        response = estimates_of(truth).encoder.response if isinstance(truth, Model) else design.response
    if response != design.response:
        raise RegselectError(f"The truth explains {response!r}, and the candidates {design.response!r}.")
    return Truth(design, family, _aligned(mean, rows), sd)


def _of_arrays(x: Any, y: Any, truth: Any, options: Options) -> Truth:
    if isinstance(truth, str) or (truth is None and y is None):
        raise RegselectError("After X, pass the true mean of each row, or a fitted model as truth=.")
    mean, sd = _stated(y if truth is None else truth, x)
    mean = as_vector(mean, "The true mean", x)
    # A true mean may be constant, as no response may. So the design gets other numbers, in every family's range.
    design = build_design(x, np.random.default_rng(0).uniform(size=len(mean)), options.specification)
    rows = design.raw_rows()
    return Truth(design, family_for(design, options.family, options.link), _aligned(mean[rows.positions], rows), sd)


def _fitted(rival: Rival) -> tuple[np.ndarray, float]:
    """A model's mean for each of its own rows, and its estimate of `sd`."""
    design, family, fit = rival.design, rival.family, rival.fit
    family.require_estimate(fit, design, rival.likelihood)
    eta = linear_predictor(family, fit, design, design.raw_rows(), design.absorbed.codes if design.absorbed else ())
    mean = _inside(family, family.link.mean(eta))
    return mean, distribution_of(family).sd_of(family.dispersion(fit, design.n_obs, None)[0], fit.theta)


def _inside(family: Family, mean: Any) -> Any:
    """A model's means, kept strictly inside their range. Separation and rounding leave some at its very end."""
    if family.link is IDENTITY:
        return mean
    return mean.clip(1e-12, float(family.link.mean(np.array(np.inf))) * (1 - 1e-12))


def _stated(truth: Any, data: Any) -> tuple[Any, float]:
    """The mean, and `sd` if the truth comes with it."""
    if isinstance(truth, Model):
        family = estimates_of(truth).family
        return _inside(family, truth.predict(data)), distribution_of(family).sd_of(truth.variance, truth.theta)
    if _is_fitted(truth):  # by statsmodels
        mean, sd = _fitted(rival_of(truth, "The truth"))
        labels = getattr(truth.fittedvalues, "index", None)
        return mean if labels is None else pd.Series(mean, labels), sd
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
