"""The perspective bound.

Take a diagonal D for which P = D − H is positive semidefinite, and any vector ν. Let s_j = (β + Pν)_j²/D_j. Then

    RSS ≥ full_rss − ν'Pν + Σ s_j          with the sum over the free columns that a model drops

because dropping them costs the most that 2μ'β − μ'Hμ can be with μ zero elsewhere, μ'Pμ ≥ 2μ'Pν − ν'Pν, and what
remains separates by coordinate. D and ν only decide how tight the bound is; `relaxation` chooses them.
"""

import math

import numpy as np

from regselect.compiling.decorators import inline, kernel
from regselect.compiling.relaxation.state import MAJORANT, PULL
from regselect.compiling.simd import View, before, count, n_packs, packs, subtract_rows
from regselect.linear.kernels.build import ROUNDOFF
from regselect.linear.kernels.node import DEPENDENT, SCRATCH_2, SCRATCH_3, VECTOR, Node, gram, inverse, warm_start
from regselect.linear.kernels.relaxation import GRADIENT
from regselect.linear.kernels.terms import average_by_term, decide, term_at
from regselect.search.explorer import DROPPED, KEPT
from regselect.search.problem import Terms


@inline
def _separate(node: Node, s: View) -> float:
    """Fill s and return full_rss − ν'Pν, both less a margin for rounding."""
    m, side, start = node.m, inverse(node), warm_start(node)
    nu, d = gram(node)[GRADIENT], side[SCRATCH_3]
    for j in range(m):
        nu[j], s[j], d[j] = 0.0 if side[DEPENDENT, j] else nu[j], side[VECTOR, j], start[j, MAJORANT]
    subtract_rows(s, nu, side, m, 0, m)  # β − Hν
    curvature = reach = 0.0
    for j in range(m):
        start[j, PULL] = s[j] + side[j, j] * nu[j]
        s[j] += d[j] * nu[j]
        curvature += nu[j] * (s[j] - side[VECTOR, j])
        reach += abs(nu[j]) * math.sqrt(d[j])
    error, size = 16 * (m + 4) * ROUNDOFF, abs(node.full_rss) + reach * reach
    for j in range(m):
        size += abs(nu[j] * side[VECTOR, j])
        s[j] = max((1 - error) * abs(s[j]) / math.sqrt(d[j]) - error * reach, 0.0) ** 2
    return node.full_rss - curvature - error * size


@inline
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
def tighten(node: Node, status: np.ndarray, terms: Terms, ceilings: np.ndarray, work: View) -> tuple[int, int]:
    """Narrow the node's ranks by the bound, and decide the terms that it forces.

    Return how many columns that keeps, and how many it drops.
    """
    m, k = node.m, node.k
    s, ranked = gram(node)[SCRATCH_2], gram(node)[SCRATCH_3]
    bound = _separate(node, s)
    if not math.isfinite(bound):
        node.warm, node.gap = 0, 1.0
        return 0, 0
    if terms.tied:
        average_by_term(node, terms, s, s, work)
    _sort_descending(s, m, ranked)

    # At best a model has the r largest. Swapping j out of them costs s_j − s_(r+1), and swapping it in s_(r) − s_j.
    first, last, most_slack, keep_above, drop_below = 0, -1, 0.0, 0.0, math.inf
    for r in range(m, node.first - k - 1, -1):
        if k + r <= node.last and bound < ceilings[k + r]:
            first, last, slack = k + r, max(last, k + r), ceilings[k + r] - bound
            most_slack = max(most_slack, slack)
            keep_above = max(keep_above, ranked[r] + slack if r < m else 0.0)
            drop_below = min(drop_below, ranked[r - 1] - slack)
        bound += ranked[r - 1]
    node.first, node.last = first, last
    node.gap = most_slack / (ceilings[first] - node.full_rss)
    kept = dropped = 0
    for j in range(m if first <= last else 0):
        if s[j] > keep_above or s[j] < drop_below:
            kept, dropped = kept + (s[j] > keep_above), dropped + (s[j] < drop_below)
            if not decide(status, terms, term_at(node, terms, j), KEPT if s[j] > keep_above else DROPPED):
                node.last = -1
    return kept, dropped
