"""Depth-first branch and bound on a stack of nodes."""

import math

import numpy as np

from regselect.compiling.decorators import entry, kernel
from regselect.glm.kernels.memory import NULL_BETA, START_BETA, Workspace, column_scratch, tableau
from regselect.glm.kernels.newton import ABOVE_TARGET, CONVERGED, FAILED, SEPARATED, approach, measure_null, predict, start
from regselect.glm.kernels.nodes import Node, Tree, narrow, rank_with
from regselect.glm.kernels.perspective import begin_perspective, leave_perspective, perspective_step
from regselect.glm.kernels.plain import branch, drop_columns
from regselect.glm.kernels.tableau import copy_model
from regselect.search.explorer import FREE, KEPT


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


@kernel
def _inherit(space: Workspace, tree: Tree, node: Node, status: np.ndarray, depth: int, warm: bool) -> int:
    """Make a node's quadratic model from its parent's if that is still there, and return its level."""
    level = node.level
    if depth > 0:  # the levels up to that of the next node to be searched are still of use
        level = max(level, min(tree.nodes[depth - 1].level + 1, len(tree.models) - 2))
    parent, model = tree.models[node.level], tree.models[level]
    if node.serial and node.serial == parent.serial:
        if level != node.level:
            copy_model(parent, model)
        drop_columns(space, tableau(model), model.m, tree.term_of, status)
    else:
        start(
            space,
            model,
            tree.term_of,
            status,
            FREE,
            column_scratch(space)[START_BETA if warm else NULL_BETA],
        )
    node.serial = model.serial = space.nodes
    return level


@kernel
def _kept_terms_separate(space: Workspace, tree: Tree, status: np.ndarray) -> bool:
    trial = tree.models[len(tree.models) - 1]
    start(space, trial, tree.term_of, status, KEPT, column_scratch(space)[NULL_BETA])
    return approach(space, trial, space.tolerance)[0] == SEPARATED


@kernel
def _try_perspective(space: Workspace, tree: Tree, n_free: int, depth: int, level: int, ceilings: np.ndarray) -> bool:
    """Push the node in the last place back under the perspective bound, if that looks worth its cost."""
    node, status = tree.nodes[len(tree.nodes) - 1], tree.status[len(tree.nodes) - 1]
    began, serial = space.work, node.serial
    if min(node.last - node.k, n_free // 2) < tree.knobs[8]:
        return False
    if not begin_perspective(space, tree, node, status, depth, level, ceilings):
        predict(space, tree.models[level])
        node.serial, node.due = serial, space.work + int(tree.knobs[9] * (space.work - began + 100_000))
        return False
    node.due = space.work + int(tree.knobs[13] * node.perspective)
    tree.nodes[depth] = tree.nodes[len(tree.nodes) - 1]
    return True


@entry
def explore(
    spaces: np.ndarray, tree: Tree, depth: int, ceilings: np.ndarray, budget: int, found: np.ndarray, bounds: np.ndarray
) -> tuple[int, int]:
    """Search until the stack is empty, the budget of work is spent, or `found` is full.

    Each model that may be under its ceiling gets a row of `found`, and a lower bound on its loss and its rank one of
    `bounds`. Return the new depth, which is −1 at the end, and the number of those models.
    """
    space, node, status = spaces[0], tree.nodes[len(tree.nodes) - 1], tree.status[len(tree.nodes) - 1]
    if space.nodes == 0:
        measure_null(space, tree.models[0])
    until, n_found = space.work + budget, 0
    while depth >= 0 and space.work < until and n_found < len(found):
        tree.nodes[len(tree.nodes) - 1] = tree.nodes[depth]
        space.nodes, space.work = space.nodes + 1, space.work + 200 + 10 * len(status)
        unranked, n_free, is_leaf = node.k < 0, 0, True
        node.k = max(node.k, 0)
        for term in range(len(status)):
            status[term] = tree.status[depth, term]
            if status[term] == FREE:
                n_free, is_leaf = n_free + tree.starts[term + 1] - tree.starts[term], False
            elif status[term] == KEPT and unranked:
                node.k = rank_with(space, tree.basis, node.k, tree.starts[term], tree.starts[term + 1])
        node.first, node.last = max(node.first, node.k), min(node.last, node.k + n_free)
        target = narrow(node, ceilings)

        warm = space.nodes == 1
        if node.perspective and node.first <= node.last:
            if n_free:
                depth = perspective_step(space, tree, n_free, depth, ceilings)
                continue
            leave_perspective(space, tree, node, depth)
            warm, node.level, node.due = True, node.level + 1, 0

        level, outcome = node.level, FAILED
        if node.first <= node.last and not is_leaf and _enumeration_is_cheaper(space, node, n_free, ceilings):
            node.serial = 0
        elif node.first <= node.last:
            level = _inherit(space, tree, node, status, depth, warm)
            outcome, bound = approach(space, tree.models[level], target)
            node.least, node.serial = max(node.least, bound), node.serial if tree.models[level].updates else 0
            narrow(node, ceilings)
            space.closed_by_fit += outcome == ABOVE_TARGET
        if outcome == SEPARATED and (is_leaf or _kept_terms_separate(space, tree, status)):
            node.last = -1
            space.closed_by_separation += 1

        if node.first > node.last:
            depth -= 1
        elif is_leaf:
            for term in range(len(status)):
                found[n_found, term] = status[term] == KEPT
            bounds[n_found, 0], bounds[n_found, 1] = node.least, node.k
            depth, n_found = depth - 1, n_found + 1
        elif outcome == CONVERGED and space.work >= node.due and _try_perspective(space, tree, n_free, depth, level, ceilings):
            continue
        else:
            depth = branch(space, tree, depth, level, outcome, ceilings)
    return depth, n_found
