"""What can be worked out only from the rows that a model was fitted to."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from regselect.design import Rows
from regselect.errors import RegselectError
from regselect.families import Working
from regselect.inference.covariance import absorbed_leverage
from regselect.results.estimates import Fresh


def working_rows(estimates: Fresh) -> Iterator[tuple[Rows, Working]]:
    """Another pass over the rows, with the model's linear predictor, residuals and weights at each."""
    design, family, fit = estimates.scoring.design, estimates.family, estimates.fit
    if design.absorbed is None:
        yield from ((rows, family.working(fit, rows)) for rows in design.rows())
    else:
        yield family.all_working(fit, design)


def press(estimates: Fresh) -> float:
    """Σ w (e / (1 − h))². For families other than the normal, e and w are the working residuals and weights."""
    total = 0.0
    for _, working in working_rows(estimates):
        room = 1 - estimates.fit.leverage(working.x, working.weights)
        room -= absorbed_leverage(estimates.scoring.design, working.weights)
        total += np.sum(working.weights * np.square(working.residuals / np.where(room > 1e-9, room, np.nan)))
    return float(total)


def to_statsmodels(estimates: Fresh, names: list[str]) -> Any:
    """See `Model.to_statsmodels`."""
    scoring, fit = estimates.scoring, estimates.fit
    if not len(fit.beta):
        raise RegselectError("statsmodels cannot fit a model that has no coefficients.")
    rows = scoring.design.all_rows()
    x = pd.DataFrame(fit.regressors(rows.x), rows.index, names)
    results = estimates.family.to_statsmodels(fit, x, pd.Series(rows.y, rows.index, name=scoring.design.response), rows)
    if scoring.errors.robust or scoring.quasi_dispersion or estimates.known_covariance:
        _use_covariance(results._results, estimates)
    return results


def _use_covariance(results: Any, estimates: Fresh) -> None:
    """Give statsmodels' results our covariance, in the way that its own robust ones are given."""
    covariance = estimates.covariance
    results.cov_params_default, results.cov_type = covariance.matrix, covariance.kind
    results.cov_kwds = {"description": f"Standard errors are {covariance.description or 'scaled by the dispersion'}."}
    results.use_t = bool(np.isfinite(covariance.df))
    if results.use_t:
        results.df_resid_inference = covariance.df
    results._cache.pop("bse", None)


def calibration_groups(estimates: Fresh, n_groups: int = 10) -> pd.DataFrame:
    """For groups of rows by their predictions: the `predicted` and `observed` means, and the `std_error` of the gap."""
    family, parts = estimates.family, []
    for rows, working in working_rows(estimates):
        weights = (1.0 if rows.weights is None else rows.weights) * (1.0 if rows.trials is None else rows.trials)
        parts.append(np.broadcast_arrays(family.link.mean(working.eta), family.observed(rows), weights))
    predicted, observed, weights = np.hstack(parts)
    group = np.searchsorted(np.quantile(predicted, np.arange(1, n_groups) / n_groups), predicted)
    products = {"weight": 1.0, "predicted": predicted, "observed": observed}
    frame = pd.DataFrame({name: weights * values for name, values in products.items()})
    sums = frame.assign(std_error=np.square(weights * (observed - predicted))).groupby(group).sum()
    return sums.assign(std_error=np.sqrt(sums["std_error"])).drop(columns="weight").div(sums["weight"], axis=0)
