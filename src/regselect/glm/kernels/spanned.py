"""Columns that others span, by aliasing or on all rows but the separated ones. A minorant can have none.

No row's loss is negative, so leaving rows out gives a lower bound. A kept column that other kept ones span on the
remaining rows then adds nothing, and is left out too. A free one must first be branched on.
"""

from regselect.compiling.decorators import kernel
from regselect.compiling.simd import matrix_at
from regselect.glm.kernels.losses import OFFSET, A, B
from regselect.glm.kernels.memory import (
    COLUMN,
    MULTIPLIERS,
    SPANNED,
    STATE,
    SWEPT,
    TRIAL,
    Quadratic,
    Workspace,
    column_scratch,
    response,
    row_scratch,
    tableau,
)
from regselect.glm.kernels.nodes import Tree, current, status_at, term_at
from regselect.glm.kernels.rows import combine
from regselect.glm.kernels.tableau import copy_rows, drop, remove_dropped
from regselect.limits import ALIAS_TOLERANCE
from regselect.search.explorer import FREE

LEAST_MULTIPLIER = 1e-6  # a column with less takes no part in spanning another


@kernel
def free_dependencies(tree: Tree, model: Quadratic) -> tuple[int, int]:
    """How many sets of dependent columns hold a free term, and one such term; −1 if some set holds several."""
    table, status, n_sets, term, several = tableau(model), current(tree)[1], 0, -1, False
    for spanned in range(model.m):
        own = -1
        for j in range(model.m if table[STATE, spanned] == SPANNED else 0):
            member = j == spanned or (table[STATE, j] == SWEPT and abs(table[spanned, j]) > LEAST_MULTIPLIER)
            if member and status_at(tree, status, model, j) == FREE:
                several |= own >= 0 and own != term_at(tree, model, j)
                own = term = term_at(tree, model, j)
        n_sets += own >= 0
    return n_sets, -1 if several else term


@kernel
def leave_out_spanned(space: Workspace, tree: Tree, model: Quadratic, address: int) -> bool:
    """Take the spanned kept columns out of a model, with the rows on which other kept ones do not span them.

    The workspace's response becomes a copy, at this address, in which those rows have no loss. Return whether there
    were any such columns.
    """
    table, status, multipliers = tableau(model), current(tree)[1], column_scratch(space)[MULTIPLIERS]
    remainder, reduced, m = row_scratch(space)[TRIAL], matrix_at(address, space.n), model.m
    for spanned in range(m):
        if table[STATE, spanned] != SPANNED or status_at(tree, status, model, spanned) == FREE:
            continue
        copy_rows(response(space), A, OFFSET + 1, space.n, reduced)
        space.response = address
        for j in range(m):
            takes_part = table[STATE, j] == SWEPT and status_at(tree, status, model, j) != FREE
            multipliers[j] = table[spanned, j] if takes_part else -1.0 * (j == spanned)
        combine(space, table[COLUMN], multipliers, m, 0.0, remainder)
        for i in range(space.n):
            if not abs(remainder[i]) <= ALIAS_TOLERANCE:
                reduced[A, i] = reduced[B, i] = 0.0
        drop(space, table, m, spanned)
    remove_dropped(model)
    return model.m < m
