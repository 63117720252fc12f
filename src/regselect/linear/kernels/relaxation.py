"""Choose D and ν for a node's perspective bound, from a relaxation that charges `price` for each column.

Only one thing here bears on exactness: that D − H is positive semidefinite, which `majorise` ensures.
"""

import math

import numpy as np

from regselect.compiling.decorators import inline, kernel
from regselect.compiling.relaxation.diagonal import majorise, start_afresh
from regselect.compiling.relaxation.minimum import converge, descend
from regselect.compiling.relaxation.state import COEFFICIENT, DELTA, MAJORANT, THRESHOLD
from regselect.compiling.simd import View, assign, subtract_rows
from regselect.linear.kernels.node import (
    DEPENDENT,
    SCRATCH,
    SCRATCH_2,
    SCRATCH_3,
    VECTOR,
    Node,
    gram,
    inverse,
    warm_start,
)
from regselect.linear.kernels.terms import average_by_term
from regselect.search.problem import Terms

GRADIENT = SCRATCH  # the row of the gram side that holds ν
PASSES = 3  # of the mixing method


@kernel
def choose_diagonal(node: Node, price: float, factor: View) -> int:
    """Choose a small D ⪰ H, and return the work that took."""
    m, side, start = node.m, inverse(node), warm_start(node)
    for j in range(0 if node.warm else m):
        start_afresh(start, j, side[j, j], side[VECTOR, j])
        start[j, COEFFICIENT] = 0.0
    passes, node.warm = PASSES if node.warm else 2 * PASSES, m
    return majorise(side, m, price, passes, start, gram(node)[SCRATCH_2], gram(node)[SCRATCH_3], factor)


@kernel
def relax(node: Node, terms: Terms, price: float, rough: bool, scratch: View, slots: np.ndarray) -> int:
    """Improve u, if `rough` by descent alone. Leave ν in the gram side, and return the work that took."""
    m, side, start = node.m, gram(node), warm_start(node)
    nu, shares, means = side[GRADIENT], side[SCRATCH_2], side[SCRATCH_3]
    assign(nu, 1.0, side[VECTOR], m)
    for j in range(m):
        start[j, DELTA] = 0.0 if inverse(node)[DEPENDENT, j] else 1 / start[j, MAJORANT]
        shares[j] = start[j, COEFFICIENT]
        start[j, THRESHOLD] = math.sqrt(price * start[j, DELTA])
    subtract_rows(nu, shares, side, m, 0, m)
    work = 0
    for _ in range(4 if terms.tied else 2):
        if terms.tied:  # a term's columns share its price in proportion to their s
            for j in range(m):
                shares[j] = (nu[j] + start[j, DELTA] * start[j, COEFFICIENT]) ** 2 / start[j, DELTA] + 1e-6 * price
            average_by_term(node, terms, shares, means, scratch)
            for j in range(m):
                start[j, THRESHOLD] = math.sqrt(price * start[j, DELTA] * (shares[j] / means[j]))
        work += descend(side, m, start, nu)
    return work if rough else work + converge(side, m, start, nu, (shares, means, scratch, slots))


@inline
def most_relied_on(node: Node) -> int:
    """The column to branch on. Dropping it raises the bound by up to u_j²(G_jj − Δ_j), and keeping it with 1 − z_j."""
    best, most = 0, 0.0
    for j in range(node.m):
        column = warm_start(node)[j]
        z = min(abs(column[COEFFICIENT]) * column[DELTA] / column[THRESHOLD], 1.0)
        reliance = column[COEFFICIENT] ** 2 * (gram(node)[j, j] - column[DELTA]) * (2 - z)
        if reliance > most:
            best, most = j, reliance
    return best
