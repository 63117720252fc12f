"""The problem that the search solves: free terms, with the intercept and the kept terms partialled out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regselect.compiling.simd import zeros
from regselect.errors import RegselectError
from regselect.layout import Layout
from regselect.limits import MAX_SEARCH_COLUMNS
from regselect.linear.kernels.householder import Columns, refit, triangularise
from regselect.linear.kernels.terms import Terms
from regselect.qr import Triangle
from regselect.qr.aliasing import without_remainders


class Subset(NamedTuple):
    """A model, as the search knows it."""

    terms: tuple[int, ...]  # numbered as in the layout, the kept ones included
    n_coefs: int
    rss: float  # exactly 0 for a perfect fit


@dataclass(frozen=True, eq=False)
class Problem:
    """Within it a model is a row of `members`, 1 for each of its free terms, and its rank is what they add."""

    columns: Columns  # the free terms' columns in their units, then the response
    terms: Terms
    free: np.ndarray  # the layout's number for each free term
    kept: tuple[int, ...]
    n_obs: int
    n_free: int  # the free terms' columns, as the layout counts them
    base_rank: int  # of the intercept and the kept terms
    full_rank: int
    null_rss: float  # with no free term
    full_rss: float
    exact_rss: float  # at or under this, a fit is perfect

    @classmethod
    def of(cls, triangle: Triangle, layout: Layout) -> "Problem":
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

        free, n_free = np.flatnonzero(is_free), len(term_of)
        terms = _terms(term_of, _needs(layout, free), len(free))
        if terms.tied:
            columns, terms = _orthogonalise(columns, terms)
        y, rank = columns.vectors[-1], int(columns.heights[-1]) - 1
        exact = triangle.exact_rss(layout.intercept)
        null_rss, full_rss = (rss if rss > exact else 0.0 for rss in (float(y @ y), float(y[rank]) ** 2))
        return cls(
            columns,
            terms,
            free,
            layout.kept,
            triangle.n_obs,
            n_free,
            base_rank,
            base_rank + rank,
            null_rss,
            full_rss,
            exact,
        )

    @property
    def max_rank(self) -> int:
        """The most that free terms can add."""
        return self.full_rank - self.base_rank

    def work_area(self, n_columns: int) -> Columns:
        """Room to triangularise this many columns and the response."""
        return Columns(zeros(n_columns + 2, self.columns.vectors.shape[1]), np.empty(n_columns + 2, dtype=np.int64))

    def refit(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The RSS and the rank of each model."""
        rss, ranks = np.empty(len(members)), np.empty(len(members), dtype=np.int64)
        refit(self.columns, self.terms.of_column, members, self.work_area(len(self.terms.of_column)), rss, ranks)
        rss[rss <= self.exact_rss] = 0.0
        return rss, ranks

    def redundant(self, members: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """Whether each model has a term that adds no rank to the others, and that none of them requires."""
        answer = np.zeros(len(members), dtype=bool)
        widths = np.bincount(self.terms.of_column, minlength=len(self.free))
        for model in np.flatnonzero(members @ np.maximum(widths, 1) > ranks):
            inside = np.flatnonzero(members[model])
            if len(self.terms.needs):
                inside = inside[self.terms.needs[np.ix_(inside, inside)].sum(axis=0) == 1]
            smaller = np.repeat(members[model : model + 1], len(inside), axis=0)
            smaller[np.arange(len(inside)), inside] = 0
            answer[model] = (self.refit(smaller)[1] >= ranks[model]).any()
        return answer

    def subset(self, members: np.ndarray, rank: int, rss: float) -> Subset:
        terms = self.free[members.view(bool)].tolist()
        return Subset(tuple(sorted([*self.kept, *terms]) if self.kept else terms), self.base_rank + rank, rss)

    def fit(self, terms: Iterable[int]) -> Subset:
        """The model with these terms of the layout and the kept ones. They must include all that they require."""
        members = np.isin(self.free, list(terms)).astype(np.int8)
        rss, ranks = self.refit(members[None])
        return self.subset(members, int(ranks[0]), float(rss[0]))


def require_searchable(n_columns: int) -> None:
    """Refuse a problem whose square matrices would take too much memory."""
    if n_columns > MAX_SEARCH_COLUMNS:
        raise RegselectError(
            f"There are {n_columns:,} candidate columns, and a search takes at most {MAX_SEARCH_COLUMNS:,}. "
            "Leave some out, or expand the formula less far."
        )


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


def _needs(layout: Layout, free: np.ndarray) -> np.ndarray:
    """The transitive closure of `requires` among the free terms; empty if there is none."""
    if not any(layout.requires.values()):
        return np.zeros((0, 0), dtype=bool)
    require_searchable(layout.n_terms)
    needs = np.eye(layout.n_terms, dtype=bool)
    for term, required in layout.requires.items():
        needs[term, list(required)] = True
    for through in layout.requires:
        needs[needs[:, through]] |= needs[through]
    return np.ascontiguousarray(needs[np.ix_(free, free)])


def _terms(term_of: np.ndarray, needs: np.ndarray, n_terms: int) -> Terms:
    joint = np.bincount(term_of, minlength=n_terms) != 1
    if len(needs):
        joint |= needs.sum(axis=0) > 1
    return Terms(np.ascontiguousarray(term_of, dtype=np.int64), needs, joint, bool(joint.any()))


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
    return columns, _terms(term_of[useful[:-1]], terms.needs, len(terms.joint))
