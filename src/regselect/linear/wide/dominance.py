"""Show by diagonal dominance that no r columns lower the RSS by a given gain.

Scale the free columns and the response to unit length, with the kept columns partialled out. A set S with coefficients
b and gain g has (G − cc'/g) b = 0 on S. Call the column i with the largest |b_i| its leader. In the row of i, the other
entries of S must then sum, in absolute value, to at least the diagonal. If the r − 1 largest of the whole row do not,
i leads no such set. Otherwise S holds one of the largest, so each in turn is partialled out, and the row is tested
again with one column fewer. A step takes O(m), as it needs only that row.
"""

import math
from typing import NamedTuple

import numpy as np

from regselect.compiling.decorators import entry, inline, kernel
from regselect.compiling.simd import LANES, View, fill, first_lane, larger, n_packs, numbers, packs, where

# At each depth of the search there are these rows, of one number for each column.
LEADER = 0  # the leader's row of G
VECTOR = 1  # c
DIAGONAL = 2
RATIO = 3  # the most that an entry of the leader's row can be, as a share of its diagonal; −1 if the column is not free
FACTOR = 4  # the Cholesky row of the column that is partialled out next
N_ROWS = 5


class Partialled(NamedTuple):
    """The free columns of a node. All rows are whole packs."""

    gram: np.ndarray  # X'X of the whole problem
    projections: np.ndarray  # Q'X, for an orthonormal basis Q of the kept columns
    scales: np.ndarray  # 1 over each column's remaining length; 0 if it is not free
    c: np.ndarray  # the correlations with the residual
    error: float  # a bound on the rounding in any correlation


class Scratch(NamedTuple):
    rows: np.ndarray  # N_ROWS for each depth
    gains: np.ndarray  # what is still to be gained, at each depth
    errors: np.ndarray
    largest: np.ndarray


@kernel
def _row(node: Partialled, rows: View, depth: int, j: int, multiple: float, out: View) -> None:
    """Write a multiple of row j of G, with the kept columns and `depth` more partialled out."""
    projections, scale = numbers(node.projections), node.scales[j]
    for p in range(n_packs(len(node.c))):
        entries = packs(node.gram)[j, p]
        for kept in range(len(node.projections)):
            entries -= projections[kept, j] * packs(projections)[kept, p]
        entries *= scale * packs(node.scales)[p]
        for earlier in range(depth):
            entries -= rows[N_ROWS * earlier + FACTOR, j] * packs(rows)[N_ROWS * earlier + FACTOR, p]
        packs(out)[p] = multiple * entries


@inline
def _slack(gain: float, rest: float, error: float, room: int) -> float:
    """A bound on the rounding in the diagonal and `room` other entries of a row of G − cc'/gain."""
    return 4 * (room + 1) * error * (1 + math.sqrt(gain + rest) / gain) ** 2


@kernel
def _ratios(rows: View, at: int, m: int, leader: int, gain: float, rest: float, slack: float, least: float) -> None:
    """Fill RATIO, for the columns whose ratio one level up is at least `least`.

    The true gain lies between `gain` and `gain + rest`, a perfect fit, and each ratio is largest at one of those ends.
    """
    c, diagonal, source = rows[at + VECTOR, leader], rows[at + DIAGONAL, leader] - slack, packs(rows)
    low, high = c / gain, c / (gain + rest)
    over_low, over_high = 1 / (diagonal - low * c), 1 / (diagonal - high * c)
    for p in range(n_packs(m)):
        first = (source[at + LEADER, p] - low * source[at + VECTOR, p]) * over_low
        second = (source[at + LEADER, p] - high * source[at + VECTOR, p]) * over_high
        ratio = larger(larger(first, 0.0 - first), larger(second, 0.0 - second))
        source[at + RATIO, p] = where(source[max(at - N_ROWS, 0) + RATIO, p] >= least, ratio, -1.0)


@kernel
def _find_largest(values: View, m: int, n: int, largest: np.ndarray) -> int:
    """Put the n largest values in order, padded with zeros, and return where the largest is."""
    index = 0
    for place in range(n):
        largest[place] = 0.0
    for p in range(n_packs(m)):
        lanes = packs(values)[p] > largest[n - 1]
        while lanes:
            j, place = p * LANES + first_lane(lanes), n - 1
            lanes &= lanes - 1
            if values[j] > largest[place]:
                while place and values[j] > largest[place - 1]:
                    largest[place] = largest[place - 1]
                    place -= 1
                largest[place], index = values[j], index if place else j
    return index


@kernel
def _clear(node: Partialled, scratch: Scratch, leader: int, r: int, gain: float, most_steps: int) -> int:
    """Show that a column leads no set of at most r with this gain. Return the steps that took, negated on failure."""
    rows, gains, errors, largest = numbers(scratch.rows), scratch.gains, scratch.errors, scratch.largest
    m, rest, source = len(node.c), 1 - gain, packs(scratch.rows)
    slack = _slack(gain, rest, node.error, r - 1)
    if not node.c[leader] ** 2 / gain + slack < 1:
        return -1
    if r == 1:
        return 0
    for p in range(n_packs(m)):
        source[VECTOR, p], source[RATIO, p] = packs(node.c)[p], packs(node.scales)[p]
        source[DIAGONAL, p] = fill(1.0)
    rows[RATIO, leader], gains[0], errors[0] = 0.0, gain, node.error
    _row(node, rows, 0, leader, 1.0, rows[LEADER])
    _ratios(rows, 0, m, leader, gain, rest, slack, 1e-300)

    depth, steps = 0, 1
    while depth >= 0:
        at, room = N_ROWS * depth, r - 1 - depth
        j, reach = _find_largest(rows[at + RATIO], m, room, largest), 0.0
        for place in range(room):
            reach += largest[place]
        if reach < 1:
            depth -= 1
            continue
        rows[at + RATIO, j], steps = -1.0, steps + 1
        scale = 1 / math.sqrt(rows[at + DIAGONAL, j])
        overlap, step = scale * rows[at + LEADER, j], scale * rows[at + VECTOR, j]
        left, error = gains[depth] - step * step, errors[depth] * (1 + scale) ** 2
        slack = _slack(left, rest, error, room - 1)
        explained = overlap * overlap + (rows[at + VECTOR, leader] - step * overlap) ** 2 / left
        if steps > most_steps or not (left > 0 and explained + slack < rows[at + DIAGONAL, leader]):
            return -steps
        if room > 1:
            _row(node, rows, depth, j, scale, rows[at + FACTOR])
            for p in range(n_packs(m)):
                factor = source[at + FACTOR, p]
                source[at + N_ROWS + LEADER, p] = source[at + LEADER, p] - overlap * factor
                source[at + N_ROWS + VECTOR, p] = source[at + VECTOR, p] - step * factor
                source[at + N_ROWS + DIAGONAL, p] = source[at + DIAGONAL, p] - factor * factor
            depth += 1
            gains[depth], errors[depth] = left, error
            _ratios(rows, at + N_ROWS, m, leader, left, rest, slack, max(1 - reach + largest[room - 1] - slack, 0.0))
    return steps


@entry
def clear_leaders(
    node: Partialled, scratch: Scratch, leaders: np.ndarray, r: int, gain: float, most_steps: int, budget: int
) -> tuple[int, int, bool]:
    """Clear these columns in turn, each within `most_steps`, until one fails or `budget` steps are spent.

    Return how many were cleared, the steps in all, and whether the next one failed.
    """
    spent = 0
    for place in range(len(leaders)):
        if spent >= budget:
            return place, spent, False
        steps = _clear(node, scratch, leaders[place], r, gain, most_steps)
        spent += abs(steps)
        if steps < 0:
            return place, spent, True
    return len(leaders), spent, False
