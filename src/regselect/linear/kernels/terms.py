"""Terms that span several columns or require each other. Nodes work on columns; these kernels keep them in step."""

import numpy as np

from regselect.compiling.decorators import inline, kernel
from regselect.compiling.simd import View, add_multiple, n_packs
from regselect.linear.kernels.node import (
    COLUMN,
    DEPENDENT,
    DIAGONAL,
    VECTOR,
    Node,
    drop,
    gram,
    inverse,
    keep,
)
from regselect.search.explorer import FREE, KEPT
from regselect.search.problem import Terms


@inline
def term_at(node: Node, terms: Terms, j: int) -> int:
    return terms.of_column[int(gram(node)[COLUMN, j])]


@inline
def needs(terms: Terms, t: int, s: int) -> bool:
    return terms.needs[t, s] if len(terms.needs) else t == s


@inline
def decide(status: np.ndarray, terms: Terms, term: int, verdict: int) -> bool:
    """Keep a term with all that it needs, or drop it with all that need it. False if that contradicts the status."""
    consistent = status[term] != -verdict
    status[term] = verdict
    for other in range(len(terms.needs)):
        if terms.needs[term, other] if verdict == KEPT else terms.needs[other, term]:
            consistent &= status[other] != -verdict
            status[other] = verdict
    return consistent


@kernel
def settle(node: Node, status: np.ndarray, terms: Terms) -> int:
    """Keep and drop the free columns whose terms have been decided. Return the work that took."""
    m, node.unsettled = node.m, 0
    for j in range(m - 1, -1, -1):
        verdict = status[term_at(node, terms, j)]
        if verdict != FREE and not node.stale:
            if verdict == KEPT:
                keep(node, j, node)
            else:
                drop(node, j)
    return (m - node.m) * (30 + m * n_packs(m))


@kernel
def joint_costs(node: Node, terms: Terms, costs: View, block: View, places: np.ndarray) -> int:
    """Raise each column's drop cost to β'H⁻¹β over all the columns that would go with it.

    Return the work that took. `block` and `places` are scratch.
    """
    side, m, work = inverse(node), node.m, 0
    for j in range(m):
        costs[j] = -1.0 if terms.joint[term_at(node, terms, j)] else costs[j]
    for j in range(m):
        if costs[j] >= 0:
            continue
        term, size = term_at(node, terms, j), 0
        for i in range(m):
            if side[VECTOR, i] != 0 and needs(terms, term_at(node, terms, i), term):
                places[size] = i
                size += 1
        for a in range(size):
            for b in range(size):
                block[a, b] = side[places[a], places[b]]
            block[a, a], block[a, size] = side[DIAGONAL, places[a]], side[VECTOR, places[a]]
        cost = 0.0
        for a in range(size):
            reciprocal = 1 / block[a, a]
            cost += block[a, size] ** 2 * reciprocal
            for b in range(a + 1, size):
                add_multiple(block[b], -block[a, b] * reciprocal, block[a], b, size + 1)
        for i in range(j, m):
            if term_at(node, terms, i) == term:  # the plain bound takes a column with a cost to add to the rank
                costs[i] = 0.0 if side[DEPENDENT, i] else cost
        work += 4 * m + size * size * (3 + size // 24)
    return work


@kernel
def average_by_term(node: Node, terms: Terms, values: View, out: View, sums: View) -> None:
    """Give each column the mean of `values` over its term. `sums` is scratch."""
    for j in range(node.m):
        term = term_at(node, terms, j)
        sums[term, 0] = sums[term, 1] = 0.0
    for j in range(node.m):
        term = term_at(node, terms, j)
        sums[term, 0] += values[j]
        sums[term, 1] += 1.0
    for j in range(node.m):
        term = term_at(node, terms, j)
        out[j] = sums[term, 0] / sums[term, 1]
