"""A quadratic that lies below the loss at every model that matters, and touches it near the best of them.

Such models have less loss than the highest ceiling. That keeps each row's predictor within an interval, and on it the
row's loss has at least some curvature ω. So, with M = X'ΩX and any anchor u whose gradient is g,

    loss(β) ≥ loss(u) + g'(β − u) + (β − u)'M(β − u)/2

Curvature here is a secant's: twice the height of the loss over its tangent, divided by the squared distance. Every
row's weight rises and then falls, or only does one of the two, so the least secant curvature is at an interval's end.
"""

import math
from typing import Any

from regselect.compiling.decorators import inline, kernel
from regselect.compiling.simd import View, assign, dot, fill, larger, matrix_at, n_packs, packs, total, where
from regselect.glm.kernels.dual import ROUNDOFF
from regselect.glm.kernels.inlining import expanded
from regselect.glm.kernels.losses import AT, FALL, LOSS, RISE, SLOPE, WEIGHT
from regselect.glm.kernels.memory import (
    ANCHOR,
    BETA,
    CURVATURE,
    HIGHEST,
    LAST_BETA,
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
    column_scratch,
    expansion,
    row_scratch,
    tableau,
)
from regselect.glm.kernels.newton import current_loss, predict
from regselect.glm.kernels.nodes import Tree, current
from regselect.glm.kernels.rows import leverages, update
from regselect.glm.kernels.spanned import leave_out_spanned
from regselect.glm.kernels.tableau import factorise, step

MOST_GUESSES = 10  # at the intervals
WIDENING = 1.4  # from one to the next
LEAST_SHARE = 0.05  # a minorant that keeps less of the curvature is of no use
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


@inline
def _secant(anchor: View, end: View, p: int) -> Any:
    """A pack of rows' curvatures from one expansion to another, less their rounding, and no more than at the first."""
    distance, slope, weight = end[AT, p] - anchor[AT, p], anchor[SLOPE, p], anchor[WEIGHT, p]
    rounding = 1e3 * ROUNDOFF * (end[LOSS, p] + anchor[LOSS, p] + larger(slope, 0.0 - slope))
    secant = 2.0 * (end[LOSS, p] - anchor[LOSS, p] - slope * distance - rounding) / (distance * distance + 1e-99)
    secant = larger(secant, where(end[WEIGHT, p] < weight, end[WEIGHT, p], weight))
    return where(secant < weight, secant, weight)


@inline
def _held(space: Workspace) -> View:
    """The expansion that `_anchor_here` keeps."""
    return packs(matrix_at(space.row_scratch + 8 * ANCHOR * space.n, space.n))


@kernel
def _limit_curvature(space: Workspace, end: View) -> None:
    """Lower each row's curvature to that of its secant from the anchor to an end."""
    rows = packs(row_scratch(space))
    assign(rows[AT], 1.0, end, space.n)
    current_loss(space)
    for p in range(n_packs(space.n)):
        secant = _secant(_held(space), rows, p)
        rows[CURVATURE, p] = where(secant < rows[CURVATURE, p], secant, rows[CURVATURE, p])


@kernel
def _widen(space: Workspace, anchors: View, end: View, curvatures: View) -> None:
    """Move the anchors toward an end of their intervals, by bisection, as far as the rows' curvatures still hold.

    The secant to the other end only gains by that, as long as the weight is no less than the curvature.
    """
    rows, inner = packs(row_scratch(space)), packs(anchors)
    assign(rows[AT], 1.0, end, space.n)
    current_loss(space)
    _anchor_here(space)
    assign(rows[TRIAL], 1.0, end, space.n)
    for _ in range(2):
        for p in range(n_packs(space.n)):
            rows[AT, p] = 0.5 * (inner[p] + rows[TRIAL, p])
        current_loss(space)
        for p in range(n_packs(space.n)):
            holds = _secant(rows, _held(space), p) >= packs(curvatures)[p]
            inner[p], rows[TRIAL, p] = where(holds, rows[AT, p], inner[p]), where(holds, rows[TRIAL, p], rows[AT, p])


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
def _guess_reach(space: Workspace, fit: Quadratic, room: float) -> bool:
    """Guess how far from the anchor each row's predictor can be. False if that would leave too little curvature."""
    rows, n = row_scratch(space), space.n
    leverages(space, fit, rows[LEVERAGE])
    for i in range(n):
        rows[REACH, i] = math.sqrt(2 * room * max(rows[LEVERAGE, i], 0.0)) + 1e-9
    share = 0.6
    for _ in range(2):  # the trace of H⁻¹M is a cheap guide to the share of the curvature that is kept
        _curvature_within_reach(space, 1.1 / math.sqrt(share))
        kept = dot(rows[CURVATURE], rows[LEVERAGE], 0, n) / fit.m
        share = min(kept * (kept / share) ** 0.5, 1.0)
        if not share > LEAST_SHARE:
            return False
    assign(rows[REACH], 1.1 / math.sqrt(share), rows[REACH], n)
    return True


@kernel
def _ellipsoid_is_inside(space: Workspace, minorant: Quadratic, ceiling: float) -> bool:
    """Whether every predictor at which a minorant is under the ceiling lies within REACH of the anchor.

    LOWEST and HIGHEST get the range of those predictors, and REACH grows to hold it.
    """
    rows, beta, at_anchor = row_scratch(space), tableau(minorant)[BETA], column_scratch(space)[LAST_BETA]
    assign(at_anchor, 1.0, beta, minorant.m)
    room = ceiling - minorant.loss + step(space, minorant)
    predict(space, minorant)
    assign(beta, 1.0, at_anchor, minorant.m)
    leverages(space, minorant, rows[TRIAL])
    inside = True
    for i in range(space.n):
        radius = 1.001 * math.sqrt(2 * room * max(rows[TRIAL, i], 0.0))
        rows[LOWEST, i], rows[HIGHEST, i] = rows[AT, i] - radius, rows[AT, i] + radius
        needed = radius + abs(rows[AT, i] - rows[ANCHOR + AT, i])
        inside &= needed < rows[REACH, i] or rows[CURVATURE, i] < space.least_weight  # a tangent holds everywhere
        rows[REACH, i] = max(rows[REACH, i], WIDENING * needed)
    return inside


@kernel
def confine(space: Workspace, tree: Tree, model: Quadratic, ceiling: float, spare: int) -> bool:
    """Prove an interval for each row's predictor, in all models of a fit's columns that are under the ceiling.

    Guess intervals around the fit, and take the minorant that holds on them. Where that is under the ceiling is an
    ellipsoid. If it lies inside the intervals then, as the loss is convex, no such model lies outside them. Otherwise
    widen them. The model of the fit becomes that minorant, and `spare` is for `leave_out_spanned`. Return whether
    that succeeded.
    """
    least = current(tree)[0].least
    for attempt in range(MOST_GUESSES):
        smaller = leave_out_spanned(space, tree, model, spare)
        if not is_well_conditioned(model):
            return False
        if smaller or attempt == 0:
            predict(space, model)
            loss = current_loss(space)
            ceiling = max(ceiling, loss + space.tolerance)  # the proof needs one point that is under it
            _anchor_here(space)
            if loss < least - 4 * space.tolerance:  # the rows that were left out are not all separated
                return False
        if attempt == 0:
            if not _guess_reach(space, model, ceiling - loss):
                return False
        elif not smaller and _ellipsoid_is_inside(space, model, ceiling):
            return True
        _curvature_within_reach(space, 1.0)
        _take_curvature(space, model)
        factorise(space, model)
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
    side where the curvature that this needs still holds.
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
    _widen(space, own[LEAST_ANCHOR], own[LEAST_PREDICTOR], own[WEIGHT])
    _widen(space, own[MOST_ANCHOR], own[MOST_PREDICTOR], own[WEIGHT])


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
