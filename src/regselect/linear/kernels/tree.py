"""Depth-first branch and bound on a stack of nodes."""

import math
from typing import Any, NamedTuple

import numpy as np

from regselect.compiling.decorators import entry, inline, kernel
from regselect.compiling.simd import LANES, View, n_packs, numbers, packs
from regselect.linear.kernels.build import Workshop, build
from regselect.linear.kernels.node import (
    DEPENDENT,
    DIAGONAL,
    DROPPED,
    KEPT,
    SCRATCH,
    VECTOR,
    Node,
    drop,
    footprint,
    gram,
    inverse,
    keep,
)
from regselect.linear.kernels.perspective import choose_split, most_relied_on, tighten
from regselect.linear.kernels.plain import COST, argmax, drop_costs, first_rank_with, narrow, ranks_without
from regselect.linear.kernels.terms import Terms, decide, joint_costs, settle, term_at

# What a search has done. Work is counted in units of about a nanosecond, which is what paces it.
TALLY = np.dtype([(name, "i8") for name in ("work", "nodes", "builds", "closed", "kept", "dropped")])

LEAST_DEPTH = 4  # the perspective bound is for nodes that may add this many columns; the plain one finishes the others
RENEWAL = 0.85  # Δ is chosen again when the free columns have shrunk to this share
PATIENCE = 200  # where that bound did badly, it waits for this many times m² of work: some forty times its own cost


class Stack(NamedTuple):
    nodes: np.ndarray
    status: np.ndarray  # of each term, at each depth
    end: int  # the last address at which a node has room to branch
    tally: np.ndarray


@kernel
def _price(node: Node, ceilings: np.ndarray) -> float:
    """By how much the ceiling falls with each column, among the node's open ranks. NaN if it does not."""
    rank = node.first + (7 * (node.last - node.first) + 5) // 10
    for step in range(2):
        price = ceilings[rank + step - 1] - ceilings[rank + step]
        if 0 < price < math.inf:
            return price
    return math.nan


@kernel
def _likeliest_dependent(node: Node) -> int:
    """Of the columns that others span, the one that would lower the RSS most."""
    side = packs(gram(node))
    for p in range(n_packs(node.m)):
        gains = side[VECTOR, p] * side[VECTOR, p] / side[DIAGONAL, p]
        side[SCRATCH, p] = gains * packs(inverse(node))[DEPENDENT, p]
    return argmax(gram(node)[SCRATCH], node.m)


@inline
def _push(stack: Stack, depth: int) -> None:
    """Copy a node's record and status one level up, with room of its own for its sides."""
    nodes, status = stack.nodes, stack.status
    nodes[depth + 1] = nodes[depth]
    child, m = nodes[depth + 1], nodes[depth].m
    child.address += footprint(child.width)
    child.width = LANES * n_packs(m)
    child.due = stack.tally[0].work + PATIENCE * m * m
    for term in range(status.shape[1]):
        status[depth + 1, term] = status[depth, term]


@inline
def _perspective_is_due(node: Node, tally: Any) -> bool:
    return node.last - node.k >= LEAST_DEPTH and node.split_at >= 0 and (node.eager != 0 or tally.work > node.due)


@kernel
def _try_perspective(
    node: Node, status: np.ndarray, terms: Terms, ceilings: np.ndarray, work: View, tally: Any
) -> bool:
    """Apply the perspective bound. Return whether that closed the node or decided some of its terms."""
    m, price = node.m, _price(node, ceilings)
    if not price > 0:
        return False
    node.due = tally.work + PATIENCE * m * m
    if not 0 < RENEWAL * node.split_at <= m:
        node.split_at = m if choose_split(node, price, work) else -1
        tally.work += m * m * (5 + n_packs(m) // 5)
    if node.split_at < 0:
        return False
    kept, dropped = tighten(node, status, terms, ceilings, price, work)
    closed = node.first > node.last
    tally.work += m * (80 + n_packs(m) * (6 + (kept + dropped) // 4))
    tally.kept += kept
    tally.dropped += dropped
    tally.closed += closed
    if not closed:
        settle(node, status, terms)
    return closed or kept + dropped > 0


@inline
def _branch(stack: Stack, depth: int, terms: Terms, j: int, first_with: int, without: tuple[int, int]) -> int:
    """Replace the top node by those of its children that have open ranks, and return the new depth.

    The child that keeps j is open from the rank `first_with`, and the one that drops it over the ranks `without`.
    One child takes over the node's memory. If there are two, the one that keeps j goes on top, to be searched first.
    """
    node, term = stack.nodes[depth], term_at(stack.nodes[depth], terms, j)
    keeps, drops = first_with <= node.last, without[0] <= without[1]
    top = depth + keeps + drops - 1
    if keeps:
        if drops:
            _push(stack, depth)
        stack.nodes[top].first = first_with
        keep(node, j, stack.nodes[top])
        _decided(stack, top, terms, term, KEPT)
    if drops:
        node.first, node.last = without
        drop(node, j)
        _decided(stack, depth, terms, term, DROPPED)
    return top


@inline
def _decided(stack: Stack, depth: int, terms: Terms, term: int, verdict: int) -> None:
    """Note a term's new status, and follow it through to the columns that are tied to it."""
    stack.status[depth, term] = verdict
    if terms.tied:
        decide(stack.status[depth], terms, term, verdict)
        settle(stack.nodes[depth], stack.status[depth], terms)


@entry
def explore(
    stack: Stack,
    depth: int,
    terms: Terms,
    shop: Workshop,
    ceilings: np.ndarray,
    budget: int,
    found: np.ndarray,
    estimates: np.ndarray,
) -> tuple[int, int]:
    """Search until the stack is empty or full, the budget of work is spent, or `found` is full.

    Each model that may be under its ceiling gets a row of `found`, and its rank and a lower bound on its RSS one of
    `estimates`. Return the new depth, which is −1 at the end, and the number of those models.
    """
    tally, work = stack.tally[0], numbers(shop.duals)
    until, n_found = tally.work + budget, 0
    while depth >= 0 and tally.work < until and n_found < len(found) and stack.nodes[depth].address <= stack.end:
        node, status = stack.nodes[depth], stack.status[depth]
        if node.first > node.last:
            depth -= 1
            continue
        if node.stale:
            build(node, status, terms.of_column, ceilings, shop)
            tally.builds += 1
            tally.work += 1000 + 3 * len(shop.duals) * node.m * n_packs(shop.duals.shape[1])
        m, k = node.m, node.k
        tally.nodes += 1
        tally.work += 64 + m * n_packs(m)

        if node.first <= k <= node.last and node.hi < ceilings[k]:  # the kept terms are a model in themselves
            for term in range(len(status)):
                found[n_found, term] = status[term] == KEPT
            estimates[n_found, 0], estimates[n_found, 1] = node.hi, k
            n_found += 1

        drop_costs(node)
        costs = inverse(node)[COST]
        if terms.tied:
            joint_costs(node, terms, costs, work, shop.columns)
        node.first, node.last = narrow(costs, m, k, node.lo, ceilings, max(node.first, k + 1), min(node.last, k + m))
        if node.first > node.last:
            continue

        j = argmax(costs, m)
        if node.dependent and not costs[j] > _price(node, ceilings):
            j = _likeliest_dependent(node)
        without = ranks_without(node, j, costs[j], ceilings)
        if without[0] <= without[1] and _perspective_is_due(node, tally):
            if _try_perspective(node, status, terms, ceilings, work, tally):
                continue
            if node.eager and node.split_at > 0:
                j = most_relied_on(node)
            without = ranks_without(node, j, costs[j], ceilings)
        depth = _branch(stack, depth, terms, j, first_rank_with(node, j, ceilings), without)
    return depth, n_found
