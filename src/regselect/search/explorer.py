"""One worker's share of the search tree. Each likelihood supplies the bounds."""

import time
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np

from regselect.search.goals import Goal

DROPPED, FREE, KEPT = -1, 0, 1  # the status of a term


class OpenNode(NamedTuple):
    """A subtree that is still to be searched, small enough to store or to send."""

    status: np.ndarray  # of each free term
    first: int  # the ranks from `first` to `last` may still hold a model under its ceiling
    last: int
    least_deviance: float  # no model in it has less


class Explorer(ABC):
    """Searches some open nodes, by default the root, for a goal. It pickles as the open nodes that are left.

    It offers the goal every model whose deviance may be under `goal.ceilings` at its rank. The driver replaces `goal`
    between runs.
    """

    def __init__(self, goal: Goal, waiting: list[OpenNode] | None = None) -> None:
        self.goal, self.waiting = goal, _root(goal) if waiting is None else waiting

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.goal, self.open_nodes())

    @property
    @abstractmethod
    def done(self) -> bool:
        """Whether nothing is left to search."""

    @abstractmethod
    def advance(self) -> None:
        """Do a few milliseconds of work, measured by counting, so that it is the same on every run."""

    @abstractmethod
    def open_nodes(self) -> list[OpenNode]:
        """All that is left, with the next to search last."""

    @abstractmethod
    def split(self) -> "Explorer | None":
        """Hand about half of what is left to a new explorer. None if it cannot be divided."""

    def run(self, seconds: float) -> Self:
        """Search for about this long, or to the end."""
        deadline = time.perf_counter() + seconds
        while not self.done:
            self.advance()
            if time.perf_counter() >= deadline:
                break
        return self


def _root(goal: Goal) -> list[OpenNode]:
    """Twins fit alike, so only the first of each group is searched. The goal adds the others at the end."""
    problem = goal.problem
    status = np.full(len(problem.free), FREE, dtype=np.int8)
    status[[twin for group in problem.twins.values() for twin in group]] = DROPPED
    return [OpenNode(status, goal.first, goal.last, problem.full_deviance)] if goal.first <= goal.last else []
