"""Search a subtree with the perspective bound on a minorant of the loss.

A node carries the minorant's value and gradient at one point. The relaxation is first solved on the loss's own Hessian,
which steers. Only if that promises to decide something is the minorant anchored at its solution, in a pass over the
rows, and the bound proven on the minorant.
"""

import math

import numpy as np

from regselect.compiling.decorators import inline, kernel
from regselect.compiling.simd import View, assign, before, clear, count, dot, n_packs, packs
from regselect.glm.kernels.losses import AT
from regselect.glm.kernels.memory import (
    BETA,
    COLUMN,
    GAINS,
    LAST_BETA,
    MASS,
    MULTIPLIERS,
    NOISE,
    RANKED,
    RESIDUAL,
    SPANNED,
    SPLIT,
    START_BETA,
    STATE,
    THRESHOLDS,
    TRIAL,
    Quadratic,
    Workspace,
    column_scratch,
    hessian,
    row_scratch,
    tableau,
)
from regselect.glm.kernels.minorant import confine, is_well_conditioned, make_minorant, narrow_intervals, tangent
from regselect.glm.kernels.newton import current_loss, predict
from regselect.glm.kernels.nodes import (
    CERTIFIED,
    GRADIENT,
    POINT,
    POINT_ROWS,
    STEERED,
    Node,
    Tree,
    drop_term,
    keep_term,
    narrow,
    points,
)
from regselect.glm.kernels.relaxation import choose_split, complete, reduce, relax, solve_for_fixed
from regselect.glm.kernels.rows import combine, correlate
from regselect.glm.kernels.tableau import copy_model, copy_rows, remove_dropped, resize
from regselect.search.explorer import DROPPED, FREE, KEPT

RENEWAL = 0.8  # Δ is chosen again when the free columns have shrunk to this share


@inline
def _status_of(space: Workspace, tree: Tree, status: np.ndarray, model: Quadratic, j: int) -> int:
    column = int(tableau(model)[COLUMN, j])
    return KEPT if column < space.n_base else status[tree.term_of[column]]


@kernel
def price_of(node: Node, ceilings: np.ndarray) -> float:
    """By how much the ceiling falls with each column, among the node's open ranks. NaN if it does not."""
    rank = max(node.first + (7 * (node.last - node.first) + 5) // 10, 1)
    for step in range(2):
        price = ceilings[rank + step - 1] - ceilings[rank + step]
        if 0 < price < math.inf:
            return price
    return math.nan


@kernel
def _reorder(space: Workspace, tree: Tree, status: np.ndarray, source: Quadratic, beta: View, target: Quadratic) -> None:
    """Copy a model's Hessian, and some coefficients, with the free columns first and without the dropped ones."""
    order, m = column_scratch(space)[NOISE], 0
    for wanted in (FREE, KEPT):
        target.n_free = m
        for j in range(source.m):
            if _status_of(space, tree, status, source, j) == wanted:
                order[m], m = j, m + 1
    resize(target, m)
    table, target.expansion = tableau(target), source.expansion
    for j in range(m):
        old = int(order[j])
        table[COLUMN, j], table[MASS, j] = tableau(source)[COLUMN, old], tableau(source)[MASS, old]
        table[BETA, j], table[STATE, j], table[SPLIT, j] = beta[old], SPANNED, tableau(source)[SPLIT, old]
        clear(hessian(target)[j], 0, target.width)
        for i in range(m):
            hessian(target)[j, i] = hessian(source)[old, int(order[i])]


@kernel
def _split(space: Workspace, tree: Tree, level: int, price: float) -> bool:
    minorant, steering = tree.models[level], tree.models[level - 1]
    solve_for_fixed(space, minorant)
    solve_for_fixed(space, steering)
    return choose_split(space, minorant, steering, tableau(steering)[BETA], price, tree.models[len(tree.models) - 1])


@kernel
def _anchor(space: Workspace, tree: Tree, node: Node, status: np.ndarray, vectors: View) -> None:
    """Find the minorant's value and gradient at the node's POINT."""
    minorant, scratch = tree.models[node.level], column_scratch(space)
    columns, values, used = scratch[NOISE], scratch[MULTIPLIERS], 0
    for j in range(minorant.m):
        columns[used], values[used] = tableau(minorant)[COLUMN, j], vectors[POINT, j]
        used += vectors[POINT, j] != 0
    combine(space, columns, values, used, 1.0, row_scratch(space)[AT])
    node.value, used = tangent(space, minorant), 0
    for j in range(minorant.m):  # a dropped column is zero both at the point and in every model, so needs no gradient
        columns[used] = tableau(minorant)[COLUMN, j]
        used += _status_of(space, tree, status, minorant, j) != DROPPED
    correlate(space, columns, used, row_scratch(space)[TRIAL], values)
    used = 0
    for j in range(minorant.m):
        present = _status_of(space, tree, status, minorant, j) != DROPPED
        vectors[GRADIENT, j], used = values[used] if present else 0.0, used + present
    space.anchors += 1


@kernel
def _bound(
    space: Workspace, tree: Tree, node: Node, status: np.ndarray, vectors: View, row: int, price: float
) -> tuple[float, int]:
    """Solve the relaxation for v in a row of `vectors`, on the steering model or the minorant as that row says.

    Return the bound with no undecided column, and the number of those. RANKED gets their gains, the largest first.
    """
    model, scratch = tree.models[node.level - (row == STEERED)], column_scratch(space)
    m, gains, ranked, sums = model.n_free, scratch[GAINS], scratch[RANKED], tree.costs
    for j in range(m):
        verdict = _status_of(space, tree, status, model, j)
        threshold = math.sqrt(2 * price * tableau(model)[SPLIT, j]) if verdict == FREE else 0.0
        scratch[THRESHOLDS, j] = math.inf if verdict == DROPPED else threshold
    value = reduce(space, model, vectors[POINT], vectors[GRADIENT], node.value)
    bound, n_free = relax(space, model, vectors[row], value, price * tree.knobs[0]), 0
    for j in range(m):
        bound -= gains[j] if scratch[THRESHOLDS, j] == 0 else 0.0
        gains[j], ranked[j] = gains[j] if 0 < scratch[THRESHOLDS, j] < math.inf else -1.0, -1.0
        n_free += gains[j] >= 0
    if len(status) != space.p - space.n_base or len(tree.needs):  # a term's columns come and go together
        for j in range(m):
            sums[tree.term_of[int(tableau(model)[COLUMN, j])]] = 0.0
        for j in range(m):
            sums[tree.term_of[int(tableau(model)[COLUMN, j])]] += gains[j]
        for j in range(m):
            term = tree.term_of[int(tableau(model)[COLUMN, j])]
            gains[j] = sums[term] / (tree.starts[term + 1] - tree.starts[term])
    for j in range(m):
        place = 0
        for p in range(n_packs(m)):
            place += count((packs(gains)[p] > gains[j]) & before(m, p))
        ranked[place] = gains[j]
    for j in range(1, n_free):
        ranked[j] = ranked[j - 1] if ranked[j] < 0 else ranked[j]  # a tie
    return bound, n_free


@kernel
def _verdicts(space: Workspace, node: Node, bound: float, n_free: int, ceilings: np.ndarray) -> tuple[int, int, float, float, float, float]:
    """The ranks that a bound leaves open, the gains above and below which it decides a column, and two of its values.

    At best a model has the r largest gains. Swapping j out of them costs its own less the next one, and swapping it
    in the last one less its own. The values are the most by which it is under a ceiling, and the least that it is.
    """
    ranked, k = column_scratch(space)[RANKED], node.k
    first, last, keep_above, drop_below, most_room, least = node.last + 1, -1, 0.0, math.inf, 0.0, bound
    for r in range(min(node.last - k, n_free) + 1):
        bound -= ranked[r - 1] if r else 0.0
        room = ceilings[k + r] - bound
        if k + r >= node.first and room > 0:
            first, last, most_room, least = min(first, k + r), k + r, max(most_room, room), bound
            keep_above = max(keep_above, ranked[r] + room if r < n_free else 0.0)
            drop_below = min(drop_below, ranked[r - 1] - room if r else math.inf)
    return first, last, keep_above, drop_below, most_room, least


@kernel
def _count_decided(space: Workspace, m: int, keep_above: float, drop_below: float) -> int:
    gains, decided = column_scratch(space)[GAINS], 0
    for j in range(m):
        decided += gains[j] >= 0 and (gains[j] > keep_above or gains[j] < drop_below)
    return decided


@kernel
def _prove(space: Workspace, tree: Tree, node: Node, status: np.ndarray, vectors: View, price: float, ceilings: np.ndarray) -> int:
    """Narrow the node's ranks by the bound on the minorant, and decide the terms that it forces. Count those."""
    model, gains, decided = tree.models[node.level], column_scratch(space)[GAINS], 0
    bound, n_free = _bound(space, tree, node, status, vectors, CERTIFIED, price)
    if not math.isfinite(bound):
        return 0
    node.first, node.last, keep_above, drop_below, _, least = _verdicts(space, node, bound, n_free, ceilings)
    node.least = max(node.least, least)
    for j in range(model.n_free if node.first <= node.last else 0):
        term = tree.term_of[int(tableau(model)[COLUMN, j])]
        if gains[j] >= 0 and (gains[j] > keep_above or gains[j] < drop_below):
            verdict, decided = KEPT if gains[j] > keep_above else DROPPED, decided + 1
            if status[term] == -verdict:
                node.last = -1
            elif verdict == KEPT:
                node.k = keep_term(space, tree, status, term, node.k)
            else:
                drop_term(tree, status, term, status)
    return decided


@kernel
def _most_relied_on(space: Workspace, tree: Tree, node: Node, status: np.ndarray, v: View) -> int:
    """The free term whose loss would raise the bound most."""
    model, best, most = tree.models[node.level], -1, -1.0
    table = tableau(model)
    for j in range(model.n_free):
        reliance = v[j] * v[j] * (tableau(tree.models[node.level - 1])[j, j] - table[SPLIT, j])
        if tree.knobs[5] == 1:
            reliance = v[j] * v[j] * table[SPLIT, j]
        if _status_of(space, tree, status, model, j) == FREE and reliance > most:
            best, most = tree.term_of[int(table[COLUMN, j])], reliance
    return best


@kernel
def _restart(space: Workspace, tree: Tree, node: Node, status: np.ndarray, vectors: View) -> None:
    """Anchor a new minorant at the steering model's coefficients."""
    steering = tree.models[node.level - 1]
    for row in (POINT, STEERED, CERTIFIED):
        assign(vectors[row], 1.0, tableau(steering)[BETA], steering.m)
    _anchor(space, tree, node, status, vectors)


@kernel
def begin_perspective(space: Workspace, tree: Tree, node: Node, status: np.ndarray, depth: int, level: int, ceilings: np.ndarray) -> bool:
    """Make a minorant for a node whose fit is at a level and is the current predictor. False if it would not pay."""
    fit, trial, price = tree.models[level], tree.models[len(tree.models) - 1], price_of(node, ceilings)
    vectors, began = points(space, tree, depth), space.work
    if not (level + 4 < len(tree.models) and price > 0):
        return False
    trial.width = fit.width
    for j in range(fit.m):
        if tableau(fit)[STATE, j] == SPANNED:
            return False
    if not confine(space, fit, narrow(node, ceilings), trial):
        return False
    steering, minorant = tree.models[level + 1], tree.models[level + 2]
    steering.serial = minorant.serial = 0
    _reorder(space, tree, status, fit, tableau(fit)[BETA], steering)
    _reorder(space, tree, status, trial, tableau(trial)[BETA], minorant)
    if not _split(space, tree, level + 2, price):
        return False

    # A first solution of the relaxation, on the fit's own quadratic, says where to anchor the minorant.
    node.level, node.value = level + 2, node.least
    for row in (POINT, STEERED):
        assign(vectors[row], 1.0, tableau(steering)[BETA], steering.m)
    clear(vectors[GRADIENT], 0, steering.width)
    bound, n_free = _bound(space, tree, node, status, vectors, STEERED, price)
    room = _verdicts(space, node, bound, n_free, ceilings)[4]
    if not room < tree.knobs[1] * (narrow(node, ceilings) - node.least):
        return False
    complete(space, steering, vectors[STEERED], tableau(steering)[BETA])
    predict(space, steering)
    make_minorant(space, minorant, steering, tree.knobs[2] * price)
    if not _split(space, tree, level + 2, price):
        return False
    _restart(space, tree, node, status, vectors)
    node.perspective, node.serial, space.minorants = space.work - began, 0, space.minorants + 1
    return True


@kernel
def _renew(space: Workspace, tree: Tree, node: Node, status: np.ndarray, vectors: View, price: float, ceilings: np.ndarray) -> None:
    """Make a minorant with more curvature, on narrower intervals.

    With only a part of Δ in the bound, Q is positive definite, and the bound gives away (β − v)'Q(β − v)/2. That must
    fit in the room that is left under the ceilings.
    """
    minorant, steering, ellipsoid = tree.models[node.level], tree.models[node.level - 1], tree.models[len(tree.models) - 1]
    for model in (minorant, steering):
        solve_for_fixed(space, model)
        assign(tableau(model)[SPLIT], tree.knobs[10], tableau(model)[SPLIT], model.m)
    _restart(space, tree, node, status, vectors)
    _bound(space, tree, node, status, vectors, STEERED, price)
    if tree.knobs[12]:
        complete(space, steering, vectors[STEERED], vectors[POINT])
        _anchor(space, tree, node, status, vectors)
    assign(vectors[CERTIFIED], 1.0, vectors[STEERED], steering.m)
    bound, n_free = _bound(space, tree, node, status, vectors, CERTIFIED, price)
    if not math.isfinite(bound):
        return
    node.first, node.last, _, _, room, _ = _verdicts(space, node, bound, n_free, ceilings)
    copy_model(minorant, ellipsoid)
    complete(space, minorant, vectors[CERTIFIED], tableau(ellipsoid)[BETA])
    for j in range(minorant.n_free):
        hessian(ellipsoid)[j, j] -= tableau(minorant)[SPLIT, j]
    if node.first <= node.last and narrow_intervals(space, minorant, ellipsoid, room):
        predict(space, steering)
        make_minorant(space, minorant, steering, tree.knobs[2] * price)


@kernel
def _push(space: Workspace, tree: Tree, depth: int) -> int:
    """Put the node in the last place on the stack."""
    last = len(tree.nodes) - 1
    tree.nodes[depth] = tree.nodes[last]
    for term in range(tree.status.shape[1]):
        tree.status[depth, term] = tree.status[last, term]
    return depth


@kernel
def leave_perspective(space: Workspace, tree: Tree, node: Node, depth: int) -> None:
    """Have a node fitted afresh, from its POINT."""
    model, beta = tree.models[node.level], column_scratch(space)[START_BETA]
    for j in range(model.m):
        beta[int(tableau(model)[COLUMN, j])] = points(space, tree, depth)[POINT, j]
    node.perspective = 0


@kernel
def perspective_step(space: Workspace, tree: Tree, n_free: int, depth: int, ceilings: np.ndarray) -> int:
    """Close the node in the last place, or push it back with more terms decided, or branch. Return the new depth."""
    node, status = tree.nodes[len(tree.nodes) - 1], tree.status[len(tree.nodes) - 1]
    vectors, price, steering = points(space, tree, depth), price_of(node, ceilings), tree.models[node.level - 1]
    price = price if price > 0 else 10 * space.tolerance
    bound, _ = _bound(space, tree, node, status, vectors, STEERED, price)
    first, last, keep_above, drop_below, _, _ = _verdicts(space, node, bound, n_free, ceilings)
    promised = n_free if first > last else _count_decided(space, steering.n_free, keep_above, drop_below)

    fresh, renews = False, space.work > node.due and n_free >= tree.knobs[11]
    if first <= last and node.level + 4 < len(tree.models) and (renews or 4 <= n_free < tree.knobs[3] * steering.n_free):
        complete(space, steering, vectors[STEERED], column_scratch(space)[LAST_BETA])
        for level in (node.level - 1, node.level):
            tree.models[level + 2].serial = 0
            _reorder(space, tree, status, tree.models[level], column_scratch(space)[LAST_BETA], tree.models[level + 2])
        node.level, fresh, promised, began = node.level + 2, True, n_free, space.work
        if renews:
            _renew(space, tree, node, status, vectors, price, ceilings)
            node.perspective, space.minorants = space.work - began, space.minorants + 1
        if node.first <= node.last and not _split(space, tree, node.level, price):
            node.perspective, node.due = 0, space.work + 20 * node.perspective
            return _push(space, tree, depth)
        _restart(space, tree, node, status, vectors)

    decided = 0
    if node.first <= node.last and (promised >= tree.knobs[6] or first > last):
        if not fresh and space.n > tree.knobs[7]:
            decided = _prove(space, tree, node, status, vectors, price, ceilings)
            if node.first <= node.last and not decided:
                _bound(space, tree, node, status, vectors, STEERED, price)
        if node.first <= node.last and not decided:
            if not fresh:
                complete(space, steering, vectors[STEERED], vectors[POINT])
                _anchor(space, tree, node, status, vectors)
            assign(vectors[CERTIFIED], 1.0, vectors[STEERED], steering.m)
            decided = _prove(space, tree, node, status, vectors, price, ceilings)
    if node.first > node.last:
        space.closed_by_perspective += 1
        return depth - 1

    term = -1 if decided else _most_relied_on(space, tree, node, status, vectors[STEERED])
    if term >= 0:
        tree.nodes[depth] = tree.nodes[len(tree.nodes) - 1]
        tree.nodes[depth].due = space.work + int(tree.knobs[4] * node.perspective)
        drop_term(tree, status, term, tree.status[depth])
        copy_rows(vectors, 0, POINT_ROWS, space.width, points(space, tree, depth + 1))
        node.k, depth = keep_term(space, tree, status, term, node.k), depth + 1
    node.due = space.work + int(tree.knobs[4] * node.perspective)
    return _push(space, tree, depth)
