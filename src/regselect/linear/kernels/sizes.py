"""The least RSS of each size, for each of many small problems (Gatu and Kontoghiorghes 2006).

A node is the triangular factor of some columns and the response. Its leading columns are models whose RSS can be read
off. Its children each drop one column, and may go on to drop only later ones, so that every subset is read once.
"""

import math
from typing import NamedTuple

import numpy as np

from regselect.compiling.decorators import entry, kernel


class Stack(NamedTuple):
    """The nodes from the root down. The one at depth d has d columns fewer."""

    factors: np.ndarray
    columns: np.ndarray  # the bit of each column
    first: np.ndarray  # the first place that may be dropped
    following: np.ndarray  # the next place to drop; they go from the last to the first


@kernel
def _drop(stack: Stack, depth: int, width: int, place: int) -> None:
    """Make the child without this column, by Givens rotations. Its rows above that place are never read."""
    parent, child = stack.factors[depth], stack.factors[depth + 1]
    for j in range(width - 1):
        stack.columns[depth + 1, j] = stack.columns[depth, j + (j >= place)]
    for j in range(place, width):
        child[place, j] = parent[place, j + 1]
    for i in range(place, width):
        a, b = child[i, i], parent[i + 1, i + 1]
        child[i, i] = length = math.sqrt(a * a + b * b)
        cos, sin = a / length, b / length
        for j in range(i + 1, width):
            upper, lower = child[i, j], parent[i + 1, j + 1]
            child[i, j], child[i + 1, j] = cos * upper + sin * lower, cos * lower - sin * upper


@kernel
def _read(stack: Stack, depth: int, width: int, smallest: int, least: np.ndarray, members: np.ndarray) -> None:
    """Enter the node's leading models, from its whole width down to the smallest."""
    rss = 0.0
    for size in range(width, smallest - 1, -1):
        rss += stack.factors[depth, size, width] ** 2
        if rss < least[size]:
            least[size], members[size] = rss, 0
            for j in range(size):
                members[size] |= stack.columns[depth, j]


@entry
def least_by_size(
    factors: np.ndarray,
    bits: np.ndarray,
    largest: int,
    most_nodes: int,
    stack: Stack,
    least: np.ndarray,
    members: np.ndarray,
) -> None:
    """For each factor and each size up to the largest, lower `least` to the least RSS, and set the bits of `members`.

    `least` holds ceilings on entry; a subtree is passed over if its RSS is no less than that of its smallest size.
    Columns should come in falling order of importance. A problem that needs too many nodes gets NaN at size 0.
    """
    n_columns = bits.shape[1]
    for problem in range(len(factors)):
        for i in range(n_columns + 1):
            for j in range(i, n_columns + 1):
                stack.factors[0, i, j] = factors[problem, i, j]
        for j in range(n_columns):
            stack.columns[0, j] = bits[problem, j]
        _read(stack, 0, n_columns, 0, least[problem], members[problem])
        depth = n_nodes = 0
        stack.first[0], stack.following[0] = 0, min(n_columns - 2, largest - 1)
        while depth >= 0 and n_nodes < most_nodes:
            width, place = n_columns - depth, stack.following[depth]
            if place < stack.first[depth]:
                depth -= 1
                continue
            stack.following[depth] -= 1
            if stack.factors[depth, width, width] ** 2 < least[problem, place + 1]:  # the child's smallest size
                _drop(stack, depth, width, place)
                depth, n_nodes = depth + 1, n_nodes + 1
                _read(stack, depth, width - 1, place + 1, least[problem], members[problem])
                stack.first[depth], stack.following[depth] = place, min(width - 3, largest - 1)
        if depth >= 0:
            least[problem, 0] = math.nan
