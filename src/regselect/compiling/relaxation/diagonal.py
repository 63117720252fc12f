"""A small diagonal D for which D − H is positive semidefinite.

The least weighted sum of D is the dual of a max-cut relaxation: the most that Σ H_ij v_i'v_j can be, for vectors of
given lengths. The mixing method turns one vector at a time. The lengths follow how much the bound gains from each D_j,
which is most where a column is half in.
"""

import math

from regselect.compiling.decorators import inline, kernel
from regselect.compiling.relaxation.state import MAJORANT, NORM, PULL
from regselect.compiling.simd import LANES, View, assign, before, dot, fill, n_packs, packs, subtract_rows, total, where


@inline
def start_afresh(state: View, j: int, diagonal: float, pull: float) -> None:
    state[j, NORM], state[j, PULL] = 0.2 / math.sqrt(diagonal), pull
    packs(state)[j, 0] = where(1 << j % LANES, state[j, NORM], 0.0)


@inline
def _best_norm(worth: float, coupling: float) -> float:
    """The length of √H_jj v_j at which one column's part of the relaxation is least, with all others fixed.

    `worth` is the column's drop cost over the price, and `coupling` the squared length of Σ H_ij v_i / √H_jj. With
    z = sin²θ that part is sin²θ + (√worth cos θ − √coupling sin θ)², so θ comes from a 2 × 2 eigenvector. The two small
    constants leave room for the other columns to change.
    """
    worth += 0.05
    half, cross = (coupling + 1 - worth) / 2, math.sqrt(worth * coupling)
    tangent = cross / (half + math.sqrt(half * half + cross * cross))
    length = tangent * (worth - cross * tangent) / (1 + tangent * tangent)
    return math.sqrt(length * length / worth + 0.001)


@inline
def _make_feasible(h: View, m: int, state: View, weights: View, multiples: View, factor: View) -> None:
    """Factorise D − H by Cholesky's method, and raise D wherever a pivot is too small."""
    for i in range(m):
        row = factor[i]
        assign(row, -1.0, h[i], m)
        row[i] += state[i, MAJORANT]
        for earlier in range(i):
            multiples[earlier] = factor[earlier, i] * factor[earlier, earlier]
        subtract_rows(row, multiples, factor, i, i, m)
        load = fill(0.0)  # a small pivot is paid for by the later columns
        for p in range(i // LANES, n_packs(m)):
            load += where(before(m, p) & ~before(i + 1, p), packs(weights)[p] * packs(row)[p] * packs(row)[p], 0.0)
        pivot = max(row[i], math.sqrt(total(load) / weights[i]) / 2, state[i, MAJORANT] / 1000)
        margin = 1 + 1e-6  # far more than the rounding in the factorisation
        state[i, MAJORANT] = (state[i, MAJORANT] + (pivot - row[i])) * margin
        row[i] = 1 / pivot


@kernel
def majorise(h: View, m: int, price: float, passes: int, state: View, weights: View, spare: View, factor: View) -> int:
    """Fill MAJORANT, and return the work that took. The last three are scratch: two vectors and a matrix."""
    for _ in range(passes):
        for j in range(m):
            packs(state)[j, 0] *= 1e-9  # out of its own sum, unless that has nothing else
            packs(spare)[0] = fill(0.0)
            subtract_rows(spare, h[j], state, m, 0, LANES)
            squared, reciprocal = dot(spare, spare, 0, LANES), 1 / h[j, j]
            best = _best_norm(state[j, PULL] ** 2 / price * reciprocal, squared * reciprocal) * math.sqrt(reciprocal)
            norm = state[j, NORM] = (state[j, NORM] + best) / 2
            excess = math.sqrt(squared) / norm
            assign(state[j], -1 / excess, spare, LANES)
            state[j, MAJORANT], weights[j] = 1.02 * (h[j, j] + excess), norm * norm
    _make_feasible(h, m, state, weights, spare, factor)
    return m * (passes * (60 + m // 2) + 100 + m * (2 + m // 100))
