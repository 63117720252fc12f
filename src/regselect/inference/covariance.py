"""The covariance of a model's coefficients: the usual one, and sandwiches for errors that are unequal or dependent."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.special import stdtr, stdtrit

from regselect.design import Design, Rows
from regselect.errors import RegselectError
from regselect.families import Family, Working
from regselect.likelihood import Fit
from regselect.wording import count

KINDS = ("iid", "hc1", "hc3", "hac")


@dataclass(frozen=True)
class Errors:
    """What standard errors are to allow for."""

    kind: str = "iid"  # one of KINDS, or "cluster"
    clusters: tuple[str, ...] = ()  # the names of what they are clustered by

    @property
    def robust(self) -> bool:
        return self.kind != "iid"


@dataclass(frozen=True, eq=False)
class Covariance:
    """It is kept as a square root, so that the variance of a prediction loses no digits to cancellation."""

    root: np.ndarray  # the covariance is root @ root.T
    df: float  # of the t distribution that goes with it; infinite for the normal
    kind: str = "iid"
    description: str = ""  # for a robust one, what it allows for, as it follows "standard errors"

    @property
    def matrix(self) -> np.ndarray:
        return self.root @ self.root.T

    @property
    def std_errors(self) -> np.ndarray:
        return np.linalg.norm(self.root, axis=1)

    def variances(self, x: np.ndarray) -> np.ndarray:
        """The variance of x'β for each row."""
        return np.square(x @ self.root).sum(axis=1)

    def quantile(self, level: Any) -> float:
        """How many standard errors a two-sided interval reaches each way."""
        return float(-stdtrit(min(self.df, 1e15), tail_probability(level)))

    def p_values(self, estimates: np.ndarray) -> np.ndarray:
        """Two-sided, for each coefficient being zero."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return 2 * stdtr(min(self.df, 1e15), -abs(estimates) / self.std_errors)


def tail_probability(level: Any) -> float:
    """What an interval leaves out on each side."""
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise RegselectError(f"level must lie between 0 and 1, as in 0.95, not {level!r}.")
    return (1 - float(level)) / 2


def is_singular(spreads: np.ndarray) -> bool:
    """Whether a robust covariance is singular, given its root's singular values where the usual one is the identity."""
    return not spreads[-1] > 1e-6 * spreads[0]


def covariance(design: Design, family: Family, fit: Fit, errors: Errors, quasi: float | None = None) -> Covariance:
    """The covariance of a fit to a design. `quasi` is the dispersion that QAIC used, if it chose the model."""
    inverse = solve_triangular(fit.r, np.eye(len(fit.r)), check_finite=False)
    dispersion, df = family.dispersion(fit, design.n_obs, quasi)
    if not errors.robust or not len(fit.beta) or design.n_obs <= fit.rank:
        return Covariance(np.ascontiguousarray(inverse) * math.sqrt(dispersion), df)

    # All is worked out for the columns X R⁻¹, which are orthonormal under the weights, and so well conditioned.
    rows, working = family.all_working(fit, design)
    if errors.kind == "cluster":
        meat, df, description = _clustered(design, rows, fit, working, inverse, errors.clusters)
    elif errors.kind == "hac":
        meat, description = _newey_west(rows, fit, working, inverse)
    else:
        meat, description = _white(design, fit, working, inverse, errors.kind)
    if working.observed_weights is not None:
        z = fit.regressors(working.x) @ inverse
        inverse = inverse @ np.linalg.pinv(z.T @ (z * working.observed_weights[:, None]), hermitian=True)
    values, vectors = np.linalg.eigh(meat)  # with two-way clusters some can be negative
    if fit.infinite:  # separated rows have no residuals, which must not pass for certainty
        values[abs(values) < 1e-6] = 1.0
    return Covariance(inverse @ (vectors * np.sqrt(np.maximum(values, 0))), df, errors.kind, description)


def _white(design: Design, fit: Fit, working: Working, inverse: np.ndarray, kind: str) -> tuple[np.ndarray, str]:
    z, scores = fit.regressors(working.x) @ inverse, working.weights * working.residuals
    if kind == "hc1":
        scores = scores * math.sqrt(len(z) / (len(z) - fit.rank))
    else:
        room = 1 - working.weights * np.einsum("ij,ij->i", z, z) - absorbed_leverage(design, working.weights)
        scores = scores / np.where(room > 1e-9, room, np.inf)  # a row that fixes its own fit has no residual
    z *= scores[:, None]
    return z.T @ z, f"robust to unequal variances ({kind.upper()})"


def absorbed_leverage(design: Design, weights: np.ndarray) -> np.ndarray | float:
    """What absorbed effects add to each row's leverage."""
    return 0.0 if design.absorbed is None else design.absorbed.leverages(weights)


def _newey_west(rows: Rows, fit: Fit, working: Working, inverse: np.ndarray) -> tuple[np.ndarray, str]:
    """Bartlett's weights on the products of scores that are a few periods apart in one unit."""
    n = len(working.eta)
    scores = fit.regressors(working.x) @ inverse * (working.weights * working.residuals)[:, None]
    times = np.asarray(rows.positions if rows.times is None else rows.times)
    if rows.times is None and rows.units is not None:
        times = pd.Series(times).groupby(rows.units).cumcount().to_numpy()
    n_lags = int(4 * (len(np.unique(times)) / 100) ** (2 / 9))
    times = (times - times.min()).astype(np.int64)
    keys = pd.Index(times if rows.units is None else rows.units.astype(np.int64) * (times.max() + n_lags + 1) + times)
    meat = scores.T @ scores
    for lag in range(1, n_lags + 1):
        earlier = keys.get_indexer(keys - lag)
        products = scores[earlier >= 0].T @ scores[earlier[earlier >= 0]]
        meat += (1 - lag / (n_lags + 1)) * (products + products.T)
    description = f"robust to unequal variances and autocorrelation (Newey-West, {count(n_lags, 'lag')})"
    return meat * n / (n - fit.rank), description


def _clustered(
    design: Design, rows: Rows, fit: Fit, working: Working, inverse: np.ndarray, names: tuple[str, ...]
) -> tuple[np.ndarray, float, str]:
    """Two ways add up, less the cells that they share (Cameron, Gelbach and Miller 2011)."""
    n, scores = len(working.eta), working.weights * working.residuals
    columns = np.r_[-int(fit.intercept) : 0, fit.columns]  # -1 is the constant

    def meat_of(codes: np.ndarray) -> np.ndarray:
        weighted = (scores if column < 0 else scores * working.x[:, column] for column in columns)
        sums = np.array([np.bincount(codes, values) for values in weighted]).reshape(len(columns), -1).T @ inverse
        return sums.T @ sums

    meat = np.sum([meat_of(codes) for codes in rows.clusters], axis=0)
    if len(rows.clusters) == 2:
        first, second = rows.clusters
        meat -= meat_of(pd.factorize(first.astype(np.int64) * (second.max() + 1) + second)[0])
    sizes = cluster_counts(rows)
    fewest, k = min(sizes), fit.rank - _nested_rank(design, rows)
    by = " and ".join(f"{name} ({size:,} clusters)" for name, size in zip(names, sizes, strict=True))
    return meat * fewest / (fewest - 1) * (n - 1) / (n - k), fewest - 1, f"clustered by {by}"


def effective_clusters(design: Design, family: Family, fit: Fit, places: np.ndarray) -> np.ndarray:
    """For the coefficients in these places, how many equal clusters, or else rows, would be as informative.

    A robust variance that rests on few of them, as when one state alone is treated, is far too small or too noisy
    (Carter, Schnepel and Steigerwald 2017).
    """
    rows, working = family.all_working(fit, design)
    shares = np.square(fit.regressors(working.x) @ fit.unscaled_covariance[:, places]) * working.weights[:, None]
    ways = [np.array([np.bincount(codes, column) for column in shares.T]).T for codes in rows.clusters] or [shares]
    return np.min([np.square(way.sum(axis=0)) / np.square(way).sum(axis=0) for way in ways], axis=0)


def cluster_counts(rows: Rows) -> list[int]:
    """How many clusters there are of each kind."""
    return [int(np.count_nonzero(np.bincount(codes))) for codes in rows.clusters]


def _nested_rank(design: Design, rows: Rows) -> int:
    """The absorbed effects whose levels each lie in one cluster. Clustering allows for them already."""
    if design.absorbed is None:
        return 0
    nested = 0
    for name, codes in zip(design.absorbed.names, design.absorbed.codes, strict=True):
        if name in design.terms:  # a kept factor counts in full, as it does when it is too narrow to be absorbed
            continue
        cluster_of = np.empty(codes.max() + 1, dtype=np.int64)
        for clusters in rows.clusters:
            cluster_of[codes] = clusters
            if np.array_equal(cluster_of[codes], clusters):
                nested += len(cluster_of) - 1
                break
    return min(nested, design.layout.absorbed_rank - 1)
