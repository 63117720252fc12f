"""Criteria that users define."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regselect.criteria.base import Criterion, PerParameter
from regselect.criteria.sample import Sample, Values
from regselect.errors import RegselectError


@dataclass
class Penalty(PerParameter):
    """L + `per_coefficient` × (k + 1), so that 2 gives AIC."""

    per_coefficient: float

    def __post_init__(self) -> None:
        if not 0 < self.per_coefficient < math.inf:
            raise RegselectError(f"A penalty per coefficient must be a positive number, not {self.per_coefficient}.")
        self.name = f"penalty={self.per_coefficient:g}"
        self.title = f"a penalty of {self.per_coefficient:g} per coefficient"

    def price(self, n: int) -> float:
        return self.per_coefficient


@dataclass
class Function(Criterion):
    """A function of (deviance, k) that rises in both. It is undefined where it gives no finite number."""

    function: Callable[[float, int], float]

    def __post_init__(self) -> None:
        name = getattr(self.function, "__name__", "")
        self.name = name if name.isidentifier() else "custom"
        self.title = f"the criterion {self.name!r}"

    def score(self, deviance: Values, k: Values, sample: Sample) -> Values:
        with np.errstate(all="ignore"):
            return np.vectorize(self._evaluate, otypes=[float])(deviance, self._defined(k, sample))

    def ceiling(self, score: float, k: np.ndarray, sample: Sample) -> np.ndarray:
        """By bisection on log deviance, from below a perfect fit to above no fit at all."""
        low = np.full(len(k), math.log(sample.null_deviance) - 80)
        high = low + 160
        for _ in range(40):
            middle = (low + high) / 2
            above = self.score(np.exp(middle), k, sample) > score
            low, high = np.where(above, low, middle), np.where(above, middle, high)
        return np.where(np.isnan(self.score(np.exp(high), k, sample)), self._fallback(k, sample), np.exp(high))

    def require_rising(self, deviance: np.ndarray, k: np.ndarray, sample: Sample) -> None:
        """Refuse a function that falls anywhere on the grid of rising `deviance` and `k`: no search could trust it."""
        scores = self.score(deviance[:, None], k, sample)
        for axis, argument in enumerate(("the RSS or deviance", "k")):
            if (np.diff(scores, axis=axis) < 0).any():
                raise RegselectError(
                    f"The criterion {self.name!r} falls as {argument} rises. "
                    "Criteria are minimised, so it must rise with both of its arguments; try changing its sign."
                )

    def _fallback(self, k: np.ndarray, sample: Sample) -> np.ndarray:
        """Where bisection met no number: any deviance may matter, unless the whole size is undefined."""
        grid = sample.null_deviance * np.logspace(-12, 0, 5)
        return np.where(np.isnan(self.score(grid[:, None], k, sample)).all(axis=0), np.nan, np.inf)

    def _evaluate(self, deviance: float, k: float) -> float:
        if math.isnan(k) or math.isnan(deviance):
            return math.nan
        try:
            value = float(self.function(deviance, int(k)))
        except (ArithmeticError, ValueError):
            return math.nan
        except TypeError as error:
            raise RegselectError(f"A criterion must take (rss, k) and return a number, but: {error}") from error
        return value if math.isfinite(value) else math.nan
