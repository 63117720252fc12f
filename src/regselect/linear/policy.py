"""Learn, while a search runs, how freely to apply the perspective bound.

It costs some thirty plain nodes, and saves from nothing to millions. No measure of a node tells which, so the search
finds out by trial: now and then a subtree that it has finished is searched again under a rival policy.
"""

import math
from dataclasses import dataclass, replace

from regselect.linear.kernels.tree import Policy

SPARING, MODERATE, ALWAYS = Policy(0.0, 80.0), Policy(0.5, 30.0), Policy(math.inf, 0.0)
NEVER = Policy(-math.inf, math.inf)
LADDER = (SPARING, MODERATE, ALWAYS)

FIRST_TRIAL = 1_500_000  # the work before it; a search this short has nothing to gain
LARGEST_TRIAL = 20_000_000  # as it cannot be interrupted


@dataclass(frozen=True)
class Learner:
    """A policy, and the evidence for its neighbours on the ladder."""

    rung: int = LADDER.index(MODERATE)
    work: int = 0  # of the search so far, the trials included
    spent: int = 0  # on trials
    savings: tuple[float, ...] = (0.0,) * len(LADDER)  # by each policy in the latest trials

    @property
    def policy(self) -> Policy:
        return LADDER[self.rung]

    @property
    def rivals(self) -> list[int]:
        return [rung for rung in (self.rung - 1, self.rung + 1) if 0 <= rung < len(LADDER)]

    @property
    def trial_work(self) -> int:
        """About how large a subtree to try now; 0 if none is due. Trials take a share of the search's work."""
        allowance = self.work // 25 + min(self.work // 4, 2 * FIRST_TRIAL) - self.spent
        size = min(allowance // len(self.rivals), LARGEST_TRIAL)
        least = min(self.work // 100 + FIRST_TRIAL // 10, LARGEST_TRIAL)
        return size if self.work >= FIRST_TRIAL and size >= least else 0

    def after(self, work: int) -> "Learner":
        return replace(self, work=self.work + work)

    def after_trial(self, own: int, rivals: dict[int, int]) -> "Learner":
        """Take in what a subtree cost under this policy and under its rivals, and move to one that has done better."""
        savings = [saving / 2 for saving in self.savings]
        for rung, work in rivals.items():
            savings[rung] += 0.9 * own - work
        best, spent = max(rivals, key=savings.__getitem__), self.spent + sum(rivals.values())
        if savings[best] > 0:
            return Learner(best, self.work, spent)
        return replace(self, spent=spent, savings=tuple(savings))
