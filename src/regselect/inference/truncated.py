"""Sets of intervals on the line, and a unit normal variable that is truncated to one and observed at zero.

A set is an array with a row of two ends for each interval, in order and not overlapping.
"""

import math

import numpy as np
from scipy.special import expit, log_ndtr

EMPTY = np.empty((0, 2))


def union(*sets: np.ndarray) -> np.ndarray:
    """Of intervals in any order. Those that are empty or NaN are passed over."""
    intervals = np.concatenate(sets)
    intervals = intervals[intervals[:, 0] < intervals[:, 1]]
    if not len(intervals):
        return EMPTY
    starts, ends = intervals[intervals[:, 0].argsort()].T
    reach = np.maximum.accumulate(ends)
    breaks = starts[1:] > reach[:-1]
    return np.column_stack([starts[np.append(True, breaks)], reach[np.append(breaks, True)]])


def complement(intervals: np.ndarray) -> np.ndarray:
    gaps = np.concatenate([[-np.inf], intervals.ravel(), [np.inf]]).reshape(-1, 2)
    return gaps[gaps[:, 0] < gaps[:, 1]]


def within(intervals: np.ndarray, low: float, high: float) -> np.ndarray:
    """The part of a set between two points."""
    clipped = intervals.clip(low, high) if low < high else EMPTY
    return clipped[clipped[:, 0] < clipped[:, 1]]


class Truncated:
    """The distribution of the variable, as a function of its mean before truncation."""

    def __init__(self, support: np.ndarray) -> None:
        self._sides = within(support, -np.inf, 0.0), within(support, 0.0, np.inf)

    def log_masses(self, mean: float) -> tuple[float, float]:
        """The log probability, before truncation, of the support below the observation and of that above it."""
        below, above = (float(np.logaddexp.reduce(_log_mass(side - mean), initial=-np.inf)) for side in self._sides)
        return below, above

    def p_value(self, mean: float) -> float:
        """Two-sided, for this being the mean."""
        below, above = self.log_masses(mean)
        return float(2 * expit(-abs(below - above)))

    def bounds(self, tail: float) -> tuple[float, float]:
        """The means at which the observation is in the upper and in the lower tail of this size."""
        log_odds = math.log((1 - tail) / tail)
        return self._mean_at(log_odds), self._mean_at(-log_odds)

    def _mean_at(self, log_odds: float) -> float:
        """The log odds of falling below the observation fall as the mean rises."""
        from scipy.optimize import brentq

        def excess(mean: float) -> float:
            below, above = self.log_masses(mean)
            return below - above - log_odds

        near, far = 0.0, math.copysign(4.0, excess(0.0))
        while excess(far) * far > 0:
            near, far = far, 4 * far
            if abs(far) > 1e7:  # the observation is at the very edge of the support
                return math.copysign(math.inf, far)
        return brentq(excess, near, far, xtol=1e-10)


def _log_mass(intervals: np.ndarray) -> np.ndarray:
    """Of each interval under the standard normal. Each is mirrored into the lower tail, where no digits cancel."""
    low, high = intervals.T
    low, high = np.minimum(low, -high), np.minimum(high, -low)
    upto = log_ndtr(high)
    with np.errstate(divide="ignore"):
        return upto + np.log(-np.expm1(log_ndtr(low) - upto))
