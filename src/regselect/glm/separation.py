"""Find the coefficients that separation makes infinite."""

import numpy as np

from regselect.glm.careful import weighted_factor
from regselect.glm.kernels.losses import LOSS, A, B
from regselect.glm.response import Response

_NEGLIGIBLE = 1e-7  # a share of a length, or a loss for each trial


def undetermined(q: np.ndarray, beta: np.ndarray, response: Response) -> np.ndarray:
    """An orthonormal basis, as columns, of the directions of β that only separated rows bear on.

    A row is separated if some direction takes its loss to zero, and raises that of no other row.
    """
    loss, rows = response.expand(q @ beta)
    amounts = response.rows[[A, B], : response.n].sum(axis=0)
    sides = response.sides
    vanishing = (sides != 0) & (rows[LOSS] < _NEGLIGIBLE * amounts + 1e-10 * loss)
    if not vanishing.any():
        return np.empty((len(beta), 0))
    directions = _null_space(weighted_factor(q, 1.0 * ~vanishing))
    margins = (sides[:, None] * (q @ directions))[vanishing]
    lengths = np.linalg.norm(margins, axis=1)
    moved = lengths > _NEGLIGIBLE * np.sqrt(np.einsum("ij,ij->i", q, q)[vanishing])
    margins = margins[moved] / lengths[moved, None]
    if (margins @ (beta @ directions) > 0).all():
        return directions
    return directions @ _null_space(margins[~_separable(margins)])


def _null_space(rows: np.ndarray) -> np.ndarray:
    padded = np.vstack([rows, np.zeros((rows.shape[1], rows.shape[1]))])
    _, values, directions = np.linalg.svd(padded, full_matrices=False)
    return directions[values < _NEGLIGIBLE].T


def _separable(margins: np.ndarray) -> np.ndarray:
    """Which rows m have m'd > 0 for some d that makes none negative, by a linear program."""
    from scipy import sparse
    from scipy.optimize import linprog

    distinct, places = np.unique(margins.round(9), axis=0, return_inverse=True)
    n, k = distinct.shape
    constraints = sparse.hstack([sparse.csr_array(-distinct), sparse.eye_array(n)])
    bounds = [(-1e5, 1e5)] * k + [(0.0, 1.0)] * n
    solution = linprog(np.r_[np.zeros(k), -np.ones(n)], A_ub=constraints, b_ub=np.full(n, 1e-3), bounds=bounds)
    return solution.x[k:][places.ravel()] > 0.5
