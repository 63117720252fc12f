"""Tests of a model against a larger one that holds it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import chdtrc, fdtrc

from regselect.inference.covariance import Covariance, is_singular
from regselect.likelihood import Fit


class NestedTest(NamedTuple):
    """A statistic on the scale of F. Where `df` is infinite, q × `f` is chi-squared."""

    kind: str  # "F", "likelihood ratio" or "Wald"
    q: int  # the coefficients that the larger model adds
    df: float
    f: float
    errors: str = ""  # for a Wald test, what its covariance allows for
    obstacle: str = ""  # why `f` is NaN

    @property
    def statistic(self) -> float:
        """F, or chi-squared where `df` is infinite."""
        return self.q * self.f if math.isinf(self.df) else self.f

    @property
    def p_value(self) -> float:
        return self.tail(self.f)

    def tail(self, f: float) -> float:
        """The chance of a larger `f` than this one, if the smaller model is true."""
        return float(chdtrc(self.q, self.q * f) if math.isinf(self.df) else fdtrc(self.q, self.df, f))


def deviance_test(drop: float, q: int, dispersion: float, df: float) -> NestedTest:
    """From the fall in deviance: the likelihood-ratio test, or the F test if the dispersion is estimated."""
    if not df > 0 or math.isnan(dispersion):
        return NestedTest("F", q, 0, math.nan, obstacle="too few rows are left to estimate the error")
    kind = "likelihood ratio" if math.isinf(df) else "F"
    if dispersion > 0:
        return NestedTest(kind, q, df, max(drop, 0.0) / q / dispersion)
    if drop > 0:
        return NestedTest(kind, q, df, math.inf)
    return NestedTest(kind, q, df, math.nan, obstacle="both models fit perfectly")


def wald_test(remainders: np.ndarray | None, q: int, fit: Fit, covariance: Covariance) -> NestedTest:
    """The test that `remainders` @ (β, 1) is zero, which is q restrictions on the larger model's coefficients β."""
    test = NestedTest("Wald", q, covariance.df, math.nan, covariance.description)
    if remainders is None:
        return test._replace(obstacle="absorbed effects have no robust covariance")
    if fit.infinite or fit.deviance == 0:
        return test._replace(obstacle="the larger model predicts some or all rows perfectly")
    slopes, shift = remainders[:, :-1], remainders[:, -1]
    whitened = solve_triangular(fit.r, slopes.T, trans="T", check_finite=False).T
    vectors, lengths, _ = np.linalg.svd(whitened, full_matrices=False)
    combinations = (vectors[:, :q] / lengths[:q]).T  # with the usual covariance these would be uncorrelated
    directions, spreads, _ = np.linalg.svd(combinations @ slopes @ covariance.root, full_matrices=False)
    if len(spreads) < q or is_singular(spreads):
        return test._replace(obstacle="the robust covariance is singular, as it is with too few clusters")
    scores = directions.T @ combinations @ (slopes @ fit.beta + shift) / spreads
    return test._replace(f=float(scores @ scores) / q)
