"""Sawa's criterion, L + 2(k + 2)u − 2u² with u = nω̂²/RSS. In small samples it is not monotone in RSS."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from regselect.criteria.base import Criterion
from regselect.criteria.sample import Sample, Values


def _penalty(u: Values, k: Values) -> Values:
    return 2 * (k + 2) * u - 2 * u * u


def _solve(level: float, k: np.ndarray, n: float, dip: np.ndarray, out: np.ndarray) -> None:
    """For each k, the largest x = −log u at which nx + penalty ≤ level; `dip` is x at the local minimum, or NaN."""
    for i in range(len(k)):
        # The penalty is positive from x = 0 up, and under (k + 2)²/2 everywhere.
        low, high = (level - (k[i] + 2) ** 2 / 2) / n, max(level / n, 0.0)
        if low < -1:  # Left of 0 the penalty alone is a bound too, and a much closer one.
            low = max(low, -math.log((k[i] + 2 + math.sqrt(-2 * n * low)) / 2))
        if n * dip[i] + _penalty(math.exp(-dip[i]), k[i]) <= level:
            low = dip[i]
        x = high
        for _ in range(200):  # Newton's method, kept inside the bracket
            u = math.exp(-x)
            excess = n * x + _penalty(u, k[i]) - level
            if excess > 0:
                high = x
            else:
                low = x
            step = excess / (n - 2 * (k[i] + 2) * u + 4 * u * u)
            if not min(abs(step), high - low) > 1e-14:
                break
            x = x - step if low < x - step < high else (low + high) / 2
        out[i] = x


@cache
def _compiled_solve() -> Callable[..., None]:
    """Only a search needs `_solve`, so nothing else pays for importing Numba."""
    from numba.extending import register_jitable

    from regselect.compiling.cache import cached_njit

    register_jitable(_penalty)
    return cached_njit(_solve, nogil=True, error_model="numpy")


class Sawa(Criterion):
    name, title = "sawa", "Sawa's criterion"
    needs_variance = True

    def penalty(self, u: Values, k: Values) -> Values:
        """What the criterion adds to L."""
        return _penalty(u, k)

    def score(self, rss: Values, k: Values, sample: Sample) -> Values:
        u = sample.n_obs * sample.variance / np.where(rss > 0, rss, np.nan)
        return sample.minus_2_loglik(rss) + _penalty(u, self._defined(k, sample))

    def turning_points(self, k: Values, sample: Sample) -> tuple[Values, Values]:
        """The two RSS between which the score falls as RSS rises; NaN where it never does."""
        discriminant = (k + 2.0) ** 2 - 4 * sample.n_obs
        root = np.sqrt(np.where(discriminant > 0, discriminant, np.nan))
        return sample.variance * (k + 2 - root), sample.variance * (k + 2 + root)

    def least_score(self, rss: Values, k: Values, sample: Sample) -> Values:
        dip = self.turning_points(k, sample)[1]
        return np.fmin(self.score(rss, k, sample), self.score(np.maximum(rss, dip), k, sample))

    def ceiling(self, score: float, k: np.ndarray, sample: Sample) -> np.ndarray:
        n, k = sample.n_obs, self._defined(k, sample)
        unit = n * sample.variance  # the RSS at which u = 1
        level = score - n * math.log(sample.variance) - sample.normal_constant
        x = np.empty(len(k))
        _compiled_solve()(level, k, float(n), np.log(self.turning_points(k, sample)[1] / unit), x)
        return np.where(np.isnan(k), np.nan, unit * np.exp(x))

    def reported(self, score: Values, sample: Sample, convention: str) -> Values:
        return score - sample.normal_constant if convention == "sas" else score

    def deviance_scale(self, sample: Sample) -> float:
        return 1.0
