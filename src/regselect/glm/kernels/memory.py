"""What the kernels work on. Records hold addresses, so that a call passes one pointer and not a dozen arrays."""

from typing import Any

import numpy as np

from regselect.compiling.decorators import inline
from regselect.compiling.simd import LANES, View, matrix_at
from regselect.glm.kernels.losses import EXPANSION_ROWS

TILE = 4 * LANES  # X is stored as tiles of this many rows, each tile column by column
BATCH = 40  # rows that are added to a Hessian at once

WORKSPACE = np.dtype(
    [
        ("kind", "i8"),  # of loss
        ("n", "i8"),  # rows, padded to whole tiles by rows with no loss
        ("p", "i8"),  # columns, of which the first `n_base` are in every model
        ("n_base", "i8"),
        ("width", "i8"),  # of every vector that has an entry for each column
        ("tiles", "i8"),
        ("whole_response", "i8"),
        ("response", "i8"),  # that, or under a minorant a copy in which separated rows have no loss
        ("coordinates", "i8"),  # of each column, in an orthonormal basis
        ("row_scratch", "i8"),
        ("column_scratch", "i8"),
        ("null_loss", "f8"),  # of the base columns alone, at NULL_BETA
        ("tolerance", "f8"),  # a difference in loss that is too small to work for
        ("least_weight", "f8"),  # a row with less is left out of the Hessian
        ("work", "i8"),  # done so far, in units of about a nanosecond
        ("nodes", "i8"),
        ("closed_by_fit", "i8"),  # how often each bound has closed a node
        ("closed_by_drop", "i8"),
        ("closed_by_perspective", "i8"),
        ("closed_by_separation", "i8"),
        ("renewals", "i8"),  # of a minorant
    ],
    align=True,
)
Workspace = Any  # one record of that type

# The row scratch starts with an expansion at the current predictor.
LAST_PREDICTOR, TRIAL = EXPANSION_ROWS, EXPANSION_ROWS + 1
LEVERAGE, REACH, LOWEST, HIGHEST, CURVATURE = range(TRIAL + 1, TRIAL + 6)
ANCHOR = CURVATURE + 1  # a second expansion, as far as its weights
ROW_SCRATCH = ANCHOR + 4

# The column scratch starts with a batch of rows of X, and the same rows times their weights.
USED_COLUMNS, USED_COEFFICIENTS = range(2 * BATCH, 2 * BATCH + 2)
NULL_BETA, START_BETA, LAST_BETA, RESIDUAL, NOISE, PIVOT_ROW, MULTIPLIERS = range(2 * BATCH + 2, 2 * BATCH + 9)
PENDING_ROWS, PENDING_WEIGHTS, PENDING_MOMENTS = range(3)
LINEAR, SLOPES, SLOTS, SPARE, SPARE_2, GAINS, RANKED = range(MULTIPLIERS + 1, MULTIPLIERS + 8)
COLUMN_SCRATCH = RANKED + 1

QUADRATIC = np.dtype(
    [
        ("address", "i8"),  # of its vectors and its two matrices
        ("width", "i8"),  # of their rows
        ("m", "i8"),  # its number of columns
        ("expansion", "i8"),  # the address of its rows' expansions, which may be an ancestor's
        ("own_expansion", "i8"),
        ("updates", "i8"),  # how often its Hessian has been changed; 0 if there is none yet
        ("loss", "f8"),  # summed over the rows, each at its own point of expansion
        ("moment_size", "f8"),  # what rounding in MOMENT is in proportion to
        ("fragility", "f8"),  # the largest squared rate of a row over its weight
        ("complete", "i8"),  # whether every row has its weight
        ("n_free", "i8"),  # in a minorant, the free columns, which come first
        ("serial", "i8"),  # changes when another node takes it over
    ],
    align=True,
)
Quadratic = Any  # one record of that type: a quadratic model of the loss, in some of the columns

# Its tableau comes after these vectors.
BETA, COLUMN, STATE = -1, -2, -3
MOMENT = -4  # c, so that the model's gradient is Hβ − c
MASS = -5  # the largest that H_jj has been, which rounding is in proportion to
SPLIT = -6  # Δ of the perspective bound
LAST_SLOPES = MOMENT  # in its place under the perspective bound: c − Mv at the last solution of the relaxation
N_VECTORS = 6
OUT, SWEPT, SPANNED = 0.0, 1.0, 2.0  # a column is dropped, or is solved for, or adds nothing to those that are
UNSURE = 3.0  # or adds too little to be solved for, and too much to be passed over


@inline
def response(space: Workspace) -> View:
    return matrix_at(space.response, space.n)


@inline
def row_scratch(space: Workspace) -> View:
    return matrix_at(space.row_scratch, space.n)


@inline
def column_scratch(space: Workspace) -> View:
    return matrix_at(space.column_scratch, space.width)


@inline
def pending(space: Workspace) -> View:
    """The rows that wait to be added to a Hessian."""
    return matrix_at(space.column_scratch + 8 * COLUMN_SCRATCH * space.width, BATCH)


@inline
def tile(space: Workspace, index: int) -> View:
    return matrix_at(space.tiles + 8 * TILE * space.p * index, TILE)


@inline
def expansion(space: Workspace, model: Quadratic) -> View:
    return matrix_at(model.expansion, space.n)


@inline
def tableau(model: Quadratic) -> View:
    return matrix_at(model.address + 8 * N_VECTORS * model.width, model.width)


@inline
def hessian(model: Quadratic) -> View:
    return matrix_at(model.address + 8 * (N_VECTORS + model.width) * model.width, model.width)
