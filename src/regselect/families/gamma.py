"""Positive amounts whose spread is in proportion to their mean."""

from typing import Any

import numpy as np
from scipy.special import gammaincinv, ndtr

from regselect.design import Design, Rows
from regselect.errors import option
from regselect.families.base import estimated_dispersion, refuse_trials
from regselect.families.generalised import Generalised, refuse_response
from regselect.families.links import LOG
from regselect.likelihood import Fit


class Gamma(Generalised):
    name = "gamma"
    links = (LOG,)
    continuous = True

    @property
    def title(self) -> str:
        return "gamma regression"

    @property
    def ratio_name(self) -> str | None:
        return "ratio of means"

    def variance(self, mean: np.ndarray, theta: float) -> tuple[np.ndarray, np.ndarray]:
        return mean * mean, 2 * mean

    def dispersion(self, fit: Fit, n_obs: int, quasi: float | None) -> tuple[float, float]:
        return estimated_dispersion(fit.pearson, n_obs - fit.rank)

    def observation_bounds(
        self, eta: np.ndarray, eta_variance: np.ndarray, dispersion: float, theta: float, quantile: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """On the log scale, each quantile's distance from the median grows to allow for the estimated mean."""
        shape = 1 / max(dispersion, 1e-12)
        low, median, high = np.log(gammaincinv(shape, ndtr([-quantile, 0.0, quantile])) / shape)
        below, above = (np.sqrt((end - median) ** 2 + quantile**2 * eta_variance) for end in (low, high))
        return self.link.mean(eta + median - below), self.link.mean(eta + median + above)

    def _require_in_range(self, design: Design, rows: Rows) -> None:
        refuse_trials(design)
        zeros = f"If zeros belong, fit its mean with {option('family', 'poisson')} and {option('vcov', 'hc1')}."
        refuse_response(design, rows, rows.y <= 0, f"The gamma family needs positive numbers. {zeros}")

    def _statsmodels_family(self, families: Any, fit: Fit) -> Any:
        return families.Gamma(families.links.Log())
