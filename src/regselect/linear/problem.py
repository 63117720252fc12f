"""The search problem of least squares: free terms, with the intercept and the kept terms partialled out."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regselect.compiling.simd import zeros
from regselect.layout import Layout
from regselect.linear.explorer import LinearExplorer
from regselect.linear.kernels.householder import Columns, refit, triangularise
from regselect.linear.large_terms import find_large_terms
from regselect.linear.tabu import TabuSearch
from regselect.linear.twins import find_twins
from regselect.linear.walk import LinearWalk
from regselect.linear.wide.explorer import WideExplorer, is_incoherent
from regselect.qr import Triangle
from regselect.qr.aliasing import without_remainders
from regselect.qr.reduction import r_factor
from regselect.search.explorer import Explorer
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
        exact = triangle.exact_rss(layout.intercept)
        rank, null_deviance, full_deviance = _extremes(columns, exact)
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
        n_columns, widths = len(self.terms.of_column), np.bincount(self.terms.of_column, minlength=len(self.free))
        if len(self.large_terms):  # the search of a case, and the QR that makes one
            n_small, n_others = n_columns - widths[self.large_terms].sum(), n_columns - widths.max()
            return float(4e-10 * n_small**3 + 3e-11 * n_others * n_columns * self.max_rank)
        return (3e-11 if self._is_wide else 4e-10) * n_columns**2 * self.max_rank

    @cached_property
    def twins(self) -> dict[int, list[int]]:
        return find_twins(self)

    @property
    def least_pivot(self) -> float:
        """The least length that the columns before it leave of a column; 0 if there are none, or one is aliased."""
        pivots = abs(self.columns.vectors[:-1].diagonal())
        return float(pivots.min()) if 0 < self.max_rank == len(self.terms.of_column) else 0.0

    @cached_property
    def large_terms(self) -> np.ndarray:
        """The few terms, if any, that hold most of the columns."""
        return find_large_terms(self.terms)

    def given(self, kept: np.ndarray) -> "LinearProblem":
        """The case in which these of the large terms are kept, and the others dropped.

        Its terms are numbered as here, but the large ones have no columns.
        """
        if not len(kept):
            return self
        if (key := kept.tobytes()) not in self._cases:
            self._cases[key] = self._case(self.large_terms[kept])
        return self._cases[key]

    def explorer(self, goal: Goal) -> Explorer:
        n_columns = len(self.terms.of_column)
        if n_columns <= 400 and math.comb(n_columns, min(max(goal.last, 0), n_columns // 2)) < 10**8:
            return LinearExplorer(goal)  # which tries that many sets in a few hundredths of a second
        if self._is_wide or (4 * goal.last <= self.max_rank and self._suits_dominance):
            return WideExplorer(goal)
        return LinearExplorer(goal)

    def heuristic(self, goal: Goal, clock: Clock) -> TabuSearch:
        return TabuSearch(goal, clock)

    def walk(self) -> LinearWalk:
        return LinearWalk(self)

    def work_area(self, n_columns: int) -> Columns:
        """Room to triangularise this many columns and the response."""
        return Columns(zeros(n_columns + 2, self.columns.vectors.shape[1]), np.empty(n_columns + 2, dtype=np.int64))

    def independent(self, columns: np.ndarray) -> np.ndarray:
        """Those of these columns that the ones before them do not span."""
        return columns[_adds_rank(self.columns, columns)]

    def refit(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rss, ranks = np.empty(len(members)), np.empty(len(members), dtype=np.int64)
        if len(self.large_terms):
            choices = members[:, self.large_terms] == 1
            for kept in np.unique(choices, axis=0):
                case, rows = self.given(kept), (choices == kept).all(axis=1)
                rss[rows], ranks[rows] = case.refit(members[rows])
                ranks[rows] += case.base_rank - self.base_rank
            return rss, ranks
        refit(self.columns, self.terms.of_column, members, self.work_area(len(self.terms.of_column)), rss, ranks)
        rss[rss <= self.exact_deviance] = 0.0
        return rss, ranks

    @cached_property
    def _suits_dominance(self) -> bool:
        """Whether the columns use up the rows, so that no larger model bounds a smaller, and are not too alike."""
        n_columns = len(self.terms.of_column)
        saturated = self.full_rank >= self.n_obs or n_columns > 1.5 * self.max_rank
        return n_columns >= 60 and saturated and not len(self.large_terms) and is_incoherent(self.columns.vectors[:-1])

    @property
    def _is_wide(self) -> bool:
        """Whether dominance is the better bound for all sizes."""
        return len(self.terms.of_column) > 1.5 * self.max_rank and self._suits_dominance

    @cached_property
    def _cases(self) -> dict[bytes, "LinearProblem"]:
        return {}

    def _case(self, kept: np.ndarray) -> "LinearProblem":
        term_of, joint = self.terms.of_column, self.terms.joint.copy()
        base, small = np.isin(term_of, kept), ~np.isin(term_of, self.large_terms)
        order = np.r_[np.flatnonzero(base), np.flatnonzero(small), -1]
        columns, added = _partial_out(self.columns.vectors[order], self.columns.heights[order], int(base.sum()))
        rank, null_deviance, full_deviance = _extremes(columns, self.exact_deviance)
        joint[self.large_terms] = False
        return replace(
            self,
            terms=Terms(term_of[small], self.terms.needs, joint, bool(joint.any())),
            base_rank=self.base_rank + added,
            full_rank=self.base_rank + added + rank,
            null_deviance=null_deviance,
            full_deviance=full_deviance,
            columns=columns,
        )


def _extremes(columns: Columns, exact: float) -> tuple[int, float, float]:
    """The rank of a factor's columns, and the RSS with none of them and with all."""
    y, rank = columns.vectors[-1], int(columns.heights[-1]) - 1
    null, full = (rss if rss > exact else 0.0 for rss in (float(y @ y), float(y[rank]) ** 2))
    return rank, null, full


def _adds_rank(columns: Columns, chosen: np.ndarray) -> np.ndarray:
    """Whether each chosen column adds to the rank of those before it."""
    chosen = np.r_[chosen, -1]
    return np.diff(_triangle(columns.vectors[chosen], columns.heights[chosen]).heights[:-1], prepend=0) > 0


def _triangle(vectors: np.ndarray, heights: np.ndarray) -> Columns:
    """A triangularised copy of the vectors. The last is only carried along, and scratch follows it."""
    n = len(vectors)
    if n > 200 and (np.maximum.accumulate(heights) - np.arange(n)).mean() > 100:  # LAPACK is faster on a wide band
        vectors = r_factor(np.array(vectors.T, order="F")).T
        heights = np.minimum(np.arange(1, n + 1), vectors.shape[1])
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
    wanted = terms.joint | (ancestors.any(axis=1) if len(ancestors) else False)
    wanted[find_large_terms(terms)] = False  # no bound sees their columns
    for term in np.flatnonzero(wanted):
        own = np.flatnonzero(term_of == term)
        chosen = np.r_[np.flatnonzero(ancestors[term][term_of]) if len(ancestors) else own[:0], own]
        adds = _adds_rank(columns, chosen)
        useful[own] = adds[len(adds) - len(own) :]
        own = own[useful[own]]
        if len(own):
            q, r = np.linalg.qr(columns.vectors[chosen[adds]].T)
            vectors[own] = (q * r.diagonal()).T[-len(own) :]
    heights = vectors.shape[1] - (vectors[:, ::-1] != 0).argmax(axis=1)
    columns, _ = _partial_out(vectors[useful], np.where(vectors.any(axis=1), heights, 0)[useful], 0)
    return columns, Terms.of(term_of[useful[:-1]], terms.needs, len(terms.joint))
