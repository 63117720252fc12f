"""Moves of one term at a time, which stepwise selection and the tabu search share."""

from typing import TYPE_CHECKING

import numpy as np

from regselect.compiling.simd import zeros
from regselect.layout import Subset
from regselect.linear.kernels.walk import Position, flip

if TYPE_CHECKING:
    from regselect.linear.problem import LinearProblem


class LinearWalk:
    """A current model, at first the one with no free term. Terms are numbered as in `problem.free`."""

    def __init__(self, problem: "LinearProblem") -> None:
        self.problem = problem
        source, n_terms = problem.columns.vectors, len(problem.free)
        starts = np.searchsorted(problem.terms.of_column, np.arange(n_terms + 1))
        widest = int(np.diff(starts).max()) if problem.terms.tied else 0
        vectors = zeros(len(source) + widest + 1, source.shape[1])
        vectors[: len(source)] = source
        self.position = Position(
            source,
            starts,
            vectors,
            active=np.zeros(len(source), dtype=bool),
            members=np.zeros(n_terms, dtype=np.int8),
            rss=np.empty(n_terms + 1),
            ranks=np.empty(n_terms + 1, dtype=np.int64),
            max_rank=problem.max_rank,
            longest=np.zeros(2),
        )
        self.flip(-1)

    def moves(self) -> tuple[np.ndarray, np.ndarray]:
        """The RSS and the number of coefficients after flipping each term. RSS is NaN where that is not permitted."""
        at, problem = self.position, self.problem
        rss, ranks = at.rss[:-1].copy(), at.ranks[:-1].copy()
        doubtful = rss < 1e-4 * at.rss[-1]  # a fall this steep cancels digits
        if at.active.sum() < at.members[problem.terms.of_column].sum():
            doubtful |= (at.members == 1) & (rss >= 0)  # an aliased column may fill a dropped one's place
        if doubtful.any():
            flipped = at.members ^ (np.flatnonzero(doubtful)[:, None] == np.arange(len(rss)))
            rss[doubtful], ranks[doubtful] = problem.refit(flipped)
        rss[rss <= problem.exact_deviance] = 0.0
        return rss, problem.base_rank + ranks

    def flip(self, term: int) -> None:
        """Add the term, or drop it if it is in the model."""
        flip(self.position, self.problem.terms, int(term))

    def subset(self) -> Subset:
        """The current model, refitted."""
        members = self.position.members
        rss, ranks = self.problem.refit(members[None])
        return self.problem.subset(members, int(ranks[0]), float(rss[0]))
