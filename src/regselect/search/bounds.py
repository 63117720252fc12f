"""How low the best score could still be, while a search is unfinished."""

import math
import time
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from regselect.search.explorer import Explorer, OpenNode
from regselect.search.goals import Beating, Goal


class LowerBound:
    """Depth-first search leaves its weakest nodes to the end, so their bound hardly moves.

    It is raised by side searches for a model that beats a score well under the best so far. Those are far smaller
    than the whole, and each that finds nothing closes a fifth of the gap.
    """

    def __init__(self, goal: Goal) -> None:
        self.goal, self._proven, self.seconds = goal, -math.inf, 0.0
        self._side: Explorer | None = None

    def given(self, nodes: Sequence[OpenNode]) -> float:
        """The bound when these nodes are all that is left to search."""
        goal, best = self.goal, self.goal.best_score
        if not nodes:
            return best
        deviance = np.maximum([node.least_deviance for node in nodes], goal.problem.exact_deviance)
        places = np.searchsorted(self._scored, [node.first for node in nodes])
        held = places < len(self._scored)
        scores = goal.criteria[0].least_score(deviance[held], goal.k[self._scored[places[held]]], goal.sample)
        least = np.where(np.isnan(scores), -np.inf, scores).min(initial=np.inf)
        return float(np.fmin(best, max(least, self._proven)))

    @cached_property
    def _scored(self) -> np.ndarray:
        """The ranks at which the criterion is defined."""
        return np.flatnonzero(self.goal.defined(self.goal.criteria[0]))

    def raise_for(self, seconds: float) -> None:
        """Go on with the side searches for about this long."""
        goal, started = self.goal, time.perf_counter()
        if self._side is None:
            low, best = self.given(goal.problem.explorer(goal).open_nodes()), goal.best_score
            if not -math.inf < low < best:
                return
            self._score = low + (best - low) / 5
            self._side = goal.problem.explorer(Beating(goal, self._score))
        if self._side.run(seconds).done:
            goal.merge(self._side.goal)
            self._proven, self._side = float(np.fmin(self._score, self._side.goal.best_score)), None
        self.seconds += time.perf_counter() - started
