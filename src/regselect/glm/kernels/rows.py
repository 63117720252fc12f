"""The passes over the rows: linear predictors, and the Hessian of the rows' expansions.

Each row has a point of expansion of its own. So a model is brought up to date by expanding again only the rows whose
predictor has moved far, which costs a fraction of a Newton step.
"""

import math

from regselect.compiling.decorators import inline, kernel
from regselect.compiling.simd import (
    LANES,
    View,
    assign,
    clear,
    count,
    fill,
    first_lane,
    larger,
    largest,
    matrix_at,
    n_packs,
    packs,
    total,
    where,
)
from regselect.glm.kernels.losses import AT, EXPANSION_ROWS, FALL, LOSS, OFFSET, RISE, SLOPE, WEIGHT
from regselect.glm.kernels.memory import (
    BATCH,
    COLUMN,
    MASS,
    MOMENT,
    PENDING_MOMENTS,
    PENDING_ROWS,
    PENDING_WEIGHTS,
    TILE,
    TRIAL,
    USED_COEFFICIENTS,
    USED_COLUMNS,
    Quadratic,
    Workspace,
    column_scratch,
    expansion,
    hessian,
    pending,
    response,
    row_scratch,
    tableau,
    tile,
)
from regselect.glm.kernels.tableau import copy_rows

NEGLIGIBLE = 100.0  # a row with no weight is left out altogether if its loss is under this many least weights


@kernel
def combine(space: Workspace, columns: View, coefficients: View, m: int, offset: float, out: View) -> None:
    """out = Σ_j coefficients[j] × columns[j] + offset × the response's offset."""
    offsets, target, used = packs(response(space)[OFFSET]), packs(out), 0
    places, factors = column_scratch(space)[USED_COLUMNS], column_scratch(space)[USED_COEFFICIENTS]
    for j in range(m):
        places[used], factors[used] = columns[j], coefficients[j]
        used += coefficients[j] != 0
    for index in range(space.n // TILE):
        x, at = packs(tile(space, index)), 4 * index
        a, b, c, d = offset * offsets[at], offset * offsets[at + 1], offset * offsets[at + 2], offset * offsets[at + 3]
        for j in range(used):
            column, factor = x[int(places[j])], factors[j]
            a, b, c, d = a + factor * column[0], b + factor * column[1], c + factor * column[2], d + factor * column[3]
        target[at], target[at + 1], target[at + 2], target[at + 3] = a, b, c, d
    space.work += space.n * used // 8


@kernel
def correlate(space: Workspace, columns: View, m: int, values: View, out: View) -> None:
    """out[j] = Σ_i values[i] × columns[j][i]."""
    sums, source = packs(matrix_at(space.column_scratch, LANES)), packs(values)
    for j in range(m):
        sums[j, 0] = fill(0.0)
    for index in range(space.n // TILE):
        x, at = packs(tile(space, index)), 4 * index
        a, b, c, d = source[at], source[at + 1], source[at + 2], source[at + 3]
        for j in range(m):
            column = x[int(columns[j])]
            sums[j, 0] += (a * column[0] + b * column[1]) + (c * column[2] + d * column[3])
    for j in range(m):
        out[j] = total(sums[j, 0])
    space.work += space.n * m // 8


@kernel
def leverages(space: Workspace, model: Quadratic, out: View) -> None:
    """x'H⁻¹x for each row x, from a tableau with every column swept."""
    table, m, x = tableau(model), model.m, packs(matrix_at(space.column_scratch, TILE))
    for index in range(space.n // TILE):
        for j in range(m):
            assign(x[j], 1.0, tile(space, index)[int(table[COLUMN, j])], TILE)
        target, at = packs(out), 4 * index
        target[at] = target[at + 1] = target[at + 2] = target[at + 3] = fill(0.0)
        for j in range(m):
            half = table[j, j] / 2
            a, b, c, d = half * x[j, 0], half * x[j, 1], half * x[j, 2], half * x[j, 3]
            for i in range(j):
                a, b = a + table[j, i] * x[i, 0], b + table[j, i] * x[i, 1]
                c, d = c + table[j, i] * x[i, 2], d + table[j, i] * x[i, 3]
            target[at] -= 2.0 * a * x[j, 0]
            target[at + 1] -= 2.0 * b * x[j, 1]
            target[at + 2] -= 2.0 * c * x[j, 2]
            target[at + 3] -= 2.0 * d * x[j, 3]
    space.work += space.n * m * (m + 8) // 16


@inline
def _row(space: Workspace, number: float) -> View:
    """A row of X, as the first column of a matrix."""
    row = int(number)
    return matrix_at(space.tiles + 8 * (row // TILE * TILE * space.p + row % TILE), TILE)


@kernel
def _add_pending(space: Workspace, model: Quadratic, n_rows: int) -> None:
    """Add the pending rows to the moments, and to the Hessian on and above its diagonal."""
    table, m, waiting = tableau(model), model.m, pending(space)
    x = matrix_at(space.column_scratch, LANES * max(n_packs(m), 1))
    for r in range(n_rows, n_rows + -n_rows % 4):
        waiting[PENDING_ROWS, r] = 0.0
    for r in range(0, n_rows, 4):
        first, second = _row(space, waiting[PENDING_ROWS, r]), _row(space, waiting[PENDING_ROWS, r + 1])
        third, fourth = _row(space, waiting[PENDING_ROWS, r + 2]), _row(space, waiting[PENDING_ROWS, r + 3])
        for i in range(r, r + 4):
            packs(x)[i, max(n_packs(m) - 1, 0)] = fill(0.0)
        for j in range(m):
            column = int(table[COLUMN, j])
            x[r, j], x[r + 1, j], x[r + 2, j], x[r + 3, j] = (
                first[column, 0],
                second[column, 0],
                third[column, 0],
                fourth[column, 0],
            )
    for p in range(n_packs(m)):
        moments = packs(table)[MOMENT, p]
        for r in range(n_rows):
            packs(x)[BATCH + r, p] = waiting[PENDING_WEIGHTS, r] * packs(x)[r, p]
            moments += waiting[PENDING_MOMENTS, r] * packs(x)[r, p]
        packs(table)[MOMENT, p] = moments
    matrix = packs(hessian(model))
    for i in range(0, m, 4):
        for p in range(i // LANES, n_packs(m)):
            a = b = c = d = fill(0.0)
            for r in range(n_rows):
                right, left = packs(x)[BATCH + r, p], x[r]
                a, b, c, d = (
                    a + left[i] * right,
                    b + left[i + 1] * right,
                    c + left[i + 2] * right,
                    d + left[i + 3] * right,
                )
            matrix[i, p] += a
            matrix[i + 1, p] += b
            matrix[i + 2, p] += c
            matrix[i + 3, p] += d
    space.work += n_rows * m * (m + 24) // 20


@inline
def _outdated(space: Workspace, old: View, new: View, p: int, limit: float) -> int:
    """The bits of the rows in a pack that have moved too far from where they were expanded."""
    change = new[AT, p] - old[AT, p]
    distance = larger(change, 0.0 - change) * larger(new[RISE, p] + new[FALL, p], old[RISE, p] + old[FALL, p])
    matters = (old[WEIGHT, p] > 0.0) | (new[WEIGHT, p] >= space.least_weight)
    matters |= (old[LOSS, p] > 0.0) | (new[LOSS, p] >= NEGLIGIBLE * space.least_weight)
    return (distance > limit) & matters


@kernel
def _forget(space: Workspace, model: Quadratic) -> None:
    """Leave all rows out of a model."""
    model.expansion, model.updates, model.moment_size, model.fragility = model.own_expansion, 0, 0.0, 0.0
    for row in range(EXPANSION_ROWS):
        assign(expansion(space, model)[row], 0.0, response(space)[OFFSET], space.n)
    for i in range(model.width):
        clear(hessian(model)[i], 0, model.width)
    clear(tableau(model)[MOMENT], 0, model.width)
    clear(tableau(model)[MASS], 0, model.width)


@kernel
def update(space: Workspace, model: Quadratic, limit: float) -> None:
    """Take over the expansions in the row scratch, for the rows that have moved by more than `limit` over their rate.

    A row with almost no weight keeps only its tangent, or nothing if it has almost no loss either. Both lie below its
    loss. The tableau must be factorised afresh.
    """
    new, n_outdated = packs(row_scratch(space)), 0
    for p in range(n_packs(space.n) if model.updates else 0):
        n_outdated += count(_outdated(space, packs(expansion(space, model)), new, p, limit))
    afresh = model.updates == 0 or n_outdated > 0.8 * space.n
    if afresh:
        _forget(space, model)
    elif model.expansion != model.own_expansion:
        inherited, model.expansion = expansion(space, model), model.own_expansion
        copy_rows(inherited, 0, EXPANSION_ROWS, space.n, expansion(space, model))

    old, waiting, n_waiting = packs(expansion(space, model)), pending(space), 0
    changes = row_scratch(space)[TRIAL]
    losses = sizes = fragility = fill(0.0)
    incomplete = 0
    for p in range(n_packs(space.n)):
        chosen = 2**LANES - 1 if afresh else _outdated(space, old, new, p, limit)
        curved = new[WEIGHT, p] >= space.least_weight
        present = curved | (new[LOSS, p] >= NEGLIGIBLE * space.least_weight)
        offset = packs(response(space))[OFFSET, p]
        weight, moment = old[WEIGHT, p], old[WEIGHT, p] * (old[AT, p] - offset) - old[SLOPE, p]
        old[AT, p] = where(chosen, new[AT, p], old[AT, p])
        for row in range(LOSS, EXPANSION_ROWS):
            old[row, p] = where(chosen, where(present if row <= SLOPE else curved, new[row, p], 0.0), old[row, p])
        new_moment = old[WEIGHT, p] * (old[AT, p] - offset) - old[SLOPE, p]
        packs(changes)[0], packs(changes)[1] = old[WEIGHT, p] - weight, new_moment - moment
        rate = larger(old[RISE, p], old[FALL, p])
        fragility = larger(rate * rate / (old[WEIGHT, p] + 1e-300), fragility)
        incomplete |= (old[WEIGHT, p] <= 0.0) & (new[WEIGHT, p] > 0.0)
        losses, sizes = losses + old[LOSS, p], sizes + new_moment * new_moment
        chosen &= present if afresh else chosen
        while chosen:
            lane = first_lane(chosen)
            waiting[PENDING_ROWS, n_waiting] = p * LANES + lane
            waiting[PENDING_WEIGHTS, n_waiting], waiting[PENDING_MOMENTS, n_waiting] = (
                changes[lane],
                changes[LANES + lane],
            )
            chosen, n_waiting = chosen & (chosen - 1), n_waiting + 1
        if n_waiting > BATCH - LANES or p == n_packs(space.n) - 1:
            _add_pending(space, model, n_waiting)
            n_waiting = 0

    matrix = hessian(model)
    for i in range(model.m):
        tableau(model)[MASS, i] = max(tableau(model)[MASS, i], matrix[i, i])
        for j in range(i):
            matrix[i, j] = matrix[j, i]
    model.loss, model.fragility, model.updates = total(losses), largest(fragility), model.updates + 1
    model.complete = incomplete == 0
    model.moment_size = max(model.moment_size, math.sqrt(space.n * total(sizes)))
    space.work += 4 * space.n
