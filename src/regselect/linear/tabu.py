"""Find good models early, so that the ceilings start low and a search that is cut short has a good answer."""

import numpy as np

from regselect.linear.kernels.walk import Best, wander
from regselect.linear.walk import LinearWalk
from regselect.search.goals import Goal
from regselect.search.models import Models
from regselect.search.resources import Clock

MOST_PER_RANK = 10  # models that it remembers


class TabuSearch:
    """Tabu search on behalf of a goal. Its first descent is stepwise selection in both directions."""

    def __init__(self, goal: Goal, walk: LinearWalk, clock: Clock) -> None:
        self.goal, self.clock, self.walk = goal, clock, walk
        shape = len(goal.k), min(goal.top, MOST_PER_RANK)
        self.best = Best(np.full(shape, np.inf), np.zeros((*shape, len(goal.problem.free)), dtype=np.int8))
        self.tabu = np.zeros(len(goal.problem.free), dtype=np.int64)
        self.rounds, self.seconds, self.seconds_at_success = 0, 0.0, 0.0  # of roaming

    def start(self) -> None:
        for shape in self.goal.shapes():
            self.tabu[:] = 0
            self._wander(shape, patience=10)
        self._report()

    def roam(self) -> bool:
        """Shake one of the best models, and descend from there. False if there is none to start from."""
        goal, at = self.goal, self.walk.position
        shape = np.where(np.isfinite(goal.ceilings), goal.ceilings, np.nan)
        leaders = goal.leaders().members
        if not len(leaders) or np.isnan(shape).all():
            return False
        self.rounds, started = self.rounds + 1, self.clock.elapsed
        rng = np.random.default_rng(self.rounds)
        home = rng.choice(leaders)
        for term in np.flatnonzero(home != at.members).tolist():
            self.walk.flip(term)
        self.tabu[:] = 0
        for _ in range(rng.integers(2, 4 + home.sum() // 4)):
            # Dropping a term that matters, and keeping it out a while, lets its rivals in.
            movable = np.flatnonzero((at.rss[:-1] >= 0) & (at.members == 1))
            if len(movable):
                self.walk.flip(term := int(rng.choice(movable)))
                self.tabu[term] = rng.integers(5, 25)
        self._wander(shape, patience=25)
        improved = self._report()
        self.seconds += self.clock.elapsed - started
        if improved:
            self.seconds_at_success = self.seconds
        return True

    def _wander(self, shape: np.ndarray, patience: int) -> None:
        goal, at = self.goal, self.walk.position
        shape[goal.last + 1 :] = np.nan
        if goal.first:  # a steep slope up to the least size allowed
            shape[: goal.first] = shape[goal.first] * np.logspace(-200, -10, goal.first)
        steps = 2 * patience + 10_000_000 // at.vectors.size
        for _ in range(2 + 4 * len(self.tabu) // steps):
            if wander(at, goal.problem.terms, shape, self.best, self.tabu, steps, patience) or not self.clock.remaining:
                break

    def _report(self) -> bool:
        ranks, slots = np.nonzero(self.best.rss < self.goal.ceilings[:, None])
        return self.goal.offer(Models(self.best.members[ranks, slots], self.best.rss[ranks, slots], ranks), self.clock)
