"""The mean squared error of prediction, and the criteria that estimate it (Maddala's Table 12.3).

The errors are independent with variance ω², `error_variance`; `misspecification` is λ = μ'Mμ/ω².
"""

import numpy as np
from numpy.typing import ArrayLike

from regselect.criteria import CRITERIA, Sample
from regselect.criteria.base import Values
from regselect.errors import RegselectError
from regselect.theory import checks
from regselect.theory.geometry import ColumnSpace


def conditional_prediction_error(
    x: ArrayLike, mean: ArrayLike, new_x: ArrayLike, new_mean: ArrayLike, error_variance: float = 1.0
) -> Values:
    """The error at one future row `new_x` whose true mean is `new_mean`, or at each of several.

    It is the new error's variance, plus the variance of the prediction, plus its squared bias.
    """
    span, new_x = ColumnSpace.of(x), checks.finite("new_x", new_x)
    k = span.x.shape[1]
    if new_x.ndim not in (1, 2) or new_x.shape[-1] != k:
        raise RegselectError(f"new_x must be a row or rows of the design's {k} columns, not the shape {new_x.shape}.")
    rows, estimator = np.atleast_2d(new_x), span.estimator()
    new_mean = checks.vector("new_mean", np.atleast_1d(new_mean), len(rows), "new row")
    bias = new_mean - rows @ (estimator @ span.vector("mean", mean))
    leverage = np.sum((rows @ (estimator @ span.basis)) ** 2, axis=1)
    error = checks.positive("error_variance", error_variance) * (1 + leverage) + bias**2
    return error if new_x.ndim == 2 else float(error[0])


def unconditional_prediction_error(
    *, n: int, k: int, misspecification: float = 0.0, error_variance: float = 1.0
) -> float:
    """The error averaged over future rows with the sample's second moments (Amemiya 1980)."""
    n, k = checks.sizes(n, k, 0, "a fit")
    excess = k + checks.nonnegative("misspecification", misspecification)
    return checks.positive("error_variance", error_variance) * (1 + excess / n)


def random_design_prediction_error(*, n: int, k: int, residual_variance: float = 1.0, intercept: bool = True) -> float:
    """The error when past and future rows are drawn from one multivariate normal (Hocking 1976).

    `residual_variance` is the variance of y given the model's regressors. Without an intercept all means must be 0.
    """
    n, k = checks.sizes(n, k, 2, "a finite prediction error")
    return gmsep((n - k) * checks.positive("residual_variance", residual_variance), n=n, k=k, intercept=intercept)


def jp(rss: float, *, n: int, k: int) -> float:
    """SAS's JP, which is PC/n: an estimate of `unconditional_prediction_error`, unbiased for a correct model."""
    return _score("pc", rss, n, k) / n


def jp_bias(*, n: int, k: int, misspecification: float, error_variance: float = 1.0) -> float:
    """By how much `jp` overstates the prediction error of a misspecified model, on average."""
    variance = expected_residual_variance(n=n, k=k, misspecification=misspecification, error_variance=error_variance)
    error = unconditional_prediction_error(n=n, k=k, misspecification=misspecification, error_variance=error_variance)
    return jp((n - k) * variance, n=n, k=k) - error


def cp_prediction_error(rss: float, *, n: int, k: int, variance: float) -> float:
    """Mallows' estimate of `unconditional_prediction_error`: unbiased for any model if `variance` is for ω²."""
    variance = checks.positive("variance", variance)
    return (_score("cp", rss, n, k, variance) + n) * variance / n


def gmsep(rss: float, *, n: int, k: int, intercept: bool = True) -> float:
    """SAS's GMSEP, a multiple of Sp: an estimate of `random_design_prediction_error`, unbiased for any model."""
    checks.count("k", k, 1 if intercept else 0)
    return _score("sp", rss, n, k) * ((n + 1) * (n - 2) / n if intercept else n - 1)


def expected_residual_variance(*, n: int, k: int, misspecification: float = 0.0, error_variance: float = 1.0) -> float:
    """The mean of RSS/(n − k). Theil's argument for minimising it is that no model has less than a correct one."""
    n, k = checks.sizes(n, k, 1, "a residual variance")
    expected_rss = n - k + checks.nonnegative("misspecification", misspecification)
    return _score("theil", checks.positive("error_variance", error_variance) * expected_rss, n, k)


def _score(name: str, rss: float, n: int, k: int, variance: float = np.nan) -> float:
    criterion = CRITERIA[name]
    n, k = checks.sizes(n, k, criterion.spare_rows(Sample(n)), criterion.title)
    return float(criterion.score(checks.nonnegative("rss", rss), k, Sample(n, variance)))
