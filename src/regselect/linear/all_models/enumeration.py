"""The models that a search considers, listed one batch at a time, and counted."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from regselect.compiling.simd import zeros
from regselect.layout import Layout
from regselect.linear.kernels.householder import Columns
from regselect.linear.problem import LinearProblem
from regselect.qr import Triangle
from regselect.search.goals import Ranking
from regselect.search.problem import Problem

_BATCH_CELLS = 1 << 18
_MOST_COUNTED = 1_000_000  # under a hierarchy, models are counted by listing them


def models(goal: Ranking, among: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The members and ranks of every model of these free terms that is not too large and has no redundant term."""
    problem = goal.problem
    for members, ranks in _hierarchical(goal, among):
        wanted = ~problem.redundant(members, ranks) if _aliased(problem) else slice(None)
        yield members[wanted], ranks[wanted]


def count_models(goal: Ranking, among: np.ndarray, most: float) -> float:
    """An upper bound on the number of `models`. No effort is spent on one that is over `most`."""
    problem = goal.problem
    by_rank = np.zeros(max(goal.last, 0) + 1)
    by_rank[0] = 1
    for width in np.ones_like(among) if _aliased(problem) else _widths(problem)[among]:
        by_rank[width:] = np.minimum(by_rank[width:] + by_rank[:-width], 1e100)
    if not len(problem.terms.needs):
        return by_rank.sum()
    total = 0
    for members, _ in _hierarchical(goal, among):
        total += len(members)
        if total > min(most, _MOST_COUNTED):
            return max(by_rank.sum(), total)
    return total


def _hierarchical(goal: Ranking, among: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each model grows from a smaller one by a step that comes after all of that one's steps, so it appears once."""
    problem, widths = goal.problem, _widths(goal.problem)
    steps, required = _steps(problem, among)
    batch, hierarchy = max(_BATCH_CELLS // max(len(widths), 1), 1), required.any()

    def grown(members: np.ndarray, latest: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        ranks = problem.ranks(members) if _aliased(problem) else members @ widths
        members, latest, ranks = (values[ranks <= goal.last] for values in (members, latest, ranks))
        yield members, ranks
        # In a full model only a term that adds no rank could fit, and it is redundant unless another requires it.
        possible = (np.arange(len(steps)) > latest[:, None]) & (hierarchy | (ranks < goal.last))[:, None]
        if hierarchy:
            possible &= members.astype(np.float32) @ required.T == required.sum(axis=1)
        smaller, step = np.nonzero(possible)
        for start in range(0, len(step), batch):
            part = slice(start, start + batch)
            yield from grown(members[smaller[part]] | steps[step[part]], step[part])

    return grown(np.zeros((1, len(widths)), dtype=np.int8), np.array([-1]))


def _steps(problem: Problem, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What each step adds, which is one term or several that require each other, and what must be there before it."""
    needs = problem.terms.needs if len(problem.terms.needs) else np.eye(len(problem.free), dtype=bool)
    together = needs & needs.T
    leaders = among[~np.tril(together, -1).any(axis=1)[among]]
    leaders = leaders[np.argsort(needs[leaders].sum(axis=1), kind="stable")]
    return together[leaders].astype(np.int8), (needs & ~together)[leaders].astype(np.float32)


def _widths(problem: Problem) -> np.ndarray:
    return np.bincount(problem.terms.of_column, minlength=len(problem.free))


def _aliased(problem: Problem) -> bool:
    return problem.max_rank < problem.n_free or not _widths(problem).all()


@dataclass(frozen=True, eq=False)
class Regressors:
    """The columns as the user gave them. Those of a problem span the same models, but have other coefficients."""

    columns: Columns  # the constant if models have it, X, and the response, each divided by its unit
    units: np.ndarray
    term_of: np.ndarray  # each column's free term; one past the last for the constant and the kept terms

    @classmethod
    def of(cls, triangle: Triangle, layout: Layout, problem: LinearProblem) -> Self:
        used = slice(0 if layout.intercept else 1, None)
        units, (height, width) = triangle.units(layout.intercept), triangle.r.shape
        units[units == 0] = units[-1] = 1.0
        vectors = zeros(width, height)
        vectors[:, :height] = (triangle.r / units).T
        number = np.full(layout.n_terms + 1, len(problem.free))
        number[problem.free] = np.arange(len(problem.free))
        columns = Columns(vectors[used], np.minimum(np.arange(1, width + 1), height)[used])
        return cls(columns, units[used][:-1], number[np.r_[-1, layout.term_of]][used])

    def status(self, members: np.ndarray) -> np.ndarray:
        """Members with one more term, which every model has: the constant and the kept columns."""
        return np.column_stack([members, np.ones(len(members), dtype=np.int8)])

    def work_area(self, n_carried: int = 1) -> Columns:
        """Room to triangularise all the columns, with this many responses."""
        size = len(self.term_of) + n_carried + 1
        return Columns(zeros(size, self.columns.vectors.shape[1]), np.empty(size, dtype=np.int64))
