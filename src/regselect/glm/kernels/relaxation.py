"""The perspective bound on a quadratic, and the convex relaxation that makes it tight.

Let the quadratic be value − c'β + β'Mβ/2 in the free columns, with the others solved for. Split M = Q + Δ, with Δ
diagonal and Q positive semidefinite. For any v, as β'Qβ ≥ 2v'Qβ − v'Qv, a model with the free columns S has at least

    value − v'Qv/2 − Σ_{j in S} (c − Qv)_j²/2Δ_j
"""

import math

from regselect.compiling.decorators import kernel
from regselect.compiling.simd import LANES, View, add_multiple, assign, clear, fill, packs, total, where
from regselect.glm.kernels.memory import (
    BETA,
    GAINS,
    LINEAR,
    MASS,
    PARTLY,
    SLOPES,
    SPLIT,
    THRESHOLDS,
    WHOLLY,
    Quadratic,
    Workspace,
    column_scratch,
    hessian,
    tableau,
)
from regselect.glm.kernels.tableau import copy_rows, sweep

MIXING_PASSES = 4
MOST_SWEEPS = 30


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
    """Choose a large Δ for a minorant. False if there is none to speak of.

    The least diagonal Δ⁻¹ ⪰ M⁻¹ is the dual of a max-cut relaxation, which a few passes of the mixing method nearly
    solve. Columns whose coefficients in the steering model are nearly worth their price count for most.
    """
    table, m, scratch.width = tableau(minorant), minorant.n_free, minorant.width
    inverse, lengths = tableau(scratch), column_scratch(space)[SLOPES]
    copy_rows(table, 0, m, m, inverse)
    for j in range(m):
        sweep(space, inverse, m, j)
    vectors = packs(hessian(scratch))
    for j in range(m):
        worth = tableau(steering)[BETA, j] ** 2 * tableau(steering)[j, j] / (-2 * price * inverse[j, j] * table[j, j])
        lengths[j] = (0.2 + min(worth, 1.0)) / math.sqrt(-inverse[j, j])
        vectors[j, 0] = where(1 << j % LANES, lengths[j], 0.0)
    for _ in range(MIXING_PASSES):
        for j in range(m):
            vectors[j, 0] *= 1e-9  # out of its own sum, unless that has nothing else
            pull = fill(0.0)
            for i in range(m):
                pull -= inverse[j, i] * vectors[i, 0]
            excess = math.sqrt(total(pull * pull)) / lengths[j]
            vectors[j, 0], table[SPLIT, j] = pull * (1 / excess), 1 / (excess - inverse[j, j])
    shortfall = 0.02
    while shortfall < 10 and not _leaves_room(table, m, 1 / (1 + shortfall), inverse):
        shortfall *= 2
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
def relax(space: Workspace, model: Quadratic, v: View, value: float, precision: float) -> float:
    """Improve v by coordinate descent, after `reduce`. Return value − v'Qv/2, and leave each column's term in GAINS.

    THRESHOLDS has √(2Δ × price) for an undecided column, zero for a kept one, and ∞ for a dropped one.
    """
    table, m, scratch = tableau(model), model.n_free, column_scratch(space)
    slopes, thresholds, partly, wholly = scratch[SLOPES], scratch[THRESHOLDS], scratch[PARTLY], scratch[WHOLLY]
    assign(slopes, 1.0, scratch[LINEAR], m)  # c − Mv
    for j in range(m):
        partly[j], wholly[j] = 1 / max(table[j, j] - table[SPLIT, j], table[j, j] / 100), 1 / table[j, j]
        if v[j] != 0:
            add_multiple(slopes, -v[j], table[j], 0, m)
    for _ in range(MOST_SWEEPS):
        moved = 0.0
        for j in range(m):
            pull = slopes[j] + table[j, j] * v[j]
            if v[j] != 0 or abs(pull) > thresholds[j]:
                size = min(max(abs(pull) - thresholds[j], 0.0) * partly[j], abs(pull) * wholly[j])
                change = math.copysign(size, pull) - v[j]
                v[j], moved = v[j] + change, moved + table[j, j] * change * change
                add_multiple(slopes, -change, table[j], 0, m)
        space.work += m * (8 + m // 8)
        if moved < precision:
            break
    bound, size = value, 0.0
    for j in range(m):
        slope = slopes[j] + table[SPLIT, j] * v[j]  # c − Qv
        scratch[GAINS, j] = slope * slope / (2 * table[SPLIT, j])
        bound -= v[j] * (scratch[LINEAR, j] - slope) / 2
        size += table[MASS, j] * (v[j] * v[j] + 2 * scratch[GAINS, j] / table[SPLIT, j])
    return bound - 1e-13 * (m * size + math.sqrt(space.n) * abs(value)) - 1e-4 * space.tolerance
