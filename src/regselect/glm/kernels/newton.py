"""Newton's method with a line search: to the last digit for a fit, and only as far as a bound needs for a node."""

import math

import numpy as np

from regselect.compiling.decorators import entry, kernel
from regselect.compiling.simd import View, assign, larger, n_packs, numbers, packs
from regselect.glm.kernels.dual import ROUNDOFF, dual_bound, slope_error, spans_exactly
from regselect.glm.kernels.inlining import expanded
from regselect.glm.kernels.losses import AT, OFFSET, SLOPE, WEIGHT, A, B, expand
from regselect.glm.kernels.memory import (
    BETA,
    COLUMN,
    LAST_BETA,
    LAST_PREDICTOR,
    MASS,
    NULL_BETA,
    SPANNED,
    STATE,
    Quadratic,
    Workspace,
    column_scratch,
    response,
    row_scratch,
    tableau,
)
from regselect.glm.kernels.rows import combine, update
from regselect.glm.kernels.tableau import factorise, residual, resize, step

CONVERGED, SEPARATED, FAILED, ABOVE_TARGET = range(4)
MOST_STEPS = 60
OUTDATED = 0.3  # a row is expanded again when its predictor has moved by this much over its rate
MOST_PARENT_STRAIN = 0.85  # a node with no more than this leaves room to bound its children
EASY_STRAIN = 0.6  # and with no more than this, its bound is near enough to its loss for that to go unchecked


@kernel
def current_loss(space: Workspace) -> float:
    """Expand the rows at the current predictor."""
    space.work += 5 * space.n
    return expand(space.kind, response(space), row_scratch(space), space.n)


@kernel
def predict(space: Workspace, model: Quadratic) -> None:
    """Make Xβ + offset the current predictor."""
    combine(space, tableau(model)[COLUMN], tableau(model)[BETA], model.m, 1.0, row_scratch(space)[AT])


@kernel
def _separates(space: Workspace) -> bool:
    """Whether every row's loss goes to zero as the current coefficients are scaled up."""
    data, predictor = response(space), row_scratch(space)[AT]
    for i in range(space.n):
        score = predictor[i] - data[OFFSET, i]
        if (data[A, i] > 0 and not score > 1e-3) or (data[B, i] > 0 and not score < -1e-3):
            return False
    return True


@kernel
def _rescale_step(space: Workspace, model: Quadratic, factor: float) -> float:
    """Multiply the step from the last point by a factor, and return the new loss."""
    rows, beta, last = packs(row_scratch(space)), packs(tableau(model)[BETA]), packs(column_scratch(space)[LAST_BETA])
    for p in range(n_packs(space.n)):
        rows[AT, p] = rows[LAST_PREDICTOR, p] + factor * (rows[AT, p] - rows[LAST_PREDICTOR, p])
    for p in range(n_packs(model.m)):
        beta[p] = last[p] + factor * (beta[p] - last[p])
    return current_loss(space)


@kernel
def _line_search(space: Workspace, model: Quadratic, loss: float, last_loss: float, fall: float) -> float:
    """Shorten a step that raised the loss, and lengthen one that beat the `fall` foreseen, as under separation."""
    for _ in range(40):
        if loss <= last_loss * (1 + 1e-13):
            break
        loss, fall = _rescale_step(space, model, 0.5 if loss < 4 * last_loss else 0.2), math.inf
    for _ in range(4 if last_loss - loss > 1.2 * fall > 1e-13 * loss else 0):
        longer = _rescale_step(space, model, 2.0)
        if not longer < loss:
            return _rescale_step(space, model, 0.5)
        loss = longer
    return loss


@kernel
def _newton_step(space: Workspace, model: Quadratic, limit: float, damped: bool) -> float:
    """Update the model at the current predictor, and go to its minimum. Return the fall in loss that it foresees.

    A row far on its wrong side has a slope but no weight, and so stalls a step or throws it wide. A damped step gives
    such rows enough weight to come back. Its model is of no use for a bound.
    """
    rows = packs(row_scratch(space))
    for p in range(n_packs(space.n) if damped else 0):
        slope, distance = larger(rows[SLOPE, p], 0.0 - rows[SLOPE, p]), larger(rows[AT, p], 0.0 - rows[AT, p])
        rows[WEIGHT, p] = larger(rows[WEIGHT, p], slope / (2.0 + distance))
    model.updates *= not damped
    update(space, model, limit)
    model.updates *= not damped
    assign(row_scratch(space)[LAST_PREDICTOR], 1.0, row_scratch(space)[AT], space.n)
    assign(column_scratch(space)[LAST_BETA], 1.0, tableau(model)[BETA], model.m)
    factorise(space, model)
    fall = step(space, model)
    predict(space, model)
    return fall


@kernel
def _start_no_worse_than_null(space: Workspace, model: Quadratic, loss: float) -> float:
    """Draw a wild start toward the fit of the base columns alone."""
    if loss <= space.null_loss:
        return loss
    table, last = tableau(model), column_scratch(space)[LAST_BETA]
    assign(last, 0.0, table[BETA], model.m)
    for j in range(model.m):
        last[j] = column_scratch(space)[NULL_BETA, int(table[COLUMN, j])]
    combine(space, table[COLUMN], last, model.m, 1.0, row_scratch(space)[LAST_PREDICTOR])
    return _line_search(space, model, loss, space.null_loss, math.inf)


@expanded
def measure_null(space: Workspace, model: Quadratic) -> None:
    """Note the loss at NULL_BETA, using a model as scratch."""
    resize(model, space.n_base)
    for j in range(space.n_base):
        tableau(model)[COLUMN, j], tableau(model)[BETA, j] = j, column_scratch(space)[NULL_BETA, j]
    predict(space, model)
    space.null_loss = current_loss(space)


@kernel
def start(space: Workspace, model: Quadratic, term_of: np.ndarray, status: np.ndarray, least: int, beta: View) -> None:
    """Make a model of the base columns and those of the terms whose status is at least `least`."""
    m = 0
    for column in range(space.p):
        m += column < space.n_base or status[term_of[column]] >= least
    resize(model, m)
    table, j = tableau(model), 0
    for column in range(space.p):
        if column < space.n_base or status[term_of[column]] >= least:
            table[COLUMN, j], table[STATE, j], table[BETA, j] = column, SPANNED, beta[column]
            j += 1


@kernel
def approach(space: Workspace, model: Quadratic, target: float) -> tuple[int, float]:
    """Improve a model until its bound reaches the target, or is within the tolerance of its loss.

    Return the outcome and the best bound. If it has converged, the current predictor is the model's minimum.
    """
    table, best, last_loss, fall, limit = tableau(model), 0.0, math.inf, math.inf, OUTDATED
    predict(space, model)
    for _ in range(MOST_STEPS):
        bound, strain = -math.inf, math.inf
        if model.updates:
            error = slope_error(space, model, table)
            bound, strain = dual_bound(space, model, row_scratch(space)[AT], 1.0, error)
            bound = bound if bound > -math.inf and spans_exactly(space, model) else -math.inf
            best = max(best, bound)
            if best >= target:
                return ABOVE_TARGET, best
            if strain <= EASY_STRAIN and bound > -math.inf and model.complete:
                return CONVERGED, best
        if _separates(space):
            return SEPARATED, 0.0
        loss = current_loss(space)
        if strain <= MOST_PARENT_STRAIN and loss - bound <= space.tolerance:
            return CONVERGED, best
        damped = False
        if last_loss == math.inf:
            loss = _start_no_worse_than_null(space, model, loss)
        else:
            stalled = bound == -math.inf and not _is_stationary(space, model, space.tolerance)
            damped = model.updates > 0 and (stalled or not loss <= last_loss + space.tolerance)
            loss = _line_search(space, model, loss, last_loss, fall)
            if last_loss - loss < space.least_weight and limit < 1e-3:
                break
            limit *= 0.5 if last_loss - loss > space.tolerance else 0.2
        fall, last_loss = _newton_step(space, model, limit, damped), loss
    return FAILED, best


@kernel
def _is_stationary(space: Workspace, model: Quadratic, tolerance: float) -> bool:
    """Whether the columns that count as spanned could lower the loss by no more than the tolerance."""
    table = tableau(model)
    left, gain = residual(space, model, table), 0.0
    for j in range(model.m):
        if table[STATE, j] == SPANNED and left[j] != 0:
            gain += left[j] ** 2 / max(table[j, j], 10 * ROUNDOFF * table[MASS, j])
    return gain <= tolerance


@expanded
def converge(space: Workspace, model: Quadratic, precision: float) -> tuple[int, float]:
    """Fit a model until its loss is within a share `precision` of the least. Return the outcome and the loss."""
    predict(space, model)
    loss = _start_no_worse_than_null(space, model, current_loss(space))
    damped, stalls = False, 0
    for _ in range(MOST_STEPS):
        if _separates(space):
            return SEPARATED, 0.0
        model.updates = 0
        fall, last_loss = _newton_step(space, model, 0.0, damped), loss
        loss = current_loss(space)
        overshot = not loss <= last_loss * (1 + 1e-13)
        loss = _line_search(space, model, loss, last_loss, fall)
        quadratic = fall <= 1e4 * precision * loss and abs(last_loss - loss - fall) <= 1e-3 * fall
        ended = not damped and (quadratic or fall <= precision * loss)
        if ended and _is_stationary(space, model, 1e3 * precision * loss):
            return CONVERGED, loss
        damped, stalls = not damped and (ended or overshot), stalls + ended
        if stalls > 3:
            break
    return FAILED, loss


@entry
def fit_model(
    spaces: np.ndarray, models: np.ndarray, term_of: np.ndarray, members: np.ndarray, beta: np.ndarray, precision: float
) -> tuple[int, float]:
    """Fit the model whose terms are marked 1 in `members`. `beta` has a start for each column, and gets the result."""
    space, model = spaces[0], models[0]
    measure_null(space, model)
    start(space, model, term_of, members, 1, numbers(beta))
    outcome, loss = converge(space, model, precision)
    for column in range(space.p):
        beta[column] = 0.0
    for j in range(model.m):
        beta[int(tableau(model)[COLUMN, j])] = tableau(model)[BETA, j]
    return outcome, loss
