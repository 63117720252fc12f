"""Build a node from the triangular factor, so that all later rounding errs on the safe side.

Cholesky's elimination in floating point is exact for a matrix that differs from its input by less than ε times the
diagonal, in the semidefinite order. So we shrink the diagonal of [[G, c], [c', kept_rss]] by that much, and swell that
of H. Whatever is then computed from either side is a lower bound on the true RSS.
"""

import math
from typing import NamedTuple

import numpy as np

from regselect.compiling.decorators import kernel
from regselect.compiling.simd import LANES, View, add_multiple, assign, clear, dot, n_packs, numbers
from regselect.limits import ALIAS_TOLERANCE
from regselect.linear.kernels.householder import Columns, gather, triangularise
from regselect.linear.kernels.node import (
    COLUMN,
    DEPENDENT,
    DIAGONAL,
    FLOOR,
    N_EXTRA,
    VECTOR,
    Node,
    gram,
    inverse,
)
from regselect.search.explorer import FREE, KEPT

ROUNDOFF = 2.0**-53
SPARE_DIGITS = 1e3  # a node is built again when a diagonal entry comes within this factor of its margin
SIZE, NOISE, DRAWN_ON = 0, 1, 2  # for each column, while the sets of dependent columns are found


@kernel
def _products(vectors: View, m: int, y: np.ndarray, start: int, stop: int, shift: float, side: View) -> None:
    """Fill a side with the inner products of m vectors and y, and multiply its diagonal by 1 + shift."""
    for i in range(-N_EXTRA, m):
        clear(side[i], 0, LANES * n_packs(m))
    for i in range(LANES * n_packs(m)):
        side[DIAGONAL, i] = 1.0
    for i in range(m):
        low, high = start, stop
        while low < high and vectors[i, low] == 0:
            low += 1
        while low < high and vectors[i, high - 1] == 0:
            high -= 1
        for j in range(i, m):
            side[i, j] = side[j, i] = dot(vectors[i], vectors[j], low, high)
        side[VECTOR, i] = dot(vectors[i], y, low, high)
        side[FLOOR, i] = max(SPARE_DIGITS * abs(shift) * side[i, i], 4 * ALIAS_TOLERANCE**2)
        side[i, i] = side[DIAGONAL, i] = (1 + shift) * side[i, i]


@kernel
def _coefficients(work: Columns, n: int, out: np.ndarray) -> tuple[float, float]:
    """Fit the response on n triangularised vectors. Return Σ|b|, and 1 over the least of the pivots."""
    vectors, heights = work
    rest, size, condition = vectors[n + 1], 0.0, 1.0
    assign(rest, 1.0, vectors[n], len(rest))
    for i in range(n - 1, -1, -1):
        axis, out[i] = heights[i - 1] if i else 0, 0.0
        if heights[i] > axis:
            out[i] = rest[axis] / vectors[i, axis]
            add_multiple(rest, -out[i], vectors[i], 0, heights[i])
            size, condition = size + abs(out[i]), max(condition, 1 / abs(vectors[i, axis]))
    return size, condition


@kernel
def _dual_basis(vectors: View, heights: np.ndarray, m: int, k: int, rank: int, duals: View, circuits: View) -> float:
    """The rows of R⁻¹, by back substitution, and their joint length.

    A column that others span gets a row of zeros, and the SIZE of the largest circuit that is found to hold it.
    """
    trace = 0.0
    for i in range(m - 1, -1, -1):
        axis = heights[i - 1] if i else k
        clear(duals[i], 0, LANES * n_packs(rank))
        if heights[i] > axis:
            duals[i, axis] = 1.0
            for later in range(i + 1, m):
                add_multiple(duals[i], -vectors[later, axis], duals[later], heights[later - 1], rank)
            assign(duals[i], 1 / vectors[i, axis], duals[i], rank)
        squared = dot(duals[i], duals[i], k, rank)
        trace += squared
        circuits[SIZE, i], circuits[NOISE, i] = 0.0, (1e-3 * ALIAS_TOLERANCE) ** 2 * squared
    # Column i is spanned too if an aliased column j draws on it by more than noise, for j could take its place.
    for j in range(m):
        if circuits[NOISE, j] == 0:
            size = 1.0
            for i in range(j):
                draw = dot(duals[i], vectors[j], k, rank) if circuits[NOISE, i] else 0.0
                circuits[DRAWN_ON, i] = 1.0 if draw * draw > circuits[NOISE, i] else 0.0
                size += circuits[DRAWN_ON, i]
            for i in range(j):
                circuits[SIZE, i] = max(circuits[SIZE, i], size * circuits[DRAWN_ON, i])
            circuits[SIZE, j] = size
    for i in range(m):
        clear(duals[i], 0, rank if circuits[SIZE, i] else 0)
    return math.sqrt(trace)


class Workspace(NamedTuple):
    """What nodes are built from, and the room to do it in."""

    source: Columns  # the free columns of the problem, then the response
    n_rows: int  # how many of them could be independent, at most
    work: Columns
    duals: np.ndarray
    columns: np.ndarray
    coefs: np.ndarray
    circuits: np.ndarray  # the rows SIZE, NOISE and DRAWN_ON


@kernel
def build(node: Node, status: np.ndarray, term_of: np.ndarray, ceilings: np.ndarray, space: Workspace) -> None:
    """Fill a node from the status of its terms."""
    source, n_rows, work, duals, columns, coefs, circuits = space
    vectors, heights = work
    length = vectors.shape[1]
    n_kept = gather(source, term_of, status, KEPT, work, 0)
    n = gather(source, term_of, status, FREE, work, n_kept)
    rank = triangularise(work, n, np.int64(1))
    k = heights[n_kept - 1] if n_kept else 0
    size, condition = _coefficients(work, n, coefs)

    # Partial out the kept columns. A free one that they span can add nothing, and leaves the node.
    m, at = 0, n_kept
    for column in range(len(term_of)):
        if status[term_of[column]] == FREE:
            clear(vectors[at], 0, k)
            if dot(vectors[at], vectors[at], k, rank) > ALIAS_TOLERANCE**2:
                assign(vectors[m], 1.0, vectors[at], length)
                heights[m], columns[m], coefs[m] = heights[at], column, coefs[at]
                m += 1
            at += 1
    y, residual = vectors[n], vectors[n + 1]
    clear(y, 0, k)
    assign(residual, 1.0, y, length)
    clear(residual, 0, rank)
    kept_rss, full_rss = dot(y, y, k, length), dot(residual, residual, rank, length)

    node.m, node.k, node.width = m, k, LANES * max(n_packs(m), 1)
    epsilon = 2 * (rank - k + 4) * (rank - k + n_packs(length) + 8) * ROUNDOFF
    condition += _dual_basis(numbers(vectors), heights, m, k, rank, numbers(duals), numbers(circuits))
    _products(numbers(vectors), m, y, k, rank, -epsilon, gram(node))
    _products(numbers(duals), m, y, k, rank, epsilon, inverse(node))
    for i in range(m):
        gram(node)[COLUMN, i] = columns[i]
        if inverse(node)[DIAGONAL, i] == 0:
            inverse(node)[DIAGONAL, i] = inverse(node)[i, i] = 1.0
            inverse(node)[DEPENDENT, i] = circuits[SIZE, i]
        else:
            inverse(node)[VECTOR, i] = coefs[i]  # more accurate than R⁻¹ times y

    # Reflections and back substitution move a model's √RSS by a few roundoffs of y and of its coefficients. Under the
    # ceiling, those are within condition × √ceiling of the full model's.
    ceiling = 0.0
    for open_rank in range(node.first, node.last + 1):
        ceiling = max(ceiling, ceilings[open_rank])
    whole = source.vectors[len(term_of)]
    reach = math.sqrt(min(kept_rss, ceiling))
    drift = 2 * (n + 4) * ROUNDOFF * (math.sqrt(dot(whole, whole, 0, length)) + size + condition * reach)
    margin = epsilon * kept_rss + drift * (2 * reach + drift)
    node.kept_rss, node.full_rss = kept_rss - margin, full_rss - margin
    node.rss_floor = 1e-4 * kept_rss if epsilon * kept_rss > 1e-7 * full_rss else -math.inf
    node.dependent, node.spare_drops = rank - k < m, m - (n_rows - k)
    node.stale = node.warm = 0
