"""The plain bound, and a look at each child of a node before it is made."""

import numpy as np

from regselect.compiling.decorators import inline, kernel
from regselect.compiling.simd import (
    LANES,
    View,
    before,
    count,
    fill,
    first_lane,
    larger,
    largest,
    n_packs,
    only,
    packs,
    where,
)
from regselect.linear.kernels.node import DIAGONAL, SCRATCH, SCRATCH_2, SCRATCH_3, VECTOR, Node, inverse

COST = SCRATCH_2  # the row of the inverse side that holds each d_j


@inline
def drop_costs(node: Node) -> None:
    """d_j = β_j²/H_jj, the rise in RSS when column j alone is dropped."""
    side = packs(inverse(node))
    for p in range(n_packs(node.m)):
        side[COST, p] = side[VECTOR, p] * side[VECTOR, p] / side[DIAGONAL, p]


@inline
def argmax(values: View, m: int) -> int:
    """Where the largest of m values is. Neither they nor the padding may be negative."""
    best = fill(0.0)
    for p in range(n_packs(m)):
        best = larger(packs(values)[p], best)
    top, index = largest(best), 0
    for p in range(n_packs(m)):
        bits = (packs(values)[p] >= top) & before(m, p)
        index = p * LANES + first_lane(bits) if bits else index
    return index


@inline
def _refuted(costs: View, m: int, slack: float, r: int) -> bool:
    """Whether more than r columns each cost more to drop than the slack allows.

    Each of them adds one to the rank of any model, because a column that others span is given no cost.
    """
    needed = 0
    for p in range(n_packs(m)):
        needed += count(packs(costs)[p] >= slack)
    return slack <= 0 or needed > r


@inline
def narrow(
    costs: View, m: int, k: int, full_rss: float, ceilings: np.ndarray, first: int, last: int
) -> tuple[int, int]:
    """Trim the ranks at which full_rss + the (r + 1)th largest cost reaches the ceiling, with r columns to add."""
    while first <= last and _refuted(costs, m, ceilings[last] - full_rss, last - k):
        last -= 1
    while first < last and _refuted(costs, m, ceilings[first] - full_rss, first - k):
        first += 1
    return first, last


@inline
def ranks_without(node: Node, j: int, cost: float, ceilings: np.ndarray) -> tuple[int, int]:
    """The ranks that stay open if column j is dropped, in O(m). That raises the RSS by `cost` at least."""
    m, side = node.m, inverse(node)
    rows = packs(side)
    reciprocal = 1 / side[DIAGONAL, j]
    step = side[VECTOR, j] * reciprocal
    own = step * side[VECTOR, j]
    for p in range(n_packs(m)):
        beta = rows[VECTOR, p] - step * rows[j, p]
        diagonal = rows[DIAGONAL, p] - reciprocal * rows[j, p] * rows[j, p]
        rows[SCRATCH, p] = where(before(m, p) & ~only(j, p), beta * beta / diagonal, 0.0)
    last = min(node.last, node.k + m - 1)
    while last >= node.first and ceilings[last] <= node.full_rss + cost:
        last -= 1
    return narrow(side[SCRATCH], m, node.k, node.full_rss + own, ceilings, node.first, last)


@kernel
def _may_gain(side: View, m: int, j: int, gain: float, pairs: bool) -> bool:
    """Whether, once j is kept, one more column or a pair of them may lower the RSS by `gain`.

    A set does so just if G − cc'/gain is not positive definite on it.
    """
    rows = packs(side)
    reciprocal = 1 / side[DIAGONAL, j]
    step, share = side[VECTOR, j] * reciprocal, 1 / gain
    found = 0
    for p in range(n_packs(m)):
        c = rows[VECTOR, p] - step * rows[j, p]
        diagonal = rows[DIAGONAL, p] - reciprocal * rows[j, p] * rows[j, p] - share * c * c
        diagonal = where(before(m, p) & ~only(j, p), diagonal, np.inf)
        rows[SCRATCH_2, p], rows[SCRATCH_3, p] = c, diagonal
        found |= diagonal <= 0.0
    if found or not pairs:
        return found != 0
    excess = fill(-1.0)  # of a squared entry over the product of its two diagonal entries
    for p in range(n_packs(m)):
        multipliers, shares, diagonal = reciprocal * rows[j, p], share * rows[SCRATCH_2, p], rows[SCRATCH_3, p]
        for i in range(p * LANES + 1, m):
            entries = rows[i, p] - side[j, i] * multipliers - side[SCRATCH_2, i] * shares
            if i < (p + 1) * LANES:
                entries = where(before(i, p), entries, 0.0)
            excess = larger(entries * entries - side[SCRATCH_3, i] * diagonal, excess)
    return largest(excess) >= 0


@inline
def first_rank_with(side: View, m: int, j: int, k: int, rss: float, first: int, last: int, ceilings: np.ndarray) -> int:
    """The first rank that stays open if column j joins k others. Up to two further columns are tried in every way."""
    rss -= side[VECTOR, j] ** 2 / side[DIAGONAL, j]
    rank = max(first, k + 1)
    while rank <= min(last, k + 3) and rss >= ceilings[rank]:
        if rank > k + 1 and _may_gain(side, m, j, rss - ceilings[rank], rank == k + 3):
            break
        rank += 1
    return rank
