"""The models that a search considers, listed one batch at a time, and counted."""

from collections.abc import Iterator

import numpy as np

from regselect.search.goals import Ranking
from regselect.search.problem import Problem

_BATCH_CELLS = 1 << 18
_MOST_COUNTED = 1_000_000  # under a hierarchy, models are counted by listing them


def models(goal: Ranking, among: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The members and ranks of every model of these free terms that is not too large and has no redundant term."""
    problem = goal.problem
    for members, ranks in _hierarchical(goal, among):
        wanted = ~problem.redundant(members, ranks) if is_aliased(problem) else slice(None)
        yield members[wanted], ranks[wanted]


def count_models(goal: Ranking, among: np.ndarray, most: float) -> float:
    """An upper bound on the number of `models`. No effort is spent on one that is over `most`."""
    problem = goal.problem
    by_rank = np.zeros(max(goal.last, 0) + 1)
    by_rank[0] = 1
    for width in np.ones_like(among) if is_aliased(problem) else widths_of(problem)[among]:
        by_rank[width:] = np.minimum(by_rank[width:] + by_rank[:-width], 1e100)
    if not len(problem.terms.needs):
        return by_rank.sum()
    total = 0
    for members, _ in _hierarchical(goal, among):
        total += len(members)
        if total > min(most, _MOST_COUNTED):
            return max(by_rank.sum(), total)
    return total


def distinct(members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each of these models once, and how often it occurs."""
    _, first, counts = np.unique(members.view(f"V{members.shape[1]}"), return_index=True, return_counts=True)
    return members[first], counts


def permitted(problem: Problem, members: np.ndarray) -> np.ndarray:
    """Whether each model has all that its terms require."""
    if not len(problem.terms.needs):
        return np.ones(len(members), dtype=bool)
    return ~((members.astype(bool) @ problem.terms.needs) & (members == 0)).any(axis=1)


def _hierarchical(goal: Ranking, among: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each model grows from a smaller one by a step that comes after all of that one's steps, so it appears once."""
    problem, widths = goal.problem, widths_of(goal.problem)
    steps, required = _steps(problem, among)
    batch, hierarchy = max(_BATCH_CELLS // max(len(widths), 1), 1), required.any()

    def grown(members: np.ndarray, latest: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        ranks = problem.ranks(members) if is_aliased(problem) else members @ widths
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


def widths_of(problem: Problem) -> np.ndarray:
    """The number of columns of each free term."""
    return np.bincount(problem.terms.of_column, minlength=len(problem.free))


def is_aliased(problem: Problem) -> bool:
    """Whether a model's rank can be less than its number of columns."""
    return problem.max_rank < problem.n_free or not widths_of(problem).all()
