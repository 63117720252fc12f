"""What the perspective bound says of a node: which ranks stay open, and which terms it decides."""

import math
from typing import NamedTuple

import numpy as np

from regselect.compiling.decorators import inline, kernel
from regselect.compiling.relaxation.state import THRESHOLD
from regselect.compiling.simd import View, before, count, n_packs, packs
from regselect.glm.kernels.memory import GAINS, RANKED, SPLIT, Quadratic, Workspace, column_scratch, tableau
from regselect.glm.kernels.nodes import (
    GRADIENT,
    POINT,
    Tree,
    current,
    drop_term,
    keep_term,
    status_at,
    term_at,
    term_scratch,
    trial_model,
    width_of,
)
from regselect.glm.kernels.relaxation import reduce, relax, relaxation_state
from regselect.search.explorer import DROPPED, FREE, KEPT


class Verdict(NamedTuple):
    first: int
    last: int
    keep_above: float  # an undecided column whose gain is over this must be kept
    drop_below: float
    room: float  # the most by which the bound is under a ceiling
    least: float  # the least that it is at an open rank


@kernel
def _rank_gains(space: Workspace, tree: Tree, model: Quadratic) -> None:
    """Share the gains of each term equally among its columns, which come and go together, and sort them into RANKED."""
    m, gains, ranked, sums = (
        model.n_free,
        column_scratch(space)[GAINS],
        column_scratch(space)[RANKED],
        term_scratch(tree)[0],
    )
    for j in range(m):
        sums[term_at(tree, model, j)], ranked[j] = 0.0, -math.inf
    for j in range(m):
        sums[term_at(tree, model, j)] += gains[j]
    for j in range(m):
        gains[j] = sums[term_at(tree, model, j)] / width_of(tree, term_at(tree, model, j))
    for j in range(m):
        place = 0
        for p in range(n_packs(m)):
            place += count((packs(gains)[p] > gains[j]) & before(m, p))
        ranked[place] = gains[j]
    for j in range(1, m):
        ranked[j] = ranked[j - 1] if ranked[j] == -math.inf else ranked[j]  # a tie


@kernel
def judge(
    space: Workspace, tree: Tree, model: Quadratic, vectors: View, v: View, price: float, ceilings: np.ndarray
) -> Verdict:
    """Solve the current node's relaxation for v on a model's Hessian. GAINS gets −1 for the decided columns.

    At best a model with r of the undecided columns has the r largest gains. Swapping a column out of those costs its
    gain less the next one, and swapping it in costs the last one less its own.
    """
    (node, status), scratch = current(tree), column_scratch(space)
    gains, ranked = scratch[GAINS], scratch[RANKED]
    for j in range(model.n_free):
        state = status_at(tree, status, model, j)
        threshold = math.sqrt(2 * price * tableau(model)[SPLIT, j]) if state == FREE else 0.0
        relaxation_state(space)[j, THRESHOLD] = math.inf if state == DROPPED else threshold
    value = reduce(space, model, vectors[POINT], vectors[GRADIENT], node.value)
    bound, n_free = relax(space, model, v, value, trial_model(tree)), 0
    if not math.isfinite(bound):
        return Verdict(node.first, node.last, math.inf, 0.0, math.inf, node.least)
    for j in range(model.n_free):
        state = status_at(tree, status, model, j)
        bound -= gains[j] if state == KEPT else 0.0
        gains[j], n_free = gains[j] if state == FREE else -1.0, n_free + (state == FREE)
    _rank_gains(space, tree, model)

    first, last, keep_above, drop_below, most_room, least = node.last + 1, -1, 0.0, math.inf, 0.0, bound
    for r in range(min(node.last - node.k, n_free) + 1):
        bound -= ranked[r - 1] if r else 0.0
        rank, room = node.k + r, ceilings[node.k + r] - bound
        if rank >= node.first and room > 0:
            first, last, most_room, least = min(first, rank), rank, max(most_room, room), bound
            keep_above = max(keep_above, ranked[r] + room if r < n_free else 0.0)
            drop_below = min(drop_below, ranked[r - 1] - room if r else math.inf)
    return Verdict(first, last, keep_above, drop_below, most_room, least)


@inline
def _forced(gain: float, verdict: Verdict) -> int:
    return KEPT if gain > verdict.keep_above else DROPPED if 0 <= gain < verdict.drop_below else FREE


@kernel
def count_forced(space: Workspace, model: Quadratic, verdict: Verdict) -> int:
    """How many columns the last verdict decides."""
    forced = 0
    for j in range(model.n_free):
        forced += _forced(column_scratch(space)[GAINS, j], verdict) != FREE
    return forced


@kernel
def enforce(space: Workspace, tree: Tree, minorant: Quadratic, verdict: Verdict) -> bool:
    """Apply the last verdict on a minorant to the current node. Return whether that closed it or decided a term."""
    (node, status), decided = current(tree), False
    node.first, node.last, node.least = verdict.first, verdict.last, max(node.least, verdict.least)
    for j in range(minorant.n_free if node.first <= node.last else 0):
        term, forced = term_at(tree, minorant, j), _forced(column_scratch(space)[GAINS, j], verdict)
        decided |= forced != FREE
        if forced != FREE and status[term] == -forced:
            node.last = -1
        elif forced == KEPT:
            node.k = keep_term(space, tree, status, term, node.k)
        elif forced == DROPPED:
            drop_term(tree, status, term, status)
    return decided or node.first > node.last
