"""How often a criterion picks each of several given models, nested or not."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from regselect.criteria import CRITERIA, Criterion, CriterionLike, Sample, Sawa
from regselect.criteria.custom import Function
from regselect.errors import RegselectError
from regselect.theory import checks
from regselect.theory.critical import critical_value, full_model_sample, rule_for
from regselect.theory.geometry import ColumnSpace, ErrorCovariance
from regselect.theory.monotonicity import sawa_is_monotone
from regselect.theory.pretest import PRETEST_POINTS
from regselect.theory.quadratic import log_odds_positive

_NO_FORMULA = "There is no exact formula for {}. Give a number of draws, such as draws=100_000, to simulate it."


def selection_probabilities(
    criterion: CriterionLike,
    designs: Sequence[ArrayLike],
    mean: ArrayLike,
    covariance: ArrayLike = 1.0,
    *,
    variance: str = "unbiased",
    draws: int | None = None,
    seed: int | np.random.Generator | None = None,
) -> tuple[float, ...]:
    """The probability that a criterion picks each of the given models when y is N(mean, covariance).

    Parameters
    ----------
    criterion : str, float or callable
        Any criterion; for a nested pair also `"unbiased"` or `"minimax_regret"`.
    designs : sequence of arrays
        Each model's design matrix, with its constant if it has one.
    covariance : float or array
        One variance, a variance for each row, or a matrix.
    variance : {"unbiased", "ml"}
        How `sawa` and `cp` estimate the error variance from the union of the designs.
    draws : int, optional
        Simulate this many responses. Without it the answer is exact, which needs two models and a choice that rests
        on the sign of one quadratic form in y: Sawa's criterion between non-nested models mostly does not.
    seed : int or Generator, optional
        For the draws.

    Returns
    -------
    tuple of float
        One for each design.
    """
    if not isinstance(designs, list | tuple) or len(designs) < 2:
        raise RegselectError("designs must be a list of two or more design matrices.")
    first = ColumnSpace.of(designs[0])
    spans = [first, *(ColumnSpace.of(design, first.n) for design in designs[1:])]
    spans.append(ColumnSpace.union(*spans))
    mean, omega = first.vector("mean", mean), ErrorCovariance.of(covariance, first.n)
    if draws is not None:
        rule, sample = _scorer(criterion, spans, variance)
        return _simulate(rule, sample, spans, mean, omega, checks.count("draws", draws, 1), checks.generator(seed))
    if len(designs) > 2:
        raise RegselectError(_NO_FORMULA.format("more than two models"))
    log_odds = _log_odds(_first_wins(criterion, spans, variance), spans, mean, omega)
    return float(expit(log_odds)), float(expit(-log_odds))


def _scorer(criterion: CriterionLike, spans: list[ColumnSpace], variance: str) -> tuple[Criterion, Sample]:
    """The criterion, and the sample in which the union, the last of `spans`, has an RSS of 1."""
    if str(criterion).casefold() in PRETEST_POINTS:
        raise RegselectError(f"The rule {criterion!r} is an F test: it needs two nested models, and no draws.")
    union = spans[-1]
    rule = rule_for(criterion, union.n, union.rank, variance)
    if rule is CRITERIA["ebic"]:
        raise RegselectError("The extended BIC needs a pool of candidate columns. For given models use 'schwarz'.")
    checks.spare_rows(union.n, max(span.rank for span in spans[:-1]), rule.spare_rows(Sample(union.n)), rule.title)
    if not rule.needs_variance:
        return rule, Sample(union.n)
    checks.spare_rows(union.n, union.rank, 1, "an estimate of the variance")
    return rule, full_model_sample(union.n, union.rank, variance)


def _first_wins(criterion: CriterionLike, spans: list[ColumnSpace], variance: str) -> tuple[float, float, float]:
    """Weights for the RSS of the two models and of their union, whose sum is positive when the first model wins."""
    n, (a, b, union) = spans[0].n, (span.rank for span in spans)
    if a == b == union:
        raise RegselectError("The two designs span the same space, so every criterion scores them alike.")
    if union in (a, b):
        point = critical_value(criterion, n=n, p=min(a, b), q=abs(a - b), variance=variance)
        share = 1 / (1 + abs(a - b) * point.f / (n - union))
        return (-share, 1, 0) if a < b else (-1, share, 0)
    rule, sample = _scorer(criterion, spans, variance)
    if isinstance(rule, Sawa) and a == b and sawa_is_monotone(n=n, k=a, full_rank=union, variance=variance):
        return -1, 1, 0
    if isinstance(rule, Sawa | Function):
        raise RegselectError(_NO_FORMULA.format(f"{rule.title} between these non-nested models"))
    # The first model's break-even RSS is proportional to the second's, plus for Cp a multiple of the union's.
    at_one, at_two = (rule.ceiling(rule.score(rss, b, sample), np.array([a]), sample)[0] for rss in (1.0, 2.0))
    return -1, at_two - at_one, 2 * at_one - at_two if rule.needs_variance else 0


def _log_odds(weights: Sequence[float], spans: list[ColumnSpace], mean: np.ndarray, omega: ErrorCovariance) -> float:
    """The log odds that Σ weight × RSS is positive, by writing it as a sum of independent chi-squares."""
    union = spans[-1]
    if omega.is_spherical:  # Outside the union's span the form is a multiple of the identity, so work inside it.
        scale = np.sqrt(omega.diagonal[0])
        frame, centre = union.basis, union.basis.T @ mean / scale
        outside = [(sum(weights), union.n - union.rank, union.rss(mean / scale))]
    else:
        frame = omega.root()
        centre, outside = np.linalg.solve(frame, mean), []
    residuals = (span.residual(frame) for span in spans)
    values, vectors = np.linalg.eigh(sum(w * part.T @ part for w, part in zip(weights, residuals, strict=True)))
    terms = np.array([*zip(values, np.ones(len(values)), (vectors.T @ centre) ** 2, strict=True), *outside])
    real = (np.abs(terms[:, 0]) > 1e-13 * np.abs(terms[:, 0]).max()) & (terms[:, 1] > 0)
    return log_odds_positive(*terms[real].T[:, None, :])[0]


def _simulate(
    rule: Criterion,
    sample: Sample,
    spans: list[ColumnSpace],
    mean: np.ndarray,
    omega: ErrorCovariance,
    draws: int,
    rng: np.random.Generator,
) -> tuple[float, ...]:
    n, ranks = sample.n_obs, np.array([[span.rank] for span in spans[:-1]])
    root = ErrorCovariance(np.sqrt(omega.omega) if omega.omega.ndim == 1 else omega.root())
    wins = np.zeros(len(ranks))
    batch = max(2**20 // n, 1)
    for done in range(0, draws, batch):
        y = mean[:, None] + root.times(rng.standard_normal((n, min(batch, draws - done))))
        rss = np.array([np.sum(span.residual(y) ** 2, axis=0) for span in spans])
        scores = rule.score(rss[:-1], ranks, replace(sample, variance=sample.variance * rss[-1]))
        if np.isnan(scores).all(axis=0).any():
            raise RegselectError(f"No model can be chosen: {rule.title} is undefined for all of them.")
        wins += np.bincount(np.nanargmin(scores, axis=0), minlength=len(wins))
    return tuple((wins / draws).tolist())
