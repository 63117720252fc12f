"""The perspective bound on a quadratic.

Let the quadratic be value − c'β + β'Mβ/2 in the free columns, with the others solved for. Split M = Q + Δ, with Δ
diagonal and Q positive semidefinite. For any v, as β'Qβ ≥ 2v'Qβ − v'Qv, a model with the free columns S has at least

    value − v'Qv/2 − Σ_{j in S} (c − Qv)_j²/2Δ_j

It is tightest where v solves the relaxation.
"""

import math

from regselect.compiling.decorators import inline, kernel
from regselect.compiling.relaxation.diagonal import majorise, start_afresh
from regselect.compiling.relaxation.minimum import converge, descend
from regselect.compiling.relaxation.state import COEFFICIENT, DELTA, MAJORANT, STATE_WIDTH, THRESHOLD
from regselect.compiling.simd import View, add_multiple, assign, clear, matrix_at, subtract_rows
from regselect.glm.kernels.memory import (
    BETA,
    GAINS,
    LAST_SLOPES,
    LINEAR,
    MASS,
    SLOPES,
    SLOTS,
    SPARE,
    SPARE_2,
    SPLIT,
    Quadratic,
    Workspace,
    column_scratch,
    hessian,
    tableau,
)
from regselect.glm.kernels.tableau import copy_rows, sweep

MIXING_PASSES = 6


@inline
def relaxation_state(space: Workspace) -> View:
    return matrix_at(space.column_scratch, STATE_WIDTH)


@kernel
def solve_for_fixed(space: Workspace, model: Quadratic) -> None:
    """Sweep the columns that come after the free ones."""
    copy_rows(hessian(model), 0, model.m, model.m, tableau(model))
    for j in range(model.n_free, model.m):
        sweep(space, tableau(model), model.m, j)


@kernel
def _leaves_room(table: View, m: int, scale: float, work: View) -> bool:
    """Whether M − scale × Δ is positive definite with room for rounding, by trying to factorise it."""
    copy_rows(table, 0, m, m, work)
    for i in range(m):
        pivot = work[i, i] - scale * table[SPLIT, i] - 1e-9 * table[MASS, i]
        if not pivot > 0:
            return False
        for later in range(i + 1, m):
            add_multiple(work[later], -work[i, later] / pivot, work[i], later, m)
    return True


@kernel
def choose_split(space: Workspace, minorant: Quadratic, steering: Quadratic, price: float, scratch: Quadratic) -> bool:
    """Choose a large Δ for a minorant, as the inverse of a small diagonal over M⁻¹. False if none is found."""
    table, guide, m, scratch.width = tableau(minorant), tableau(steering), minorant.n_free, minorant.width
    inverse, state, rows = tableau(scratch), relaxation_state(space), column_scratch(space)
    copy_rows(table, 0, m, m, inverse)
    for j in range(m):
        sweep(space, inverse, m, j)
    for j in range(m):
        assign(inverse[j], -1.0, inverse[j], m)
        kept = table[j, j] / guide[j, j]  # the share of the curvature
        pull = guide[BETA, j] + kept * inverse[j, j] * guide[LAST_SLOPES, j]
        start_afresh(state, j, inverse[j, j], pull / math.sqrt(kept))
    space.work += majorise(inverse, m, 2 * price, MIXING_PASSES, state, rows[SPARE], rows[SPARE_2], hessian(scratch))
    for j in range(m):
        table[SPLIT, j] = 1 / state[j, MAJORANT]
    shortfall = 0.002
    while shortfall < 10 and not _leaves_room(table, m, 1 / (1 + shortfall), inverse):
        shortfall *= 4
    assign(table[SPLIT], 0.999 / (1 + shortfall), table[SPLIT], m)
    assign(tableau(steering)[SPLIT], 1.0, table[SPLIT], m)
    space.work += m * m * (10 + m // 8)
    return shortfall < 10


@kernel
def reduce(space: Workspace, model: Quadratic, point: View, gradient: View, value: float) -> float:
    """Write the quadratic with a model's Hessian, and this value and gradient at a point, in the free columns alone.

    Return its value where they are zero. LINEAR gets c, and then the other columns' coefficients there.
    """
    table, m, n_free = tableau(model), model.m, model.n_free
    linear, fixed = column_scratch(space)[LINEAR], column_scratch(space)[SLOPES]
    clear(linear, 0, model.width)
    clear(fixed, 0, model.width)
    for j in range(n_free):
        if point[j] != 0:
            add_multiple(linear, point[j], table[j], 0, m)
    for j in range(n_free, m):
        add_multiple(fixed, gradient[j], table[j], 0, m)
    for j in range(n_free):
        slope = gradient[j] - fixed[j]
        value += point[j] * (linear[j] / 2 - slope)
        linear[j] -= slope
    for j in range(n_free, m):
        value += gradient[j] * fixed[j] / 2
        linear[j] += point[j] + fixed[j]
    return value


@kernel
def complete(space: Workspace, model: Quadratic, v: View, out: View) -> None:
    """Add to the free columns' coefficients v those that are then best for the others, after `reduce`."""
    table = tableau(model)
    assign(out, 1.0, column_scratch(space)[LINEAR], model.m)
    for j in range(model.n_free):
        if v[j] != 0:
            add_multiple(out, -v[j], table[j], model.n_free, model.m)
    for j in range(model.n_free):
        out[j] = v[j]


@kernel
def relax(space: Workspace, model: Quadratic, v: View, value: float, spare: Quadratic) -> float:
    """Improve v, after `reduce`. Return value − v'Qv/2, and leave each column's term in GAINS.

    The state must have each column's THRESHOLD, which is zero for a kept one and ∞ for a dropped one.
    """
    table, m, scratch, state = tableau(model), model.n_free, column_scratch(space), relaxation_state(space)
    slopes = scratch[SLOPES]  # c − Mv
    for j in range(m):
        state[j, COEFFICIENT] = v[j]
        state[j, DELTA] = min(table[SPLIT, j], 0.99 * table[j, j]) if state[j, THRESHOLD] else 0.0
    assign(slopes, 1.0, scratch[LINEAR], m)
    subtract_rows(slopes, v, table, m, 0, m)
    vectors = scratch[SPARE], scratch[SPARE_2], matrix_at(spare.address, model.width), scratch[SLOTS]
    space.work += descend(table, m, state, slopes) + converge(table, m, state, slopes, vectors)
    for j in range(m):
        v[j] = state[j, COEFFICIENT] if math.isfinite(state[j, COEFFICIENT]) else 0.0  # any v gives a bound
    assign(slopes, 1.0, scratch[LINEAR], m)  # afresh, without the rounding of those steps
    subtract_rows(slopes, v, table, m, 0, m)
    assign(table[LAST_SLOPES], 1.0, slopes, m)
    bound, size = value, 0.0
    for j in range(m):
        slope = slopes[j] + table[SPLIT, j] * v[j]  # c − Qv
        scratch[GAINS, j] = slope * slope / (2 * table[SPLIT, j])
        bound -= v[j] * (scratch[LINEAR, j] - slope) / 2
        size += table[MASS, j] * (v[j] * v[j] + 2 * scratch[GAINS, j] / table[SPLIT, j])
    return bound - 1e-13 * (m * size + math.sqrt(space.n) * abs(value)) - 1e-4 * space.tolerance
