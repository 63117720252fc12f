"""A quadratic that lies below the loss at every model that matters, and touches it near the best of them.

Such models have less loss than the highest ceiling. That keeps each row's predictor within an interval, and on it the
row's loss has at least some curvature ω. So, with M = X'ΩX and any anchor u whose gradient is g,

    loss(β) ≥ loss(u) + g'(β − u) + (β − u)'M(β − u)/2

Curvature here is a secant's: twice the height of the loss over its tangent, divided by the squared distance. Every
row's weight rises and then falls, or only does one of the two, so the least secant curvature is at an interval's end.
"""

import math

from regselect.compiling.decorators import kernel
from regselect.compiling.simd import View, assign, dot, fill, larger, n_packs, packs, total, where
from regselect.glm.kernels.dual import ROUNDOFF
from regselect.glm.kernels.inlining import expanded
from regselect.glm.kernels.losses import AT, FALL, LOSS, RISE, SLOPE, WEIGHT
from regselect.glm.kernels.memory import (
    ANCHOR,
    CURVATURE,
    HIGHEST,
    LAST_PREDICTOR,
    LEVERAGE,
    LOWEST,
    MASS,
    REACH,
    STATE,
    SWEPT,
    TRIAL,
    Quadratic,
    Workspace,
    expansion,
    row_scratch,
    tableau,
)
from regselect.glm.kernels.newton import current_loss, predict
from regselect.glm.kernels.rows import leverages, update
from regselect.glm.kernels.tableau import copy_model, factorise, step

LEAST_SHARE = 0.1  # a minorant that keeps less of the curvature is of no use
MOST_INFLATION = 1e6  # of a coefficient's variance by the other columns; up to this, rounding leaves six digits

# Beside the curvatures in WEIGHT, a minorant's expansion holds the ranges of each row's anchor and of its predictor.
LEAST_ANCHOR, MOST_ANCHOR, LEAST_PREDICTOR, MOST_PREDICTOR = RISE, FALL, LOSS, SLOPE


@kernel
def is_well_conditioned(model: Quadratic) -> bool:
    table, sound = tableau(model), True
    for j in range(model.m):
        sound &= table[STATE, j] == SWEPT and 0 < -table[j, j] * table[MASS, j] < MOST_INFLATION
    return sound


@kernel
def _anchor_here(space: Workspace) -> None:
    """Take the current expansion as that from which secants start."""
    rows = row_scratch(space)
    for row in range(WEIGHT + 1):
        assign(rows[ANCHOR + row], 1.0, rows[row], space.n)


@kernel
def _limit_curvature(space: Workspace, end: View) -> None:
    """Lower each row's curvature to that of its secant from the anchor to an end."""
    rows = packs(row_scratch(space))
    assign(rows[AT], 1.0, end, space.n)
    current_loss(space)
    for p in range(n_packs(space.n)):
        distance, slope, weight = rows[AT, p] - rows[ANCHOR + AT, p], rows[ANCHOR + SLOPE, p], rows[ANCHOR + WEIGHT, p]
        rounding = 1e3 * ROUNDOFF * (rows[LOSS, p] + rows[ANCHOR + LOSS, p] + larger(slope, 0.0 - slope))
        secant = (
            2.0 * (rows[LOSS, p] - rows[ANCHOR + LOSS, p] - slope * distance - rounding) / (distance * distance + 1e-99)
        )
        secant = larger(secant, where(rows[WEIGHT, p] < weight, rows[WEIGHT, p], weight))
        secant = where(secant < weight, secant, weight)
        rows[CURVATURE, p] = where(secant < rows[CURVATURE, p], secant, rows[CURVATURE, p])


@expanded
def _curvature_within_reach(space: Workspace, scale: float) -> None:
    """Take intervals of `scale` × REACH around the anchor, and find each row's curvature on its own."""
    rows = packs(row_scratch(space))
    for p in range(n_packs(space.n)):
        rows[LOWEST, p] = rows[ANCHOR + AT, p] - scale * rows[REACH, p]
        rows[HIGHEST, p] = rows[ANCHOR + AT, p] + scale * rows[REACH, p]
        rows[CURVATURE, p] = rows[ANCHOR + WEIGHT, p]
    _limit_curvature(space, row_scratch(space)[LOWEST])
    _limit_curvature(space, row_scratch(space)[HIGHEST])


@expanded
def _take_curvature(space: Workspace, model: Quadratic) -> None:
    """Make a model that of the anchor's tangents and the curvatures."""
    rows = row_scratch(space)
    for row in range(WEIGHT):
        assign(rows[row], 1.0, rows[ANCHOR + row], space.n)
    assign(rows[WEIGHT], 1.0, rows[CURVATURE], space.n)
    model.updates = 0
    update(space, model, 0.0)


@kernel
def confine(space: Workspace, fit: Quadratic, ceiling: float, minorant: Quadratic) -> bool:
    """Prove an interval for each row's predictor, in all models of a fit's columns that are under the ceiling.

    Guess intervals around the fit, and take the minorant that holds on them. Where that is under the ceiling is an
    ellipsoid. If it lies inside the intervals then, as the loss is convex, no such model lies outside them. The
    current predictor must be the fit's. Return whether that succeeded with enough curvature left.
    """
    rows, n = row_scratch(space), space.n
    loss = current_loss(space)
    ceiling = max(ceiling, loss + space.tolerance)
    _anchor_here(space)
    leverages(space, fit, rows[LEVERAGE])
    for i in range(n):
        rows[REACH, i] = math.sqrt(max(rows[LEVERAGE, i], 0.0)) + 1e-9
    share, radius = 0.6, math.sqrt(2 * (ceiling - loss))
    for _ in range(2):  # the trace of H⁻¹M is a cheap guide to the share of the curvature that is kept
        _curvature_within_reach(space, 1.1 * radius / math.sqrt(share))
        kept = dot(rows[CURVATURE], rows[LEVERAGE], 0, n) / fit.m
        share = min(kept * (kept / share) ** 0.5, 1.0)
        if not share > LEAST_SHARE:
            return False
    assign(rows[REACH], 1.1 * radius / math.sqrt(share), rows[REACH], n)
    copy_model(fit, minorant)
    for _ in range(3):
        _curvature_within_reach(space, 1.0)
        _take_curvature(space, minorant)
        factorise(space, minorant)
        if not is_well_conditioned(minorant):
            return False
        fall = max(step(space, minorant), 0.0)
        radius = 1.001 * (math.sqrt(2 * (ceiling - minorant.loss + fall)) + math.sqrt(2 * fall))
        leverages(space, minorant, rows[TRIAL])
        inside = True
        for i in range(n):
            needed = radius * math.sqrt(max(rows[TRIAL, i], 0.0))
            inside &= needed < rows[REACH, i]
            rows[LOWEST, i], rows[HIGHEST, i] = rows[ANCHOR + AT, i] - needed, rows[ANCHOR + AT, i] + needed
            rows[REACH, i] = max(rows[REACH, i], 1.1 * needed)
        if inside:
            return True
    return False


@kernel
def narrow_intervals(space: Workspace, minorant: Quadratic, ellipsoid: Quadratic, room: float) -> bool:
    """Narrow a minorant's intervals, given that (β − b)'H(β − b)/2 ≤ room for a model's H and coefficients b."""
    factorise(space, ellipsoid)
    if not is_well_conditioned(ellipsoid):
        return False
    rows, own = row_scratch(space), expansion(space, minorant)
    predict(space, ellipsoid)
    leverages(space, ellipsoid, rows[LEVERAGE])
    for i in range(space.n):
        reach = 1.001 * math.sqrt(max(2 * room * rows[LEVERAGE, i], 0.0))
        rows[LOWEST, i] = max(rows[AT, i] - reach, own[LEAST_PREDICTOR, i])
        rows[HIGHEST, i] = min(rows[AT, i] + reach, own[MOST_PREDICTOR, i])
    return True


@kernel
def make_minorant(space: Workspace, minorant: Quadratic, freedom: float) -> None:
    """Make a minorant on the rows' intervals, which holds for any anchor near the current predictor.

    Each row's anchor has the range that it would cover if β moved by √freedom in a random direction, and more on a
    side where its weight falls slowly.
    """
    rows, n = row_scratch(space), space.n
    current_loss(space)
    scale = freedom / dot(rows[LEVERAGE], rows[WEIGHT], 0, n)
    for i in range(n):
        width = min(math.sqrt(max(scale * rows[LEVERAGE, i], 0.0)), 0.3)
        rows[LAST_PREDICTOR, i] = rows[AT, i] - width / max(rows[FALL, i], 0.25)
        rows[REACH, i] = rows[AT, i] + width / max(rows[RISE, i], 0.25)
        rows[LOWEST, i] = min(rows[LOWEST, i], rows[LAST_PREDICTOR, i])
        rows[HIGHEST, i] = max(rows[HIGHEST, i], rows[REACH, i])
        rows[CURVATURE, i] = math.inf
    for anchor, end in ((LAST_PREDICTOR, LOWEST), (REACH, HIGHEST)):
        assign(rows[AT], 1.0, rows[anchor], n)
        current_loss(space)
        _anchor_here(space)
        _limit_curvature(space, rows[end])
    _take_curvature(space, minorant)
    own = expansion(space, minorant)
    assign(own[LEAST_ANCHOR], 1.0, rows[LAST_PREDICTOR], n)
    assign(own[MOST_ANCHOR], 1.0, rows[REACH], n)
    assign(own[LEAST_PREDICTOR], 1.0, rows[LOWEST], n)
    assign(own[MOST_PREDICTOR], 1.0, rows[HIGHEST], n)


@kernel
def tangent(space: Workspace, minorant: Quadratic) -> float:
    """The value of the minorant that is anchored at the current predictor. Its rows' slopes go to TRIAL.

    A row that is outside the range of its anchor is anchored at the nearest end of that.
    """
    rows, own = packs(row_scratch(space)), packs(expansion(space, minorant))
    for p in range(n_packs(space.n)):
        nearest = larger(rows[AT, p], own[LEAST_ANCHOR, p])
        nearest = where(nearest < own[MOST_ANCHOR, p], nearest, own[MOST_ANCHOR, p])
        rows[TRIAL, p], rows[AT, p] = rows[AT, p] - nearest, nearest
    loss, beyond = current_loss(space), fill(0.0)
    for p in range(n_packs(space.n)):
        distance = rows[TRIAL, p]
        rows[TRIAL, p] = rows[SLOPE, p] + own[WEIGHT, p] * distance
        beyond += (rows[SLOPE, p] + rows[TRIAL, p]) * distance
    return loss + total(beyond) / 2
