"""One worker's share of the tree: a stack of nodes in memory, and open nodes that wait their turn."""

from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from regselect.linear.kernels.tree import TALLY, Policy
from regselect.linear.large_terms import cases
from regselect.linear.policy import EACH_SIZE_LADDER, LADDER, NEVER, WINNING_SHARE, Learner
from regselect.linear.stack import NodeStack
from regselect.search.explorer import KEPT, Explorer, OpenNode
from regselect.search.goals import EachSize, Goal

if TYPE_CHECKING:
    from regselect.linear.problem import LinearProblem

WORK_PER_CALL = 2_000_000  # about two milliseconds
FEW_COLUMNS = 48
FEW_ROWS = 1.4  # for each column; with fewer, a search starts with the most sparing policy
WEAKLY_CORRELATED = 0.4  # the least pivot at which the perspective bound can be trusted to do well

_FIXED_POLICY: Policy | None = None  # tests and benchmarks set this, to compare it with the learned one


class _Trial(NamedTuple):
    """A subtree whose cost is being measured."""

    node: OpenNode
    level: int
    started: int  # the work done before it
    relaxing: int  # how much of that went into the perspective bound
    size: int  # the work that it should take, roughly


class LinearExplorer(Explorer):
    def __init__(self, goal: Goal, waiting: list[OpenNode] | None = None, learner: Learner | None = None) -> None:
        super().__init__(goal, waiting)
        problem = cast("LinearProblem", goal.problem)
        if len(problem.large_terms):
            self.waiting = [case for node in self.waiting for case in cases(node, problem.terms, problem.large_terms)]
        ladder = EACH_SIZE_LADDER if isinstance(goal, EachSize) else LADDER
        few_rows = problem.n_obs < FEW_ROWS * problem.full_rank
        self.learner, self.tally = learner or Learner(ladder, 0 if few_rows else 1), np.zeros(1, dtype=TALLY)
        self._stack: NodeStack | None = None
        self._trial: _Trial | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return LinearExplorer, (self.goal, self.open_nodes(), self.learner)

    @property
    def done(self) -> bool:
        return not self.waiting and not (self._stack and self._stack.depth >= 0)

    def open_nodes(self) -> list[OpenNode]:
        return self.waiting + (list(self._stack.open_nodes().values()) if self._stack else [])

    def split(self) -> "LinearExplorer | None":
        """Hand every other subtree that is left to a new explorer. None if there is just one."""
        levels = list(self._stack.open_nodes()) if self._stack else []
        if len(self.waiting) + len(levels) < 2:
            return None
        other = LinearExplorer(self.goal, self.waiting[::2], self.learner)
        self.waiting, self._trial = self.waiting[1::2], None
        if self._stack and (given := levels[-2::-2]):
            other._stack = NodeStack(self.goal, self._stack.problem, other.tally)
            other._stack.take_over(self._stack, given[::-1])
        return other

    def advance(self) -> None:
        stack = self._stack if self._stack and self._stack.depth >= 0 else self._load(self.waiting.pop())
        until = self.work + WORK_PER_CALL
        while stack.depth >= 0 and self.work < until:
            before = self.work
            self._search(stack, until - before)
            self.learner = self.learner.after(self.work - before)
            if len((found := stack.take_found()).ranks):
                self.goal.offer(found)
                break
            if stack.is_full:
                break
        if stack.is_full:
            self.waiting, stack.depth, self._trial = self.open_nodes(), -1, None

    @property
    def work(self) -> int:
        """What it has done, in units of about a nanosecond."""
        return int(self.tally["work"][0])

    @property
    def _relaxing(self) -> int:
        return int(self.tally["relaxing"][0])

    def _load(self, node: OpenNode) -> NodeStack:
        problem = cast("LinearProblem", self.goal.problem)
        case = problem.given(node.status[problem.large_terms] == KEPT)
        if self._stack is None or self._stack.problem is not case:
            self._stack = NodeStack(self.goal, case, self.tally)
        if not self.learner.work:
            if len(case.terms.of_column) <= FEW_COLUMNS and not _FIXED_POLICY and self._ends_soon(self._stack, node):
                return self._stack
            if isinstance(self.goal, EachSize) and case.least_pivot > WEAKLY_CORRELATED:
                *others, node = _by_price(node, self.goal.ceilings)
                self.waiting += others
        self._stack.load(node, 0)
        return self._stack

    def _ends_soon(self, stack: NodeStack, node: OpenNode) -> bool:
        """Try the plain bound alone, which ends most small searches in less time than a few relaxations take."""
        stack.load(node, 0)
        until = self.work + WORK_PER_CALL // 4
        while stack.depth >= 0 and self.work < until and not stack.is_full:
            stack.search(self.goal.ceilings, NEVER, until - self.work, 0)
            self.goal.offer(stack.take_found())
        return stack.depth < 0

    def _search(self, stack: NodeStack, budget: int) -> None:
        """Search on. When a trial is due, stop at the end of each subtree, until one is of about the right size."""
        size, ceilings = 0 if _FIXED_POLICY else self.learner.trial_work, self.goal.ceilings
        if self._trial is None and size > len(stack.problem.terms.of_column) ** 3:  # a rival must build it first
            self._trial = _Trial(stack.open_node(stack.depth), stack.depth, self.work, self._relaxing, size)
        if (trial := self._trial) is None:
            stack.search(ceilings, _FIXED_POLICY or self.learner.policy, budget, 0)
            return
        limit = trial.started + 3 * trial.size // 2
        stack.search(ceilings, self.learner.policy, min(budget, limit - self.work), trial.level)
        own = self.work - trial.started
        if stack.depth < trial.level and 3 * own >= trial.size:
            rivals, most = self.learner.rivals((self._relaxing - trial.relaxing) / own), int(WINNING_SHARE * own)
            costs = {rung: stack.cost_of(trial.node, ceilings, self.learner.ladder[rung], most) for rung in rivals}
            self.learner = self.learner.after_trial(own, costs)
        if stack.depth < trial.level or self.work >= limit:
            self._trial = None


def _by_price(node: OpenNode, ceilings: np.ndarray) -> list[OpenNode]:
    """Divide a node's ranks into runs, over which the ceilings fall at a like rate, so that one price suits each."""
    with np.errstate(invalid="ignore"):
        prices = (ceilings[:-1] - ceilings[1:]).tolist()
    runs, first = [], node.first
    for rank in range(node.first, node.last):
        if rank - first >= 6 and prices[max(first - 1, 0)] > 10 * prices[rank] > 0:
            runs.append(node._replace(first=first, last=rank))
            first = rank + 1
    return [*runs, node._replace(first=first)]
