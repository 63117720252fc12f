"""Exact intervals and p-values for the coefficients of a least-squares winner, given that it won.

For one coefficient, move the response along the direction that changes that estimate alone. The winner's RSS and the
full model's stay as they are, so the RSS that a rival needs in order to win is a constant for each size. A rival's own
RSS is a convex quadratic in the step, so it wins on an interval. Given the winner, the estimate is normal, truncated to
what no rival's interval covers (Lee, Sun, Sun and Taylor 2016; Charkhi and Claeskens 2018).

The rivals are found by search. Between two steps h apart, a rival's RSS is at least the lesser of its two end values
less h²/4. So listing, at both ends, every model within h²/4 of winning finds all that win in between.
Steps are in standard errors of the estimate, from the observed response.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtri_exp

from regselect.criteria import CRITERIA, Criterion, Sample, Sawa
from regselect.errors import RegselectError, option
from regselect.inference.truncated import EMPTY, Truncated, complement, union, within
from regselect.inference.wald import Wald
from regselect.layout import Subset
from regselect.likelihood import Likelihood
from regselect.linear.least_squares import LeastSquares
from regselect.qr.aliasing import echelon
from regselect.search import Problem
from regselect.search.goals import Goal

_STEP = 1.5  # between two searches
_MOST_LISTED = 300  # by one search, at first
_ACCURACY = 1e-7  # the share of a tail's probability that may lie where no search has been
_ROUNDING = 1e-9  # of a step


def require_least_squares(likelihood: Likelihood) -> LeastSquares:
    """Refuse any other likelihood, under which a rival does not win on an interval."""
    if not isinstance(likelihood, LeastSquares):
        raise RegselectError(
            "Inference given the search is exact only for least squares. For one term's effect give "
            f"{option('treatment')}, and for all coefficients use bootstrap."
        )
    return likelihood


class _Listing(Goal):
    """Every model under fixed ceilings. If there are too many, it seeks only the one that is furthest under."""

    def __init__(
        self, problem: Problem, sample: Sample, sizes: tuple[int, int | None], ceilings: np.ndarray, most: int
    ) -> None:
        super().__init__(problem, [], sample, most, sizes)
        self._fixed = ceilings[np.minimum(self.k.astype(int), len(ceilings) - 1)]
        self._set_ceilings(self._fixed)

    @property
    def complete(self) -> bool:
        return len(self.pool.ranks) <= self.top

    def _listed(self, deviance: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        return np.argsort(deviance - self._fixed[ranks], kind="stable")[: self.top + 1]

    def _ceilings(self) -> np.ndarray:
        if self.complete:
            return self._fixed
        return self._fixed - (self._fixed[self.pool.ranks] - self.pool.deviance).max()

    def shapes(self) -> Iterator[np.ndarray]:
        return iter(())


class SelectiveInference:
    """The winner of a search, and the rivals that are known so far. Those found for one coefficient serve the next."""

    def __init__(
        self,
        likelihood: LeastSquares,
        criterion: Criterion,
        sample: Sample,
        sizes: tuple[int, int | None],
        winner: Subset,
    ) -> None:
        self._likelihood, self._sample, self._sizes = likelihood, sample, sizes
        layout, sd = likelihood.layout, math.sqrt(sample.variance)
        self.fit = fit = likelihood.fit(layout.columns(winner.terms), layout.intercept)
        self.std_errors = sd * np.sqrt(fit.unscaled_covariance.diagonal())

        # The rows of the pseudo-inverse, each scaled so that one step moves its estimate by one standard error.
        basis, r = np.linalg.qr(likelihood.triangle.r[:, np.r_[: int(fit.intercept), fit.columns + 1]])
        directions = basis @ solve_triangular(r, np.eye(len(r))).T
        self._directions = sd * directions / np.linalg.norm(directions, axis=0)

        self._winner, self._needed = winner, _rss_needed(criterion, sample, winner)
        self._known: set[tuple[int, ...]] = set()
        self._quadratics = np.empty((3, 0, len(r)))  # a, b and c of a t² + 2bt + c, by rival and coefficient
        self._rival_sizes = np.empty(0, dtype=np.int64)

    def inference(self, j: int, tail: float) -> tuple[float, float, float]:
        """The lower bound, the upper bound and the p-value of coefficient j.

        Steps that no search has visited count as possible, and are visited until they could not change the answer.
        """
        estimate, std_error = self.fit.beta[j], self.std_errors[j]
        null, searched, listed_at = -estimate / std_error, EMPTY, set[float]()
        while True:
            truncated = Truncated(complement(self._lost(j)))
            (lower, upper), p_value = truncated.bounds(tail), truncated.p_value(null)
            null_accuracy = min(max(_ACCURACY, 1e-14 / max(p_value, 1e-300)), 0.01)
            means = [(lower, _ACCURACY), (upper, _ACCURACY), (null, null_accuracy)]
            relevant = union(
                *(_relevant(truncated, mean, share) for mean, share in means if math.isfinite(mean)), EMPTY
            )
            if not len(self._unvisited(j, relevant, searched)):
                return estimate + lower * std_error, estimate + upper * std_error, p_value
            searched = self._visit(j, relevant + np.array([-0.05, 0.05]), searched, listed_at)

    def _visit(self, j: int, wanted: np.ndarray, searched: np.ndarray, listed_at: set[float]) -> np.ndarray:
        """Search the wanted steps, outwards from zero, and return all that have been searched."""
        step, most, wanted = _STEP, _MOST_LISTED, union(wanted)
        while len(gaps := self._unvisited(j, wanted, searched)):
            near, far = sorted(gaps[abs(gaps).min(axis=1).argmin()].tolist(), key=abs)
            far = near + math.copysign(min(step, abs(far - near)), far - near)
            for end in near, far:
                if end not in listed_at and not self._list_rivals(j, end, step**2 / 4, most):
                    lost = self._lost(j)
                    if not ((lost[:, 0] + _ROUNDING < end) & (end < lost[:, 1] - _ROUNDING)).any():
                        step, most = step / 1.5, 4 * most  # the many models were all close to winning, and none won
                    break
                if step == _STEP:
                    listed_at.add(end)
            else:
                searched = union(searched, np.sort([[near, far]]))
        return searched

    def _unvisited(self, j: int, wanted: np.ndarray, searched: np.ndarray) -> np.ndarray:
        """The wanted steps at which it is not known whether the winner wins. No interval of them spans zero."""
        gaps = complement(union(complement(wanted), searched, self._lost(j)))
        gaps = np.concatenate([within(gaps, -np.inf, 0.0), within(gaps, 0.0, np.inf)])
        return gaps[gaps[:, 1] - gaps[:, 0] > _ROUNDING]

    def _list_rivals(self, j: int, step: float, margin: float, most: int) -> bool:
        """Learn of the models that are within a margin of winning at a step. Return whether that was all of them."""
        likelihood, r = self._likelihood, self._likelihood.triangle.r.copy()
        r[:, -1] += step * self._directions[:, j]
        problem = replace(likelihood, triangle=replace(likelihood.triangle, r=r)).problem
        goal = _Listing(problem, self._sample, self._sizes, self._needed[2] + margin * self._sample.variance, most)
        problem.explorer(goal).run(math.inf)
        for members, deviance, rank in zip(*goal.pool, strict=True):
            self._learn(problem.subset(members, int(rank), deviance))
        return goal.complete

    def _learn(self, rival: Subset) -> None:
        """Work out a rival's RSS along every direction. One that has all the winner's terms has the same everywhere."""
        if rival.terms in self._known or set(rival.terms).issuperset(self._winner.terms):
            return
        self._known.add(rival.terms)
        triangle, layout = self._likelihood.triangle, self._likelihood.layout
        picks = np.r_[: int(layout.intercept), layout.columns(rival.terms) + 1]
        columns = np.column_stack([triangle.r[:, picks], self._directions, triangle.r[:, -1]])
        rotated, independent = echelon(columns, triangle.units(layout.intercept)[picks])
        moves, residual = rotated[len(independent) :, len(picks) : -1], rotated[len(independent) :, -1]
        quadratic = np.broadcast_arrays(np.square(moves).sum(axis=0), residual @ moves, residual @ residual)
        self._quadratics = np.concatenate([self._quadratics, np.array(quadratic)[:, None]], axis=1)
        self._rival_sizes = np.append(self._rival_sizes, rival.n_coefs)

    def _lost(self, j: int) -> np.ndarray:
        """The steps at which some known rival wins."""
        a, b, c = self._quadratics[:, :, j]
        a = np.where(a > 1e-16 * self._sample.variance, a, np.nan)  # a rival that spans the direction never gains
        with np.errstate(invalid="ignore"):
            inner, middle, outer = np.sqrt(b * b - a * (c - self._needed[:, self._rival_sizes])) / a
        middle, centre = np.nan_to_num(middle), -b / a
        ends = [(-inner, inner), (-outer, -middle), (middle, outer)]
        return union(*(np.column_stack([centre + low, centre + high]) for low, high in ends))


def _rss_needed(criterion: Criterion, sample: Sample, winner: Subset) -> np.ndarray:
    """For each k, three RSS: a model beats the winner under the first, or between the other two.

    The first two are NaN except where Sawa's criterion rises, falls and rises again.
    """
    if isinstance(criterion, Wald):  # with the usual covariance it ranks as Cp does
        unbiased = sample.full_deviance / (sample.n_obs - sample.full_rank)
        criterion, sample = CRITERIA["cp"], replace(sample, variance=unbiased)
    k = np.arange(sample.full_rank + 2.0)
    score = float(criterion.score(winner.deviance, winner.n_coefs, sample))
    needed = np.full((3, len(k)), np.nan)
    needed[2] = np.nan_to_num(criterion.ceiling(score, k, sample), nan=-np.inf)
    if isinstance(criterion, Sawa):
        peak, dip = criterion.turning_points(k, sample)
        falls = (criterion.score(peak, k, sample) > score) & (criterion.score(dip, k, sample) < score)
        under, over = np.array([1e-3 * peak, dip]), np.array([peak, peak])
        for _ in range(60):
            middle = (under + over) / 2
            wins = criterion.score(middle, k, sample) < score
            under, over = np.where(wins, middle, under), np.where(wins, over, middle)
        needed[:2] = np.where(falls, under, np.nan)
    return needed


def _relevant(truncated: Truncated, mean: float, share: float) -> np.ndarray:
    """The steps outside which lies at most this share of the probability on each side of the observation."""
    below, above = (-ndtri_exp(log_mass + math.log(share / 2)) for log_mass in truncated.log_masses(mean))
    return np.array([[mean - below, min(mean + below, 0.0)], [max(mean - above, 0.0), mean + above]])
