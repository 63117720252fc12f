"""Close a shallow subtree without making its nodes.

Nearly all nodes are within a few columns of the largest open rank, and nearly none of them holds a model that matters.
This takes the same branches as the tree with the plain bound, but deletes and copies nothing: a decided column gets an
infinite diagonal, and of H only β, the diagonal and the Cholesky rows of the dropped columns are kept. It gives up as
soon as a model may be under its ceiling, and the tree then takes over.
"""

import math

import numpy as np

from regselect.compiling.decorators import inline, kernel
from regselect.compiling.simd import LANES, View, assign, before, matrix_at, n_packs, only, packs, where
from regselect.linear.kernels.node import DIAGONAL, FLOOR, N_EXTRA, VECTOR, Node, eliminate, gram, inverse
from regselect.linear.kernels.plain import argmax, first_rank_with, narrow

MOST_ROOM = 6  # the columns that such a subtree may add
MOST_COLUMNS = 128
MOST_WORK = 3_000_000  # as it cannot be interrupted

# Each level has a gram side, and before it these rows.
BETA, INVERSE_DIAGONAL, COSTS, STATE = -N_EXTRA - 1, -N_EXTRA - 2, -N_EXTRA - 3, -N_EXTRA - 4
KEPT_RSS, FULL_RSS, FIRST, LAST, N_DROPPED, BRANCH = range(6)  # in the row STATE


def spare_bytes(width: int) -> int:
    """The memory that `exhaust` needs for nodes of this width."""
    width = min(width, MOST_COLUMNS)
    return 8 * (MOST_ROOM - 2) * (width - STATE) * width


@inline
def _exclude(side: View, row: int, j: int) -> None:
    packs(side)[row, j // LANES] = where(only(j, j // LANES), np.inf, packs(side)[row, j // LANES])


@kernel
def exhaust(node: Node, ceilings: np.ndarray, spare: int, factor: View) -> tuple[bool, int]:
    """Whether a node with independent columns has no model under its ceiling, and the work that took to tell.

    `spare` is the address of `spare_bytes`, and `factor` is scratch.
    """
    m, h, width = node.m, inverse(node), LANES * n_packs(node.m)
    stride, level, work = 8 * (width - STATE) * width, 0, 0
    own = matrix_at(spare - 8 * STATE * width, width)
    assign(own[DIAGONAL], 1.0, gram(node)[DIAGONAL], m)  # to restore it
    assign(own[BETA], 1.0, h[VECTOR], m)
    assign(own[INVERSE_DIAGONAL], 1.0, h[DIAGONAL], m)
    state = own[STATE]
    state[KEPT_RSS], state[FULL_RSS], state[FIRST], state[LAST] = node.kept_rss, node.full_rss, node.first, node.last
    state[N_DROPPED], state[BRANCH] = 0.0, -1.0
    while level >= 0 and work < MOST_WORK:
        own = matrix_at(spare + level * stride - 8 * STATE * width, width)
        side, state, rows, k = own if level else gram(node), own[STATE], packs(own), node.k + level
        j, n = int(state[BRANCH]), int(state[N_DROPPED])
        if j >= 0:  # the models with j are done, so drop it
            scale = 1 / math.sqrt(own[INVERSE_DIAGONAL, j])
            step = scale * own[BETA, j]
            for p in range(n_packs(m)):
                row = packs(h)[j, p]
                for earlier in range(n):
                    row -= factor[earlier, j] * packs(factor)[earlier, p]
                row = where(before(m, p), scale * row, 0.0)
                packs(factor)[n, p] = row
                rows[BETA, p] -= step * row
                rows[INVERSE_DIAGONAL, p] -= row * row
            _exclude(own, INVERSE_DIAGONAL, j)
            _exclude(side, DIAGONAL, j)
            state[FULL_RSS], state[N_DROPPED] = state[FULL_RSS] + step * step, n + 1
        for p in range(n_packs(m)):
            rows[COSTS, p] = rows[BETA, p] * rows[BETA, p] / rows[INVERSE_DIAGONAL, p]
        first, last = narrow(own[COSTS], m, k, state[FULL_RSS], ceilings, int(state[FIRST]), int(state[LAST]))
        work += 80 + 3 * m
        if first > last:
            level -= 1
            continue

        j = argmax(own[COSTS], m)
        state[FIRST], state[LAST], state[BRANCH] = first, last, j
        first = first_rank_with(side, m, j, k, state[KEPT_RSS], first, last, ceilings)
        work += m * n_packs(m)
        if first <= min(last, k + 3) or not own[COSTS, j] > 0:
            break
        if first <= last:
            level += 1
            child = matrix_at(spare + level * stride - 8 * STATE * width, width)
            assign(child[FLOOR], 1.0, side[FLOOR], m)
            assign(child[BETA], 1.0, own[BETA], m)
            assign(child[INVERSE_DIAGONAL], 1.0, own[INVERSE_DIAGONAL], m)
            assign(child[STATE], 1.0, state, 1)
            child[STATE, KEPT_RSS] -= side[VECTOR, j] ** 2 / side[DIAGONAL, j]
            child[STATE, FIRST], child[STATE, BRANCH] = first, -1.0
            work += 40 + m * n_packs(m)
            if eliminate(side, m, j, child) or child[STATE, KEPT_RSS] < node.rss_floor:
                break
            _exclude(child, INVERSE_DIAGONAL, j)
            _exclude(child, DIAGONAL, j)
    assign(gram(node)[DIAGONAL], 1.0, matrix_at(spare - 8 * STATE * width, width)[DIAGONAL], m)
    return level < 0, work
