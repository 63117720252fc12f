"""Successes and counts: the binomial, Poisson and negative binomial families."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.special import nbdtrik, ndtr

from regselect.criteria import Criterion, Sample
from regselect.criteria.catalog import BY_NAME, is_crowded
from regselect.design import Design, Rows
from regselect.errors import option
from regselect.families.base import Working, refuse_trials
from regselect.families.generalised import LIKELIHOOD_CRITERIA, Generalised, prior_weights, refuse_response
from regselect.families.links import CLOGLOG, LOG, LOGIT, PROBIT
from regselect.likelihood import Fit, Likelihood
from regselect.linear.least_squares import LeastSquares

_PLAIN_Z = 3.0  # overdispersion is plain when Pearson's statistic is this many standard errors too large
_PLAIN_DISPERSION = 1.1  # and the dispersion is over this, so that it matters
_LARGEST_ETA_VARIANCE = 4.0  # past this the mean is too uncertain to bound a count, as under separation
_WHY_AIC = "AIC is used, as the rows are the cells of a table, and each stands for many observations."


class _OneParameter(Generalised):
    """The mean fixes the variance, so the data can vary more than the family allows: overdispersion."""

    criteria = LIKELIHOOD_CRITERIA | {"qaic": BY_NAME["qaic"]}

    @abstractmethod
    def _excess_kurtosis(self, working: Working, rows: Rows) -> np.ndarray:
        """Of each row's response."""

    def _can_be_overdispersed(self, likelihood: Likelihood) -> bool:
        return True

    def _shared_variance(
        self, likelihood: Likelihood, sample: Sample, choice: str | float, fits: Iterable[Any]
    ) -> float:
        """ĉ: Pearson's statistic of the full model, over its degrees of freedom."""
        if not isinstance(choice, str):
            return float(choice)
        spare = sample.n_obs - sample.full_rank
        if spare < 1 or sample.full_deviance == 0 or not self._can_be_overdispersed(likelihood):
            return math.nan
        return likelihood.full_fit.pearson / spare

    def automatic(
        self, design: Design, likelihood: Likelihood, sample: Sample, variance: str | float = "unbiased"
    ) -> tuple[Criterion, str | None]:
        usual, reason = super().automatic(design, likelihood, sample)
        if self.is_table(design, sample):
            usual, reason = self.criteria["aic"], _WHY_AIC
        if not isinstance(variance, str) or (usual.name != "ebic" and self._overdispersed(design, likelihood, sample)):
            return self.criteria["qaic"], None
        return usual, reason

    def is_table(self, design: Design, sample: Sample) -> bool:
        """A full table of v factors has at least 2^v cells. Half of those may be missing."""
        if not is_crowded(sample, sample.full_rank):
            return False
        few_variables = 2 ** (len(design.encoder.parsed.variables) - 1) <= sample.n_obs
        return few_variables and bool(np.isin(design.raw_rows().x, (-1, 0, 1)).all())

    def advice(
        self, design: Design, likelihood: Likelihood, sample: Sample, criterion: Criterion, named: str | None
    ) -> list[str]:
        notes = super().advice(design, likelihood, sample, criterion, named)
        spread = f"The response varies {sample.variance:.3g} times as much as {self.title} allows (overdispersion)."
        if criterion.name == "qaic" and sample.variance > 1:
            notes.append(f"{spread} Quasi-AIC allows for that, and so do the standard errors.")
        elif criterion.name not in ("qaic", "wald") and self._overdispersed(design, likelihood, sample):
            notes.append(
                f"{spread} So this criterion favours needless terms, and the usual standard errors are too small. "
                f"{option('criterion', 'qaic')} allows for it."
            )
        return notes

    def _overdispersed(self, design: Design, likelihood: Likelihood, sample: Sample) -> bool:
        if not (sample.variance > _PLAIN_DISPERSION and self._can_be_overdispersed(likelihood)):
            return False
        rows, working = self.all_working(likelihood.full_fit, design)
        spare, share = sample.n_obs - sample.full_rank, 1 - sample.full_rank / sample.n_obs
        # A row with a tiny mean would swamp the variance of Pearson's statistic, to which it seldom adds anything.
        kurtosis = np.clip(self._excess_kurtosis(working, rows), -2, 20)
        return bool((sample.variance - 1) * spare > _PLAIN_Z * math.sqrt(share * np.sum(2 + kurtosis)))


class Binomial(_OneParameter):
    name = "binomial"
    links = (LOGIT, PROBIT, CLOGLOG)

    @property
    def title(self) -> str:
        kind = {"logit": "logistic", "probit": "probit", "cloglog": "complementary log-log"}[self.link.name]
        return f"{kind} regression"

    @property
    def ratio_name(self) -> str | None:
        return {"logit": "odds ratio", "cloglog": "hazard ratio"}.get(self.link.name)

    @property
    def is_canonical(self) -> bool:
        return self.link is LOGIT

    def variance(self, mean: np.ndarray, theta: float) -> tuple[np.ndarray, np.ndarray]:
        return mean * (1 - mean), 1 - 2 * mean

    def observation_bounds(
        self, eta: np.ndarray, eta_variance: np.ndarray, dispersion: float, theta: float, quantile: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """One trial gives 0 or 1. Either is ruled out only if it is unlikely even at the far bound of the mean."""
        least, most = (self.link.mean(eta + sign * quantile * np.sqrt(eta_variance)) for sign in (-1, 1))
        return np.heaviside(least - ndtr(quantile), 0), np.heaviside(most - ndtr(-quantile), 1)

    def _require_in_range(self, design: Design, rows: Rows) -> None:
        if rows.trials is None:
            needs = f"It must be 0 or 1. For successes out of several trials, give their number as {option('trials')}."
            refuse_response(design, rows, (rows.y != 0) & (rows.y != 1), needs)
        else:
            wrong = _fractional(rows.y) | _fractional(rows.trials)
            refuse_response(design, rows, wrong, "Successes and trials must be whole numbers.")

    def _can_be_overdispersed(self, likelihood: Any) -> bool:
        return bool(likelihood.observations.trials.max() > 1)

    def is_table(self, design: Design, sample: Sample) -> bool:
        trials = design.all_rows().trials
        return trials is not None and super().is_table(design, sample) and bool(trials.max() > 1)

    def _excess_kurtosis(self, working: Working, rows: Rows) -> np.ndarray:
        variance = np.maximum(self.variance(self.link.mean(working.eta), math.nan)[0], 1e-300)
        return (1 - 6 * variance) / (variance * prior_weights(rows))

    def _statsmodels_family(self, families: Any, fit: Fit) -> Any:
        link = {"logit": "Logit", "probit": "Probit", "cloglog": "CLogLog"}[self.link.name]
        return families.Binomial(getattr(families.links, link)())


class _Counts(Generalised):
    links = (LOG,)

    @property
    def ratio_name(self) -> str | None:
        return "rate ratio"

    def require_likelihood(self, design: Design) -> None:
        rows = design.raw_rows()
        either = f"{option('criterion', 'qaic')} or {option('vcov', 'hc1')}"
        quasi = f", or fit its mean alone with {option('family', 'poisson')} and either {either}"
        refuse_response(
            design, rows, _fractional(rows.y), f"A count must be a whole number. Choose another family{quasi}."
        )

    def observation_bounds(
        self, eta: np.ndarray, eta_variance: np.ndarray, dispersion: float, theta: float, quantile: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Quantiles of the negative binomial whose variance adds that of the estimated mean to that of a count."""
        mean = np.maximum(self.link.mean(eta), 1e-300)
        extra = (
            max(dispersion - 1, 0) / mean
            + (1 / theta if theta > 0 else 0.0)
            + np.expm1(np.minimum(eta_variance, _LARGEST_ETA_VARIANCE))
        )
        size = 1 / np.maximum(extra, 1e-7 / np.maximum(mean, 1))
        at_zero = np.exp(-size * np.log1p(mean / size))
        lower, upper = (
            np.where(at_zero >= ndtr(z), 0.0, np.ceil(nbdtrik(ndtr(z), size, size / (size + mean)) - 1e-9))
            for z in (-quantile, quantile)
        )
        return np.where(eta_variance > _LARGEST_ETA_VARIANCE, 0.0, lower), np.where(
            eta_variance > _LARGEST_ETA_VARIANCE, np.inf, upper
        )

    def _require_in_range(self, design: Design, rows: Rows) -> None:
        refuse_trials(design, "For counts at unequal exposures, write offset(log(exposure)) in the formula.")
        refuse_response(design, rows, rows.y < 0, "A count cannot be negative. Correct it, or choose another family.")


class Poisson(_Counts, _OneParameter):
    name = "poisson"
    absorbs = True

    @property
    def title(self) -> str:
        return "Poisson regression"

    @property
    def is_canonical(self) -> bool:
        return True

    def variance(self, mean: np.ndarray, theta: float) -> tuple[np.ndarray, np.ndarray]:
        return mean, np.ones_like(mean)

    def likelihood(self, design: Design) -> Likelihood:
        if design.absorbed is None:
            return super().likelihood(design)
        from regselect.glm.absorbed.likelihood import AbsorbedPoisson  # it loads Numba

        rows = design.absorbed.raw_rows()
        self._require_usable(design, rows)
        return AbsorbedPoisson(rows, design.absorbed.codes, LeastSquares(design.triangle, design.layout), design.layout)

    def automatic(
        self, design: Design, likelihood: Likelihood, sample: Sample, variance: str | float = "unbiased"
    ) -> tuple[Criterion, str | None]:
        """A response that is not whole has units of its own, which only quasi-AIC does not depend on."""
        if design.response_kind == "number" and sample.variance > 0 and _fractional(design.raw_rows().y).any():
            return self.criteria["qaic"], None
        return super().automatic(design, likelihood, sample, variance)

    def all_working(self, fit: Any, design: Design) -> tuple[Rows, Working]:
        if design.absorbed is None:
            return super().all_working(fit, design)
        rows = fit.likelihood.rows
        working = self._working_at(fit.eta, rows.x, rows, math.nan)
        return rows, working._replace(x=fit.likelihood.partialled(slice(None), working.weights))

    def total_deviance(self, fit: Any, design: Design) -> float:
        prior, offset = fit.likelihood.prior, fit.likelihood.offset
        return fit.likelihood.deviance_at(offset + np.log(prior @ fit.likelihood.rows.y / (prior @ np.exp(offset))))

    def effects(self, fit: Any, design: Design) -> list[np.ndarray]:
        return fit.likelihood.effects(fit)

    def _excess_kurtosis(self, working: Working, rows: Rows) -> np.ndarray:
        return np.divide(1, working.weights, out=np.full(len(rows.y), -2.0), where=working.weights > 0)

    def _statsmodels_family(self, families: Any, fit: Fit) -> Any:
        return families.Poisson()


class NegativeBinomial(_Counts):
    """Each model has a θ of its own. Where the data are not overdispersed it is infinite, and the model is Poisson."""

    name = "negbin"

    @property
    def title(self) -> str:
        return "negative binomial regression"

    def variance(self, mean: np.ndarray, theta: float) -> tuple[np.ndarray, np.ndarray]:
        return mean + mean * (mean / theta), 1 + 2 * mean / theta

    def deviance(self, scored: float, fit: Callable[[], Fit]) -> float:
        return fit().deviance

    def null_deviance(self, sample: Sample, fit: Callable[[], Fit]) -> float:
        return fit().null_deviance

    def _require_in_range(self, design: Design, rows: Rows) -> None:
        super()._require_in_range(design, rows)
        self.require_likelihood(design)

    def _statsmodels_family(self, families: Any, fit: Fit) -> Any:
        return families.NegativeBinomial(alpha=1 / fit.theta) if fit.theta < math.inf else families.Poisson()


def _fractional(values: np.ndarray) -> np.ndarray:
    return abs(values - np.round(values)) > 1e-7
