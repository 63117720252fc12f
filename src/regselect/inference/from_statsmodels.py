"""The covariance that a statsmodels fit came with, where it is not the usual one."""

import math
from typing import Any

import numpy as np
import pandas as pd

from regselect.design import Design
from regselect.families import Family
from regselect.inference.covariance import Covariance, Errors
from regselect.likelihood import Fit

_NEAREST_KIND = {"hc0": "hc1", "hc1": "hc1", "hc2": "hc3", "hc3": "hc3", "hac": "hac"}


def own_covariance(fitted: Any, design: Design, family: Family, fit: Fit) -> Covariance | None:
    """Its covariance, for the coefficients of our fit of the same model; None if it is the usual one."""
    dispersion, df = family.dispersion(fit, design.n_obs, None)
    rescaled = math.isinf(df) and fitted.scale != dispersion  # as by scale="X2"
    if fitted.cov_type == "nonrobust" and not rescaled:
        return None
    if fitted.use_t or rescaled or math.isfinite(df):
        df = getattr(fitted, "df_resid_inference", fitted.df_resid)

    # The two fits may code their factors differently, so carry the covariance from its columns to ours.
    rows = design.all_rows()
    theirs = fitted.model.exog[rows.positions]
    q, r = np.linalg.qr(fit.regressors(rows.x))
    matrix = np.asarray(fitted.cov_params())[: theirs.shape[1], : theirs.shape[1]]  # less the negative binomial's alpha
    units = np.sqrt(np.abs(matrix.diagonal())) + np.finfo(float).tiny
    values, vectors = np.linalg.eigh(np.nan_to_num(matrix / units / units[:, None]))
    root = units[:, None] * vectors * np.sqrt(np.where(values > 1e-14 * values.max(), values, 0))
    source = "a dispersion" if fitted.cov_type == "nonrobust" else f"cov_type={fitted.cov_type!r}"
    return Covariance(np.linalg.solve(r, q.T @ theirs) @ root, df, fitted.cov_type, f"from statsmodels, with {source}")


def nearest_errors(fitted: Any, design: Design) -> tuple[Errors, tuple[np.ndarray, ...]]:
    """The kind of errors most like its own, for models that it was not fitted to, and the codes of any clusters."""
    if (kind := fitted.cov_type.casefold()) != "cluster":
        return Errors(_NEAREST_KIND.get(kind, "iid")), ()
    groups = pd.DataFrame(fitted.cov_kwds["groups"]).iloc[design.all_rows().positions]
    names = tuple(name if isinstance(name, str) else "the given groups" for name in groups.columns)
    return Errors("cluster", names), tuple(pd.factorize(labels)[0] for _, labels in groups.items())
