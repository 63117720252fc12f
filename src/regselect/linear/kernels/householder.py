"""Least squares on the triangular factor, by Householder reflections. Every reported RSS comes from here."""

import math
from typing import NamedTuple

import numpy as np

from regselect.compiling.decorators import entry, inline, kernel
from regselect.compiling.simd import add_multiple, assign, clear, dot
from regselect.limits import ALIAS_TOLERANCE


class Columns(NamedTuple):
    """Columns of a triangular factor, each stored as a row."""

    vectors: np.ndarray
    heights: np.ndarray  # a vector is zero from this entry on


@entry
def triangularise(work: Columns, n: int, carried: int) -> int:
    """Reflect the first n vectors onto the leading axes, in place, and return their rank.

    The next `carried` vectors are reflected with them, and the one after is scratch. An aliased vector takes no axis
    and loses its remainder. The height of each of the n becomes the rank up to and including it.
    """
    vectors, heights = work
    mirror = vectors[n + carried]
    rank = height = 0
    for j in range(n):
        vector = vectors[j]
        height = max(height, heights[j])
        assign(mirror, 1.0, vector, height)
        clear(mirror, 0, rank)
        clear(vector, rank, height)
        length = math.sqrt(dot(mirror, mirror, rank, height))
        if length > ALIAS_TOLERANCE:
            if height == rank + 1:  # already on its axis
                vector[rank] = mirror[rank]
            else:
                vector[rank] = -math.copysign(length, mirror[rank])
                mirror[rank] -= vector[rank]
                scale = 1 / (vector[rank] * mirror[rank])
                for later in range(j + 1, n + carried):
                    overlap = dot(mirror, vectors[later], rank, height)
                    add_multiple(vectors[later], scale * overlap, mirror, rank, height)
            rank += 1
        heights[j] = rank
    return rank


@inline
def place(source: Columns, column: int, work: Columns, at: int) -> None:
    """Copy a column into the work area."""
    assign(work.vectors[at], 1.0, source.vectors[column], source.vectors.shape[1])
    work.heights[at] = source.heights[column]


@kernel
def gather(source: Columns, term_of: np.ndarray, status: np.ndarray, wanted: int, work: Columns, n: int) -> int:
    """Append the columns of the terms with the wanted status to the n in the work area, and return their new number.

    The response, which is the last of `source`, follows them.
    """
    for column in range(len(term_of)):
        if status[term_of[column]] == wanted:
            place(source, column, work, n)
            n += 1
    place(source, len(term_of), work, n)
    return n


@entry
def refit(
    source: Columns, term_of: np.ndarray, members: np.ndarray, work: Columns, rss: np.ndarray, ranks: np.ndarray
) -> None:
    """Fill `rss` and `ranks` for the models whose terms are marked 1 in the rows of `members`."""
    for model in range(len(members)):
        n = gather(source, term_of, members[model], 1, work, 0)
        ranks[model] = triangularise(work, n, np.int64(1))  # a plain 1 would compile a second copy
        residual = work.vectors[n]
        clear(residual, 0, ranks[model])
        rss[model] = dot(residual, residual, 0, len(residual))
