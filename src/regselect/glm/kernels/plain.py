"""The plain bound: no model of a node has less loss than the one with all its free terms.

A node orders its free terms, the dearest to drop first. Its child i keeps the terms before the ith, and drops that one.
"""

import math

import numpy as np

from regselect.compiling.decorators import kernel
from regselect.compiling.simd import View
from regselect.glm.kernels.dual import dual_bound, longest_share, slope_error
from regselect.glm.kernels.memory import BETA, COLUMN, N_VECTORS, OUT, STATE, SWEPT, TRIAL, Quadratic, Workspace, row_scratch, tableau
from regselect.glm.kernels.newton import CONVERGED
from regselect.glm.kernels.nodes import Tree, drop_term, is_needed, keep_term, narrow
from regselect.glm.kernels.rows import combine
from regselect.glm.kernels.tableau import copy_rows, drop, substitute_for
from regselect.search.explorer import DROPPED, FREE


@kernel
def drop_columns(space: Workspace, table: View, m: int, term_of: np.ndarray, status: np.ndarray) -> float:
    """Take the columns of dropped terms out of a tableau, and return the rise in its quadratic model."""
    cost = 0.0
    for j in range(m):
        column = int(table[COLUMN, j])
        if table[STATE, j] != OUT and column >= space.n_base and status[term_of[column]] == DROPPED:
            cost += drop(space, table, m, j)
    return cost


@kernel
def _trial(space: Workspace, tree: Tree, model: Quadratic, status: np.ndarray) -> float:
    """Leave the tableau of a smaller model in the last level, and return what it costs."""
    trial = tree.models[len(tree.models) - 1]
    trial.width = model.width
    copy_rows(tableau(model), -N_VECTORS, model.m, model.m, tableau(trial))
    return drop_columns(space, tableau(trial), model.m, tree.term_of, status)


@kernel
def _drop_costs(space: Workspace, tree: Tree, model: Quadratic, status: np.ndarray, scratch: np.ndarray) -> None:
    """Estimate what each free term costs to drop, with all that need it."""
    table, m = tableau(model), model.m
    for j in range(m):
        column = int(table[COLUMN, j])
        if column >= space.n_base and table[STATE, j] == SWEPT and status[tree.term_of[column]] == FREE:
            cost = table[BETA, j] ** 2 / (-2 * table[j, j]) if substitute_for(table, m, j) < 0 else 0.0
            tree.costs[tree.term_of[column]] = cost
    for term in range(len(status)):
        if status[term] == FREE and (tree.starts[term + 1] - tree.starts[term] > 1 or is_needed(tree, status, term)):
            drop_term(tree, status, term, scratch)
            tree.costs[term] = _trial(space, tree, model, scratch)


@kernel
def _bound_child(
    space: Workspace, tree: Tree, model: Quadratic, status: np.ndarray, needed: float, parent_error: float
) -> float:
    """A lower bound on a child's loss, if the quadratic model says that it is `needed` or more above its parent's."""
    cost = _trial(space, tree, model, status)
    if cost < needed:
        return -math.inf
    table, predictor = tableau(tree.models[len(tree.models) - 1]), row_scratch(space)[TRIAL]
    error = max(slope_error(space, model, table), parent_error)
    combine(space, table[COLUMN], table[BETA], model.m, 1.0, predictor)
    share = min(longest_share(space, model, predictor), 1.0)
    if share * (2 - share) * cost < 0.9 * needed:
        return -math.inf
    return dual_bound(space, model, predictor, share, error)[0]


@kernel
def branch(space: Workspace, tree: Tree, depth: int, level: int, outcome: int, ceilings: np.ndarray) -> int:
    """Push the children of the node in the last place that may still matter, from `depth` up. Return the new depth."""
    node, status = tree.nodes[len(tree.nodes) - 1], tree.status[len(tree.nodes) - 1]
    model, k, error = tree.models[level], node.k, 0.0
    for term in range(len(status)):
        tree.costs[term] = 0.0
    if node.serial:
        _drop_costs(space, tree, model, status, tree.status[depth])
        error = slope_error(space, model, tableau(model))
    while k <= node.last:
        term, best = -1, -math.inf
        for other in range(len(status) if k < node.last else 0):
            priority = tree.costs[other] + tree.preference[other]
            if status[other] == FREE and (term < 0 or priority > best):
                term, best = other, priority
        child = tree.nodes[depth]
        n_free = drop_term(tree, status, term, tree.status[depth])
        child.first, child.last, child.k = max(node.first, k), min(node.last, k + n_free), k
        child.least, child.level, child.serial = node.least, level, node.serial
        child.perspective, child.due = 0, node.due
        needed = narrow(child, ceilings) - node.least
        if child.first <= child.last and outcome == CONVERGED and (term < 0 or tree.costs[term] >= needed):
            child.least = max(child.least, _bound_child(space, tree, model, tree.status[depth], needed, error))
            narrow(child, ceilings)
            space.closed_by_drop += child.first > child.last
        depth += child.first <= child.last
        if term < 0:
            break
        before, k = k, keep_term(space, tree, status, term, k)
        if k == before and not is_needed(
            tree, status, term
        ):  # the term would be redundant in every model that is left
            break
    return depth - 1
