"""One worker's share of the tree, for one convex loss."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from regselect.compiling.simd import zeros
from regselect.glm.kernels.memory import NULL_BETA, START_BETA
from regselect.glm.kernels.nodes import NODE, NODE_VECTORS, Tree
from regselect.glm.kernels.tree import explore
from regselect.glm.workspace import Workspace, address, model_size
from regselect.search.explorer import FREE, Explorer, OpenNode
from regselect.search.goals import Goal
from regselect.search.models import Models

if TYPE_CHECKING:
    from regselect.glm.problem import GlmProblem

STACK_BYTES = 64 << 20  # for quadratic models, beyond the first three; a deeper stack fits some nodes from the start
WORK_PER_CALL = 3_000_000  # a few milliseconds


class Slice(NamedTuple):
    """The loss to search, and what to add to its deviance for a lower bound on the goal's."""

    theta: float = math.nan
    shift: float = 0.0


class GlmExplorer(Explorer):
    def __init__(self, goal: Goal, waiting: list[OpenNode] | None = None, part: Slice | None = None) -> None:
        super().__init__(goal, waiting)
        self.problem, self.part, self.depth = cast("GlmProblem", goal.problem), part or Slice(), -1
        self.workspace: Workspace | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.goal, self.open_nodes(), self.part)

    @property
    def done(self) -> bool:
        return self.depth < 0 and not self.waiting

    def open_nodes(self) -> list[OpenNode]:
        return self.waiting + [self._stacked(depth) for depth in range(self.depth + 1)]

    def split(self) -> "GlmExplorer | None":
        """Hand every other subtree that is left to a new explorer. None if there is just one."""
        if len(self.waiting) + self.depth < 1:
            return None
        given, self.waiting = self.waiting[::2], self.waiting[1::2]
        for depth in range(self.depth - 1, -1, -2):
            given.append(self._stacked(depth))
        if self.depth > 0:
            left, tree = np.arange(self.depth % 2, self.depth + 1, 2), self._tree
            for stack in (tree.nodes, tree.status, self._vectors):
                stack[: len(left)] = stack[left]
            self.depth = len(left) - 1
        return GlmExplorer(self.goal, given, self.part)

    def advance(self) -> None:
        goal, workspace = self.goal, self.workspace or self._allocate()
        if self.depth < 0:
            self._load(self.waiting.pop())
        unit = deviance_unit(goal)
        workspace.record["tolerance"] = 0.15 * unit
        workspace.record["least_weight"] = 0.02 * unit / workspace.response.n
        ceilings = (goal.ceilings - self._zero) / 2
        self.depth, n_found = explore(
            workspace.spaces, self._tree, self.depth, ceilings, WORK_PER_CALL, self._found, self._bounds
        )
        if n_found:
            least, ranks = self._bounds[:n_found].T
            goal.offer(Models(self._found[:n_found], 2 * least + self._zero, ranks.astype(np.int64)))

    def _allocate(self) -> Workspace:
        problem, basis = self.problem, self.problem.basis
        n_terms, width = len(problem.free), basis.coordinates.shape[1]
        workspace = self.workspace = Workspace(
            basis, 3 + min(2 * n_terms + 6, max(STACK_BYTES, basis.tiles.nbytes // 2) // (8 * model_size(basis)))
        )
        workspace.use(response := problem.observations.response_at(self.part.theta))
        self._zero = self.part.shift - 2 * response.saturated_loss  # the deviance at no loss
        workspace.column_scratch[NULL_BETA, : len(basis.term_of)] = problem.null.beta
        whole = len(self.waiting) == 1 and (self.waiting[0].status == FREE).all()
        workspace.column_scratch[START_BETA, : len(basis.term_of)] = (problem.full if whole else problem.null).beta
        self._vectors = zeros(n_terms + 3, NODE_VECTORS * width)
        self._axes, self._term_scratch = zeros(width + 1 if problem.aliased else 0, width), np.zeros(2 * n_terms + 2)
        circuits = np.zeros((len(problem.circuits), n_terms + 1), dtype=np.int64)
        for row, circuit in zip(circuits, problem.circuits, strict=True):
            row[: len(circuit) + 1] = len(circuit), *circuit
        self._tree = Tree(
            nodes=np.zeros(n_terms + 3, NODE),
            status=np.zeros((n_terms + 3, n_terms), np.int8),
            models=workspace.models,
            term_of=basis.term_of,
            starts=basis.starts,
            needs=problem.terms.needs,
            circuits=circuits,
            vectors=address(self._vectors),
            axes=address(self._axes) if problem.aliased else 0,
            term_scratch=address(self._term_scratch),
        )
        self._found = np.empty((min(self.goal.top, 64, self.goal.batch_size), n_terms), dtype=np.int8)
        self._bounds = np.empty((len(self._found), 2))
        return workspace

    def _load(self, node: OpenNode) -> None:
        """Put a node at the bottom of the stack. Its bound is proven again, as it may not hold for this slice."""
        self._tree.status[0], self._tree.nodes[0] = node.status, np.zeros((), NODE)
        record = self._tree.nodes[0]
        record["first"], record["last"], record["k"] = node.first, node.last, -1
        self._least, self.depth = node.least_deviance, 0

    def _stacked(self, depth: int) -> OpenNode:
        node = self._tree.nodes[depth]
        least = max(self._least, 2 * float(node["least"]) + self._zero)
        return OpenNode(self._tree.status[depth].copy(), int(node["first"]), int(node["last"]), least)


def deviance_unit(goal: Goal) -> float:
    """About the least difference in deviance that decides between models, as 2 does for AIC."""
    ceilings = goal.ceilings[np.isfinite(goal.ceilings)]
    falls = np.sort(ceilings[:-1] - ceilings[1:])
    dispersion = goal.problem.null_deviance / goal.problem.n_obs
    if len(falls) and falls[len(falls) // 2] > 0:
        return min(float(falls[len(falls) // 2]), 2 * max(dispersion, 1.0))
    return dispersion or 1.0
