"""The sweep operator, which keeps a quadratic model solved while columns leave it.

With the columns S swept, the tableau holds −H_SS⁻¹ among them, and for each other column its coefficients on them
and what they leave of it.
"""

from regselect.compiling.decorators import inline, kernel
from regselect.compiling.simd import LANES, View, assign, clear, dot, n_packs, packs
from regselect.glm.kernels.memory import (
    BETA,
    MASS,
    MOMENT,
    N_VECTORS,
    OUT,
    PIVOT_ROW,
    RESIDUAL,
    SPANNED,
    STATE,
    SWEPT,
    UNSURE,
    Quadratic,
    Workspace,
    column_scratch,
    hessian,
    tableau,
)
from regselect.limits import ALIAS_TOLERANCE

LEAST_PIVOT = 1e-11  # as a share of the column's mass; less may be rounding alone


@kernel
def sweep(space: Workspace, table: View, m: int, j: int) -> None:
    """Sweep column j in if it is out, and out if it is in."""
    pivot, reciprocal = column_scratch(space)[PIVOT_ROW], 1 / table[j, j]
    assign(pivot, 1.0, table[j], m)
    scale, rows = abs(reciprocal), packs(table)
    for p in range(n_packs(m)):
        multiples = reciprocal * packs(pivot)[p]
        for pair in range((m + 1) // 2):  # a row beyond the last is only padding
            rows[2 * pair, p] -= pivot[2 * pair] * multiples
            rows[2 * pair + 1, p] -= pivot[2 * pair + 1] * multiples
    for i in range(m):
        table[i, j] = table[j, i] = scale * pivot[i]
    table[j, j] = -reciprocal
    space.work += 20 + m * n_packs(m) // 2


@kernel
def residual(space: Workspace, model: Quadratic, table: View) -> View:
    """c − Hβ, which is the model's gradient reversed, at the coefficients of a tableau."""
    out, m = column_scratch(space)[RESIDUAL], model.m
    for j in range(m):
        out[j] = table[MOMENT, j] - dot(hessian(model)[j], table[BETA], 0, m)
    return out


@kernel
def step(space: Workspace, model: Quadratic) -> float:
    """Move β to the model's minimum over the swept columns, and return how far its value falls."""
    table, m = tableau(model), model.m
    pull, fall = residual(space, model, table), 0.0
    for j in range(LANES * n_packs(m)):
        pull[j] = pull[j] if j < m and table[STATE, j] == SWEPT else 0.0
    for j in range(m):
        if table[STATE, j] == SWEPT:
            change = -dot(table[j], pull, 0, m)
            table[BETA, j] += change
            fall += change * pull[j] / 2
    return fall


@kernel
def factorise(space: Workspace, model: Quadratic) -> None:
    """Sweep all the columns that are not out, those with most left of them first."""
    table, m = tableau(model), model.m
    for j in range(m):
        assign(table[j], 1.0, hessian(model)[j], m)
        table[STATE, j] = OUT if table[STATE, j] == OUT else SPANNED
    while True:
        best, share = -1, LEAST_PIVOT
        for j in range(m):
            if table[STATE, j] == SPANNED and table[j, j] > share * table[MASS, j]:
                best, share = j, table[j, j] / table[MASS, j]
        if best < 0:
            return
        sweep(space, table, m, best)
        table[STATE, best] = SWEPT


@inline
def substitute_for(table: View, m: int, j: int) -> int:
    """The spanned column that could best take the place of swept column j; −1 if there is none."""
    best, share = -1, LEAST_PIVOT
    for other in range(m):
        if table[STATE, other] == SPANNED:
            left = table[other, other] - table[j, other] ** 2 / table[j, j]
            if left > share * table[MASS, other]:
                best, share = other, left / table[MASS, other]
    return best


@kernel
def drop(space: Workspace, table: View, m: int, j: int) -> float:
    """Take column j out, move β to the model's new minimum, and return how far its value rises."""
    if table[STATE, j] == SWEPT:
        substitute = substitute_for(table, m, j)
        sweep(space, table, m, j)
        if substitute >= 0:
            sweep(space, table, m, substitute)
            table[STATE, substitute] = SWEPT
        for other in range(m if substitute < 0 else 0):
            if table[STATE, other] == SPANNED and abs(table[j, other]) > 10 * ALIAS_TOLERANCE * table[j, j]:
                table[STATE, other] = UNSURE
    beta = table[BETA, j]
    table[STATE, j], table[BETA, j] = OUT, 0.0
    for i in range(m):
        table[BETA, i] += beta * table[j, i] if table[STATE, i] == SWEPT else 0.0
    return max(beta * beta * table[j, j] / 2, 0.0)


@kernel
def copy_rows(source: View, start: int, stop: int, length: int, target: View) -> None:
    for i in range(start, stop):
        for p in range(n_packs(length)):
            packs(target)[i, p] = packs(source)[i, p]


@kernel
def resize(model: Quadratic, m: int) -> None:
    """Make a model of m columns that has no Hessian yet, and zeros in its vectors."""
    model.m, model.width, model.updates = m, LANES * max(n_packs(m), 1), 0
    model.expansion = model.own_expansion
    for row in range(-N_VECTORS, 0):
        clear(tableau(model)[row], 0, model.width)


@kernel
def copy_model(source: Quadratic, target: Quadratic) -> None:
    """The copy shares the rows' expansions until it changes one."""
    target.m, target.width, target.expansion, target.updates = source.m, source.width, source.expansion, source.updates
    target.n_free, target.complete = source.n_free, source.complete
    target.loss, target.moment_size, target.fragility = source.loss, source.moment_size, source.fragility
    copy_rows(tableau(source), -N_VECTORS, source.m, source.m, tableau(target))
    copy_rows(hessian(source), 0, source.m, source.m, hessian(target))


@kernel
def remove_dropped(model: Quadratic) -> None:
    """Put the last column in the place of each one that is out."""
    table = tableau(model)
    for j in range(model.m - 1, -1, -1):
        if table[STATE, j] == OUT:
            last = model.m = model.m - 1
            for matrix, first_row in ((table, -N_VECTORS), (hessian(model), 0)):
                assign(matrix[j], 1.0, matrix[last], last + 1)
                for i in range(first_row, last):
                    matrix[i, j], matrix[i, last] = matrix[i, last], 0.0
