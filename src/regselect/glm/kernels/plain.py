"""The plain bound: no model of a node has less loss than the one with all its free terms.

A node orders its free terms, the dearest to drop first. Its child i keeps the terms before the ith, and drops that one.
"""

import math

import numpy as np

from regselect.compiling.decorators import kernel
from regselect.glm.kernels.dual import dual_bound, longest_share, slope_error
from regselect.glm.kernels.memory import (
    BETA,
    COLUMN,
    MULTIPLIERS,
    N_VECTORS,
    NOISE,
    SPANNED,
    STATE,
    SWEPT,
    TRIAL,
    Quadratic,
    Workspace,
    column_scratch,
    row_scratch,
    tableau,
)
from regselect.glm.kernels.nodes import (
    Tree,
    current,
    drop_repeats,
    drop_term,
    is_needed,
    keep_term,
    narrow,
    status_at,
    term_at,
    term_scratch,
    trial_model,
    width_of,
)
from regselect.glm.kernels.rows import combine
from regselect.glm.kernels.tableau import copy_rows, drop, substitute_for
from regselect.search.explorer import DROPPED, FREE

COST, CONTRAST = range(2)  # the rows of the term scratch


@kernel
def drop_columns(space: Workspace, tree: Tree, model: Quadratic, status: np.ndarray) -> float:
    """Take the columns of dropped terms out of a tableau, and return the rise in its quadratic model."""
    cost = 0.0
    for j in range(model.m):
        if status_at(tree, status, model, j) == DROPPED:
            cost += drop(space, tableau(model), model.m, j)
    return cost


@kernel
def _try_dropping(space: Workspace, tree: Tree, model: Quadratic, status: np.ndarray) -> float:
    """Give the trial model the tableau of a smaller model, and return what that costs."""
    trial = trial_model(tree)
    trial.m, trial.width = model.m, model.width
    copy_rows(tableau(model), -N_VECTORS, model.m, model.m, tableau(trial))
    return drop_columns(space, tree, trial, status)


@kernel
def _drop_costs(space: Workspace, tree: Tree, model: Quadratic, status: np.ndarray, scratch: np.ndarray) -> None:
    """Estimate what each free term costs to drop, with all that need it."""
    table, m, costs, any_spanned = tableau(model), model.m, term_scratch(tree)[COST], False
    for j in range(m):
        any_spanned |= table[STATE, j] == SPANNED
    for j in range(m):
        if table[STATE, j] == SWEPT and status_at(tree, status, model, j) == FREE:
            replaceable = any_spanned and substitute_for(table, m, j) >= 0
            costs[term_at(tree, model, j)] = 0.0 if replaceable else table[BETA, j] ** 2 / (-2 * table[j, j])
    for term in range(len(status)):
        if status[term] == FREE and (width_of(tree, term) > 1 or is_needed(tree, status, term)):
            drop_term(tree, status, term, scratch)
            costs[term] = _try_dropping(space, tree, model, scratch)


@kernel
def _contrasts(space: Workspace, tree: Tree, model: Quadratic, status: np.ndarray) -> None:
    """A column of a dependent set, such as one of a factor's full set of indicators, costs nothing to drop alone.

    It is ranked by what it costs on average to drop with another of the set: the Wald statistic of their contrast.
    """
    table, m = tableau(model), model.m
    members, scales = column_scratch(space)[NOISE], column_scratch(space)[MULTIPLIERS]
    for spanned in range(m):
        size = 0
        for j in range(m if table[STATE, spanned] == SPANNED else 0):
            if j == spanned or (table[STATE, j] == SWEPT and abs(table[spanned, j]) > 1e-6):
                members[size], scales[size] = j, -1.0 if j == spanned else 1 / table[spanned, j]
                size += status_at(tree, status, model, j) == FREE
        for a in range(size if size > 1 else 0):
            i, costs = int(members[a]), 0.0
            for b in range(size):
                j, own, other = int(members[b]), scales[a] * (i != spanned), scales[b] * (members[b] != spanned)
                variance = 2 * own * other * table[i, j] - own * own * table[i, i] - other * other * table[j, j]
                costs += (
                    (scales[a] * table[BETA, i] - scales[b] * table[BETA, j]) ** 2 / (2 * variance) if a != b else 0.0
                )
            term_scratch(tree)[CONTRAST, term_at(tree, model, i)] = costs / (size - 1)


@kernel
def _bound_child(
    space: Workspace, tree: Tree, model: Quadratic, status: np.ndarray, needed: float, parent_error: float
) -> float:
    """A lower bound on a child's loss, if the quadratic model says that it is `needed` or more above its parent's."""
    cost = _try_dropping(space, tree, model, status)
    if cost < needed:
        return -math.inf
    table, predictor = tableau(trial_model(tree)), row_scratch(space)[TRIAL]
    error = max(slope_error(space, model, table), parent_error)
    combine(space, table[COLUMN], table[BETA], model.m, 1.0, predictor)
    share = longest_share(space, model, predictor)
    if share * (2 - share) * cost < 0.9 * needed:
        return -math.inf
    return dual_bound(space, model, predictor, share, error)[0]


@kernel
def branch(space: Workspace, tree: Tree, depth: int, converged: bool, ceilings: np.ndarray) -> int:
    """Push the current node's children that may still matter, from `depth` up. Return the new depth.

    If its model has `converged`, the current predictor must be that model's.
    """
    node, status = current(tree)
    model, k, scores, error = tree.models[node.level], node.k, term_scratch(tree), 0.0
    for term in range(len(status)):
        scores[COST, term] = scores[CONTRAST, term] = 0.0
    if node.serial:
        _drop_costs(space, tree, model, status, tree.status[depth])
        _contrasts(space, tree, model, status)
        error = slope_error(space, model, tableau(model))
    n_repeats = 0
    while k <= node.last:
        term, highest = -1, -math.inf  # when no more can be kept, the last child drops all that are left
        for other in range(len(status) if k < node.last else 0):
            priority = scores[COST, other] + scores[CONTRAST, other] / 2
            if status[other] == FREE and (term < 0 or priority > highest):
                term, highest = other, priority
        tree.nodes[depth] = tree.nodes[len(tree.nodes) - 1]
        child, n_free = tree.nodes[depth], drop_term(tree, status, term, tree.status[depth])
        own_repeats = drop_repeats(tree, tree.status[depth])
        child.first, child.last, child.k = max(node.first, k), min(node.last, k + n_free - own_repeats), k
        needed = narrow(child, ceilings) - node.least
        may_close = term < 0 or n_repeats + own_repeats > 0 or scores[COST, term] >= needed
        if child.first <= child.last and converged and may_close:
            child.least = max(child.least, _bound_child(space, tree, model, tree.status[depth], needed, error))
            narrow(child, ceilings)
            space.closed_by_drop += child.first > child.last
        depth += child.first <= child.last
        if term < 0:
            break
        before, k = k, keep_term(space, tree, status, term, k)
        if k == before and not is_needed(tree, status, term):  # it would be redundant in every model that is left
            break
        n_repeats += drop_repeats(tree, status)
    return depth - 1
