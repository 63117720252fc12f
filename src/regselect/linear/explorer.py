"""One worker's share of the tree: a stack of nodes in memory, and open nodes that wait their turn."""

from typing import TYPE_CHECKING, cast

import numpy as np

from regselect.compiling.simd import padded
from regselect.linear.kernels.build import Workshop
from regselect.linear.kernels.node import NODE, footprint
from regselect.linear.kernels.tree import TALLY, Stack, explore
from regselect.search.explorer import Explorer, OpenNode
from regselect.search.goals import Goal
from regselect.search.models import Models

if TYPE_CHECKING:
    from regselect.linear.problem import LinearProblem

ARENA_BYTES = 48 << 20  # for the stack, beyond two nodes of full size; a deeper stack spills into open nodes
WORK_PER_CALL = 2_000_000  # a few milliseconds


class LinearExplorer(Explorer):
    def __init__(self, goal: Goal, waiting: list[OpenNode] | None = None) -> None:
        super().__init__(goal, waiting)
        self.depth = -1
        self.tally = np.zeros(1, dtype=TALLY)
        self._memory: _Memory | None = None

    @property
    def done(self) -> bool:
        return self.depth < 0 and not self.waiting

    def open_nodes(self) -> list[OpenNode]:
        return self.waiting + list(self._stacked().values())

    def split(self) -> "LinearExplorer | None":
        """Hand every other subtree that is left to a new explorer. None if there is just one."""
        levels = list(self._stacked())
        if len(self.waiting) + len(levels) < 2:
            return None
        other, self.waiting = LinearExplorer(self.goal, self.waiting[::2]), self.waiting[1::2]
        if self._memory and (given := levels[-2::-2]):
            other._memory, other.depth = _Memory(self.goal, other.tally), len(given) - 1
            other._memory.take_over(self._memory, given[::-1])
        return other

    def _stacked(self) -> dict[int, OpenNode]:
        if not self._memory:
            return {}
        stack = self._memory.stack
        records = enumerate(stack.nodes[: self.depth + 1][["first", "last", "lo"]].tolist())
        return {level: OpenNode(stack.status[level].copy(), *node) for level, node in records if node[0] <= node[1]}

    def advance(self) -> None:
        goal = self.goal
        memory = self._memory = self._memory or _Memory(goal, self.tally)
        stack, found, estimates = memory.stack, memory.found, memory.estimates
        if self.depth < 0:
            self.depth = memory.load(self.waiting.pop())
        self.depth, n_found = explore(
            stack, self.depth, goal.problem.terms, memory.shop, goal.ceilings, WORK_PER_CALL, found, estimates
        )
        if n_found:
            goal.offer(Models(found[:n_found], estimates[:n_found, 0], estimates[:n_found, 1].astype(np.int64)))
        if self.depth >= 0 and stack.nodes["address"][self.depth] > stack.end:
            self.waiting, self.depth = self.open_nodes(), -1


class _Memory:
    """All that the kernels write to. Its size depends on the problem, and not on how long the search runs."""

    def __init__(self, goal: Goal, tally: np.ndarray) -> None:
        problem = cast("LinearProblem", goal.problem)
        n_terms, n_columns = len(problem.free), len(problem.terms.of_column)
        largest = footprint.py_func(padded(n_columns + 1))
        room = min(ARENA_BYTES, largest * n_columns)
        self._arena = np.empty(room + 2 * largest + 64, dtype=np.uint8)
        self._base = -(-self._arena.ctypes.data // 64) * 64
        levels = n_terms + 2
        self.stack = Stack(np.zeros(levels, NODE), np.empty((levels, n_terms), np.int8), self._base + room, tally)
        self.shop = Workshop(
            source=problem.columns,
            n_rows=problem.n_obs - problem.base_rank,
            work=problem.work_area(n_columns),
            duals=problem.work_area(max(n_columns, n_terms)).vectors,
            columns=np.empty(n_columns, dtype=np.int64),
            coefs=np.empty(n_columns),
        )
        self.found = np.empty((min(max(goal.top, 64), goal.batch_size), n_terms), dtype=np.int8)
        self.estimates = np.empty((len(self.found), 2))

    def load(self, node: OpenNode) -> int:
        """Put a node at the bottom of the stack, to be built there. Return its depth."""
        self.stack.status[0], record = node.status, self.stack.nodes[0]
        record["address"], record["stale"] = self._base, 1
        record["first"], record["last"], record["lo"] = node.first, node.last, node.least_deviance
        return 0

    def take_over(self, source: "_Memory", levels: list[int]) -> None:
        """Move these levels of another stack to this empty one, which saves building them again."""
        nodes, start = self.stack.nodes, self._base - self._arena.ctypes.data
        nodes[: len(levels)], self.stack.status[: len(levels)] = source.stack.nodes[levels], source.stack.status[levels]
        source.stack.nodes["last"][levels] = -1
        for node in nodes[: len(levels)]:
            size, offset = footprint.py_func(int(node["width"])), int(node["address"]) - source._arena.ctypes.data
            self._arena[start : start + size] = source._arena[offset : offset + size]
            node["address"], node["due"] = self._arena.ctypes.data + start, 0
            start += size
