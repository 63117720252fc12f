"""Learn, while a search runs, how freely to apply the perspective bound.

It costs some thirty plain nodes, and saves from nothing to millions. No measure of a node tells which, so the search
finds out by trial: now and then a subtree that it has finished is searched again under a rival policy.
"""

import math
from dataclasses import dataclass, replace

from regselect.linear.kernels.tree import Policy

NEVER, ALWAYS = Policy(4, -math.inf, math.inf, False), Policy(4, math.inf, 0.0, False)
SPARING, MODERATE = Policy(7, 0.0, 150.0, False), Policy(7, 0.67, 50.0, False)
LADDER = (SPARING, MODERATE, ALWAYS)
# For the best model of each size, one price suits few of a node's ranks, and a precise relaxation is mostly wasted.
EACH_SIZE_LADDER = (Policy(4, 0.0, 60.0, True), Policy(4, 0.5, 15.0, True), ALWAYS)

FIRST_TRIAL = 6_000_000  # the work before it; a shorter search has nothing to gain
LARGEST_TRIAL = 20_000_000  # as it cannot be interrupted
WINNING_SHARE = 0.7  # a rival wins a trial if it takes less than this share of the work


@dataclass(frozen=True)
class Learner:
    """A policy, and the evidence for its neighbours on the ladder."""

    ladder: tuple[Policy, ...]  # from the most sparing to the freest
    rung: int = 1
    work: int = 0  # of the search so far, the trials included
    spent: int = 0  # on trials
    wins: tuple[int, ...] = (0,) * len(LADDER)  # in a row, by each policy

    @property
    def policy(self) -> Policy:
        return self.ladder[self.rung]

    @property
    def trial_work(self) -> int:
        """About how large a subtree to try now; 0 if none is due. Trials take a share of the search's work."""
        allowance = self.work // 30 + min(self.work // 6, FIRST_TRIAL // 4) - self.spent
        least = min(self.work // 50 + FIRST_TRIAL // 40, LARGEST_TRIAL)
        return min(allowance, LARGEST_TRIAL) if self.work >= FIRST_TRIAL and allowance >= least else 0

    def rivals(self, relaxing: float) -> list[int]:
        """The policies that could win on a subtree, if this share of its work went into the bound."""
        lower = [self.rung - 1] if self.rung > 0 and relaxing > 1 - WINNING_SHARE else []
        higher = [self.rung + 1] if self.rung + 1 < len(self.ladder) and self.work > 3 * FIRST_TRIAL else []
        return lower + higher

    def after(self, work: int) -> "Learner":
        return replace(self, work=self.work + work)

    def after_trial(self, own: int, rivals: dict[int, int]) -> "Learner":
        """Take in what a subtree cost under each policy. A rival takes over after two wins, or a wide one."""
        wins = list(self.wins)
        for rung, work in rivals.items():
            wins[rung] = wins[rung] + 1 + (4 * work < own) if work < int(WINNING_SHARE * own) else 0
            if wins[rung] >= 2:
                return Learner(self.ladder, rung, self.work, self.spent + work)
        spent = sum(rivals.values()) if any(wins) else 2 * own  # after a loss the next trial can wait
        return replace(self, spent=self.spent + spent, wins=tuple(wins))
