"""Depth-first branch and bound on a stack of nodes."""

import math
from typing import NamedTuple

import numpy as np

from regselect.compiling.decorators import entry, inline
from regselect.compiling.simd import LANES, before, n_packs, numbers, packs, where
from regselect.linear.kernels.build import Workspace, build
from regselect.linear.kernels.node import (
    DEPENDENT,
    DIAGONAL,
    SCRATCH,
    VECTOR,
    Node,
    drop,
    footprint,
    gram,
    inverse,
    keep,
)
from regselect.linear.kernels.perspective import tighten
from regselect.linear.kernels.plain import COST, argmax, drop_costs, first_rank_with, narrow, ranks_without
from regselect.linear.kernels.relaxation import choose_diagonal, most_relied_on, relax
from regselect.linear.kernels.shallow import MOST_COLUMNS, MOST_ROOM, exhaust
from regselect.linear.kernels.terms import decide, joint_costs, settle, term_at
from regselect.search.explorer import DROPPED, KEPT
from regselect.search.problem import Terms

# What a search has done. Work is counted in units of about a nanosecond, which is what paces it.
TALLY = np.dtype(
    [
        (name, "i8")
        for name in ("work", "nodes", "builds", "exhausted", "relaxed", "relaxing", "closed", "kept", "dropped")
    ]
)

RENEWAL = 0.85  # under a rough policy, D is chosen again when the free columns have shrunk to this share
DECISIVE = 4  # a column that costs this many prices to drop is branched on before those that others span


class Policy(NamedTuple):
    """When the perspective bound is applied."""

    room: int  # only to nodes that may add this many columns; the plain bound is the quicker under them
    gap: float  # at once, below a node where it left less than this share of the plain gap
    patience: float  # elsewhere, when a subtree has cost this many times what the bound would
    rough: bool  # whether descent alone solves the relaxation, and D is seldom chosen anew


class Stack(NamedTuple):
    nodes: np.ndarray
    status: np.ndarray  # of each term, at each depth
    end: int  # the last address at which a node has room to branch
    spare: int  # the address of the memory for shallow subtrees
    tally: np.ndarray


@inline
def _price(node: Node, ceilings: np.ndarray) -> float:
    """By how much the ceiling falls with each column, among the node's open ranks. NaN if it does not."""
    rank = node.first + (7 * (node.last - node.first) + 5) // 10
    for step in range(2):
        price = ceilings[rank + step - 1] - ceilings[rank + step]
        if 0 < price < math.inf:
            return price
    return math.nan


@inline
def _likeliest_dependent(node: Node) -> int:
    """Of the columns that others span, one that would lower the RSS much and that is in a large circuit."""
    side = packs(gram(node))
    for p in range(n_packs(node.m)):
        weighted = side[VECTOR, p] * packs(inverse(node))[DEPENDENT, p]
        side[SCRATCH, p] = where(before(node.m, p), weighted * weighted / side[DIAGONAL, p], 0.0)
    return argmax(gram(node)[SCRATCH], node.m)


@inline
def _push(nodes: np.ndarray, status: np.ndarray, depth: int, work: int) -> None:
    """Copy a node's record and status one level up, with room of its own for its sides."""
    nodes[depth + 1] = nodes[depth]
    child = nodes[depth + 1]
    child.address += footprint(child.width)
    child.width, child.since = LANES * n_packs(child.m), work
    for term in range(status.shape[1]):
        status[depth + 1, term] = status[depth, term]


@inline
def _perspective_work(m: int) -> int:
    return m * (400 + m * (8 + m // 32))


@entry
def explore(
    stack: Stack,
    depth: int,
    terms: Terms,
    space: Workspace,
    ceilings: np.ndarray,
    budget: int,
    policy: Policy,
    found: np.ndarray,
    estimates: np.ndarray,
) -> tuple[int, int]:
    """Search until the stack is empty or full, the budget of work is spent, or `found` is full.

    Each model that may be under its ceiling gets a row of `found`, and its rank and a lower bound on its RSS one of
    `estimates`. Return the new depth, which is −1 at the end, and the number of those models.
    """
    nodes, statuses, tally, scratch = stack.nodes, stack.status, stack.tally[0], numbers(space.duals)
    until, n_found = tally.work + budget, 0
    while depth >= 0 and tally.work < until and n_found < len(found) and nodes[depth].address <= stack.end:
        node, status = nodes[depth], statuses[depth]
        if node.first > node.last:
            depth -= 1
            continue
        if node.unsettled:
            tally.work += settle(node, status, terms)
        if node.stale:
            build(node, status, terms.of_column, ceilings, space)
            tally.builds += 1
            tally.work += 1000 + 2 * (node.m + node.k) * (node.m + node.k) * (2 + n_packs(len(ceilings)))
        m, k = node.m, node.k
        tally.nodes += 1
        tally.work += 200 + 3 * m * n_packs(m)

        if node.first <= k <= node.last and node.kept_rss < ceilings[k]:  # the kept terms are a model in themselves
            for term in range(len(status)):
                found[n_found, term] = status[term] == KEPT
            estimates[n_found, 0], estimates[n_found, 1] = node.kept_rss, k
            n_found += 1

        drop_costs(node)
        costs = inverse(node)[COST]
        if terms.tied:
            tally.work += joint_costs(node, terms, costs, scratch, space.columns)
        first, last = max(node.first, k + 1), min(node.last, k + m)
        node.first, node.last = narrow(costs, m, k, node.full_rss, ceilings, first, last)
        if node.first > node.last:
            continue

        j, price = argmax(costs, m), _price(node, ceilings)
        if node.dependent and not costs[j] > DECISIVE * price:
            j = _likeliest_dependent(node)
        first_without, last_without = ranks_without(node, j, costs[j], ceilings)

        room = node.last - k
        applies = room >= policy.room and price > 0 and not (node.dependent and terms.tied)
        due = node.gap < policy.gap or tally.work - node.since >= policy.patience * _perspective_work(m)
        if not applies:
            node.warm = 0
        elif due and first_without <= last_without:
            work = 0 if policy.rough and 0 < RENEWAL * node.warm < m else choose_diagonal(node, price, scratch)
            work += relax(node, terms, price, policy.rough, scratch, space.columns)
            tally.work += work
            tally.relaxing += work
            kept, dropped = tighten(node, status, terms, ceilings, scratch)
            node.since, node.unsettled = tally.work, kept + dropped
            tally.relaxed += 1
            tally.kept += kept
            tally.dropped += dropped
            tally.closed += node.first > node.last
            if node.first > node.last or node.unsettled:
                continue
            if node.gap < policy.gap and node.warm and not node.dependent:
                j = most_relied_on(node)
            first_without, last_without = ranks_without(node, j, costs[j], ceilings)

        tight = applies and node.gap < policy.gap
        if room <= MOST_ROOM and m <= MOST_COLUMNS and not (tight or node.dependent or terms.tied):
            closed, work = exhaust(node, ceilings, stack.spare, scratch)
            tally.work += work
            if closed:
                tally.exhausted += 1
                depth -= 1
                continue

        # One child takes over the node's memory. If there are two, the one that keeps j is searched first.
        term = term_at(node, terms, j)
        first_with = first_rank_with(gram(node), m, j, k, node.kept_rss, node.first, node.last, ceilings)
        keeps, drops = first_with <= node.last, first_without <= last_without
        if keeps and drops:
            _push(nodes, statuses, depth, tally.work)
        depth += keeps + drops - 1
        if keeps:
            decide(statuses[depth], terms, term, KEPT)
            nodes[depth].first, nodes[depth].unsettled = first_with, terms.tied
            keep(node, j, nodes[depth])
        if drops:
            decide(status, terms, term, DROPPED)
            node.first, node.last, node.unsettled = first_without, last_without, terms.tied
            drop(node, j)
    return depth, n_found
