"""The search problem of least squares: free terms, with the intercept and the kept terms partialled out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regselect.compiling.simd import zeros
from regselect.layout import Layout
from regselect.linear.explorer import LinearExplorer
from regselect.linear.kernels.householder import Columns, refit, triangularise
from regselect.linear.tabu import TabuSearch
from regselect.linear.twins import find_twins
from regselect.linear.walk import LinearWalk
from regselect.qr import Triangle
from regselect.qr.aliasing import without_remainders
from regselect.search.goals import Goal
from regselect.search.problem import Problem, Terms, needs_among
from regselect.search.resources import Clock


@dataclass(frozen=True, eq=False)
class LinearProblem(Problem):
    """The deviance is the RSS."""

    columns: Columns  # the free terms' columns in their units, then the response

    @classmethod
    def of(cls, triangle: Triangle, layout: Layout) -> "LinearProblem":
        units = triangle.units(layout.intercept)
        units[units == 0] = units[-1] = 1.0
        vectors = (without_remainders(triangle, layout.intercept).r / units).T
        heights = np.minimum(np.arange(1, len(vectors) + 1), vectors.shape[1])
        is_free = np.ones(layout.n_terms, dtype=bool)
        is_free[list(layout.kept)] = False
        term_of, n_base = layout.term_of, int(layout.intercept)
        order: slice | np.ndarray = slice(1 - n_base, None)
        if layout.kept:
            in_free = is_free[term_of]
            order = np.r_[:n_base, 1 + np.flatnonzero(~in_free), 1 + np.flatnonzero(in_free), -1]
            term_of, n_base = (np.cumsum(is_free) - 1)[term_of[in_free]], n_base + int((~in_free).sum())
        columns, base_rank = _partial_out(vectors[order], heights[order], n_base)
        base_rank += layout.absorbed_rank

        free, n_free = np.flatnonzero(is_free), len(term_of)
        terms = Terms.of(term_of, needs_among(layout, free), len(free))
        if terms.tied:
            columns, terms = _orthogonalise(columns, terms)
        y, rank = columns.vectors[-1], int(columns.heights[-1]) - 1
        exact = triangle.exact_rss(layout.intercept)
        null_deviance, full_deviance = (rss if rss > exact else 0.0 for rss in (float(y @ y), float(y[rank]) ** 2))
        return cls(
            terms,
            free,
            layout.kept,
            triangle.n_obs,
            n_free,
            base_rank,
            base_rank + rank,
            null_deviance,
            full_deviance,
            exact,
            columns,
        )

    @property
    def rows_per_fit(self) -> int:
        return self.max_rank + 2

    @property
    def root_seconds(self) -> float:
        return 4e-10 * len(self.terms.of_column) ** 2 * self.max_rank

    @cached_property
    def twins(self) -> dict[int, list[int]]:
        return find_twins(self)

    def explorer(self, goal: Goal) -> LinearExplorer:
        return LinearExplorer(goal)

    def heuristic(self, goal: Goal, clock: Clock) -> TabuSearch:
        return TabuSearch(goal, self.walk(), clock)

    def walk(self) -> LinearWalk:
        return LinearWalk(self)

    def work_area(self, n_columns: int) -> Columns:
        """Room to triangularise this many columns and the response."""
        return Columns(zeros(n_columns + 2, self.columns.vectors.shape[1]), np.empty(n_columns + 2, dtype=np.int64))

    def refit(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rss, ranks = np.empty(len(members)), np.empty(len(members), dtype=np.int64)
        refit(self.columns, self.terms.of_column, members, self.work_area(len(self.terms.of_column)), rss, ranks)
        rss[rss <= self.exact_deviance] = 0.0
        return rss, ranks


def _triangle(vectors: np.ndarray, heights: np.ndarray) -> Columns:
    """A triangularised copy of the vectors. The last is only carried along, and scratch follows it."""
    work = Columns(zeros(len(vectors) + 1, vectors.shape[1]), heights.copy())
    work.vectors[:-1, : vectors.shape[1]] = vectors
    triangularise(work, len(vectors) - 1, 1)
    return work


def _partial_out(vectors: np.ndarray, heights: np.ndarray, n_base: int) -> tuple[Columns, int]:
    """The factor of what the first `n_base` vectors leave of the others, and the rank of those first."""
    rotated, ranks = _triangle(vectors, heights)
    base_rank = int(ranks[n_base - 1]) if n_base else 0
    rank = int(ranks[-2]) if len(ranks) > 1 else 0
    rest = zeros(len(vectors) - n_base, rank - base_rank + 1)
    rest[:, : rank - base_rank] = rotated[n_base:-1, base_rank:rank]
    residual = rotated[-2, rank:]
    rest[-1, rank - base_rank] = (residual @ residual) ** 0.5
    ranks[-1] = rank + 1
    return Columns(rest, ranks[n_base:] - base_rank), base_rank


def _orthogonalise(columns: Columns, terms: Terms) -> tuple[Columns, Terms]:
    """Replace each term's columns by an orthogonal basis of what they add to the terms that it requires.

    No permitted model changes its span, but the bounds no longer see the collinearity of dummies, squares and products.
    """
    vectors, term_of = columns.vectors.copy(), terms.of_column
    useful = np.ones(len(vectors), dtype=bool)
    ancestors = terms.needs & ~terms.needs.T
    for term in np.flatnonzero(terms.joint | (ancestors.any(axis=1) if len(ancestors) else False)):
        own = np.flatnonzero(term_of == term)
        chosen = np.r_[np.flatnonzero(ancestors[term][term_of]) if len(ancestors) else own[:0], own, -1]
        ranks = _triangle(columns.vectors[chosen], columns.heights[chosen]).heights[:-1]
        adds = np.diff(ranks, prepend=0) > 0
        useful[own] = adds[len(adds) - len(own) :]
        own = own[useful[own]]
        if len(own):
            q, r = np.linalg.qr(columns.vectors[chosen[:-1][adds]].T)
            vectors[own] = (q * r.diagonal()).T[-len(own) :]
    heights = vectors.shape[1] - (vectors[:, ::-1] != 0).argmax(axis=1)
    columns, _ = _partial_out(vectors[useful], np.where(vectors.any(axis=1), heights, 0)[useful], 0)
    return columns, Terms.of(term_of[useful[:-1]], terms.needs, len(terms.joint))
