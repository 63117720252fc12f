"""The perspective bound.

Split G = Q + Δ, with Δ diagonal and Q positive semidefinite. For any u let s_j = (c − Qu)_j²/Δ_j. Then

    RSS(S) ≥ hi − u'Qu − Σ_{j in S} s_j          for every set S of free columns

because b'Qb ≥ 2u'Qb − u'Qu, and what remains separates by coordinate. Δ and u only decide how tight the bound is.
"""

import math

import numpy as np

from regselect.compiling.decorators import kernel
from regselect.compiling.simd import (
    LANES,
    View,
    add_multiple,
    assign,
    before,
    count,
    fill,
    n_packs,
    packs,
    total,
    where,
)
from regselect.linear.kernels.build import ROUNDOFF, SPARE_DIGITS
from regselect.linear.kernels.node import (
    ANCHOR,
    DIAGONAL,
    DROPPED,
    FLOOR,
    KEPT,
    SCRATCH,
    SCRATCH_2,
    SCRATCH_3,
    SPLIT,
    VECTOR,
    Node,
    gram,
    inverse,
)
from regselect.linear.kernels.plain import COST, argmax
from regselect.linear.kernels.terms import Terms, average_by_term, decide, term_at

MIXING_PASSES = 4
MOST_SWEEPS = 10


@kernel
def _splits(side: View, m: int, scale: float, work: View) -> bool:
    """Whether G − scale × Δ is positive definite with room for rounding, by trying to factorise it."""
    for i in range(m):
        assign(work[i], 1.0, side[i], m)
        work[i, i] = side[DIAGONAL, i] - scale * side[SPLIT, i] - 2 * side[FLOOR, i] / SPARE_DIGITS
    for i in range(m):
        if not work[i, i] > 0:
            return False
        reciprocal = 1 / work[i, i]
        for later in range(i + 1, m):
            add_multiple(work[later], -work[i, later] * reciprocal, work[i], later, m)
    return True


@kernel
def choose_split(node: Node, price: float, work: View) -> bool:
    """Choose a large Δ, which stays valid in all descendants. False if there is none to speak of.

    G ⪰ Δ says that Δ⁻¹ ⪰ H, and the least such diagonal is the dual of a max-cut relaxation on H. A few passes of the
    mixing method come near it, with one pack v_i for each column. Columns that are nearly worth their price count
    for most, as the bound is weakest on them.
    """
    m, side, h = node.m, gram(node), inverse(node)
    v, norm = packs(work), h[SCRATCH]
    for i in range(m):
        norm[i] = (0.2 + min(h[COST, i] / price, 1.0)) / math.sqrt(h[DIAGONAL, i])
        v[i, 0] = where(1 << i % LANES, norm[i], 0.0)
    for _ in range(MIXING_PASSES):
        for i in range(m):
            v[i, 0] *= 1e-9  # out of its own pull, unless nothing else pulls
            even, odd = (m % 2 * h[i, m - 1]) * v[m - 1, 0], fill(0.0)
            for pair in range(m // 2):
                even += h[i, 2 * pair] * v[2 * pair, 0]
                odd += h[i, 2 * pair + 1] * v[2 * pair + 1, 0]
            pull = even + odd
            strength = math.sqrt(total(pull * pull)) / norm[i]
            v[i, 0] = pull * (1 / strength)
            side[SPLIT, i] = 1 / (h[DIAGONAL, i] + strength)
    shortfall = 0.02
    while shortfall < 100 and not _splits(side, m, 1 / (1 + shortfall), work):
        shortfall *= 2.5
    assign(side[SPLIT], 1 / (1 + shortfall), side[SPLIT], m)
    return shortfall < 100


@kernel
def _relax(node: Node, terms: Terms, price: float, work: View) -> float:
    """Improve u by coordinate descent on the convex relaxation that charges `price` a column.

    Return hi − u'Qu less a margin for rounding, and leave s in the gram side's first scratch row.
    """
    m, side = node.m, gram(node)
    u, delta, diagonal = side[ANCHOR], side[SPLIT], side[DIAGONAL]
    s, gradient, knee, mean = side[SCRATCH], side[SCRATCH_2], side[SCRATCH_3], inverse(node)[SCRATCH]
    assign(gradient, 1.0, side[VECTOR], m)  # c − Gu
    for j in range(m):
        knee[j] = math.sqrt(price * delta[j])
        if u[j] != 0:
            add_multiple(gradient, -u[j], side[j], 0, m)
    for _ in range(MOST_SWEEPS):
        if terms.tied:  # a term's columns share its price in proportion to their s
            for j in range(m):
                s[j] = (gradient[j] + delta[j] * u[j]) ** 2 / delta[j] + 1e-6 * price
            average_by_term(node, terms, s, mean, work)
            for j in range(m):
                knee[j] = math.sqrt(price * delta[j] * s[j] / mean[j])
        moved = 0.0
        for j in range(m):
            pull = gradient[j] + diagonal[j] * u[j]
            best = min(max(abs(pull) - knee[j], 0.0) / (diagonal[j] - delta[j]), abs(pull) / diagonal[j])
            change = math.copysign(best, pull) - u[j]
            if change != 0:
                u[j] += change
                moved += diagonal[j] * change * change
                add_multiple(gradient, -change, side[j], 0, m)
        if moved < price / 100:
            break
    curvature = reach = 0.0
    for j in range(m):
        slope = gradient[j] + delta[j] * u[j]  # c − Qu
        s[j] = slope * slope / delta[j]
        curvature += u[j] * (side[VECTOR, j] - slope)
        reach += (abs(u[j]) + abs(slope) / delta[j]) * math.sqrt(diagonal[j])
    if terms.tied:
        average_by_term(node, terms, s, s, work)
    return node.hi - curvature - 64 * m * ROUNDOFF * (reach * reach + abs(node.hi))


@kernel
def _sort_descending(values: View, m: int, out: View) -> None:
    """Sort m values that are not negative, by counting for each how many are larger."""
    for j in range(m):
        out[j] = -1.0
    for j in range(m):
        place = 0
        for p in range(n_packs(m)):
            place += count((packs(values)[p] > values[j]) & before(m, p))
        out[place] = values[j]
    for j in range(1, m):
        out[j] = out[j - 1] if out[j] < 0 else out[j]  # a tie


@kernel
def tighten(
    node: Node, status: np.ndarray, terms: Terms, ceilings: np.ndarray, price: float, work: View
) -> tuple[int, int]:
    """Narrow the node's ranks by the bound, and decide the terms that it forces.

    Return how many columns that keeps, and how many it drops.
    """
    m, k = node.m, node.k
    bound = _relax(node, terms, price, work)
    if not math.isfinite(bound):
        return 0, 0
    s, ranked = gram(node)[SCRATCH], gram(node)[SCRATCH_2]
    _sort_descending(s, m, ranked)

    # Swapping j out of the r largest costs s_j − s_(r+1), and swapping it in costs s_(r) − s_j.
    first, last = node.last + 1, -1
    most_room, keep_above, drop_below = 0.0, 0.0, math.inf
    for r in range(1, node.last - k + 1):
        bound -= ranked[r - 1]
        room = ceilings[k + r] - bound
        if k + r >= node.first and room > 0:
            first, last, most_room = min(first, k + r), k + r, max(most_room, room)
            keep_above = max(keep_above, ranked[r] + room if r < m else 0.0)
            drop_below = min(drop_below, ranked[r - 1] - room)
    node.first, node.last = first, last
    if first > last:
        return 0, 0
    node.eager = most_room < (ceilings[first] - node.lo) / 2
    kept = dropped = 0
    for j in range(m):
        if s[j] > keep_above or s[j] < drop_below:
            kept, dropped = kept + (s[j] > keep_above), dropped + (s[j] < drop_below)
            if not decide(status, terms, term_at(node, terms, j), KEPT if s[j] > keep_above else DROPPED):
                node.last = -1
    return kept, dropped


@kernel
def most_relied_on(node: Node) -> int:
    """The column with the largest u_j²Q_jj, whose loss would raise the bound most."""
    side = packs(gram(node))
    for p in range(n_packs(node.m)):
        reliance = side[ANCHOR, p] * side[ANCHOR, p] * (side[DIAGONAL, p] - side[SPLIT, p])
        side[SCRATCH, p] = where(before(node.m, p), reliance, 0.0)
    return argmax(gram(node)[SCRATCH], node.m)
