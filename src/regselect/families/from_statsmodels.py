"""Fitted statsmodels results as a family and a design. Classes go by their names, which saves importing statsmodels."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regselect.design import Design, Specification, build_design
from regselect.design.union import Union
from regselect.errors import RegselectError
from regselect.families import FAMILIES, Family, family_named

_MODELS = {
    "OLS": ("gaussian", "identity"),
    "WLS": ("gaussian", "identity"),
    "Logit": ("binomial", "logit"),
    "Probit": ("binomial", "probit"),
    "Poisson": ("poisson", "log"),
    "NegativeBinomial": ("negbin", "log"),
}


def read_statsmodels(fitted: Any, name: str) -> tuple[Family, Design]:
    """The family and the design that refit to the same model. `name` is what messages call it."""
    family, model = _family_of(fitted, name), fitted.model
    penalised = getattr(fitted, "regularized", False) or type(getattr(fitted, "_results", fitted)).__name__[:2] == "L1"
    if penalised or hasattr(fitted, "constraints") or not hasattr(fitted, "cov_params"):
        raise RegselectError(f"{name} is penalised or constrained. Give what its model's plain fit() returns.")
    if model.exog is None or np.ndim(model.endog) != 1:
        raise RegselectError(f"{name} must be a fit of one response, with its data kept.")
    if np.any(getattr(model, "freq_weights", 1) != 1):
        raise RegselectError(f"{name} has freq_weights, and here a row is one observation. Repeat the rows instead.")

    x = pd.DataFrame(model.exog, index=model.data.row_labels, columns=model.exog_names[: model.exog.shape[1]])
    response = model.endog_names if isinstance(model.endog_names, str) else model.endog_names[0]
    y, spec = _response_of(model, family)
    ones = (x == 1).all().to_numpy()
    by_columns = build_design(
        x.loc[:, ~ones], pd.Series(y, index=x.index, name=response), replace(spec, intercept=bool(ones.any()))
    )
    # Its formula names the terms and can predict from raw data, but it was written for another parser.
    if isinstance(getattr(model, "formula", None), str) and (frame := frame_of(fitted)) is not None:
        with suppress(RegselectError):
            if _equivalent(by_terms := build_design(model.formula, frame, spec), by_columns):
                return family, by_terms
    return family, by_columns


def frame_of(fitted: Any) -> pd.DataFrame | None:
    """The rows of its data that a fit by formula used."""
    data = fitted.model.data
    if not isinstance(frame := getattr(data, "frame", None), pd.DataFrame):
        return None
    return frame.iloc[np.delete(np.arange(len(frame)), getattr(data, "missing_row_idx", []))]


def _family_of(fitted: Any, name: str) -> Family:
    model: Any = getattr(fitted, "model", None)
    kind = type(fitted if model is None else model).__name__
    if model is None or kind not in (*_MODELS, "GLM"):
        raise RegselectError(
            f"{name} is of type {kind}. Give a formula, a Model, or what the fit() of statsmodels' "
            f"{', '.join(_MODELS)} or GLM returns."
        )
    if getattr(model, "loglike_method", "nb2") != "nb2":
        raise RegselectError(f"{name} has loglike_method={model.loglike_method!r}. Fit it with the default, 'nb2'.")
    if kind != "GLM":
        return family_named(*_MODELS[kind])
    family, link = type(model.family).__name__, type(model.family.link).__name__
    if family == "NegativeBinomial":
        raise RegselectError(
            f"{name} is a GLM whose alpha was fixed, and here it is estimated. Fit it with statsmodels' "
            "NegativeBinomial model, or with family='negbin'."
        )
    known = FAMILIES.get(family.casefold())
    if known is None or link.casefold() not in [each.name for each in known.links]:
        offered = "; ".join(f"{key} with {', '.join(each.name for each in FAMILIES[key].links)}" for key in FAMILIES)
        raise RegselectError(f"{name} is a {family} GLM with the link {link}. The families and links are: {offered}.")
    return family_named(family, link.casefold())


def _response_of(model: Any, family: Family) -> tuple[np.ndarray, Specification]:
    """The response, and its weights, offset and trials."""
    y = np.asarray(model.endog, dtype=float)
    weights = np.broadcast_to(
        model.var_weights if hasattr(model, "var_weights") else getattr(model, "weights", 1), len(y)
    )
    trials = np.broadcast_to(getattr(model, "n_trials", 1), len(y))
    if family.name == "binomial" and np.all(trials == 1) and not np.isin(y, (0, 1)).all():
        trials, weights = weights, trials  # proportions, whose weights are their trials
    offsets = [part for name in ("offset", "exposure") if (part := getattr(model, name, None)) is not None]
    spec = Specification(
        weights=None if np.all(weights == 1) else weights,
        offset=np.sum(offsets, axis=0) if offsets else None,  # it keeps the logarithm of an exposure
        trials=None if np.all(trials == 1) else trials,
    )
    return y if spec.trials is None else np.round(y * trials, 6), spec


def _equivalent(a: Design, b: Design) -> bool:
    if a.n_obs != b.n_obs:
        return False
    union = Union([(design, range(len(design.terms))) for design in (a, b)])
    first, second = union.spans
    return first.response == second.response and union.holds(first, second) and union.holds(second, first)
