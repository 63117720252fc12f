"""The triangle R of the QR decomposition, and the units in which its columns are judged."""

from dataclasses import dataclass

import numpy as np

from regselect.limits import EXACT_TOLERANCE
from regselect.qr.reduction import Reduction


@dataclass(frozen=True, eq=False)
class Triangle:
    """Upper triangular R with R'R = [1 X y]' W [1 X y]. The constant comes first even if no model has it."""

    r: np.ndarray  # min(n, columns) × columns
    n_obs: int
    log_weights: float = 0.0  # Σ log w

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> "Triangle":
        """Reduce rows with positive weights."""
        return cls.finish(Reduction.empty(x.shape[1]).with_rows(x, y, weights))

    @classmethod
    def finish(cls, reduction: Reduction) -> "Triangle":
        """The triangle of all the rows that were taken in."""
        return cls(reduction.about(0.0), reduction.n_obs, reduction.log_weights)

    def units(self, intercept: bool) -> np.ndarray:
        """The length against which each column's residual is judged.

        Beside an intercept it is the length about the mean, unless the mean is so large that rounding hides more.
        """
        centred = np.einsum("ij,ij->j", self.r[1:], self.r[1:])
        whole = centred + self.r[0] ** 2
        return np.sqrt(np.maximum(centred, 1e-8 * whole) if intercept else whole)

    def exact_rss(self, intercept: bool) -> float:
        """The RSS at or under which a fit is perfect: rounding could account for the rest."""
        y = self.r[:, -1]
        centred, whole = y[1:] @ y[1:], y @ y
        return float(EXACT_TOLERANCE**2 * (max(centred, 1e-6 * whole) if intercept else whole))
