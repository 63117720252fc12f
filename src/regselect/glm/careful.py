"""Newton's method in NumPy: for the fits that are reported, and for those that the compiled one cannot finish."""

import math

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from regselect.errors import RegselectError
from regselect.glm.kernels.losses import AT, OFFSET, SLOPE, WEIGHT, A, B
from regselect.glm.observations import Estimate, Solver
from regselect.glm.response import Response
from regselect.qr.reduction import r_factor

PRECISION = 1e-12  # of a fit's loss
_MOST_STEPS = 300
_LONGEST_STEP = 1e6  # as a multiple of Newton's
_BLOCK_ROWS = 8192


class CarefulSolver(Solver):
    """Newton's method on orthonormal columns, which takes any conditioning and any range of weights."""

    def __init__(self, q: np.ndarray) -> None:
        self.q = q
        self.beta: np.ndarray | None = None

    def scores(self) -> np.ndarray:
        return self.q @ self.beta

    def solve(self, response: Response) -> Estimate:
        beta = self.beta = response.rough_scores() @ self.q if self.beta is None else self.beta
        loss, rows = response.expand(self.q @ beta)
        sides, last_fall = response.sides, math.inf
        separable, least_amount = sides.all(), response.rows[[A, B], : response.n].sum(axis=0).min()
        for _ in range(_MOST_STEPS if len(beta) else 0):
            if separable and (sides * self.scores() > 1e-3).all():
                return Estimate(math.inf, beta)
            if sides.any() and not separable and response.deviance(loss) < 1e-7 * least_amount:
                return Estimate(0.0, beta)  # some rows are separated and the rest fit exactly, as in a saturated table
            # Where only separated rows have weight, a ridge keeps rounding from being taken for a gradient.
            ridge = 1e-15 * (rows[WEIGHT].max() + 10 * float(np.linalg.norm(rows[SLOPE])))
            step = dpotrs(weighted_factor(self.q, rows[WEIGHT] + ridge), -rows[SLOPE] @ self.q)[0]
            change = self.q @ step
            fall = -float(rows[SLOPE] @ change) / 2
            # Far from the minimum a row with almost no weight can be thrown any distance.
            worst = abs(change[sides * change <= 0]).max(initial=0.0)
            length = min(1.0, (10 + abs(rows[AT]).max()) / worst) if worst > 10 else 1.0
            rounding = 1e-15 * (
                10 * loss + float(abs(rows[SLOPE]) @ (1 + abs(rows[AT]) + abs(response.rows[OFFSET, : response.n])))
            )
            for _ in range(60):
                new_loss, new_rows = response.expand(self.q @ (beta + length * step))
                if new_loss <= loss + rounding:
                    break
                length /= 2
            else:
                break
            # A loss that falls in a straight line shows that the ridge has cut the step short.
            while 1 <= length < _LONGEST_STEP and loss - new_loss > 1.8 * length * fall > rounding:
                further = response.expand(self.q @ (beta + 4 * length * step))
                if not further[0] < new_loss:
                    break
                length, (new_loss, new_rows) = 4 * length, further
            foreseen = abs(loss - new_loss - fall) <= 1e-3 * fall  # so the error is now about the square of the last
            beta, loss, rows = beta + length * step, new_loss, new_rows
            self.beta = beta
            if (
                fall <= PRECISION * loss * (100 if foreseen else 1)
                or last_fall <= fall <= 100 * rounding
                or loss <= rounding
            ):
                return Estimate(response.deviance(loss), beta)
            last_fall = fall
        if len(beta):
            raise RegselectError(
                "A fit did not converge. Look for extreme values in the response, the offset or the weights."
            )
        return Estimate(response.deviance(loss), beta)


def weighted_factor(q: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Upper triangular R with R'R = Q'WQ. Directions with no weight to speak of are given a trace of it."""
    k, roots = q.shape[1], np.sqrt(weights)[:, None]
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(q), _BLOCK_ROWS)]
    rooted = (q[block] * roots[block] for block in blocks)
    r, failed = dpotrf(sum(part.T @ part for part in rooted)) if k else (np.zeros((0, 0)), 0)
    if failed or r.diagonal().min(initial=np.inf) < 1e-2 * r.diagonal().max(initial=0.0):
        r = (1e-14 * roots.max() + 1e-150) * np.eye(k)
        for block in blocks:
            r = r_factor(np.asfortranarray(np.vstack([q[block] * roots[block], r])))
    return r
