"""A design's column space, and the true mean and covariance of the response."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from regselect.errors import RegselectError
from regselect.limits import MAX_COVARIANCE_ROWS
from regselect.theory import checks

_RANK_TOLERANCE = 1e-11  # for singular values, once every column has length 1


@dataclass(frozen=True)
class ColumnSpace:
    """The column space of a design matrix."""

    x: np.ndarray
    basis: np.ndarray  # orthonormal, one column for each unit of rank

    @classmethod
    def of(cls, x: ArrayLike, n: int | None = None) -> "ColumnSpace":
        """The span of an n × k matrix, or of one column."""
        x = checks.finite("A design matrix", x)
        x = x[:, None] if x.ndim == 1 else x
        if x.ndim != 2 or not len(x):
            raise RegselectError(f"A design matrix must have a row for each observation, not the shape {x.shape}.")
        if n is not None and len(x) != n:
            raise RegselectError(f"The models must have the same rows, but they have {n} and {len(x)}.")
        lengths = np.linalg.norm(x, axis=0)
        basis, singular, _ = np.linalg.svd(x / np.where(lengths > 0, lengths, 1), full_matrices=False)
        return cls(x, basis[:, singular > _RANK_TOLERANCE])

    @classmethod
    def union(cls, *spans: "ColumnSpace") -> "ColumnSpace":
        """The smallest span that holds them all."""
        return cls.of(np.hstack([span.x for span in spans]))

    @property
    def n(self) -> int:
        return len(self.x)

    @property
    def rank(self) -> int:
        return self.basis.shape[1]

    def residual(self, v: np.ndarray) -> np.ndarray:
        """Mv."""
        return v - self.basis @ (self.basis.T @ v)

    def rss(self, v: np.ndarray) -> float:
        """v'Mv."""
        return float(np.sum(self.residual(v) ** 2))

    def estimator(self) -> np.ndarray:
        """A = (X'X)⁻¹X', which turns a response into coefficients."""
        if self.rank < self.x.shape[1]:
            raise RegselectError(
                f"The coefficients are not identified: the design's {self.x.shape[1]} columns have rank {self.rank}. "
                "Drop the redundant columns."
            )
        return np.linalg.solve(self.basis.T @ self.x, self.basis.T)

    def vector(self, name: str, values: ArrayLike) -> np.ndarray:
        """One finite number for each row."""
        return checks.vector(name, values, self.n, "row")


@dataclass(frozen=True)
class ErrorCovariance:
    """Ω, held as its diagonal where that is all there is, so that the work grows only as n does."""

    omega: np.ndarray

    @classmethod
    def of(cls, covariance: ArrayLike, n: int) -> "ErrorCovariance":
        """From one variance, a variance for each row, or a positive definite matrix."""
        omega = checks.finite("covariance", covariance)
        if omega.shape not in ((), (n,), (n, n)):
            raise RegselectError(f"covariance must be a number, {n} variances or {n} × {n}, not {omega.shape}.")
        if omega.ndim < 2:
            checks.positive("covariance", omega.min())
            return cls(np.broadcast_to(omega, n))
        if np.abs(omega - omega.T).max() > 1e-10 * np.abs(omega).max():
            raise RegselectError("covariance must be symmetric.")
        checked = cls(omega)
        checked.root()
        return checked

    @property
    def diagonal(self) -> np.ndarray:
        return self.omega if self.omega.ndim == 1 else np.diag(self.omega)

    @property
    def is_spherical(self) -> bool:
        """Whether Ω = ω²I."""
        return self.omega.ndim == 1 and np.ptp(self.omega) == 0

    def times(self, matrix: np.ndarray) -> np.ndarray:
        """Ω × a matrix or a vector."""
        return (self.omega * matrix.T).T if self.omega.ndim == 1 else self.omega @ matrix

    def log_determinant(self) -> float:
        return float(np.log(self.omega).sum() if self.omega.ndim == 1 else np.linalg.slogdet(self.omega)[1])

    def root(self) -> np.ndarray:
        """The lower triangular C with CC' = Ω."""
        if len(self.omega) > MAX_COVARIANCE_ROWS:
            raise RegselectError(
                f"This covariance needs an n × n decomposition, which is limited to {MAX_COVARIANCE_ROWS:,} rows. "
                "A single variance has no such limit."
            )
        try:
            return np.diag(np.sqrt(self.omega)) if self.omega.ndim == 1 else np.linalg.cholesky(self.omega)
        except np.linalg.LinAlgError as error:
            raise RegselectError("covariance must be positive definite.") from error
