"""How far a regression model is from the truth (Sawa's sections 2 to 4).

The model is N(Xβ, σ²I). The truth has any `mean` μ, which need not lie in the span of X, and any `covariance` Ω,
given as one variance, a variance for each row, or a matrix. `x` is the whole design: add the constant yourself.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from regselect.criteria import CRITERIA, Sample
from regselect.theory import checks
from regselect.theory.geometry import ColumnSpace, ErrorCovariance


@dataclass(frozen=True)
class Parameters:
    """A value of (β, σ²)."""

    coef: np.ndarray
    variance: float


@dataclass(frozen=True)
class Moments:
    """The moments of the maximum likelihood estimates β̂ and σ̂² = RSS/n. The last two assume normal errors."""

    coef_mean: np.ndarray
    coef_covariance: np.ndarray
    variance_mean: float
    variance_variance: float
    cross_covariance: np.ndarray  # of each coefficient with σ̂²


@dataclass(frozen=True)
class BayesEstimates(Parameters):
    """The (β, σ²) of least posterior expected loss, that least `risk`, and the posterior mean of σ²."""

    risk: float
    posterior_variance: float


def loss(x: ArrayLike, coef: ArrayLike, variance: float, mean: ArrayLike, covariance: ArrayLike = 1.0) -> float:
    """Sawa's loss (3.11) of the estimate (`coef`, `variance`): −2/n times its expected log likelihood on fresh data."""
    span, mean, omega = _truth(x, mean, covariance)
    miss = mean - span.x @ checks.vector("coef", coef, span.x.shape[1], "column")
    variance = checks.positive("variance", variance)
    return math.log(2 * math.pi * variance) + float(omega.diagonal.sum() + miss @ miss) / (span.n * variance)


def kl_distance(x: ArrayLike, coef: ArrayLike, variance: float, mean: ArrayLike, covariance: ArrayLike = 1.0) -> float:
    """The Kullback-Leibler distance (2.1) from the truth N(mean, covariance) to the model N(x @ coef, variance I).

    Examples
    --------
    >>> round(kl_distance([[1.0], [1.0]], [0.0], 1.0, mean=[1.0, 1.0]), 9)
    1.0
    """
    span, _, omega = _truth(x, mean, covariance)
    least_possible = span.n * (1 + math.log(2 * math.pi)) + omega.log_determinant()
    return max(span.n * loss(x, coef, variance, mean, covariance) - least_possible, 0.0) / 2


def least_kl_distance(x: ArrayLike, mean: ArrayLike, covariance: ArrayLike = 1.0) -> float:
    """The distance at the pseudo-true values, by which Sawa ranks models. It is 0 only for a correct model."""
    span, mean, omega = _truth(x, mean, covariance)
    return max(span.n * math.log(_pseudo_variance(span, mean, omega)) - omega.log_determinant(), 0.0) / 2


def pseudo_true(x: ArrayLike, mean: ArrayLike, covariance: ArrayLike = 1.0) -> Parameters:
    """The (β, σ²) nearest to the truth in Kullback-Leibler distance (Lemma 3.1)."""
    span, mean, omega = _truth(x, mean, covariance)
    return Parameters(span.estimator() @ mean, _pseudo_variance(span, mean, omega))


def estimate_moments(x: ArrayLike, mean: ArrayLike, covariance: ArrayLike = 1.0) -> Moments:
    """The means, variances and covariances of the maximum likelihood estimates (Lemma 3.2)."""
    span, mean, omega = _truth(x, mean, covariance)
    n, estimator, missed = span.n, span.estimator(), span.residual(mean)
    spread = omega.times(span.basis)
    inside = span.basis.T @ spread
    trace_of_square = np.sum(omega.omega**2) - 2 * np.sum(spread**2) + np.sum(inside**2)  # tr(MΩMΩ)
    return Moments(
        coef_mean=estimator @ mean,
        coef_covariance=estimator @ omega.times(estimator.T),
        variance_mean=_pseudo_variance(span, mean, omega) - float(np.trace(inside)) / n,
        variance_variance=float(2 * trace_of_square + 4 * missed @ omega.times(missed)) / n**2,
        cross_covariance=2 * estimator @ omega.times(missed) / n,
    )


def misspecification(x: ArrayLike, mean: ArrayLike, error_variance: float = 1.0) -> float:
    """λ = μ'Mμ/ω²: the part of the true mean that a design cannot fit, in units of the error variance."""
    span = ColumnSpace.of(x)
    return span.rss(span.vector("mean", mean)) / checks.positive("error_variance", error_variance)


def bayes_estimates(x: ArrayLike, y: ArrayLike) -> BayesEstimates:
    """The estimates that minimise the posterior expected loss under the prior 1/σ (Lemma 4.1)."""
    span = ColumnSpace.of(x)
    y = span.vector("y", y)
    rss = span.rss(y)
    risk = least_bayes_risk(rss, n=span.n, k=span.rank)
    variance = math.exp(risk - 1) / (2 * math.pi)  # the least risk is log(2πσ*²) + 1
    return BayesEstimates(span.estimator() @ y, variance, risk, rss / (span.n - span.rank - 2))


def least_bayes_risk(rss: float, *, n: int, k: int) -> float:
    """The posterior expected loss of the Bayes estimates (4.4), which is the criterion `bayes_risk`."""
    criterion = CRITERIA["bayes_risk"]
    n, k = checks.sizes(n, k, criterion.spare_rows(Sample(n)), criterion.title)
    return float(criterion.score(checks.positive("rss", rss), k, Sample(n)))


def _truth(x: ArrayLike, mean: ArrayLike, covariance: ArrayLike) -> tuple[ColumnSpace, np.ndarray, ErrorCovariance]:
    span = ColumnSpace.of(x)
    return span, span.vector("mean", mean), ErrorCovariance.of(covariance, span.n)


def _pseudo_variance(span: ColumnSpace, mean: np.ndarray, omega: ErrorCovariance) -> float:
    return (span.rss(mean) + float(omega.diagonal.sum())) / span.n
