"""Search a subtree with the perspective bound on a minorant of the loss.

A node carries the minorant's value and gradient at one point. The relaxation is first solved on the Hessian of the loss
itself, which steers. Only if that promises to decide something is the minorant anchored at its solution, in a pass over
the rows, and the bound proven on the minorant.
"""

import math

import numpy as np

from regselect.compiling.decorators import kernel
from regselect.compiling.simd import View, assign, clear, dot
from regselect.glm.kernels.inlining import expanded
from regselect.glm.kernels.losses import AT
from regselect.glm.kernels.memory import (
    BETA,
    COLUMN,
    LAST_BETA,
    LAST_SLOPES,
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
from regselect.glm.kernels.minorant import confine, make_minorant, narrow_intervals, tangent
from regselect.glm.kernels.newton import OUTDATED, current_loss, predict
from regselect.glm.kernels.nodes import (
    GRADIENT,
    NODE_VECTORS,
    POINT,
    PROVEN,
    STEERED,
    Node,
    Tree,
    branch_on,
    copy_node,
    current,
    narrow,
    status_at,
    term_at,
    trial_model,
    vectors_at,
)
from regselect.glm.kernels.relaxation import choose_split, complete, reduce, solve_for_fixed
from regselect.glm.kernels.rows import combine, correlate, update
from regselect.glm.kernels.tableau import copy_model, copy_rows, resize
from regselect.glm.kernels.verdicts import Verdict, count_forced, enforce, judge
from regselect.search.explorer import DROPPED, FREE, KEPT

MOST_ROOM = 0.7  # the bound is taken up if it leaves at most this share of the plain bound's room under the ceilings
RESPLIT = 0.85  # Δ is chosen again when the free columns have shrunk to this share
LEAST_FREE = 6  # columns, for that or a new minorant to be worth its cost
LEAST_FORCED = 2  # columns, for a pass over the rows to be worth its cost
PARTIAL_SPLIT = 0.7  # the share of Δ with which intervals are narrowed
FARTHEST_MOVE = 10.0  # in prices; the steering model is not trusted farther than this from the anchor
MOST_SHORTFALL = 3.0  # in prices, of the proven bound from the one that the steering model foresees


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
        table[BETA, j], table[LAST_SLOPES, j], table[STATE, j] = beta[at], old[LAST_SLOPES, at], SPANNED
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
def _expand_steering(space: Workspace, steering: Quadratic) -> None:
    """Give a steering model the Hessian of the loss at its coefficients."""
    predict(space, steering)
    current_loss(space)
    update(space, steering, OUTDATED)
    solve_for_fixed(space, steering)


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
    copy_model(fit, trial)
    if not (price > 0 and confine(space, tree, trial, ceiling, tree.models[node.level + 1].own_expansion)):
        return False
    node.level, node.response = node.level + 3, space.response
    steering, minorant = _models(tree)
    _reorder(space, tree, trial, tableau(trial)[BETA], minorant)
    if fit.m == trial.m:
        _reorder(space, tree, fit, tableau(fit)[BETA], steering)
        solve_for_fixed(space, steering)
    else:
        _reorder(space, tree, trial, tableau(trial)[BETA], steering)
        _expand_steering(space, steering)
    clear(tableau(steering)[LAST_SLOPES], 0, steering.width)
    if not _split(space, tree, price):
        return False

    # The relaxation of the fit's own quadratic says whether the bound does well, and where to anchor the minorant.
    node.value = node.least
    for row in (POINT, STEERED):
        assign(vectors[row], 1.0, tableau(steering)[BETA], steering.m)
    clear(vectors[GRADIENT], 0, steering.width)
    hope = judge(space, tree, steering, vectors, vectors[STEERED], price, ceilings)
    if not hope.room < MOST_ROOM * (ceiling - node.least):
        return False
    complete(space, steering, vectors[STEERED], tableau(steering)[BETA])
    predict(space, steering)
    make_minorant(space, minorant, price)
    if not _split(space, tree, price):
        return False
    _anchor_afresh(space, tree, vectors)
    node.minorant_work, node.serial, node.due = space.work - began, 0, 0
    return True


@expanded
def _renew(space: Workspace, tree: Tree, vectors: View, price: float, ceilings: np.ndarray) -> None:
    """Give the current node's minorant more curvature, on narrower intervals, and its steering model a new Hessian.

    With only a part of Δ in the bound, Q is positive definite, and the bound gives away (β − v)'Q(β − v)/2. That must
    fit in the room that is left under the ceilings.
    """
    node, (steering, minorant), ellipsoid, began = current(tree)[0], _models(tree), trial_model(tree), space.work
    solve_for_fixed(space, minorant)
    steering.updates = 1  # so that only the rows that have moved are expanded again
    _expand_steering(space, steering)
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
        make_minorant(space, minorant, price)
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
    clear(column_scratch(space)[START_BETA], 0, space.p)
    for j in range(minorant.m):
        column_scratch(space)[START_BETA, int(tableau(minorant)[COLUMN, j])] = vectors_at(space, tree, depth)[POINT, j]
    node.minorant_work, node.outgrown, node.level = 0, False, node.level + 1


@kernel
def _foreseen_move(space: Workspace, steering: Quadratic, vectors: View) -> float:
    """(v − u)'H(v − u)/2 in the free columns, from the anchor u to where the relaxation steers."""
    move, total = column_scratch(space)[NOISE], 0.0
    for j in range(steering.width):
        move[j] = vectors[STEERED, j] - vectors[POINT, j] if j < steering.n_free else 0.0
    for j in range(steering.n_free):
        total += move[j] * dot(tableau(steering)[j], move, 0, steering.n_free) if move[j] != 0 else 0.0
    return total / 2


@kernel
def _prove(space: Workspace, tree: Tree, vectors: View, hope: Verdict, price: float, ceilings: np.ndarray) -> bool:
    """Anchor the minorant where the relaxation steers, if that is worth it. Return whether that decided anything."""
    (steering, minorant), node = _models(tree), current(tree)[0]
    for _ in range(2):
        promising = hope.first > hope.last or count_forced(space, steering, hope) >= LEAST_FORCED
        if not (promising or _foreseen_move(space, steering, vectors) > FARTHEST_MOVE * price):
            break
        _anchor_where_steered(space, tree, vectors)
        verdict = judge(space, tree, minorant, vectors, vectors[PROVEN], price, ceilings)
        if enforce(space, tree, minorant, verdict):
            node.outgrown = False
            return True
        hope = judge(space, tree, steering, vectors, vectors[STEERED], price, ceilings)
        node.outgrown = not verdict.room - hope.room <= MOST_SHORTFALL * price
    return False


@kernel
def perspective_step(space: Workspace, tree: Tree, n_free: int, depth: int, ceilings: np.ndarray) -> int:
    """Close the current node, or push it back with more terms decided, or push its two children. Return the depth."""
    node, vectors, place = current(tree)[0], vectors_at(space, tree, depth), len(tree.nodes) - 1
    steering, price, space.response = _models(tree)[0], _price(node, ceilings), node.response
    price = price if price > 0 else 10 * space.tolerance
    hope = judge(space, tree, steering, vectors, vectors[STEERED], price, ceilings)
    outdated = n_free >= LEAST_FREE and (space.work > node.due or n_free < RESPLIT * steering.n_free)
    if outdated and hope.first <= hope.last and node.level + 4 < len(tree.models):
        if not _rebuild(space, tree, vectors, price, ceilings):
            node.minorant_work, node.due = 0, space.work + 20 * node.minorant_work
            copy_node(tree, place, depth)
            return depth
        hope = judge(space, tree, _models(tree)[0], vectors, vectors[STEERED], price, ceilings)

    decided = _prove(space, tree, vectors, hope, price, ceilings)
    if node.first > node.last:
        space.closed_by_perspective += 1
        return depth - 1
    node.due = space.work + (0 if node.outgrown else node.minorant_work)  # a renewal waits until it has been earned
    if decided:
        copy_node(tree, place, depth)
        return depth
    copy_rows(vectors, 0, NODE_VECTORS, space.width, vectors_at(space, tree, depth + 1))
    return branch_on(space, tree, _most_relied_on(tree, vectors[STEERED]), depth)
