"""How many coefficients the absorbed effects stand for."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from scipy.linalg.lapack import dpstrf

from regselect.design.absorbing.projection import Projection, components, cross_table
from regselect.limits import MAX_DENSE_LEVELS

_SPARE_PROBES, _MOST_PROBES = 5, 64

Connections = Mapping[tuple[int, int], tuple[np.ndarray, np.ndarray]]


def connections(codes: Sequence[np.ndarray]) -> Connections:
    """For each pair of factors, the connected set of each of their levels. A row connects the levels that it has."""
    ones = np.ones(len(codes[0]))
    return {(a, b): components(cross_table(codes[a], codes[b], ones)) for a, b in combinations(range(len(codes)), 2)}


def rank(codes: Sequence[np.ndarray], connected: Connections) -> tuple[int, bool]:
    """The rank of the factors' indicators, and whether it is exact. If not, it is an upper bound."""
    sizes = [int(own.max()) + 1 for own in codes]

    def n_sets(a: int, b: int) -> int:
        return int(connected[min(a, b), max(a, b)][0].max()) + 1

    # A factor whose levels are groups of another's levels, such as industry beside firm, adds nothing.
    needed: list[int] = []
    for factor in sorted(range(len(codes)), key=lambda factor: -sizes[factor]):
        if all(n_sets(factor, finer) < sizes[factor] for finer in needed):
            needed.append(factor)
    # Each connected set of two factors has one effect too many.
    shared = sum(max(n_sets(factor, earlier) for earlier in needed[:at]) for at, factor in enumerate(needed) if at)
    bound = sum(sizes[factor] for factor in needed) - shared
    if len(needed) <= 2:
        return bound, True

    # Three factors can be related in other ways, as age is to period and cohort.
    projection = Projection([codes[factor] for factor in needed])
    if projection.n_unknowns <= MAX_DENSE_LEVELS:
        schur = projection.schur.toarray()
        return sizes[needed[0]] + (int(dpstrf(schur, tol=1e-10)[2]) if schur.max(initial=0) > 1e-10 else 0), True
    most = sizes[needed[0]] + projection.n_unknowns
    if (n_probes := most - bound + _SPARE_PROBES) > _MOST_PROBES:
        return bound, False
    lengths = projection.null_lengths(n_probes)
    nullity = int(np.count_nonzero(lengths > 0.05))
    return min(bound, most - nullity), nullity < n_probes - 1 and bool(lengths[nullity:].max(initial=0) < 1e-3)
