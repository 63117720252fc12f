"""Between two nested models every criterion is an F test: its critical point, found from its own scores."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import fdtrc

from regselect.criteria import CRITERIA, Criterion, CriterionLike, Sample, Sawa, automatic, resolve
from regselect.criteria.custom import Function
from regselect.criteria.variance import estimate_variance, require_variance
from regselect.errors import RegselectError, option, unknown
from regselect.theory import checks
from regselect.theory.pretest import PRETEST_POINTS

RULES = (*(name for name in CRITERIA if name != "ebic"), *PRETEST_POINTS)

_LARGEST_RSS = 1e250


@dataclass(frozen=True)
class CriticalValue:
    """A rule keeps the smaller of two nested models while their F statistic is under `f`.

    Attributes
    ----------
    f : float
        The critical point of F(q, n − p − q).
    t : float or None
        The critical |t|, which is √f. None when more than one coefficient is tested.
    level : float
        The significance level of the F test with that critical point.
    """

    f: float
    t: float | None
    level: float

    @classmethod
    def at(cls, f: float, q: int, m: int) -> "CriticalValue":
        """The point `f` of F(q, m)."""
        f = float(f"{f:.12g}")  # so that Theil's 1 is not 0.999999999999999
        return cls(f, math.sqrt(f) if q == 1 else None, float(fdtrc(q, m, f)))


def critical_value(
    criterion: CriterionLike, *, n: int, p: int, q: int = 1, variance: str | float = "unbiased"
) -> CriticalValue:
    """The F test that a rule amounts to when it chooses between two nested models.

    Parameters
    ----------
    criterion : str, float or callable
        Any criterion that depends on the data through F alone, `"unbiased"` (Sawa and Takeuchi)
        or `"minimax_regret"` (Sawa and Hiromatsu).
    n : int
        The number of observations.
    p : int
        The coefficients of the smaller model, the intercept included.
    q : int
        The coefficients that the larger model adds.
    variance : {"unbiased", "ml"}
        How `sawa` and `cp` estimate the error variance from the larger model. Other rules ignore it.

    Returns
    -------
    CriticalValue

    Raises
    ------
    RegselectError
        If the rule is undefined at these sizes, or has no single critical point.

    Examples
    --------
    >>> round(critical_value("aic", n=10, p=2).level, 4)
    0.2532
    """
    n, p, q = checks.nested_sizes(n, p, q)
    m = n - p - q
    if isinstance(criterion, str) and criterion.casefold() in PRETEST_POINTS:
        return CriticalValue.at(PRETEST_POINTS[criterion.casefold()](q, m), q, m)
    rule = rule_for(criterion, n, p + q, variance)
    checks.spare_rows(n, p + q, rule.spare_rows(Sample(n)), rule.title)
    if rule is CRITERIA["ebic"]:
        raise RegselectError(
            "The extended BIC has no single critical point: it depends on how many candidate columns there are. "
            "With no other candidates it is 'schwarz'."
        )
    sample = full_model_sample(n, p + q, variance) if rule.needs_variance else Sample(n)
    points = critical_points(rule, sample, rss=1.0, k=p + q, q=q)
    if not points:
        raise RegselectError(f"There is no critical point: {rule.title} is undefined at n = {n}, p = {p}, q = {q}.")
    if len(points) > 1 or (isinstance(rule, Function) and _depends_on_units(rule, sample, p + q, q, points[0])):
        raise RegselectError(
            f"There is no single critical point: {rule.title} depends on the data through more than F. "
            "compare(...).tests() gives its decision on actual data."
        )
    return CriticalValue.at(points[0], q, m)


def critical_points(criterion: Criterion, sample: Sample, *, rss: float, k: int, q: int = 1) -> tuple[float, ...]:
    """Every F at which a criterion changes its mind about dropping q of the k coefficients of a model with this RSS.

    The smaller model wins below the first point. Sawa's criterion can have three, and then the smaller model also wins
    between the last two. There are none where the criterion is undefined.
    """
    m = sample.n_obs - k
    if not (k >= q and m >= 1 and rss > 0):
        return ()
    target = criterion.score(rss, k, sample)

    def lead(x: np.ndarray) -> np.ndarray:
        """By how much the smaller model wins when its RSS is exp(x) times the larger one's."""
        return target - criterion.score(rss * np.exp(x), k - q, sample)

    at_equal_fit = lead(np.array(0.0))
    if not at_equal_fit > 0:
        return () if np.isnan(at_equal_fit) else (0.0,)
    if not isinstance(criterion, Sawa | Function):  # the others solve for their RSS in closed form
        with np.errstate(over="ignore"):
            return (float(m / q * (criterion.ceiling(target, np.array([k - q]), sample)[0] / rss - 1)),)
    turns = criterion.turning_points(k - q, sample) if isinstance(criterion, Sawa) else ()
    ends = np.log([1.0, *(turn / rss for turn in turns if turn > rss), _LARGEST_RSS / max(rss, 1.0)])
    points = []
    for low, high in pairwise(ends):  # the score is monotone on each piece
        if (lead(low) > 0) != (lead(high) > 0):
            for _ in range(12):
                grid = np.linspace(low, high, 65)
                wins = lead(grid) > 0
                change = int(np.argmax(wins != wins[0]))
                low, high = grid[max(change - 1, 0)], grid[change]
            points.append(m / q * math.expm1(high))
    return (*points, math.inf) if lead(ends[-1]) > 0 else tuple(points)


def implied_test(criterion: Criterion, sample: Sample, *, rss: float, k: int) -> CriticalValue | None:
    """The t test that a criterion applies to the last coefficient of an actual model; None where it is undefined.

    Any variance estimate and any criterion will do, since the RSS is known. Of several critical points this is the
    largest, beyond which the coefficient always stays.
    """
    points = critical_points(criterion, sample, rss=rss, k=k)
    return CriticalValue.at(points[-1], 1, sample.n_obs - k) if points else None


def full_model_sample(n: int, k: int, variance: str | float) -> Sample:
    """The sample in which a full model of k coefficients has an RSS of 1."""
    if not isinstance(variance, str) or variance == "smallest":
        raise RegselectError(
            f"There is no single critical point with {option('variance', variance)}, as the choice then depends on "
            "more than F. Use 'unbiased' or 'ml', or compare(...).tests() for the decision on actual data."
        )
    require_variance(variance)
    return Sample(n, estimate_variance(variance, n, k, 1.0))


def rule_for(criterion: CriterionLike, n: int, k: int, variance: str | float) -> Criterion:
    """The criterion that is meant, `auto` included, when the full model has k coefficients."""
    if isinstance(criterion, str):
        name = criterion.casefold()
        if name == "auto":
            return automatic(full_model_sample(n, k, variance) if k < n else Sample(n), k, 1.0)
        if name not in (*CRITERIA, "adj_r2", "bic"):
            raise unknown("rule", criterion, RULES)
    return resolve(criterion)


def _depends_on_units(rule: Criterion, sample: Sample, k: int, q: int, point: float) -> bool:
    rescaled = (critical_points(rule, sample, rss=rss, k=k, q=q) for rss in (1e-3, 1e6))
    return any(not others or not math.isclose(others[0], point, rel_tol=1e-5) for others in rescaled)
