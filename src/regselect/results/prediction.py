"""Predictions for new rows, a batch at a time, from a model's estimates alone."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from regselect.data import ReadOptions
from regselect.design import Batch
from regselect.errors import RegselectError, option, require_choice
from regselect.results.estimates import Estimates

INTERVALS = ("mean", "observation")
SCALES = ("response", "link")


def predictions(
    estimates: Estimates,
    data: Any,
    *,
    interval: str | None = None,
    level: float = 0.95,
    scale: str = "response",
    verbatim: Sequence[str] = (),
    read: ReadOptions | None = None,
    threads: int | None = None,
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame | None]]:
    """For each batch of rows, `prediction` with any `lower` and `upper`; and the `verbatim` columns as typed."""
    require_possible(interval, scale, absorbed=bool(estimates.effects) and interval == "mean")
    quantile = estimates.covariance.quantile(level) if interval else 0.0
    for batch in estimates.encoder.batches(data, read=read, verbatim=verbatim, threads=threads):
        yield pd.DataFrame(columns_of(estimates, batch, interval, quantile, scale), batch.index), batch.verbatim


def require_possible(interval: str | None, scale: str, *, absorbed: bool) -> None:
    """Refuse a kind of prediction that does not exist."""
    require_choice("scale", scale, SCALES)
    if interval is not None:
        require_choice("interval", interval, INTERVALS)
    if interval == "observation" and scale == "link":
        raise RegselectError(f"A new response has no value on the scale of the link. Leave out {option('scale')}.")
    if interval is not None and absorbed:
        raise RegselectError(
            "Absorbed effects have no standard errors, so a mean that uses them has no interval. A kept factor "
            "with many levels is absorbed too. For one, fit the factor as a term: fit('y ~ x + C(firm)', data)."
        )


def interval_for(observation: Any) -> str:
    """The kind of interval that `observation=` asks for."""
    if not isinstance(observation, bool | np.bool_):
        raise RegselectError(f"observation must be True or False, not {observation!r}.")
    return "observation" if observation else "mean"


def columns_of(
    estimates: Estimates, batch: Batch, interval: str | None, quantile: float, scale: str
) -> dict[str, np.ndarray]:
    family, measures = estimates.family, estimates.measures
    to_scale = family.link.mean if scale == "response" else np.asarray
    eta = linear_predictor(estimates, batch)
    if interval is None:
        return {"prediction": to_scale(eta)}
    variance = np.square(error_loadings(estimates, batch)).sum(axis=1)
    if interval == "observation":
        lower, upper = family.observation_bounds(eta, variance, measures.dispersion, measures.theta, quantile)
    else:
        lower, upper = (to_scale(eta + sign * quantile * np.sqrt(variance)) for sign in (-1, 1))
    return {"prediction": to_scale(eta), "lower": lower, "upper": upper}


def linear_predictor(estimates: Estimates, batch: Batch) -> np.ndarray:
    """η for each row, added up column by column, so that it does not depend on the other rows in its batch."""
    columns, values, _ = estimates.coefficients
    intercept = estimates.encoder.intercept
    eta = np.full(len(batch.x), values[0] if intercept else 0.0)
    for column, value in zip(columns.tolist(), values[int(intercept) :].tolist(), strict=True):
        eta += value * batch.x[:, column]
    for effects, codes in zip(estimates.effects, batch.codes, strict=True):
        eta += np.where(codes < 0, np.nan, effects[codes])
    return eta if batch.offset is None else eta + batch.offset


def error_loadings(estimates: Estimates, batch: Batch) -> np.ndarray:
    """The error in each row's η, as multiples of independent errors of unit variance."""
    x, (information, centre) = regressors(estimates, batch), estimates.effect_errors
    if not information:
        return x @ estimates.covariance.root
    variance = sum(1 / np.maximum(own[codes], 1e-12) for own, codes in zip(information, batch.codes, strict=True))
    return np.column_stack(
        [(x - centre) @ estimates.covariance.root, np.sqrt(estimates.measures.dispersion * variance)]
    )


def regressors(estimates: Estimates, batch: Batch) -> np.ndarray:
    """The columns that go with the coefficients, the constant included."""
    x = batch.x[:, estimates.coefficients.columns]
    return np.column_stack([np.ones(len(x)), x]) if estimates.encoder.intercept else x
