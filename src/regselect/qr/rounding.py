"""Relations among columns that hold to within rounding, and how they are made exact.

The mean of two columns, stored in single precision, differs from their exact mean by its rounding errors. Left alone,
those errors would be a regressor like any other, with coefficients in the millions.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from regselect.limits import ALIAS_TOLERANCE
from regselect.qr.aliasing import Relation, echelon
from regselect.qr.reduction import r_factor
from regselect.qr.triangle import Triangle

_SLACK = 2  # for a column that was rounded at each step of its computation
_ROUNDS = 4  # making one relation exact can spoil another, which the next round mends
_WIDE_SUPPORT = 5  # once the rows have run out every column is aliased, so only short relations mean anything
_WIDE_WORK = 2e8  # rows × columns², past which those are not looked for


def make_exact(triangle: Triangle, errors: np.ndarray) -> tuple[Triangle, list[Relation]]:
    """The triangle with such relations exact, and the relations. `errors` is each column's length × precision."""
    found: list[Relation] = []
    errors = np.append(0.0, _SLACK * errors)
    for _ in range(_ROUNDS if errors.any() else 0):
        r, n_found = triangle.r.copy(), len(found)
        units = triangle.units(intercept=True)[:-1]
        for column, most in _suspects(r[:, :-1], units, errors):
            if relation := _shortest_relation(r[:, : column + 1], units, errors, most):
                r[:, column] = r[:, relation.others + 1] @ relation.weights + r[:, 0] * relation.constant
                found.append(relation)
        if len(found) == n_found:
            break
        triangle = replace(triangle, r=r_factor(np.array(r, order="F")))
    return triangle, found


def impose(relations: Sequence[Relation], x: np.ndarray) -> np.ndarray:
    """Overwrite rows of X so that they agree with the triangle from `make_exact`."""
    for relation in relations:
        x[:, relation.column] = x[:, relation.others] @ relation.weights + relation.constant
    return x


def _suspects(r: np.ndarray, units: np.ndarray, errors: np.ndarray) -> list[tuple[int, int]]:
    """The columns that may be aliased only to within rounding, each with the most columns that may explain it."""
    height, width = r.shape
    strict, loose = echelon(r, units)[1], echelon(r, np.maximum(units, errors / ALIAS_TOLERANCE))[1]
    suspects = [(column, column) for column in np.setdiff1d(strict, loose[loose > 0]).tolist() if column]
    if len(strict) == height and height > 2 * _WIDE_SUPPORT and height * width**2 <= _WIDE_WORK:
        suspects += [(column, _WIDE_SUPPORT) for column in range(strict[-1] + 1, width)]
    return suspects


def _shortest_relation(r: np.ndarray, units: np.ndarray, errors: np.ndarray, most: int) -> Relation | None:
    """The last column in terms of as few earlier ones as will do, by forward selection and backward elimination.

    It must be short and have round weights where it can, or it would not be exact in a model that lacks other columns.
    """
    column = r.shape[1] - 1

    def misfit(support: list[int], weights: np.ndarray) -> float:
        return float(np.linalg.norm(r[:, column] - r[:, support] @ weights))

    def holds(support: list[int], weights: np.ndarray) -> bool:
        return misfit(support, weights) <= math.hypot(errors[column], *(weights * errors[support]))

    def fitted(support: list[int]) -> np.ndarray:
        lengths = np.linalg.norm(r[:, support], axis=0)
        return np.linalg.lstsq(r[:, support] / lengths, r[:, column])[0] / lengths

    support, left = [0], r[1:].copy()  # what the support leaves of each column
    negligible = np.maximum(errors, ALIAS_TOLERANCE * units)[:column]
    while not holds(support, fitted(support)):
        lengths = np.linalg.norm(left[:, :column], axis=0)
        gains = np.abs(left[:, column] @ left[:, :column]) / np.where(lengths > negligible, lengths, np.inf)
        if len(support) > most or not gains.any():
            return None
        support.append(best := int(gains.argmax()))
        direction = left[:, best] / lengths[best]
        left -= np.outer(direction, direction @ left)
    if misfit(support, fitted(support)) <= 1e-3 * ALIAS_TOLERANCE * units[column]:
        return None  # it is exact already
    for candidate in [*support[1:], 0]:
        if holds(fewer := [other for other in support if other != candidate], fitted(fewer)):
            support = fewer

    support.sort()
    weights = fitted(support)
    rounded = np.array([float(Fraction(weight).limit_denominator(200)) for weight in weights.tolist()])
    weights = rounded if holds(support, rounded) else weights
    varying = np.array(support, dtype=np.int64) > 0
    return Relation(
        column - 1, np.array(support, dtype=np.int64)[varying] - 1, weights[varying], weights[~varying].sum()
    )
