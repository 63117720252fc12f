"""Search a subtree with the perspective bound on a minorant of the loss.

A node carries the minorant's value and gradient at one point. The relaxation is first solved on the Hessian of the loss
itself, which steers. Only if that promises to decide something is the minorant anchored at its solution, in a pass over
the rows, and the bound proven on the minorant.
"""

import math

import numpy as np

from regselect.compiling.decorators import kernel
from regselect.compiling.simd import View, assign, clear
from regselect.glm.kernels.inlining import expanded
from regselect.glm.kernels.losses import AT
from regselect.glm.kernels.memory import (
    BETA,
    COLUMN,
    LAST_BETA,
    MASS,
    MULTIPLIERS,
    NOISE,
    SPANNED,
    SPLIT,
    START_BETA,
    STATE,
    TRIAL,
    Quadratic,
    Workspace,
    column_scratch,
    hessian,
    row_scratch,
    tableau,
)
from regselect.glm.kernels.minorant import confine, is_well_conditioned, make_minorant, narrow_intervals, tangent
from regselect.glm.kernels.newton import predict
from regselect.glm.kernels.nodes import (
    GRADIENT,
    NODE_VECTORS,
    POINT,
    PROVEN,
    STEERED,
    Node,
    Tree,
    copy_node,
    current,
    drop_term,
    keep_term,
    narrow,
    status_at,
    term_at,
    trial_model,
    vectors_at,
)
from regselect.glm.kernels.relaxation import choose_split, complete, reduce, solve_for_fixed
from regselect.glm.kernels.rows import combine, correlate
from regselect.glm.kernels.tableau import copy_model, copy_rows, resize
from regselect.glm.kernels.verdicts import count_forced, enforce, judge
from regselect.search.explorer import DROPPED, FREE, KEPT

MOST_ROOM = 0.8  # the bound is taken up if it leaves at most this share of the plain bound's room under the ceilings
RESPLIT = 0.75  # Δ is chosen again when the free columns have shrunk to this share
PATIENCE = 2  # a node renews its minorant if the search since its birth has cost this many times what one does
LEAST_FREE = 6  # columns, for either to be worth its cost
LEAST_FORCED = 3  # columns, for a pass over the rows to be worth its cost
PARTIAL_SPLIT = 0.55  # the share of Δ with which intervals are narrowed
FREEDOM = 3.0  # a minorant's anchor may move by about the square root of this many prices, in the loss's own metric


@kernel
def _price(node: Node, ceilings: np.ndarray) -> float:
    """By how much the ceiling falls with each column, among the node's higher ranks. NaN if it does not."""
    rank = max(node.first + (7 * (node.last - node.first) + 5) // 10, 1)
    for step in range(2):
        price = ceilings[rank + step - 1] - ceilings[rank + step]
        if 0 < price < math.inf:
            return price
    return math.nan


@expanded
def _models(tree: Tree) -> tuple[Quadratic, Quadratic]:
    """The current node's model to steer by, and its minorant."""
    level = tree.nodes[len(tree.nodes) - 1].level
    return tree.models[level - 1], tree.models[level]


@kernel
def _reorder(space: Workspace, tree: Tree, source: Quadratic, beta: View, target: Quadratic) -> None:
    """Copy a model's Hessian and Δ, and some coefficients, with the free columns first and without the dropped ones."""
    status, order, m = current(tree)[1], column_scratch(space)[NOISE], 0
    for wanted in (FREE, KEPT):
        target.n_free = m
        for j in range(source.m):
            if status_at(tree, status, source, j) == wanted:
                order[m], m = j, m + 1
    resize(target, m)
    table, old, target.expansion, target.serial = tableau(target), tableau(source), source.expansion, 0
    for j in range(m):
        at = int(order[j])
        table[COLUMN, j], table[MASS, j], table[SPLIT, j] = old[COLUMN, at], old[MASS, at], old[SPLIT, at]
        table[BETA, j], table[STATE, j] = beta[at], SPANNED
        clear(hessian(target)[j], m, target.width)
        for i in range(j + 1):
            hessian(target)[j, i] = hessian(target)[i, j] = hessian(source)[at, int(order[i])]


@kernel
def _anchor(space: Workspace, tree: Tree, vectors: View) -> None:
    """Find the minorant's value and gradient at the current node's POINT."""
    (node, status), minorant = current(tree), _models(tree)[1]
    combine(space, tableau(minorant)[COLUMN], vectors[POINT], minorant.m, 1.0, row_scratch(space)[AT])
    node.value = tangent(space, minorant)
    columns, slopes, used = column_scratch(space)[NOISE], column_scratch(space)[MULTIPLIERS], 0
    for j in range(minorant.m):  # a dropped column is zero at the point and in every model, so it needs no gradient
        columns[used] = tableau(minorant)[COLUMN, j]
        used += status_at(tree, status, minorant, j) != DROPPED
    correlate(space, columns, used, row_scratch(space)[TRIAL], slopes)
    used = 0
    for j in range(minorant.m):
        present = status_at(tree, status, minorant, j) != DROPPED
        vectors[GRADIENT, j], used = slopes[used] if present else 0.0, used + present


@kernel
def _anchor_where_steered(space: Workspace, tree: Tree, vectors: View) -> None:
    steering = _models(tree)[0]
    reduce(space, steering, vectors[POINT], vectors[GRADIENT], 0.0)
    complete(space, steering, vectors[STEERED], vectors[POINT])
    assign(vectors[PROVEN], 1.0, vectors[STEERED], steering.m)
    _anchor(space, tree, vectors)


@expanded
def _anchor_afresh(space: Workspace, tree: Tree, vectors: View) -> None:
    """Anchor a new minorant at the coefficients of its steering model."""
    steering = _models(tree)[0]
    for row in (POINT, STEERED, PROVEN):
        assign(vectors[row], 1.0, tableau(steering)[BETA], steering.m)
    _anchor(space, tree, vectors)


@kernel
def _split(space: Workspace, tree: Tree, price: float) -> bool:
    steering, minorant = _models(tree)
    solve_for_fixed(space, minorant)
    return choose_split(space, minorant, steering, price, trial_model(tree))


@kernel
def begin_perspective(space: Workspace, tree: Tree, depth: int, ceilings: np.ndarray) -> bool:
    """Give the current node a minorant, from its fit at the current predictor. False if that would not pay."""
    node, began, vectors = current(tree)[0], space.work, vectors_at(space, tree, depth)
    fit, trial, price, ceiling = (
        tree.models[node.level],
        trial_model(tree),
        _price(node, ceilings),
        narrow(node, ceilings),
    )
    if not (price > 0 and is_well_conditioned(fit) and confine(space, fit, ceiling, trial)):
        return False
    node.level += 2
    steering, minorant = _models(tree)
    _reorder(space, tree, fit, tableau(fit)[BETA], steering)
    _reorder(space, tree, trial, tableau(trial)[BETA], minorant)
    solve_for_fixed(space, steering)
    if not _split(space, tree, price):
        return False

    # The relaxation of the fit's own quadratic says whether the bound does well, and where to anchor the minorant.
    node.value = node.least
    for row in (POINT, STEERED):
        assign(vectors[row], 1.0, tableau(steering)[BETA], steering.m)
    clear(vectors[GRADIENT], 0, steering.width)
    if not judge(space, tree, steering, vectors, vectors[STEERED], price, ceilings).room < MOST_ROOM * (
        ceiling - node.least
    ):
        return False
    complete(space, steering, vectors[STEERED], tableau(steering)[BETA])
    predict(space, steering)
    make_minorant(space, minorant, FREEDOM * price)
    if not _split(space, tree, price):
        return False
    _anchor_afresh(space, tree, vectors)
    node.minorant_work, node.serial, node.due = space.work - began, 0, 0
    return True


@expanded
def _renew(space: Workspace, tree: Tree, vectors: View, price: float, ceilings: np.ndarray) -> None:
    """Give the current node's minorant more curvature, on narrower intervals.

    With only a part of Δ in the bound, Q is positive definite, and the bound gives away (β − v)'Q(β − v)/2. That must
    fit in the room that is left under the ceilings.
    """
    node, (steering, minorant), ellipsoid, began = current(tree)[0], _models(tree), trial_model(tree), space.work
    solve_for_fixed(space, minorant)
    for model in (steering, minorant):
        assign(tableau(model)[SPLIT], PARTIAL_SPLIT, tableau(model)[SPLIT], model.m)
    _anchor_afresh(space, tree, vectors)
    judge(space, tree, steering, vectors, vectors[STEERED], price, ceilings)
    _anchor_where_steered(space, tree, vectors)
    verdict = judge(space, tree, minorant, vectors, vectors[PROVEN], price, ceilings)
    node.first, node.last = verdict.first, verdict.last
    copy_model(minorant, ellipsoid)
    complete(space, minorant, vectors[PROVEN], tableau(ellipsoid)[BETA])
    for j in range(minorant.n_free):
        hessian(ellipsoid)[j, j] -= tableau(minorant)[SPLIT, j]
    if (
        node.first <= node.last
        and verdict.room < math.inf
        and narrow_intervals(space, minorant, ellipsoid, verdict.room)
    ):
        predict(space, steering)
        make_minorant(space, minorant, FREEDOM * price)
        space.renewals += 1
    node.minorant_work = space.work - began


@kernel
def _rebuild(space: Workspace, tree: Tree, vectors: View, price: float, ceilings: np.ndarray) -> bool:
    """After `judge` has steered, give the current node models of its own columns and a new Δ, if one is found."""
    node, (steering, minorant), beta = current(tree)[0], _models(tree), column_scratch(space)[LAST_BETA]
    complete(space, steering, vectors[STEERED], beta)
    node.level += 2
    _reorder(space, tree, steering, beta, _models(tree)[0])
    _reorder(space, tree, minorant, beta, _models(tree)[1])
    solve_for_fixed(space, _models(tree)[0])
    if space.work > node.due:
        _renew(space, tree, vectors, price, ceilings)
    if not (node.first <= node.last and _split(space, tree, price)):
        return False
    _anchor_afresh(space, tree, vectors)
    return True


@kernel
def _most_relied_on(tree: Tree, v: View) -> int:
    """The free term whose loss would raise the bound most."""
    status, steering, best, most = current(tree)[1], _models(tree)[0], -1, -1.0
    for j in range(steering.n_free):
        reliance = v[j] * v[j] * (tableau(steering)[j, j] - tableau(steering)[SPLIT, j])
        if status_at(tree, status, steering, j) == FREE and (best < 0 or reliance > most):
            best, most = term_at(tree, steering, j), reliance
    return best


@kernel
def leave_perspective(space: Workspace, tree: Tree, depth: int) -> None:
    """Have the current node fitted under the plain bound, with its POINT as the start."""
    node, minorant = current(tree)[0], _models(tree)[1]
    for j in range(minorant.m):
        column_scratch(space)[START_BETA, int(tableau(minorant)[COLUMN, j])] = vectors_at(space, tree, depth)[POINT, j]
    node.minorant_work, node.level = 0, node.level + 1


@kernel
def perspective_step(space: Workspace, tree: Tree, n_free: int, depth: int, ceilings: np.ndarray) -> int:
    """Close the current node, or push it back with more terms decided, or push its two children. Return the depth."""
    (node, status), vectors, place = current(tree), vectors_at(space, tree, depth), len(tree.nodes) - 1
    steering, price = _models(tree)[0], _price(node, ceilings)
    price = price if price > 0 else 10 * space.tolerance
    hope = judge(space, tree, steering, vectors, vectors[STEERED], price, ceilings)
    promising = hope.first > hope.last or count_forced(space, steering, hope) >= LEAST_FORCED
    outdated = n_free >= LEAST_FREE and (space.work > node.due or n_free < RESPLIT * steering.n_free)
    rebuilds = outdated and hope.first <= hope.last and node.level + 4 < len(tree.models)
    if rebuilds and not _rebuild(space, tree, vectors, price, ceilings):
        node.minorant_work, node.due = 0, space.work + 20 * node.minorant_work
        copy_node(tree, place, depth)
        return depth

    # The anchor that the node has may be near enough. If not, it is worth a pass over the rows.
    minorant, decided = _models(tree)[1], False
    for attempt in range(1 if rebuilds else 2 if promising else 0):
        if attempt:
            _anchor_where_steered(space, tree, vectors)
        decided = enforce(
            space, tree, minorant, judge(space, tree, minorant, vectors, vectors[PROVEN], price, ceilings)
        )
        if decided:
            break
    if node.first > node.last:
        space.closed_by_perspective += 1
        return depth - 1

    node.due = space.work + PATIENCE * node.minorant_work
    if not decided:
        term = _most_relied_on(tree, vectors[STEERED])
        copy_node(tree, place, depth)
        drop_term(tree, status, term, tree.status[depth])
        copy_rows(vectors, 0, NODE_VECTORS, space.width, vectors_at(space, tree, depth + 1))
        node.k, depth = keep_term(space, tree, status, term, node.k), depth + 1
    copy_node(tree, place, depth)
    return depth
