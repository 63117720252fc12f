"""Depth-first branch and bound.

A node orders its free terms, the dearest to drop first. Its child i keeps the terms before the ith, and drops that one.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from regselect.compiling.decorators import entry, inline, kernel
from regselect.compiling.simd import View, add_multiple, assign, dot, matrix_at, numbers
from regselect.glm.kernels.dual import dual_bound, longest_share, slope_error
from regselect.glm.kernels.memory import (
    BETA,
    COLUMN,
    N_VECTORS,
    NULL_BETA,
    OUT,
    START_BETA,
    STATE,
    SWEPT,
    TRIAL,
    Quadratic,
    Workspace,
    column_scratch,
    row_scratch,
    tableau,
)
from regselect.glm.kernels.newton import ABOVE_TARGET, CONVERGED, FAILED, SEPARATED, approach, measure_null, start
from regselect.glm.kernels.rows import combine
from regselect.glm.kernels.tableau import copy_model, copy_rows, drop, substitute_for
from regselect.limits import ALIAS_TOLERANCE
from regselect.search.explorer import DROPPED, FREE, KEPT

NODE = np.dtype(
    [
        ("first", "i8"),  # ranks from `first` to `last` may still hold a model under its ceiling
        ("last", "i8"),
        ("k", "i8"),  # the rank of the kept columns; −1 if it is still to be found
        ("least", "f8"),  # no model in it has less loss
        ("level", "i8"),  # which quadratic model its parent left
        ("serial", "i8"),  # of that model then; 0 if there is none
    ],
    align=True,
)
Node = Any  # one record of that type


class Tree(NamedTuple):
    nodes: np.ndarray  # a stack, with one more for the node that is being branched on
    status: np.ndarray  # of each term, for each of those
    models: np.ndarray  # a stack of quadratic models, with one more for trials
    term_of: np.ndarray
    starts: np.ndarray  # the first column of each term, and the end of the last
    needs: np.ndarray  # as in `Terms`
    basis: np.ndarray  # orthonormal, of the kept columns in the order of keeping; empty if no column is aliased
    costs: np.ndarray  # of dropping each term
    preference: np.ndarray


@kernel
def _narrow(node: Node, ceilings: np.ndarray) -> float:
    """Close the ranks at both ends whose ceiling the node's bound reaches. Return the highest ceiling that is left."""
    while node.first <= node.last and ceilings[node.last] <= node.least:
        node.last -= 1
    while node.first <= node.last and ceilings[node.first] <= node.least:
        node.first += 1
    highest = -math.inf
    for rank in range(node.first, node.last + 1):
        highest = max(highest, ceilings[rank])
    return highest


@kernel
def _rank_with(space: Workspace, basis: np.ndarray, k: int, first_column: int, end: int) -> int:
    """The rank when some columns join kept ones of rank k, by Gram–Schmidt."""
    if not len(basis):
        return k + end - first_column
    axes, width = numbers(basis), space.width
    for column in range(first_column, end):
        assign(axes[k], 1.0, matrix_at(space.coordinates, width)[column], width)
        for i in range(2 * k):
            add_multiple(axes[k], -dot(axes[k], axes[i % k], 0, width), axes[i % k], 0, width)
        length = math.sqrt(dot(axes[k], axes[k], 0, width))
        if length > ALIAS_TOLERANCE:
            assign(axes[k], 1 / length, axes[k], width)
            k += 1
    return k


@inline
def _needs(tree: Tree, term: int, other: int) -> bool:
    return tree.needs[term, other] if len(tree.needs) else term == other


@kernel
def _drop_term(tree: Tree, source: np.ndarray, term: int, status: np.ndarray) -> int:
    """Copy a status, and drop a term with all that need it, or every free term if it is −1. Count the columns left."""
    n_free = 0
    for other in range(len(status)):
        goes = source[other] == FREE and (term < 0 or _needs(tree, other, term))
        status[other] = DROPPED if goes else source[other]
        n_free += (status[other] == FREE) * (tree.starts[other + 1] - tree.starts[other])
    return n_free


@kernel
def _drop_columns(space: Workspace, table: View, m: int, term_of: np.ndarray, status: np.ndarray) -> float:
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
    return _drop_columns(space, tableau(trial), model.m, tree.term_of, status)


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
        if status[term] == FREE and (tree.starts[term + 1] - tree.starts[term] > 1 or _is_needed(tree, status, term)):
            _drop_term(tree, status, term, scratch)
            tree.costs[term] = _trial(space, tree, model, scratch)


@inline
def _is_needed(tree: Tree, status: np.ndarray, term: int) -> bool:
    for other in range(len(tree.needs)):
        if other != term and status[other] != DROPPED and tree.needs[other, term]:
            return True
    return False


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
def _branch(space: Workspace, tree: Tree, depth: int, level: int, outcome: int, ceilings: np.ndarray) -> int:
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
        n_free = _drop_term(tree, status, term, tree.status[depth])
        child.first, child.last, child.k = max(node.first, k), min(node.last, k + n_free), k
        child.least, child.level, child.serial = node.least, level, node.serial
        needed = _narrow(child, ceilings) - node.least
        if child.first <= child.last and outcome == CONVERGED and (term < 0 or tree.costs[term] >= needed):
            child.least = max(child.least, _bound_child(space, tree, model, tree.status[depth], needed, error))
            _narrow(child, ceilings)
            space.closed_by_drop += child.first > child.last
        depth += child.first <= child.last
        if term < 0:
            break
        before = k
        for other in range(len(status)):
            if status[other] == FREE and _needs(tree, term, other):
                status[other], k = KEPT, _rank_with(space, tree.basis, k, tree.starts[other], tree.starts[other + 1])
        if k == before and not _is_needed(
            tree, status, term
        ):  # the term would be redundant in every model that is left
            break
    return depth - 1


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
def _inherit(space: Workspace, tree: Tree, node: Node, status: np.ndarray, depth: int) -> int:
    """Make a node's quadratic model from its parent's if that is still there, and return its level."""
    level = node.level
    if depth > 0:  # the levels up to that of the next node to be searched are still of use
        level = max(level, min(tree.nodes[depth - 1].level + 1, len(tree.models) - 2))
    parent, model = tree.models[node.level], tree.models[level]
    if node.serial and node.serial == parent.serial:
        if level != node.level:
            copy_model(parent, model)
        _drop_columns(space, tableau(model), model.m, tree.term_of, status)
    else:
        start(
            space,
            model,
            tree.term_of,
            status,
            FREE,
            column_scratch(space)[START_BETA if space.nodes == 1 else NULL_BETA],
        )
    node.serial = model.serial = space.nodes
    return level


@kernel
def _kept_terms_separate(space: Workspace, tree: Tree, status: np.ndarray) -> bool:
    trial = tree.models[len(tree.models) - 1]
    start(space, trial, tree.term_of, status, KEPT, column_scratch(space)[NULL_BETA])
    return approach(space, trial, space.tolerance)[0] == SEPARATED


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
                node.k = _rank_with(space, tree.basis, node.k, tree.starts[term], tree.starts[term + 1])
        node.first, node.last = max(node.first, node.k), min(node.last, node.k + n_free)
        target = _narrow(node, ceilings)

        level, outcome = node.level, FAILED
        if node.first <= node.last and not is_leaf and _enumeration_is_cheaper(space, node, n_free, ceilings):
            node.serial = 0
        elif node.first <= node.last:
            level = _inherit(space, tree, node, status, depth)
            outcome, bound = approach(space, tree.models[level], target)
            node.least, node.serial = max(node.least, bound), node.serial if tree.models[level].updates else 0
            _narrow(node, ceilings)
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
        else:
            depth = _branch(space, tree, depth, level, outcome, ceilings)
    return depth, n_found
