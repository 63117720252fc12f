"""Lower bounds on a model's least loss, from points of the dual problem.

Let row i be expanded at t, with loss f, slope g and weight w. At a predictor t + Δ the quadratic model gives it the
slope s = g + wΔ. If the loss can have that slope, then it lies above the line

    f + s (η − t) − gap(Δ)          where gap(Δ) is wΔ²/2 to third order.

At the quadratic model's minimum the slopes are orthogonal to its columns. The sum of the lines is then the same for
all coefficients, and so is a lower bound, whether or not the fit has converged.
"""

import math

from regselect.compiling.decorators import kernel
from regselect.compiling.simd import (
    View,
    add_multiple,
    clear,
    dot,
    fill,
    larger,
    largest,
    matrix_at,
    n_packs,
    packs,
    total,
    where,
)
from regselect.glm.kernels.losses import AT, EXPONENTIAL, FALL, RISE, SLOPE, WEIGHT
from regselect.glm.kernels.memory import (
    BETA,
    COLUMN,
    MASS,
    MULTIPLIERS,
    NOISE,
    SPANNED,
    STATE,
    SWEPT,
    TRIAL,
    UNSURE,
    Quadratic,
    Workspace,
    column_scratch,
    expansion,
    row_scratch,
    tableau,
)
from regselect.glm.kernels.rows import combine
from regselect.glm.kernels.tableau import residual
from regselect.limits import ALIAS_TOLERANCE

ROUNDOFF = 2.0**-53
MOST_STRAIN = 0.98  # a row's strain is its rate times Δ. At 1 its slope is the last that its loss can have.
REPAIR_STRAIN = 0.01  # of the rest, this much is set aside to make up for rounding


@kernel
def slope_error(space: Workspace, model: Quadratic, table: View) -> float:
    """How far a tableau's slopes may be from slopes that are exactly orthogonal to its columns, as √(Σ wδ²).

    That is infinite if a column that counts as spanned has a gradient that rounding does not explain.
    """
    m, left, noise = model.m, residual(space, model, table), column_scratch(space)[NOISE]
    epsilon = (16 + math.sqrt(space.n) / 4 + m / 4 + model.updates) * ROUNDOFF
    size = error = 0.0
    for j in range(m):
        noise[j] = math.sqrt(table[MASS, j])
        size += abs(table[BETA, j]) * noise[j]
    for j in range(m):
        noise[j] = epsilon * (size * noise[j] + model.moment_size)
        if table[STATE, j] == SWEPT:
            error += (abs(left[j]) + noise[j]) * math.sqrt(-table[j, j])
        elif table[STATE, j] == UNSURE:
            return math.inf
    for j in range(m):
        if table[STATE, j] == SPANNED:
            own, allowed = left[j], noise[j]
            for i in range(m):
                if table[STATE, i] == SWEPT:
                    own, allowed = own - table[j, i] * left[i], allowed + abs(table[j, i]) * noise[i]
            if not abs(own) <= allowed:
                return math.inf
    return 2 * error if error >= 0 else math.inf


@kernel
def spans_exactly(space: Workspace, model: Quadratic) -> bool:
    """Whether each column that counts as spanned is so in truth, on the rows that have a weight."""
    table, m = tableau(model), model.m
    multipliers, rest = column_scratch(space)[MULTIPLIERS], column_scratch(space)[NOISE]
    coordinates = matrix_at(space.coordinates, space.width)
    for j in range(m):
        if table[STATE, j] != SPANNED:
            continue
        clear(rest, 0, space.width)
        for i in range(m):
            multipliers[i] = table[j, i] if table[STATE, i] == SWEPT and abs(table[j, i]) > 1e-13 else -1.0 * (i == j)
            if multipliers[i] != 0:
                add_multiple(rest, multipliers[i], coordinates[int(table[COLUMN, i])], 0, space.width)
        if dot(rest, rest, 0, space.width) > ALIAS_TOLERANCE**2:
            remainder, weights, squares = row_scratch(space)[TRIAL], expansion(space, model)[WEIGHT], 0.0
            combine(space, table[COLUMN], multipliers, m, 0.0, remainder)
            for row in range(space.n):
                squares += remainder[row] ** 2 if weights[row] > 0 else 0.0
            if not squares <= space.n * ALIAS_TOLERANCE**2:
                return False
    return True


@kernel
def dual_bound(space: Workspace, model: Quadratic, predictor: View, share: float, error: float) -> tuple[float, float]:
    """Bound the loss of the model whose quadratic minimum is at a predictor.

    The slopes are those at `share` of the way there from the current predictor. Unless that is 1, it must be the
    minimum of a larger model, so that every mixture is orthogonal to the columns. `error` is the mixture's
    `slope_error`. Return the bound, or −∞ if there is none, and the largest strain.
    """
    rows, current, toward = packs(expansion(space, model)), packs(row_scratch(space)[AT]), packs(predictor)
    value = energy = strain = fill(0.0)
    canonical = space.kind <= EXPONENTIAL
    for p in range(n_packs(space.n)):
        whole = toward[p] - rows[AT, p]
        change = whole - (1 - share) * (toward[p] - current[p])
        up, down = rows[RISE, p] * change, rows[FALL, p] * change
        own = larger(up, 0.0 - down)
        # gap/wΔ² is (1 − v) log(1 − v)/v² + 1/v at a strain v. Canonical losses mix that over both directions.
        skew, square = (up - down, up * up - up * down + down * down) if canonical else (own, own * own)
        gap = 0.5 + skew * (1 / 6) + square * (1 / 12) + own * own * own * (1 / 4)
        pull = rows[WEIGHT, p] * change
        value += (rows[SLOPE, p] + pull) * whole - pull * change * gap
        energy += rows[WEIGHT, p] * whole * whole + pull * change
        strain = larger(own, strain)
    space.work += space.n
    margin = 4 * error * (math.sqrt(2 * total(energy)) + error) + 2 * space.n * ROUNDOFF * (model.loss + total(energy))
    bound = model.loss + total(value) - margin
    valid = (
        largest(strain) <= MOST_STRAIN and error * math.sqrt(model.fragility) <= REPAIR_STRAIN and math.isfinite(bound)
    )
    return bound if valid else -math.inf, largest(strain)


@kernel
def longest_share(space: Workspace, model: Quadratic, predictor: View) -> float:
    """How much of the way to another predictor the current one can go, before some row is strained too far."""
    rows, current, toward = packs(expansion(space, model)), packs(row_scratch(space)[AT]), packs(predictor)
    most = fill(1.0)
    for p in range(n_packs(space.n)):
        direction = toward[p] - current[p]
        rate = where(direction > 0.0, rows[RISE, p], 0.0 - rows[FALL, p])
        most = larger(rate * direction / (MOST_STRAIN - 1e-3 - rate * (current[p] - rows[AT, p])), most)
    space.work += space.n // 2
    return 1 / largest(most)
