"""The expected loss of a fitted model, and how well the criteria estimate it (Sawa's section 3).

The errors are independent with variance ω², `error_variance`. A model has k coefficients and `misspecification`
λ = μ'Mμ/ω². Risks are per observation; the criteria estimate n times the risk.
"""

import math

import numpy as np
from scipy.special import digamma, gammaln, softmax, xlogy

from regselect.criteria import CRITERIA, CriterionLike, LikelihoodCriterion, Sample, Sawa, resolve
from regselect.errors import RegselectError
from regselect.theory import checks
from regselect.theory.critical import full_model_sample


def asymptotic_risk(*, n: int, k: int, misspecification: float = 0.0, error_variance: float = 1.0) -> float:
    """The risk up to O(1/n²) (Theorem 3.1), for errors with the normal's third and fourth moments."""
    n, k = checks.sizes(n, k, 1, "the risk")
    r = _variance_ratio(n, misspecification)
    pseudo_variance = checks.positive("error_variance", error_variance) / r
    return math.log(2 * math.pi * pseudo_variance) + 1 + ((k + 2) * r - r * r) / n


def exact_risk(*, n: int, k: int, misspecification: float = 0.0, error_variance: float = 1.0) -> float:
    """The risk for normal errors. It is finite only when n − k is at least 3.

    Examples
    --------
    >>> round(50 * exact_risk(n=50, k=4, misspecification=50), 6)
    179.662925
    """
    n, k = checks.sizes(n, k, 3, "a finite risk")
    weights, df = _mixture(n - k, misspecification)
    scale = 4 * math.pi * checks.positive("error_variance", error_variance) / n
    return math.log(scale) + float(weights @ (digamma(df / 2) + (n + k + misspecification) / (df - 2)))


def exact_bias(
    criterion: CriterionLike,
    *,
    n: int,
    k: int,
    misspecification: float = 0.0,
    full_rank: int | None = None,
    variance: str = "unbiased",
) -> float:
    """The mean of a criterion less the n × `exact_risk` that it estimates, for normal errors.

    Parameters
    ----------
    criterion : str or float
        `"sawa"`, `"aic"`, `"aicc"` or any other penalised likelihood; `"bayes_risk"` is taken times n.
    full_rank : int
        For `sawa`: the coefficients of the full model, which must contain this model and the true mean.
    variance : {"unbiased", "ml"}
        For `sawa`: how the error variance is estimated from the full model.

    Returns
    -------
    float
    """
    rule = resolve(criterion)
    n, k = checks.sizes(n, k, 3, "a finite risk")
    weights, df = _mixture(n - k, misspecification)
    if isinstance(rule, Sawa):
        spare = n - _full_rank(full_rank, n, k, misspecification)
        c = n * full_model_sample(n, n - spare, variance).variance
        mean = c * weights @ (spare / df)
        square = c * c * weights @ (spare * (spare + 2) / (df * (df + 2)))
        # The penalty is quadratic in u, so its mean is its average at one standard deviation either side of E u.
        penalty = rule.penalty(mean + np.array([-1, 1]) * math.sqrt(max(square - mean**2, 0)), k).mean()
    elif isinstance(rule, LikelihoodCriterion) and rule is not CRITERIA["ebic"]:
        penalty = rule.penalty(k, Sample(n))
    else:
        raise RegselectError(f"There is no exact bias for {rule.title}. Choose 'sawa', 'aic', 'aicc' or the like.")
    optimism = n * weights @ ((n + k + misspecification - (df - 2)) / (df - 2))
    return float(penalty - optimism)


def limiting_aic_bias(*, n: int, k: int, misspecification: float) -> float:
    """What AIC's bias tends to as n grows with λ/n fixed. It overstates the risk of a wrong model; Sawa's does not."""
    n, k = checks.sizes(n, k, 1, "AIC")
    r = _variance_ratio(n, misspecification)
    return 2 * (1 - r) * (k + 1 - r)


def _variance_ratio(n: int, misspecification: float) -> float:
    """r, the true error variance over the pseudo-true one."""
    return n / (n + checks.nonnegative("misspecification", misspecification))


def _full_rank(full_rank: int | None, n: int, k: int, misspecification: float) -> int:
    if full_rank is None:
        raise RegselectError("Sawa's criterion takes its variance from the full model: give that model's full_rank.")
    full_rank = checks.count("full_rank", full_rank, k)
    checks.spare_rows(n, full_rank, 1, "an estimate of the variance")
    if full_rank == k and misspecification > 1e-9:
        raise RegselectError("The full model must be correct, so a misspecified model needs a full_rank above its k.")
    return full_rank


def _mixture(df: int, noncentrality: float) -> tuple[np.ndarray, np.ndarray]:
    """χ²(df, λ) as a Poisson mixture of central ones: their weights and their degrees of freedom."""
    mean = checks.nonnegative("misspecification", noncentrality) / 2
    width = math.sqrt(mean)
    if mean > 1e13:  # all the weight is within a relative 1e-6 of the mean
        return np.ones(1), np.array([df + 2 * mean])
    # The terms of a wide mixture vary so smoothly that a sample of them has the same mean.
    j = np.arange(max(math.floor(mean - 10 * width), 0), mean + 10 * width + 40, max(width // 16, 1), dtype=float)
    return softmax(xlogy(j, mean) - gammaln(j + 1)), df + 2 * j
