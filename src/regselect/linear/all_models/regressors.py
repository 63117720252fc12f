"""The columns as the user gave them, for kernels that report coefficients."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from regselect.compiling.simd import padded, zeros
from regselect.layout import Layout
from regselect.linear.kernels.householder import Columns
from regselect.linear.kernels.responses import coefficients, residual_sums
from regselect.qr import Triangle


@dataclass(frozen=True, eq=False)
class Regressors:
    """A search problem's columns span the same models as these, but have other coefficients."""

    columns: Columns  # the constant if models have it, X, and the response, each divided by its unit
    units: np.ndarray
    term_of: np.ndarray  # each column's free term; one past the last for the constant and the kept terms

    @classmethod
    def of(cls, triangle: Triangle, layout: Layout) -> Self:
        used = slice(0 if layout.intercept else 1, None)
        units, (height, width) = triangle.units(layout.intercept), triangle.r.shape
        units[units == 0] = units[-1] = 1.0
        vectors = zeros(width, height)
        vectors[:, :height] = (triangle.r / units).T
        free = np.delete(np.arange(layout.n_terms), layout.kept)
        number = np.full(layout.n_terms + 1, len(free))
        number[free] = np.arange(len(free))
        columns = Columns(vectors[used], np.minimum(np.arange(1, width + 1), height)[used])
        return cls(columns, units[used][:-1], number[np.r_[-1, layout.term_of]][used])

    def status(self, members: np.ndarray) -> np.ndarray:
        """Members with one more term, which every model has: the constant and the kept columns."""
        return np.column_stack([members, np.ones(len(members), dtype=np.int8)])

    def work_area(self, n_carried: int = 1) -> Columns:
        """Room to triangularise all the columns, with this many responses."""
        size = len(self.term_of) + n_carried + 1
        return Columns(zeros(size, self.columns.vectors.shape[1]), np.empty(size, dtype=np.int64))

    def rss(self, members: np.ndarray, responses: np.ndarray) -> np.ndarray:
        """The RSS of each model on each response, as `residual_sums`. A response is a last column for the triangle."""
        rss, work = np.empty((len(members), responses.shape[1])), self.work_area(responses.shape[1])
        packed = np.zeros((*responses.shape[:2], padded(responses.shape[2])))
        packed[:, :, : responses.shape[2]] = responses
        residual_sums(self.columns, self.term_of, self.status(members), packed, work, rss)
        return rss

    def fit_each(self, members: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each model's RSS, its coefficients, and a root of their covariance at unit variance."""
        n_models, width = len(members), len(self.term_of)
        rss, solutions = np.empty(n_models), np.zeros((n_models, width, 1 + width))
        coefficients(self.columns, self.term_of, self.status(members), self.work_area(1 + width), solutions, rss)
        solutions /= self.units[:, None]
        return rss, solutions[:, :, 0], solutions[:, :, 1:]
