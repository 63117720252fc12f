"""Householder QR by blocks of rows. Only R is kept."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg.lapack import dgeqrt, dtpqrt

from regselect.qr.workspace import blas_threads_for, scratch

BLOCK_ROWS = 2048  # few enough to stay in cache, and enough for LAPACK to run at full speed


def r_factor(rows: np.ndarray) -> np.ndarray:
    """R of the rows, min(rows, columns) × columns. Rows in Fortran order are overwritten."""
    height = min(rows.shape)
    if height == 0:
        return rows[:0]
    packed, _, _ = dgeqrt(_panel(height), rows, overwrite_a=True)
    return np.triu(packed[:height])


def _stacked(r: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """R of an earlier R with more rows below it. Both may be overwritten."""
    height, width = r.shape
    if height < width:
        return r_factor(np.vstack([r, rows]) if height else rows)
    return dtpqrt(0, _panel(width), r, rows, overwrite_a=True, overwrite_b=True)[0]


def _panel(width: int) -> int:
    """How many reflections LAPACK should apply at once."""
    return min(width, 8 if width < 200 else 32)


@dataclass(frozen=True, eq=False)
class Reduction:
    """R of [1 X y] - origin for some of the rows. An origin near the mean keeps a huge mean from costing digits."""

    r: np.ndarray
    origin: np.ndarray  # zero for the constant
    n_obs: int = 0
    log_weights: float = 0.0

    @classmethod
    def empty(cls, n_columns: int) -> Self:
        """No rows yet of an X with this many columns."""
        return cls(np.empty((0, n_columns + 2)), np.zeros(n_columns + 2))

    @np.errstate(invalid="ignore", over="ignore")
    def with_rows(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> "Reduction":
        """Take in rows with positive weights. A value that is not finite spreads through its column of R."""
        r, origin = self.r.copy(order="F"), self.origin
        step = max(BLOCK_ROWS, len(origin))
        with blas_threads_for(*x.shape):
            if not self.n_obs and len(y):
                shares = np.ones(len(y[:step])) if weights is None else weights[:step]
                origin = np.concatenate([[0.0], shares @ x[:step], [shares @ y[:step]]]) / shares.sum()
            for start in range(0, len(y), step):
                part = slice(start, start + step)
                block = scratch(len(origin), len(y[part]))  # transposed, as LAPACK wants it
                block[0] = 1
                np.subtract(x[part].T, origin[1:-1, None], out=block[1:-1])
                np.subtract(y[part], origin[-1], out=block[-1])
                if weights is not None:
                    block *= np.sqrt(weights[part])
                r = _stacked(r, block.T)
        log_weights = 0.0 if weights is None else float(np.log(weights).sum())
        return Reduction(r, origin, self.n_obs + len(y), self.log_weights + log_weights)

    def joined(self, other: "Reduction") -> "Reduction":
        """The reduction of both sets of rows."""
        if not (self.n_obs and other.n_obs):
            return self if self.n_obs else other
        r = _stacked(self.r.copy(order="F"), other.about(self.origin))
        return Reduction(r, self.origin, self.n_obs + other.n_obs, self.log_weights + other.log_weights)

    def take(self, columns: list[int]) -> "Reduction":
        """The reduction with these columns of X. Column -1 is a new one, zero in all rows so far."""
        if columns == list(range(len(self.origin) - 2)):
            return self
        picks = np.array([0, *(column + 1 for column in columns), len(self.origin) - 1])
        old = np.array([True, *(column >= 0 for column in columns), True])
        return Reduction(r_factor(self.r[:, picks] * old), self.origin[picks] * old, self.n_obs, self.log_weights)

    @np.errstate(invalid="ignore", over="ignore")
    def about(self, origin: np.ndarray | float) -> np.ndarray:
        """R for another origin. Only its first row differs."""
        r = self.r.copy(order="C")
        r[0] += r[0, 0] * (self.origin - origin)
        return r
