"""Fit many models to many responses at once."""

import numpy as np

from regselect.compiling.decorators import entry
from regselect.compiling.simd import add_multiple, assign, clear, dot
from regselect.linear.kernels.householder import Columns, gather, triangularise


@entry
def residual_sums(
    source: Columns, term_of: np.ndarray, members: np.ndarray, responses: np.ndarray, work: Columns, rss: np.ndarray
) -> None:
    """Fill `rss[model, j]` for `responses[model, j]`; or for `responses[0, j]`, if all the models share them."""
    vectors, n_responses, length = work.vectors, responses.shape[1], responses.shape[2]
    for model in range(len(members)):
        n = gather(source, term_of, members[model], 1, work, 0)
        for j in range(n_responses):
            assign(vectors[n + j], 1.0, responses[model % len(responses), j], length)
        rank = triangularise(work, n, n_responses)
        for j in range(n_responses):
            clear(vectors[n + j], 0, rank)
            rss[model, j] = dot(vectors[n + j], vectors[n + j], 0, length)


@entry
def coefficients(
    source: Columns, term_of: np.ndarray, members: np.ndarray, work: Columns, solutions: np.ndarray, rss: np.ndarray
) -> None:
    """Fill `rss`; and `solutions[model, column]`, zero on entry, with the coefficient and then its row of R⁻¹."""
    vectors, heights = work
    for model in range(len(members)):
        n = gather(source, term_of, members[model], 1, work, 0)
        rank = triangularise(work, n, 1)
        rss[model] = 0.0
        for i in range(rank, vectors.shape[1]):
            rss[model] += vectors[n, i] ** 2
        for axis in range(rank):  # with these as right-hand sides too, back substitution also inverts the triangle
            clear(vectors[n + 1 + axis], 0, rank)
            vectors[n + 1 + axis, axis] = 1.0
        place = n
        for column in range(len(term_of) - 1, -1, -1):
            if members[model, term_of[column]]:
                place -= 1
                axis = heights[place - 1] if place else 0
                for j in range(1 + rank if heights[place] > axis else 0):  # an aliased column has no coefficient
                    solutions[model, column, j] = vectors[n + j, axis] / vectors[place, axis]
                    add_multiple(vectors[n + j], -solutions[model, column, j], vectors[place], 0, axis)
