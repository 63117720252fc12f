"""The memory in which the kernels search. Its size depends on the problem, and not on how long the search runs."""

from typing import TYPE_CHECKING

import numpy as np

from regselect.compiling.simd import padded, zeros
from regselect.linear.kernels.build import Workspace
from regselect.linear.kernels.node import NODE, footprint
from regselect.linear.kernels.shallow import spare_bytes
from regselect.linear.kernels.tree import Policy, Stack, explore
from regselect.search.explorer import OpenNode
from regselect.search.goals import Goal
from regselect.search.models import Models

if TYPE_CHECKING:
    from regselect.linear.problem import LinearProblem

ARENA_BYTES = 48 << 20  # beyond two nodes of full size; a deeper stack spills into open nodes


class NodeStack:
    """Nodes of a goal's problem, or of one case of it. Open nodes and models count ranks as the goal does."""

    def __init__(self, goal: Goal, problem: "LinearProblem", tally: np.ndarray) -> None:
        self.problem, self.depth = problem, -1
        self._offset = problem.base_rank - goal.problem.base_rank
        n_terms, n_columns = len(problem.free), len(problem.terms.of_column)
        largest = footprint.py_func(padded(n_columns + 1))
        room = min(ARENA_BYTES, largest * n_columns)
        self._arena = np.empty(room + 2 * largest + spare_bytes(padded(n_columns)) + 64, dtype=np.uint8)
        self._base = -(-self._arena.ctypes.data // 64) * 64
        levels = n_terms + 2
        self._stack = Stack(
            np.zeros(levels, NODE),
            np.empty((levels, n_terms), np.int8),
            self._base + room,
            self._base + room + 2 * largest,
            tally,
        )
        self._space = Workspace(
            source=problem.columns,
            n_rows=problem.n_obs - problem.base_rank,
            work=problem.work_area(n_columns),
            duals=zeros(max(n_columns, n_terms) + 2, max(n_columns + 1, problem.columns.vectors.shape[1])),
            columns=np.empty(n_columns, dtype=np.int64),
            coefs=np.empty(n_columns),
            circuits=np.empty((3, n_columns)),
        )
        self._found = np.empty((min(max(goal.top, 64), goal.batch_size), n_terms), dtype=np.int8)
        self._estimates, self._n_found = np.empty((len(self._found), 2)), 0

    @property
    def is_full(self) -> bool:
        return self.depth >= 0 and bool(self._stack.nodes["address"][self.depth] > self._stack.end)

    def open_node(self, level: int) -> OpenNode:
        node = self._stack.nodes[level]
        first, last = int(node["first"]) + self._offset, int(node["last"]) + self._offset
        return OpenNode(self._stack.status[level].copy(), first, last, float(node["full_rss"]))

    def open_nodes(self) -> dict[int, OpenNode]:
        """Those that are not yet closed, by level."""
        nodes = self._stack.nodes[: self.depth + 1]
        return {level: self.open_node(level) for level in np.flatnonzero(nodes["first"] <= nodes["last"]).tolist()}

    def load(self, node: OpenNode, level: int) -> None:
        """Put a node on top, to be built there. That is at the bottom, or where a subtree has just ended."""
        self.depth, self._stack.status[level], record = level, node.status, self._stack.nodes[level]
        record["address"] = record["address"] if level else self._base
        record["stale"], record["unsettled"], record["full_rss"] = 1, 0, node.least_deviance
        record["gap"], record["since"] = 0.0, self._stack.tally["work"][0]
        record["first"] = max(node.first - self._offset, 0)
        record["last"] = min(node.last - self._offset, self.problem.max_rank)

    def search(self, ceilings: np.ndarray, policy: Policy, budget: int, level: int) -> None:
        """Search the nodes from this level up, until they end, the budget is spent, or there is no more room."""
        stack = self._stack
        top, self._n_found = explore(
            stack._replace(nodes=stack.nodes[level:], status=stack.status[level:]) if level else stack,
            self.depth - level,
            self.problem.terms,
            self._space,
            ceilings[self._offset :],
            budget,
            policy,
            self._found,
            self._estimates,
        )
        self.depth = level + top

    def take_found(self) -> Models:
        """The models that the last search found."""
        estimates = self._estimates[: self._n_found]
        return Models(self._found[: self._n_found], estimates[:, 0], estimates[:, 1].astype(np.int64) + self._offset)

    def cost_of(self, node: OpenNode, ceilings: np.ndarray, policy: Policy, limit: int) -> int:
        """The work that the subtree which has just ended takes under a policy, up to about a limit. Nothing is kept."""
        level, work = self.depth + 1, self._stack.tally["work"]
        found = self._found, self._estimates, self._n_found
        self._found, self._estimates = np.empty_like(self._found), np.empty_like(self._estimates)
        self.load(node, level)
        self.search(ceilings, policy, 1, level)  # builds it, which the first search did not have to
        started = int(work[0])
        while self.depth >= level and work[0] - started < limit and not self.is_full:
            self.search(ceilings, policy, started + limit - int(work[0]), level)
        cost = int(work[0]) - started if self.depth < level else limit
        self.depth, (self._found, self._estimates, self._n_found) = level - 1, found
        return cost

    def take_over(self, source: "NodeStack", levels: list[int]) -> None:
        """Move these levels of another stack to this empty one, which saves building them again."""
        nodes, start = self._stack.nodes[: len(levels)], self._base - self._arena.ctypes.data
        nodes[:], self._stack.status[: len(levels)] = source._stack.nodes[levels], source._stack.status[levels]
        source._stack.nodes["last"][levels], self.depth = -1, len(levels) - 1
        for node in nodes:
            size, offset = footprint.py_func(int(node["width"])), int(node["address"]) - source._arena.ctypes.data
            self._arena[start : start + size] = source._arena[offset : offset + size]
            node["address"], node["since"] = self._arena.ctypes.data + start, 0
            start += size
