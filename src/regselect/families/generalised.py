"""What the families that are fitted by maximum likelihood share."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from regselect.criteria import CRITERIA, Criterion, Sample
from regselect.criteria.catalog import is_crowded
from regselect.design import Design, Rows
from regselect.errors import RegselectError, option, require
from regselect.families.base import Family, Working, why_extended
from regselect.layout import Layout
from regselect.likelihood import Fit, Likelihood
from regselect.limits import MAX_OFFSET_RANGE
from regselect.theory import CriticalValue
from regselect.wording import listing

if TYPE_CHECKING:
    from regselect.glm.likelihood import GlmLikelihood

LIKELIHOOD_CRITERIA = {name: CRITERIA[name] for name in ("aic", "aicc", "schwarz", "ebic", "hq")}
_NORMAL_DF = 10**9  # at which F is chi-squared
_TINY = 1e-300


class Generalised(Family):
    """The variance of a response is V(μ) over its weight, times a dispersion."""

    criteria = LIKELIHOOD_CRITERIA
    deviance_name = "deviance"
    headings = {"deviance": "deviance", "r2": "deviance R²", "adj_r2": "adj deviance R²"}  # noqa: RUF012
    check_plot = "calibration"

    @abstractmethod
    def variance(self, mean: np.ndarray, theta: float) -> tuple[np.ndarray, np.ndarray]:
        """V(μ) and its derivative."""

    @abstractmethod
    def _require_in_range(self, design: Design, rows: Rows) -> None:
        """Refuse a response that the family cannot have produced."""

    @abstractmethod
    def _statsmodels_family(self, families: Any, fit: Fit) -> Any:
        """Itself, from statsmodels' module of families."""

    def likelihood(self, design: Design) -> Likelihood:
        rows = design.all_rows()
        self._require_usable(design, rows)
        return self.likelihood_of(rows, design.layout)

    def _require_usable(self, design: Design, rows: Rows) -> None:
        self._require_in_range(design, rows)
        if rows.offset is None:
            return
        low, high = rows.offset.min(), rows.offset.max()
        has_constant = design.layout.intercept or design.absorbed is not None
        if (high - low if has_constant else max(high, -low)) > MAX_OFFSET_RANGE:
            raise RegselectError(
                f"The offset runs from {low:.4g} to {high:.4g}, which is too far on the {self.link.name} scale, where "
                "it is added. For an exposure, give its logarithm, as in offset(log(years))."
            )

    def likelihood_of(self, rows: Rows, layout: Layout, counts: np.ndarray | None = None) -> Likelihood:
        from regselect.glm.likelihood import GlmLikelihood  # it loads Numba, which a saved model does not need

        if counts is not None:
            rows = rows.take(np.repeat(np.arange(len(counts)), counts))
        x = np.asarray(rows.x, dtype=float)
        return GlmLikelihood.of(
            self.name, self.link.name, x, rows.y, layout, trials=rows.trials, weights=rows.weights, offset=rows.offset
        )

    def _shared_variance(
        self, likelihood: Likelihood, sample: Sample, choice: str | float, fits: Iterable[Any]
    ) -> float:
        return math.nan

    def automatic(
        self, design: Design, likelihood: Likelihood, sample: Sample, variance: str | float = "unbiased"
    ) -> tuple[Criterion, str | None]:
        if is_crowded(sample, sample.full_rank):
            return CRITERIA["ebic"], why_extended(sample)
        return CRITERIA["aicc"], None

    def require_options(self, variance: str | float, convention: str) -> None:
        if variance != "unbiased" and (isinstance(variance, str) or "qaic" not in self.criteria):
            raise RegselectError(f"{option('variance', variance)} has no meaning for {self.title}. Leave it out.")
        if convention != "r":
            raise RegselectError(f"{option('convention')} applies to least squares alone. Leave it out.")

    def advice(
        self, design: Design, likelihood: Likelihood, sample: Sample, criterion: Criterion, named: str | None
    ) -> list[str]:
        return []

    def weight_notes(self, design: Design, robust: bool) -> list[str]:
        weights = None if robust else design.all_rows().weights
        if weights is None or 0.8 < weights.mean() < 1.25:
            return []
        return [
            f"The weights average {weights.mean():.3g}, and as in R each row counts as that many. If they are sampling "
            f"weights, whose scale means nothing, give {option('vcov', 'hc1')}."
        ]

    def search_notes(self, design: Design, likelihood: Likelihood, sample: Sample) -> list[str]:
        if sample.full_deviance > 0 or is_crowded(sample, sample.full_rank):  # so many columns are bound to separate
            return []
        if not (terms := self._separating_terms(design, likelihood)):
            return []
        return [
            "Models that predict every row perfectly have no estimate, and are left out. The smallest one found has "
            f"{terms}. Check that this does not give the answer away."
        ]

    def require_estimate(self, fit: Fit, design: Design, likelihood: Likelihood) -> None:
        if fit.separates_all:
            terms = self._separating_terms(design, likelihood) or "its terms"
            raise RegselectError(
                f"The model has no estimate, as every row is predicted perfectly (complete separation) by {terms}. "
                "Leave out a term that gives the answer away, or fit fewer terms."
            )

    def implied_test(self, criterion: Criterion, sample: Sample, deviance: float, k: int) -> CriticalValue | None:
        """The likelihood-ratio test, as a critical |z|."""
        score = float(criterion.score(deviance, k, sample))
        if math.isnan(score) or k <= 0:
            return None
        smaller = float(criterion.ceiling(score, np.array([k - 1.0]), sample)[0])
        statistic = float(sample.minus_2_loglik(smaller) - sample.minus_2_loglik(deviance))
        if criterion.needs_variance:
            statistic /= sample.variance
        return CriticalValue.at(statistic, 1, _NORMAL_DF) if 0 <= statistic < math.inf else None

    def dispersion(self, fit: Fit, n_obs: int, quasi: float | None) -> tuple[float, float]:
        return (1.0, math.inf) if quasi is None else (quasi, max(n_obs - fit.rank, 1))

    def working(self, fit: Fit, rows: Rows) -> Working:
        eta = fit.linear_predictor(rows.x) + (0.0 if rows.offset is None else rows.offset)
        return self._working_at(eta, rows.x, rows, fit.theta)

    def to_statsmodels(self, fit: Fit, x: pd.DataFrame, y: pd.Series, rows: Rows) -> Any:
        if fit.absorbed_rank:
            raise RegselectError("statsmodels cannot absorb effects. Fit the model with those factors as terms.")
        statsmodels = require("statsmodels.genmod.api", extra="statsmodels")
        response = y if rows.trials is None else pd.DataFrame({y.name: y, "failures": rows.trials - y})
        family = self._statsmodels_family(statsmodels.families, fit)
        model = statsmodels.GLM(response, x, family, offset=rows.offset, var_weights=rows.weights)
        return model.fit(start_params=fit.beta, tol=1e-12)

    def _working_at(self, eta: np.ndarray, x: np.ndarray, rows: Rows, theta: float) -> Working:
        """A row whose mean is at the end of its range, as under separation, has no weight and no residual."""
        mean, slope = self.link.mean(eta), self.link.slope(eta)
        variance, rise = self.variance(mean, theta)
        inside = (variance > _TINY) & (slope > _TINY)
        slope, variance = np.where(inside, slope, 1.0), np.where(inside, variance, 1.0)
        weights = inside * prior_weights(rows) * slope * (slope / variance)
        residuals = inside * (self.observed(rows) - mean) / slope
        if self.is_canonical:
            return Working(x, eta, residuals, weights)
        observed = weights * (1 - residuals * (self.link.curvature(eta) - slope * rise / variance))
        return Working(x, eta, residuals, weights, observed)

    @property
    def is_canonical(self) -> bool:
        """Whether the observed information is the expected one."""
        return False

    def _separating_terms(self, design: Design, likelihood: Likelihood) -> str | None:
        """In words. None if no terms separate all the rows."""
        if design.absorbed:
            return None
        terms = cast("GlmLikelihood", likelihood).separating_terms()
        return listing(design.terms[term] for term in terms) if terms else None


def prior_weights(rows: Rows) -> np.ndarray:
    """Each row's weight, times its number of trials."""
    weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
    return weights if rows.trials is None else weights * rows.trials


def refuse_response(design: Design, rows: Rows, wrong: np.ndarray, needs: str) -> None:
    """Raise for the first row in which the response is wrong, if there is one."""
    if wrong.any():
        first = int(wrong.argmax())
        place = first if rows.positions is None else rows.positions[first]
        trials = "" if rows.trials is None else f" out of {rows.trials[first]:g}"
        raise RegselectError(
            f"The response {design.response!r} is {rows.y[first]:g}{trials} in row {place + 1:,}. {needs}"
        )
