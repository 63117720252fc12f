"""The likelihood of normal errors, from the triangular factor alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.linalg import solve_triangular

from regselect.criteria import Sample
from regselect.layout import Layout
from regselect.likelihood import Fit, Likelihood
from regselect.limits import ALIAS_TOLERANCE
from regselect.qr import Triangle
from regselect.qr.aliasing import echelon

if TYPE_CHECKING:
    from regselect.linear.problem import LinearProblem


@dataclass(frozen=True, eq=False)
class LeastSquares(Likelihood):
    triangle: Triangle
    layout: Layout

    @classmethod
    def of(
        cls, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None, layout: Layout, counts: np.ndarray | None = None
    ) -> Self:
        """Of rows that are each taken once or `counts` times. A repeat is a weight that also counts towards n."""
        if counts is None:
            return cls(Triangle.of(x, y, weights), layout)
        drawn = counts.nonzero()[0]
        combined = counts[drawn] * (1.0 if weights is None else weights[drawn])
        log_weights = 0.0 if weights is None else float(counts @ np.log(weights))
        return cls(Triangle(Triangle.of(x[drawn], y[drawn], combined).r, int(counts.sum()), log_weights), layout)

    @cached_property
    def problem(self) -> "LinearProblem":
        from regselect.linear.problem import LinearProblem  # it loads Numba, which one fit does not need

        return LinearProblem.of(self.triangle, self.layout)

    def sample(self) -> Sample:
        y = self.triangle.r[int(self.layout.intercept) :, -1]
        return Sample(self.triangle.n_obs, log_weights=self.triangle.log_weights, null_deviance=float(y @ y))

    def fit(self, columns: np.ndarray, intercept: bool) -> Fit:
        triangle, absorbed = self.triangle, self.layout.absorbed_rank
        picks = np.concatenate([[0] * intercept, np.asarray(columns) + 1]).astype(np.int64)
        rotated, independent = echelon(triangle.r[:, [*picks, 0, -1]], triangle.units(intercept)[picks])
        rank = len(independent)
        r = rotated[:rank, independent]
        beta = solve_triangular(r, rotated[:rank, -1], check_finite=False)

        constant_left, rss = np.square(rotated[rank:, -2:]).sum(axis=0)
        centred = bool(absorbed or np.sqrt(constant_left) <= ALIAS_TOLERANCE * abs(triangle.r[0, 0]))
        y = triangle.r[int(centred) :, -1]
        rss = float(rss) if rss > triangle.exact_rss(intercept) else 0.0
        loglik = -float(self.sample().minus_2_loglik(rss)) / 2 if rss else np.inf
        columns = picks[independent][int(intercept) :] - 1
        return Fit(columns, intercept, beta, r, rss, float(y @ y), centred, loglik, rss, absorbed)
