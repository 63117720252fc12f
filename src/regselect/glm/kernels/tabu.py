"""Tabu search on a quadratic model of the loss. It proposes models to fit, and proves nothing."""

import math

import numpy as np

from regselect.compiling.decorators import entry, inline, kernel
from regselect.compiling.simd import View, add_multiple, assign, numbers
from regselect.glm.kernels.losses import expand
from regselect.glm.kernels.memory import (
    BETA,
    MASS,
    MOMENT,
    N_VECTORS,
    OUT,
    STATE,
    SWEPT,
    Workspace,
    hessian,
    response,
    row_scratch,
    tableau,
)
from regselect.glm.kernels.newton import predict, start
from regselect.glm.kernels.rows import update
from regselect.glm.kernels.tableau import copy_rows, sweep

LEAST_PIVOT = 1e-9  # as a share of the column's mass
PATIENCE = 30  # steps without a better model


@inline
def _can_flip(table: View, j: int, adding: bool) -> bool:
    return table[j, j] > LEAST_PIVOT * table[MASS, j] if adding else table[STATE, j] == SWEPT


@kernel
def _flip_columns(space: Workspace, table: View, m: int, first: int, end: int, adding: bool) -> tuple[float, int]:
    """Sweep some columns in or out, and return the changes in loss and in rank.

    The row BETA holds the coefficients of the swept columns, and the gradient reversed of the others.
    """
    change, gained = 0.0, 0
    for j in range(first, end):
        if _can_flip(table, j, adding):
            pivot, value = table[j, j], table[BETA, j]
            add_multiple(table[BETA], -value / pivot, table[j], 0, m)
            table[BETA, j], table[STATE, j] = value / abs(pivot), SWEPT if adding else OUT
            sweep(space, table, m, j)
            change, gained = change - value * value / (2 * pivot), gained + (1 if adding else -1)
    return change, gained


@kernel
def _look(space: Workspace, table: View, first: int, end: int, adding: bool, block: View) -> tuple[float, int]:
    """The changes in loss and in rank that flipping a term's columns would make. `block` is scratch."""
    size = end - first
    if size == 1:
        change = -(table[BETA, first] ** 2) / (2 * table[first, first])
        return (change, 1 if adding else -1) if _can_flip(table, first, adding) else (0.0, 0)
    for a in range(size):
        for row in range(-N_VECTORS, size):
            block[row, a] = table[row if row < 0 else first + row, first + a]
    return _flip_columns(space, block, size, 0, size, adding)


@entry
def propose(
    spaces: np.ndarray,
    models: np.ndarray,
    term_of: np.ndarray,
    starts: np.ndarray,
    needs: np.ndarray,
    members: np.ndarray,
    beta: np.ndarray,
    penalties: np.ndarray,
    corrections: np.ndarray,
    tabu: np.ndarray,
    path: np.ndarray,
    neighbours: np.ndarray,
) -> int:
    """Walk from a fitted model, flipping the term that is best for loss + penalties[rank] among those not tabu.

    `corrections` has what is known of the quadratic model's error in flipping each term, and is overwritten.
    Each row of `path` gets a step's term, its loss less the first model's, and its rank. `neighbours` gets the last
    two for every first step, or NaN where it is not permitted. Return the number of steps.
    """
    space, model, m = spaces[0], models[0], spaces[0].p
    start(space, model, term_of, members, 0, numbers(beta))
    predict(space, model)
    expand(space.kind, response(space), row_scratch(space), space.n)
    update(space, model, 0.0)
    models[1].width = model.width
    table, block = tableau(model), tableau(models[1])
    copy_rows(hessian(model), 0, m, m, table)
    assign(table[BETA], 1.0, table[MOMENT], m)
    assign(table[STATE], 0.0, table[MOMENT], m)
    _flip_columns(space, table, m, 0, space.n_base, True)
    rank = 0
    for term in range(len(members)):
        if members[term]:
            rank += _flip_columns(space, table, m, starts[term], starts[term + 1], True)[1]

    loss, best, best_step = 0.0, penalties[rank], 0
    for step in range(len(path)):
        chosen, least = -1, math.inf
        for term in range(len(members)):
            adding, permitted = members[term] == 0, True
            for other in range(len(needs)):
                blocks = needs[term, other] and not members[other] if adding else needs[other, term] and members[other]
                permitted &= other == term or not blocks
            change, gained = _look(space, table, starts[term], starts[term + 1], adding, block)
            if step == 0:
                neighbours[term, 0], neighbours[term, 1] = change if permitted else math.nan, rank + gained
            score = loss + change + corrections[term] + penalties[min(rank + gained, len(penalties) - 1)]
            if (
                permitted
                and (gained != 0 or not adding)
                and score < least
                and (tabu[term] <= step or score < best - 1e-6)
            ):
                chosen, least = term, score
        if chosen < 0 or step > best_step + PATIENCE:
            return step
        change, gained = _flip_columns(space, table, m, starts[chosen], starts[chosen + 1], members[chosen] == 0)
        members[chosen], loss, rank = 1 - members[chosen], loss + change + corrections[chosen], rank + gained
        corrections[chosen] *= -1
        tabu[chosen] = step + 3 + (7 * step + chosen) % min(8, len(members))
        path[step, 0], path[step, 1], path[step, 2] = chosen, loss, rank
        if least < best - 1e-6:
            best, best_step = least, step
    return len(path)
