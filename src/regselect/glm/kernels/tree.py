"""Depth-first branch and bound on a stack of nodes."""

import math

import numpy as np

from regselect.compiling.decorators import entry, kernel
from regselect.glm.kernels.inlining import expanded
from regselect.glm.kernels.memory import NULL_BETA, START_BETA, Workspace, column_scratch
from regselect.glm.kernels.newton import (
    ABOVE_TARGET,
    CONVERGED,
    FAILED,
    SEPARATED,
    approach,
    measure_null,
    predict,
    start,
)
from regselect.glm.kernels.nodes import (
    Node,
    Tree,
    branch_on,
    copy_node,
    current,
    narrow,
    rank_with,
    trial_model,
    width_of,
)
from regselect.glm.kernels.perspective import begin_perspective, leave_perspective, perspective_step
from regselect.glm.kernels.plain import branch, drop_columns
from regselect.glm.kernels.spanned import free_dependencies
from regselect.glm.kernels.tableau import copy_model, remove_dropped
from regselect.search.explorer import FREE, KEPT

LEAST_DEPTH = 5  # the perspective bound is for nodes that may add this many columns, and have twice as many
PATIENCE = 15  # where it was of no use, it waits until the search has cost this many times what the attempt did


@kernel
def _pop(space: Workspace, tree: Tree, depth: int) -> tuple[int, int]:
    """Make the top of the stack the current node. Return how many free terms it has, and how many free columns."""
    copy_node(tree, depth, len(tree.nodes) - 1)
    (node, status), n_terms, n_columns = current(tree), 0, 0
    unranked, node.k = node.k < 0, max(node.k, 0)
    for term in range(len(status)):
        if status[term] == FREE:
            n_terms, n_columns = n_terms + 1, n_columns + width_of(tree, term)
        elif status[term] == KEPT and unranked:
            node.k = rank_with(space, tree, term, node.k)
    node.first, node.last = max(node.first, node.k), min(node.last, node.k + n_columns)
    space.nodes, space.work = space.nodes + 1, space.work + 500 + 20 * len(status)
    return n_terms, n_columns


@kernel
def _enumeration_is_cheaper(space: Workspace, node: Node, n_free: int, ceilings: np.ndarray) -> bool:
    """Whether a limit on size leaves so few models, and so small, that fitting all beats bounding them."""
    if ceilings[node.last + 1] > -math.inf or node.last >= node.k + n_free:
        return False
    kept, n_models = space.n_base + node.k, 1.0
    for added in range(node.last - node.k):
        n_models *= (n_free - added) / (added + 1)
    too_wide = kept + n_free >= space.n
    return too_wide or 4 * n_models * (space.n_base + node.last + 4) ** 2 < n_free * (kept + n_free) ** 2


@expanded
def _fit(space: Workspace, tree: Tree, depth: int, warm: bool, ceilings: np.ndarray) -> int:
    """Bound the current node by a fit of all its columns, from its parent's model if that is still there.

    Otherwise the fit starts from START_BETA if it is `warm`. Return its outcome.
    """
    node, status = current(tree)
    parent = tree.models[node.level]
    inherits = node.serial != 0 and node.serial == parent.serial
    if depth > 0:  # the levels up to that of the next node to be searched are still of use
        node.level = max(node.level, min(tree.nodes[depth - 1].level + 1, len(tree.models) - 2))
    model = tree.models[node.level]
    if inherits:
        if model.address != parent.address:
            copy_model(parent, model)
        drop_columns(space, tree, model, status)
        remove_dropped(model)
    else:
        start(space, model, tree.term_of, status, FREE, column_scratch(space)[START_BETA if warm else NULL_BETA])
    outcome, bound = approach(space, model, narrow(node, ceilings))
    node.least, model.serial, node.serial = max(node.least, bound), space.nodes, space.nodes if model.updates else 0
    narrow(node, ceilings)
    space.closed_by_fit += outcome == ABOVE_TARGET
    return outcome


@expanded
def _kept_terms_separate(space: Workspace, tree: Tree) -> bool:
    start(space, trial_model(tree), tree.term_of, current(tree)[1], KEPT, column_scratch(space)[NULL_BETA])
    return approach(space, trial_model(tree), space.tolerance)[0] == SEPARATED


@expanded
def _branch_after_fit(space: Workspace, tree: Tree, n_free: int, depth: int, ceilings: np.ndarray) -> int:
    """Take up the perspective bound if that looks worth its cost, and branch if not. Return the new depth."""
    node = current(tree)[0]
    began, level = space.work, node.level
    if began >= node.due and min(node.last - node.k, n_free // 2) >= LEAST_DEPTH and level + 5 < len(tree.models):
        n_sets, term = free_dependencies(tree, tree.models[level])
        if term >= 0 and n_free >= 15 + 2 * n_sets:  # each doubles the minorants, and two columns the plain tree
            return branch_on(space, tree, term, depth)
        if n_sets == 0:
            if begin_perspective(space, tree, depth, ceilings):
                copy_node(tree, len(tree.nodes) - 1, depth)
                return depth
            space.response = space.whole_response
            predict(space, tree.models[level])
            node.level, node.due = level, space.work + PATIENCE * (space.work - began + 100_000)
    return branch(space, tree, depth, True, ceilings)


@entry
def explore(
    spaces: np.ndarray, tree: Tree, depth: int, ceilings: np.ndarray, budget: int, found: np.ndarray, bounds: np.ndarray
) -> tuple[int, int]:
    """Search until the stack is empty, the budget of work is spent, or `found` is full.

    Each model that may be under its ceiling gets a row of `found`, and a lower bound on its loss and its rank one of
    `bounds`. Return the new depth, which is −1 at the end, and the number of those models.
    """
    space, (node, status) = spaces[0], current(tree)
    if space.nodes == 0:
        measure_null(space, tree.models[0])
    until, n_found = space.work + budget, 0
    while depth >= 0 and space.work < until and n_found < len(found):
        n_terms, n_free = _pop(space, tree, depth)
        narrow(node, ceilings)
        outcome, warm = FAILED, space.nodes == 1
        if node.first <= node.last and node.minorant_work:
            if n_free and not node.outgrown:
                depth = perspective_step(space, tree, n_free, depth, ceilings)
                space.response = space.whole_response
                continue
            leave_perspective(space, tree, depth)
            warm = True
        if node.first <= node.last and _enumeration_is_cheaper(space, node, n_free, ceilings):
            node.serial = 0
        elif node.first <= node.last:
            outcome = _fit(space, tree, depth, warm, ceilings)
        if outcome == SEPARATED and (n_terms == 0 or _kept_terms_separate(space, tree)):
            node.last = -1
            space.closed_by_separation += 1

        if node.first > node.last:
            depth -= 1
        elif n_terms == 0:
            for term in range(len(status)):
                found[n_found, term] = status[term] == KEPT
            bounds[n_found, 0], bounds[n_found, 1] = node.least, node.k
            depth, n_found = depth - 1, n_found + 1
        elif outcome == CONVERGED:
            depth = _branch_after_fit(space, tree, n_free, depth, ceilings)
        else:
            depth = branch(space, tree, depth, False, ceilings)
    return depth, n_found
