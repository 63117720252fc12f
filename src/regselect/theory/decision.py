"""Which of two nested models is the right choice, and how often a rule makes it (Sawa's section 5).

The smaller model has p coefficients and the larger p + q. In units of the error variance, `delta1` is what the q extra
columns explain of the true mean, and `delta2` is what even the larger model misses.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from regselect.criteria import CriterionLike
from regselect.criteria.base import Values
from regselect.errors import RegselectError
from regselect.theory import checks
from regselect.theory.critical import critical_value
from regselect.theory.distribution import DoublyNoncentralF, noncentral_f_cdf
from regselect.theory.geometry import ColumnSpace
from regselect.theory.risk import exact_risk


@dataclass(frozen=True)
class Noncentralities:
    """A nested pair of designs and a true mean, reduced to all that their F statistic depends on."""

    n: int
    p: int
    q: int
    delta1: float
    delta2: float

    @property
    def correct_decision(self) -> Literal["smaller", "larger"]:
        """The model with the lower risk."""
        return correct_decision(q=self.q, delta1=self.delta1)

    @property
    def distribution(self) -> DoublyNoncentralF:
        """The distribution of the F statistic, for normal errors."""
        return DoublyNoncentralF(self.q, self.n - self.p - self.q, self.delta1, self.delta2)


def noncentralities(
    smaller: ArrayLike, larger: ArrayLike, mean: ArrayLike, error_variance: float = 1.0
) -> Noncentralities:
    """δ1 and δ2, (5.2) and (5.3), for two design matrices, of which the second spans the first."""
    small = ColumnSpace.of(smaller)
    large = ColumnSpace.of(larger, small.n)
    if ColumnSpace.union(small, large).rank > large.rank or small.rank == large.rank:
        raise RegselectError(
            "The larger design must span the smaller one and more. For other pairs use selection_probabilities."
        )
    missed = small.residual(small.vector("mean", mean)) / checks.positive("error_variance", error_variance) ** 0.5
    delta1 = float(np.sum((large.basis.T @ missed) ** 2))
    return Noncentralities(small.n, small.rank, large.rank - small.rank, delta1, large.rss(missed))


def correct_decision(*, q: int, delta1: float) -> Literal["smaller", "larger"]:
    """The smaller model while δ1 ≤ q (Lemma 5.1): exactly so for the error of the fitted mean, and in large samples
    for the Kullback-Leibler risk.
    """
    return "smaller" if checks.nonnegative("delta1", delta1) <= checks.count("q", q, 1) else "larger"


def risk_difference(*, n: int, q: int, delta1: float, delta2: float = 0.0) -> float:
    """The smaller model's risk less the larger one's, up to O(1/n²) (Lemma 5.1)."""
    n, _, q = checks.nested_sizes(n, 0, q)
    return (checks.nonnegative("delta1", delta1) - q) / (n + checks.nonnegative("delta2", delta2))


def equal_risk_point(*, n: int, p: int, q: int = 1, delta2: float = 0.0) -> float:
    """The δ1 at which the two models have the same `exact_risk`. It tends to q as n grows."""
    from scipy.optimize import brentq

    n, p, q = checks.nested_sizes(n, p, q)
    larger = exact_risk(n=n, k=p + q, misspecification=checks.nonnegative("delta2", delta2))

    def excess(log1p_delta1: float) -> float:
        return exact_risk(n=n, k=p, misspecification=delta2 + np.expm1(log1p_delta1)) - larger

    return float(np.expm1(brentq(excess, 0, 700, xtol=1e-14)) if excess(700) > 0 else np.inf)


def probability_of_smaller(
    criterion: CriterionLike,
    *,
    n: int,
    p: int,
    q: int = 1,
    delta1: ArrayLike = 0.0,
    delta2: ArrayLike = 0.0,
    variance: str = "unbiased",
) -> Values:
    """The probability that a rule of `critical_value` keeps the smaller model, for normal errors.

    With δ1 = 0 the extra regressors are irrelevant, and this is the probability of the true model. With δ1 > 0 the
    smaller model omits regressors that matter. The noncentralities may be arrays.

    Examples
    --------
    >>> round(probability_of_smaller("sawa", n=10, p=2, delta1=1, variance="ml"), 3)
    0.696
    """
    point = critical_value(criterion, n=n, p=p, q=q, variance=variance)
    return DoublyNoncentralF(q, n - p - q, delta1, delta2).cdf(point.f)


def bias_toward_smaller(
    criterion: CriterionLike, *, n: int, p: int, q: int = 1, variance: str | float = "unbiased"
) -> float:
    """The probability that a rule keeps the smaller model when both are equally good (δ1 = q, δ2 = 0).

    It is ½ for an unbiased rule, more if the rule leans to the smaller model, and less if to the larger.
    """
    point = critical_value(criterion, n=n, p=p, q=q, variance=variance)
    return float(noncentral_f_cdf(point.f, q, n - p - q, np.array(q)))
