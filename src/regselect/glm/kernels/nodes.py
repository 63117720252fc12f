"""The nodes of the search tree, and the status of their terms."""

import math
from typing import Any, NamedTuple

import numpy as np

from regselect.compiling.decorators import inline, kernel
from regselect.compiling.simd import View, add_multiple, assign, dot, matrix_at
from regselect.glm.kernels.inlining import expanded
from regselect.glm.kernels.memory import COLUMN, Quadratic, Workspace, tableau
from regselect.limits import ALIAS_TOLERANCE
from regselect.search.explorer import DROPPED, FREE, KEPT

NODE = np.dtype(
    [
        ("first", "i8"),  # ranks from `first` to `last` may still hold a model under its ceiling
        ("last", "i8"),
        ("k", "i8"),  # the rank of the kept columns; −1 if it is still to be found
        ("least", "f8"),  # no model in it has less loss
        ("level", "i8"),  # of the quadratic model that its parent left
        ("serial", "i8"),  # that model's then; 0 if it cannot be built on
        ("minorant_work", "i8"),  # if that model is a minorant, with one to steer by below it, the work that it took
        ("outgrown", "i8"),  # whether the loss has moved so far from those two that the node is to be fitted afresh
        ("response", "i8"),  # the address of the response that the minorant is for
        ("value", "f8"),  # of the minorant at the node's POINT
        ("due", "i8"),  # the amount of work at which to make a new minorant
    ],
    align=True,
)
Node = Any  # one record of that type

POINT, GRADIENT, STEERED, PROVEN = range(4)  # a minorant's anchor and gradient, and v for each of the two quadratics
NODE_VECTORS = 4


class Tree(NamedTuple):
    nodes: np.ndarray  # a stack, and in the last place the current node
    status: np.ndarray  # of each term, for each of those
    models: np.ndarray  # a stack of quadratic models, and in the last place one for trials
    term_of: np.ndarray
    starts: np.ndarray  # the first column of each term, and the end of the last
    needs: np.ndarray  # as in `Terms`
    circuits: np.ndarray  # a row for each: its number of terms, and then those
    vectors: int  # the address of the NODE_VECTORS of each node on the stack
    axes: int  # the address of an orthonormal basis of the kept columns; 0 if no column is aliased
    term_scratch: int  # the address of two numbers for each term


@expanded
def current(tree: Tree) -> tuple[Node, np.ndarray]:
    """The node that is being worked on, and the status of its terms."""
    return tree.nodes[len(tree.nodes) - 1], tree.status[len(tree.nodes) - 1]


@expanded
def trial_model(tree: Tree) -> Quadratic:
    return tree.models[len(tree.models) - 1]


@inline
def vectors_at(space: Workspace, tree: Tree, depth: int) -> View:
    return matrix_at(tree.vectors + 8 * NODE_VECTORS * space.width * depth, space.width)


@inline
def term_scratch(tree: Tree) -> View:
    return matrix_at(tree.term_scratch, len(tree.starts))


@inline
def term_at(tree: Tree, model: Quadratic, j: int) -> int:
    """The free term of a model's column; −1 for a base column."""
    return tree.term_of[int(tableau(model)[COLUMN, j])]


@inline
def status_at(tree: Tree, status: np.ndarray, model: Quadratic, j: int) -> int:
    term = term_at(tree, model, j)
    return KEPT if term < 0 else status[term]


@inline
def width_of(tree: Tree, term: int) -> int:
    return tree.starts[term + 1] - tree.starts[term]


@kernel
def copy_node(tree: Tree, source: int, target: int) -> None:
    tree.nodes[target] = tree.nodes[source]
    for term in range(tree.status.shape[1]):
        tree.status[target, term] = tree.status[source, term]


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
def rank_with(space: Workspace, tree: Tree, term: int, k: int) -> int:
    """The rank when a term joins kept ones of rank k, by Gram–Schmidt with a second pass for accuracy.

    Kept terms are only ever added to those of the nodes that wait, so one basis serves the whole stack.
    """
    if not tree.axes:
        return k + width_of(tree, term)
    axes, width = matrix_at(tree.axes, space.width), space.width
    for column in range(tree.starts[term], tree.starts[term + 1]):
        assign(axes[k], 1.0, matrix_at(space.coordinates, width)[column], width)
        for _ in range(2):
            for i in range(k):
                add_multiple(axes[k], -dot(axes[k], axes[i], 0, width), axes[i], 0, width)
        length = math.sqrt(dot(axes[k], axes[k], 0, width))
        if length > ALIAS_TOLERANCE:
            assign(axes[k], 1 / length, axes[k], width)
            k += 1
    return k


@inline
def _needs(tree: Tree, term: int, other: int) -> bool:
    return tree.needs[term, other] if len(tree.needs) else term == other


@kernel
def is_needed(tree: Tree, status: np.ndarray, term: int) -> bool:
    """Whether another term that is not dropped needs this one."""
    needed = False
    for other in range(len(tree.needs)):
        needed |= other != term and status[other] != DROPPED and tree.needs[other, term]
    return needed


@kernel
def keep_term(space: Workspace, tree: Tree, status: np.ndarray, term: int, k: int) -> int:
    """Keep a term with all that it needs, beside kept terms of rank k. Return the new rank."""
    for other in range(len(status)):
        if _needs(tree, term, other) and status[other] == FREE:
            status[other], k = KEPT, rank_with(space, tree, other, k)
    return k


@kernel
def drop_term(tree: Tree, source: np.ndarray, term: int, status: np.ndarray) -> int:
    """Copy a status, and drop a term with all that need it, or every free term if it is −1. Count the free columns."""
    n_free = 0
    for other in range(len(status)):
        goes = source[other] == FREE and (term < 0 or _needs(tree, other, term))
        status[other] = DROPPED if goes else source[other]
        n_free += (status[other] == FREE) * width_of(tree, other)
    return n_free


@kernel
def drop_repeats(tree: Tree, status: np.ndarray) -> int:
    """Drop each term that would make the kept ones span a dropped one of its circuit. Return how many that was.

    Such a model fits like one in the branch that kept the dropped term.
    """
    n_dropped = 0
    for row in range(len(tree.circuits)):
        size, n_kept, n_free, free = tree.circuits[row, 0], 0, 0, -1
        for place in range(1, size + 1):
            term = tree.circuits[row, place]
            n_kept, n_free = n_kept + (status[term] == KEPT), n_free + (status[term] == FREE)
            free = term if status[term] == FREE else free
        if n_kept == size - 2 and n_free == 1:
            status[free], n_dropped = DROPPED, n_dropped + 1
    return n_dropped


@kernel
def branch_on(space: Workspace, tree: Tree, term: int, depth: int) -> int:
    """Push the current node without a term, and then with it, unless it is redundant. Return the new depth."""
    (node, status), place = current(tree), len(tree.nodes) - 1
    copy_node(tree, place, depth)
    drop_term(tree, status, term, tree.status[depth])
    before, node.k = node.k, keep_term(space, tree, status, term, node.k)
    if node.k == before and not is_needed(tree, status, term):
        return depth
    copy_node(tree, place, depth + 1)
    return depth + 1
