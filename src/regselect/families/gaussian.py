"""Normal errors of one variance: least squares."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from regselect.criteria import CRITERIA, Criterion, Sample, automatic
from regselect.criteria.catalog import is_crowded
from regselect.criteria.variance import estimate_variance
from regselect.design import Design, Rows
from regselect.errors import option, require
from regselect.families.base import Family, Working, estimated_dispersion, refuse_trials, why_extended
from regselect.families.links import IDENTITY
from regselect.layout import Layout
from regselect.likelihood import Fit, Likelihood
from regselect.linear.least_squares import LeastSquares
from regselect.theory import CriticalValue, implied_test
from regselect.wording import count


class Gaussian(Family):
    name = "gaussian"
    links = (IDENTITY,)
    criteria = CRITERIA
    deviance_name = "rss"
    headings = {"rss": "RSS", "r2": "R²", "adj_r2": "adj R²"}  # noqa: RUF012
    check_plot = "residuals"
    continuous = least_squares = precision_weights = absorbs = True

    @property
    def title(self) -> str:
        return "linear regression"

    def likelihood(self, design: Design) -> Likelihood:
        refuse_trials(design)
        return LeastSquares(design.triangle, design.layout)

    def likelihood_of(self, rows: Rows, layout: Layout, counts: np.ndarray | None = None) -> Likelihood:
        return LeastSquares.of(rows.x, rows.target, rows.weights, layout, counts)

    def _shared_variance(
        self, likelihood: Likelihood, sample: Sample, choice: str | float, fits: Iterable[Any]
    ) -> float:
        return estimate_variance(choice, sample.n_obs, sample.full_rank, sample.full_deviance, fits)

    def automatic(
        self, design: Design, likelihood: Likelihood, sample: Sample, variance: str | float = "unbiased"
    ) -> tuple[Criterion, str | None]:
        n, k, rss = sample.n_obs, sample.full_rank, sample.full_deviance
        criterion = automatic(sample, k, rss)
        if criterion.name == "sawa" or (rss == 0 and k < n):
            return criterion, None
        sizes = f"with {count(k, 'coefficient')} for {count(n, 'row')}"
        if is_crowded(sample, k):
            return criterion, why_extended(sample)
        test = implied_test(CRITERIA["sawa"], sample, rss=rss, k=k)
        strict = f"turn down a last coefficient with |t| as large as {test.t:.3g}" if test else "be too strict"
        return criterion, f"AICc is used in place of Sawa's criterion: {sizes}, it would {strict}."

    def require_options(self, variance: str | float, convention: str) -> None:
        """Every choice has a meaning."""

    def implied_test(self, criterion: Criterion, sample: Sample, deviance: float, k: int) -> CriticalValue | None:
        return implied_test(criterion, sample, rss=deviance, k=k)

    def require_estimate(self, fit: Fit, design: Design, likelihood: Likelihood) -> None:
        """Least squares always has one."""

    def total_deviance(self, fit: Fit, design: Design) -> float:
        assert design.absorbed
        return design.absorbed.tss

    def effects(self, fit: Fit, design: Design) -> list[np.ndarray]:
        assert design.absorbed
        return design.absorbed.effects(fit.columns, fit.beta)

    def advice(
        self, design: Design, likelihood: Likelihood, sample: Sample, criterion: Criterion, named: str | None
    ) -> list[str]:
        if named:
            return []
        fitted = "It was fitted by least squares."
        if design.response_kind == "binary":
            return [f"The response is 0 or 1. {fitted} For logistic regression, give {option('family', 'binomial')}."]
        if design.response_kind == "count":
            families = f"{option('family', 'poisson')} or {option('family', 'negbin')}"
            return [f"The response looks like a count. {fitted} For a model of counts, give {families}."]
        return []

    def dispersion(self, fit: Fit, n_obs: int, quasi: float | None) -> tuple[float, float]:
        return estimated_dispersion(fit.deviance, n_obs - fit.rank)

    def working(self, fit: Fit, rows: Rows) -> Working:
        eta = fit.linear_predictor(rows.x) + (0.0 if rows.offset is None else rows.offset)
        return Working(rows.x, eta, rows.y - eta, np.ones(len(eta)) if rows.weights is None else rows.weights)

    def observation_bounds(
        self, eta: np.ndarray, eta_variance: np.ndarray, dispersion: float, theta: float, quantile: float
    ) -> tuple[np.ndarray, np.ndarray]:
        margin = quantile * np.sqrt(eta_variance + dispersion)
        return eta - margin, eta + margin

    def to_statsmodels(self, fit: Fit, x: pd.DataFrame, y: pd.Series, rows: Rows) -> Any:
        models = require("statsmodels.regression.linear_model", extra="statsmodels")
        centred = fit.centred and not fit.absorbed_rank
        arguments = {"endog": y if rows.offset is None else y - rows.offset, "exog": x, "hasconst": centred}
        model = models.OLS(**arguments) if rows.weights is None else models.WLS(**arguments, weights=rows.weights)
        # Its own estimate of the rank depends on the columns' units.
        model.df_model, model.df_resid = len(fit.beta) - centred, len(y) - fit.rank
        return model.fit(method="qr")
