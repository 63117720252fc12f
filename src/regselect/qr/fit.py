"""Least squares from the factor alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular

from regselect.limits import ALIAS_TOLERANCE
from regselect.qr.aliasing import echelon
from regselect.qr.triangle import Triangle


@dataclass(frozen=True, eq=False)
class Fit:
    """One fitted model. A column that earlier ones span has no coefficient."""

    columns: np.ndarray  # the columns of X that have a coefficient
    intercept: bool
    beta: np.ndarray  # the coefficients, the intercept first
    r: np.ndarray  # the triangular factor of their columns
    rss: float  # exactly zero for a perfect fit
    tss: float  # about the mean if `centred`, and otherwise about zero
    centred: bool  # whether the model spans the constant
    column_names: Sequence[str]  # of all of X

    @property
    def rank(self) -> int:
        return len(self.beta)

    @property
    def coef(self) -> pd.Series:
        """The coefficients by name."""
        names = [self.column_names[column] for column in self.columns]
        return pd.Series(self.beta, index=[intercept_name(self.column_names)] * self.intercept + names, name="coef")

    @cached_property
    def covariance(self) -> np.ndarray:
        """The covariance of the coefficients, in units of the error variance."""
        inverse = solve_triangular(self.r, np.eye(self.rank), check_finite=False)
        return inverse @ inverse.T

    def regressors(self, x: np.ndarray) -> np.ndarray:
        """From rows of all of X, the columns that go with the coefficients, the constant included."""
        chosen = x[:, self.columns]
        return np.column_stack([np.ones(len(x)), chosen]) if self.intercept else chosen

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Fitted values for rows of all of X."""
        return self.regressors(x) @ self.beta

    def leverage(self, x: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The diagonal of the hat matrix for rows of all of X."""
        rotated = solve_triangular(self.r, self.regressors(x).T, trans="T", check_finite=False)
        return np.einsum("ij,ij->j", rotated, rotated) * (1.0 if weights is None else weights)


def intercept_name(column_names: Sequence[str]) -> str:
    """What to call the constant: `Intercept`, in brackets if a column has that name."""
    name = "Intercept"
    while name in column_names:
        name = f"({name})"
    return name


def least_squares(triangle: Triangle, columns: np.ndarray, intercept: bool, column_names: Sequence[str] = ()) -> Fit:
    """Regress y on these columns of X."""
    picks = np.concatenate([[0] * intercept, np.asarray(columns) + 1]).astype(np.int64)
    units = triangle.units(intercept)
    rotated, independent = echelon(triangle.r[:, [*picks, 0, -1]], units[picks])
    rank = len(independent)
    r = rotated[:rank, independent]
    beta = solve_triangular(r, rotated[:rank, -1], check_finite=False)

    constant_left, rss = np.square(rotated[rank:, -2:]).sum(axis=0)
    centred = bool(np.sqrt(constant_left) <= ALIAS_TOLERANCE * abs(triangle.r[0, 0]))
    y = triangle.r[int(centred) :, -1]
    rss = float(rss) if rss > triangle.exact_rss(intercept) else 0.0
    return Fit(picks[independent][int(intercept) :] - 1, intercept, beta, r, rss, float(y @ y), centred, column_names)
