"""Which columns add nothing to those before them."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from regselect.limits import ALIAS_TOLERANCE
from regselect.qr.reduction import r_factor
from regselect.qr.triangle import Triangle

_SUSPECT = 1e-4  # a longer remainder than this, in its column's units, is taken for no alias without a closer look


def echelon(columns: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rotate the columns so that the independent ones form a triangle; return the result and their positions.

    The first len(units) columns are judged, in order. Any others, such as the response, are only carried along.
    A column is aliased if, with it, any column so far is explained by the others to within the tolerance. Judging
    only the newcomer would miss `duration` after `start` and `end`, as the rounding of those is large beside it.
    """
    r = r_factor(np.array(columns, order="F"))
    pivots = np.abs(r.diagonal()[: len(units)])
    sound = int(np.argmax(np.append(pivots <= ALIAS_TOLERANCE * units[: len(pivots)], True)))
    if (pivots[:sound] <= _SUSPECT * units[:sound]).any():
        sound = int(np.argmax(np.append(_completes_alias(r[:sound, :sound], units[:sound], np.eye(sound)), True)))
    if sound == len(pivots):
        return r, np.arange(sound)

    independent = list(range(sound))
    for j in range(sound + 1, len(units)):
        rank = len(independent)
        below = r[rank : j + 1, j:]  # each aliased column so far leaves one more row to clear
        length = np.linalg.norm(below[:, 0])
        if length <= ALIAS_TOLERANCE * units[j]:
            continue
        if length <= _SUSPECT * units[j]:
            trial = r[: rank + 1, [*independent, j]]
            trial[-1, -1] = length
            if _completes_alias(trial, units[[*independent, j]], np.eye(rank + 1, 1, -rank))[0]:
                continue
        mirror = below[:, 0].copy()
        mirror[0] += np.copysign(length, mirror[0])
        mirror /= np.linalg.norm(mirror)
        below -= np.outer(2 * mirror, mirror @ below)
        below[1:, 0] = 0
        independent.append(j)
    return r, np.array(independent, dtype=np.int64)


def _completes_alias(r: np.ndarray, units: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """For the columns of R that `axes` pick: what the others up to j leave of column i is at most 1/|R⁻¹[i, j]|."""
    return ~(np.abs(solve_triangular(r / units, axes, check_finite=False)).max(axis=0) < 1 / ALIAS_TOLERANCE)


def without_remainders(triangle: Triangle, intercept: bool) -> Triangle:
    """The nearest triangle in which aliases are exact, if some remainder is too long to be known for nothing."""
    units, pivots = triangle.units(intercept)[:-1], np.abs(triangle.r[:, :-1].diagonal())
    if not ((pivots > ALIAS_TOLERANCE * units[: len(pivots)]) & (pivots <= _SUSPECT * units[: len(pivots)])).any():
        return triangle
    first, top = 1 - intercept, int(intercept)
    rank = len(echelon(triangle.r[:, first:-1], units[first:])[1])
    if rank == min(len(units) - first, len(triangle.r)):
        return triangle
    r, scaled = triangle.r.copy(), triangle.r[top:, 1:-1] / np.where(units > 0, units, 1)[1:]
    r[top:] = np.linalg.svd(scaled, full_matrices=len(scaled) > scaled.shape[1]).U.T @ r[top:]
    r[rank:, 1:-1] = 0
    return replace(triangle, r=r_factor(np.array(r, order="F")))


class Relation(NamedTuple):
    """A column of X that equals a constant plus a weighted sum of earlier ones."""

    column: int
    others: np.ndarray
    weights: np.ndarray
    constant: float


def relations(triangle: Triangle, intercept: bool, ignored: Collection[int] = ()) -> list[Relation]:
    """The aliased columns of X, except those that are so only because the rows have run out."""
    units, pivots = triangle.units(intercept)[:-1], np.abs(triangle.r[:, :-1].diagonal())
    if (pivots > _SUSPECT * units[: len(pivots)]).all():
        return []
    picks = np.setdiff1d(np.arange(1 - intercept, len(units)), np.array(list(ignored), dtype=np.int64) + 1)
    rotated, independent = echelon(triangle.r[:, picks], units[picks])
    end = independent[-1] if len(independent) == triangle.n_obs else len(picks)
    aliased = np.setdiff1d(np.arange(end), independent)
    if not len(aliased):
        return []
    leading = rotated[: len(independent)]
    earlier = independent[:, None] < aliased
    solutions = solve_triangular(leading[:, independent], leading[:, aliased] * earlier, check_finite=False)

    found, basis = [], picks[independent]
    for column, weights in zip(picks[aliased], solutions.T, strict=True):
        shares = np.abs(weights) * units[basis]
        matters = shares > 10 * ALIAS_TOLERANCE * max(units[column], shares.max(initial=0))
        constant, others = weights[matters & (basis == 0)].sum(), matters & (basis > 0)
        found.append(Relation(int(column) - 1, basis[others] - 1, weights[others], float(constant)))
    return found
