"""Fit many responses at once."""

import numpy as np

from regselect.compiling.decorators import entry
from regselect.compiling.simd import assign, clear, dot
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
