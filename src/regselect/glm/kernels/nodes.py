"""The nodes of the search tree, and the status of their terms."""

import math
from typing import Any, NamedTuple

import numpy as np

from regselect.compiling.decorators import inline, kernel
from regselect.compiling.simd import View, add_multiple, assign, dot, matrix_at, numbers
from regselect.glm.kernels.memory import Workspace
from regselect.limits import ALIAS_TOLERANCE
from regselect.search.explorer import DROPPED, FREE, KEPT

NODE = np.dtype(
    [
        ("first", "i8"),  # ranks from `first` to `last` may still hold a model under its ceiling
        ("last", "i8"),
        ("k", "i8"),  # the rank of the kept columns; −1 if it is still to be found
        ("least", "f8"),  # no model in it has less loss
        ("level", "i8"),  # which quadratic model its parent left
        ("serial", "i8"),  # of that model then; 0 if there is none
        ("perspective", "i8"),  # whether that model is a minorant, with a model to steer by in the level below
        ("value", "f8"),  # of the minorant at the node's POINT
        ("due", "i8"),  # the amount of work at which to make a new minorant
        ("unfitted", "f8"),  # how far the quadratic model has risen since it was last checked against the loss
        ("estimate", "f8"),  # of the least loss
    ],
    align=True,
)
Node = Any  # one record of that type

POINT, GRADIENT, STEERED, CERTIFIED = range(4)  # a minorant's anchor and gradient, and v for each of the two quadratics
POINT_ROWS = 4


class Tree(NamedTuple):
    nodes: np.ndarray  # a stack, with one more for the node that is being branched on
    status: np.ndarray  # of each term, for each of those
    models: np.ndarray  # a stack of quadratic models, with one more for trials
    term_of: np.ndarray
    starts: np.ndarray  # the first column of each term, and the end of the last
    needs: np.ndarray  # as in `Terms`
    basis: np.ndarray  # orthonormal, of the kept columns in the order of keeping; empty if no column is aliased
    costs: np.ndarray  # of dropping each term
    preference: np.ndarray
    points: np.ndarray
    knobs: np.ndarray


@kernel
def narrow(node: Node, ceilings: np.ndarray) -> float:
    """Close the ranks at both ends whose ceiling the node's bound reaches. Return the highest ceiling that is left."""
    while node.first <= node.last and ceilings[node.last] <= node.least:
        node.last -= 1
    while node.first <= node.last and ceilings[node.first] <= node.least:
        node.first += 1
    highest = -math.inf
    for rank in range(node.first, node.last + 1):
        highest = max(highest, ceilings[rank])
    return highest


@kernel
def rank_with(space: Workspace, basis: np.ndarray, k: int, first_column: int, end: int) -> int:
    """The rank when some columns join kept ones of rank k, by Gram–Schmidt."""
    if not len(basis):
        return k + end - first_column
    axes, width = numbers(basis), space.width
    for column in range(first_column, end):
        assign(axes[k], 1.0, matrix_at(space.coordinates, width)[column], width)
        for i in range(2 * k):
            add_multiple(axes[k], -dot(axes[k], axes[i % k], 0, width), axes[i % k], 0, width)
        length = math.sqrt(dot(axes[k], axes[k], 0, width))
        if length > ALIAS_TOLERANCE:
            assign(axes[k], 1 / length, axes[k], width)
            k += 1
    return k


@inline
def _needs(tree: Tree, term: int, other: int) -> bool:
    return tree.needs[term, other] if len(tree.needs) else term == other


@kernel
def drop_term(tree: Tree, source: np.ndarray, term: int, status: np.ndarray) -> int:
    """Copy a status, and drop a term with all that need it, or every free term if it is −1. Count the columns left."""
    n_free = 0
    for other in range(len(status)):
        goes = source[other] == FREE and (term < 0 or _needs(tree, other, term))
        status[other] = DROPPED if goes else source[other]
        n_free += (status[other] == FREE) * (tree.starts[other + 1] - tree.starts[other])
    return n_free


@inline
def is_needed(tree: Tree, status: np.ndarray, term: int) -> bool:
    for other in range(len(tree.needs)):
        if other != term and status[other] != DROPPED and tree.needs[other, term]:
            return True
    return False


@kernel
def keep_term(space: Workspace, tree: Tree, status: np.ndarray, term: int, k: int) -> int:
    """Keep a term with all that it needs, beside kept terms of rank k. Return the new rank."""
    for other in range(len(status) if len(tree.needs) else term + 1):
        if status[other] == FREE and _needs(tree, term, other):
            status[other], k = KEPT, rank_with(space, tree.basis, k, tree.starts[other], tree.starts[other + 1])
    return k


@inline
def points(space: Workspace, tree: Tree, depth: int) -> View:
    """The vectors that a node under the perspective bound has."""
    return matrix_at(np.int64(tree.points.ctypes.data) + 8 * POINT_ROWS * space.width * depth, space.width)
