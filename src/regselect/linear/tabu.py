"""Find good models early, so that the ceilings start low and a search that is cut short has a good answer."""

from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from regselect.linear.kernels.walk import Records, tabu_moves
from regselect.linear.walk import LinearWalk
from regselect.search.goals import Goal
from regselect.search.models import Models
from regselect.search.resources import Clock

if TYPE_CHECKING:
    from regselect.linear.problem import LinearProblem

MOST_PER_RANK = 10  # models that it remembers
SECONDS_PER_CALL = 0.01  # as estimated from the problem's size
SLOW_MOVE_SECONDS = 0.1  # a move that may take longer is not begun unless there is time for it


class TabuSearch:
    """Tabu search on behalf of a goal. Its first descent is stepwise selection in both directions.

    It never moves a large term, but searches within a case of those.
    """

    def __init__(self, goal: Goal, clock: Clock) -> None:
        self.goal, self.clock = goal, clock
        self.rounds, self.seconds, self.seconds_at_success = 0, 0.0, 0.0  # of roaming
        self._large = cast("LinearProblem", goal.problem).large_terms
        self._cases: dict[bytes, _Case] = {}

    def start(self) -> None:
        self._case(np.zeros(len(self._large), dtype=bool)).start()
        if len(self._large) and self.clock.remaining > self.goal.problem.root_seconds:
            self._case(np.ones(len(self._large), dtype=bool)).start()

    def roam(self) -> bool:
        """Perturb one of the best models, and descend from there. False if there is none to start from."""
        leaders = self.goal.leaders().members
        if not len(leaders) or not np.isfinite(self.goal.ceilings).any():
            return False
        self.rounds, started = self.rounds + 1, self.clock.elapsed
        rng = np.random.default_rng(self.rounds)
        home = rng.choice(leaders)
        case = self._case(home[self._large] == 1)
        if not case.has_time:
            return False
        improved = case.restart_near(home, rng)
        self.seconds += self.clock.elapsed - started
        if improved:
            self.seconds_at_success = self.seconds
        return True

    def _case(self, kept: np.ndarray) -> "_Case":
        if kept.tobytes() not in self._cases:
            self._cases[kept.tobytes()] = _Case(self.goal, kept, self.clock)
        return self._cases[kept.tobytes()]


class _Case:
    """The state of the search among the models that keep these of the large terms."""

    def __init__(self, goal: Goal, kept: np.ndarray, clock: Clock) -> None:
        whole = cast("LinearProblem", goal.problem)
        self.goal, self.clock, self.problem = goal, clock, whole.given(kept)
        self.large, self.kept, self.offset = whole.large_terms, kept, self.problem.base_rank - whole.base_rank
        shape = self.problem.max_rank + 2, min(goal.top, MOST_PER_RANK)
        self.records = Records(np.full(shape, np.inf), np.zeros((*shape, len(whole.free)), dtype=np.int8))
        self.tabu = np.zeros(len(whole.free), dtype=np.int64)
        widest = np.bincount(self.problem.terms.of_column, minlength=1).max() if self.problem.terms.tied else 1
        self.move_seconds = 1e-9 * float(max(widest, 1) * self.problem.columns.vectors.size)

    @cached_property
    def walk(self) -> LinearWalk:
        return LinearWalk(self.problem)

    @property
    def has_time(self) -> bool:
        return self.clock.remaining > self.move_seconds

    def start(self) -> None:
        if self.move_seconds > SLOW_MOVE_SECONDS:  # have some answer, in case there is no time for a move
            self.records.rss[0, 0] = self.problem.null_deviance
        if self.move_seconds <= SLOW_MOVE_SECONDS or self.has_time:
            for shape in self.goal.shapes():
                self.tabu[:] = 0
                self._descend(shape, patience=10)
        self._report()

    def restart_near(self, home: np.ndarray, rng: np.random.Generator) -> bool:
        """Go to a model, drop a few of its terms, and descend. Return whether that found a better model."""
        at = self.walk.position
        differs = home != at.members
        differs[self.large] = False
        for term in np.flatnonzero(differs).tolist():
            if not self.has_time:
                return False
            self.walk.flip(term)
        self.tabu[:] = 0
        for _ in range(rng.integers(2, 4 + home.sum() // 4)):
            # Dropping a term that matters, and keeping it out a while, lets its rivals in.
            movable = np.flatnonzero((at.rss[:-1] >= 0) & (at.members == 1))
            if len(movable) and self.has_time:
                self.walk.flip(term := int(rng.choice(movable)))
                self.tabu[term] = rng.integers(5, 25)
        if self.has_time:
            self._descend(np.where(np.isfinite(self.goal.ceilings), self.goal.ceilings, np.nan), patience=25)
        return self._report()

    def _descend(self, shape: np.ndarray, patience: int) -> None:
        """Move until `patience` steps have set no record, or the time is up."""
        goal, at = self.goal, self.walk.position
        shape[goal.last + 1 :] = np.nan
        if goal.first:  # a steep slope up to the least size allowed
            shape[: goal.first] = shape[goal.first] * np.logspace(-200, -10, goal.first)
        shape = shape[self.offset :]
        steps = 1 + int(SECONDS_PER_CALL / self.move_seconds)
        with np.errstate(all="ignore"):
            record, idle = at.rss[-1] / shape[at.ranks[-1]], 0
        for _ in range(1 + 4 * (len(self.tabu) + patience) // steps):
            record, idle = tabu_moves(
                at, self.problem.terms, shape, self.records, self.tabu, record, idle, patience, steps
            )
            if idle >= patience or not self.has_time:
                break

    def _report(self) -> bool:
        least = self.records.rss
        ranks, slots = np.nonzero(least < self.goal.ceilings[self.offset : self.offset + len(least), None])
        members = self.records.members[ranks, slots]
        if len(self.large):
            members[:, self.large] = self.kept
            if len(needs := self.problem.terms.needs):
                members = (members.astype(bool) @ needs).astype(np.int8)
        return self.goal.offer(Models(members, least[ranks, slots], ranks + self.offset), self.clock)
