"""A node of the search tree, and the two steps that lead to its children.

Some terms are kept, some dropped, and m columns are free. With the kept ones partialled out, a node holds two sides:

    gram      G = X'X and c = X'y,     with `kept_rss`, the RSS when no free column is added
    inverse   H = G⁻¹ and β = Hc,      with `full_rss`, the RSS when all are

Keeping a column eliminates it from the first and deletes it from the second. Dropping it does the reverse.
"""

from typing import Any

import numpy as np

from regselect.compiling.decorators import inline, kernel
from regselect.compiling.relaxation.state import STATE_WIDTH
from regselect.compiling.simd import LANES, View, assign, before, matrix_at, n_packs, only, packs, where

NODE = np.dtype(
    [
        ("address", "i8"),  # of its two sides
        ("width", "i8"),  # of their rows
        ("m", "i8"),
        ("k", "i8"),  # the rank of the kept columns
        ("first", "i8"),  # ranks from `first` to `last` may still hold a model under its ceiling
        ("last", "i8"),
        ("kept_rss", "f8"),
        ("full_rss", "f8"),
        ("unsettled", "i8"),  # whether terms have been decided whose columns are still among the m
        ("stale", "i8"),  # whether the sides must be built again from the factor
        ("rss_floor", "f8"),  # under this, `kept_rss` has lost too many digits
        ("spare_drops", "i8"),  # how many dependent columns can go with the rest surely still dependent
        ("dependent", "i8"),  # whether the free columns are rank deficient
        ("warm", "i8"),  # m when the perspective bound last chose D; 0 if it has left no warm start
        ("gap", "f8"),  # the share of the plain gap, ceiling − full_rss, that it left when last applied
        ("since", "i8"),  # the work that had been done then, or when this node was pushed
    ],
    align=True,
)
Node = Any  # one record of that type

# A side is its matrix, and before it these rows of one number for each free column.
VECTOR = -1  # c or β
DIAGONAL = -2
FLOOR = -3  # under this, a diagonal entry has lost too many digits
COLUMN = -4  # gram only: the problem's column
DEPENDENT = -4  # inverse only: the size of a set of dependent free columns that holds this one; 0 if none does
N_MOVED = 4
SCRATCH, SCRATCH_2, SCRATCH_3 = -5, -6, -7
N_EXTRA = 7

ROWS_PER_BLOCK = 48  # that are updated together, a column of packs at a time


@inline
def gram(node: Node) -> View:
    return matrix_at(node.address + 8 * N_EXTRA * node.width, node.width)


@inline
def inverse(node: Node) -> View:
    return matrix_at(node.address + 8 * (2 * N_EXTRA + node.width) * node.width, node.width)


@inline
def warm_start(node: Node) -> View:
    """After both sides, a row for each free column, from which the perspective bound starts."""
    return matrix_at(node.address + 16 * (N_EXTRA + node.width) * node.width, STATE_WIDTH)


@inline
def footprint(width: int) -> int:
    """The bytes that a node with rows of this width takes."""
    return 8 * (2 * (width + N_EXTRA) + STATE_WIDTH) * width


@inline
def eliminate(side: View, m: int, j: int, out: View) -> bool:
    """Write the Schur complement of entry j to `out`, which may be `side`. Return whether it lost too many digits."""
    reciprocal = 1 / side[DIAGONAL, j]
    step = side[VECTOR, j] * reciprocal
    source, target, pivot = packs(side), packs(out), side[SCRATCH]
    lost = 0
    for p in range(n_packs(m)):
        row = where(before(m, p), source[j, p], 0.0)
        source[SCRATCH, p] = row
        target[VECTOR, p] = source[VECTOR, p] - step * row
        diagonal = source[DIAGONAL, p] - reciprocal * row * row
        target[DIAGONAL, p] = diagonal
        lost |= (diagonal < source[FLOOR, p]) & ~only(j, p)
    for start in range(0, m, ROWS_PER_BLOCK):
        for p in range(n_packs(m)):
            multipliers = reciprocal * source[SCRATCH, p]
            for i in range(start, min(start + ROWS_PER_BLOCK, m)):
                target[i, p] = source[i, p] - pivot[i] * multipliers
    return lost != 0


@inline
def _delete(node: Node, j: int) -> None:
    """Put the last free column in the place of column j, and leave harmless padding behind."""
    last = node.m - 1
    for side in (gram(node), inverse(node)):
        rows = packs(side)
        for p in range(n_packs(node.m)):
            rows[j, p] = rows[last, p]
        p = j // LANES
        lane = only(j, p)
        for i in range(last):
            side[i, j] = side[i, last]
        for i in range(-N_MOVED, 0):
            rows[i, p] = where(lane, side[i, last], rows[i, p])
        p = last // LANES
        lane = only(last, p)
        rows[VECTOR, p] = where(lane, 0.0, rows[VECTOR, p])
        rows[DIAGONAL, p] = where(lane, 1.0, rows[DIAGONAL, p])
        rows[FLOOR, p] = where(lane, 0.0, rows[FLOOR, p])
    if node.warm:
        assign(warm_start(node)[j], 1.0, warm_start(node)[last], STATE_WIDTH)
    node.m = last


@inline
def copy_rows(side: View, start: int, stop: int, m: int, out: View) -> None:
    for i in range(start, stop):
        for p in range(n_packs(m)):
            packs(out)[i, p] = packs(side)[i, p]


@kernel
def keep(node: Node, j: int, child: Node) -> None:
    """Keep free column j. The result goes to `child`, which is the node itself or a copy of its record."""
    m, side = node.m, gram(node)
    if child.address != node.address:
        copy_rows(side, -N_MOVED, DIAGONAL, m, gram(child))
        copy_rows(inverse(node), -N_MOVED, m, m, inverse(child))
        copy_rows(warm_start(node), 0, m if node.warm else 0, STATE_WIDTH, warm_start(child))
    child.kept_rss = node.kept_rss - side[VECTOR, j] ** 2 / side[DIAGONAL, j]
    child.stale = eliminate(side, m, j, gram(child)) or child.kept_rss < node.rss_floor
    child.k = node.k + 1
    _delete(child, j)


@kernel
def drop(node: Node, j: int) -> None:
    """Drop free column j."""
    m, side = node.m, inverse(node)
    if side[DEPENDENT, j]:  # it costs nothing, but may leave others independent
        node.spare_drops -= 1
        node.stale = node.spare_drops < 0
    else:
        node.full_rss += side[VECTOR, j] ** 2 / side[DIAGONAL, j]
        node.stale = eliminate(side, m, j, side)
    _delete(node, j)
