"""Add and drop one term at a time, in O(rows × columns) and without squaring the condition number.

Each column has a vector v. Outside the model it is the column's residual e; inside, it is its dual f, which lies in the
model's span with f_i'x_j = δ_ij. Either way, flipping the column moves the RSS by (v'y)²/v'v.
"""

from typing import NamedTuple

import numpy as np

from regselect.compiling.decorators import entry, kernel
from regselect.compiling.simd import add_multiple, assign, dot
from regselect.limits import ALIAS_TOLERANCE
from regselect.search.problem import Terms


class Position(NamedTuple):
    source: np.ndarray  # the problem's vectors, with the response last
    starts: np.ndarray  # term t has the columns from starts[t] to starts[t + 1]
    vectors: np.ndarray  # v for each column, then the residual of the response, then scratch
    active: np.ndarray  # whether a column is in the model and not aliased there
    members: np.ndarray  # 1 for the model's terms
    rss: np.ndarray  # after flipping each term; NaN where that is not permitted. Last, of the model itself
    ranks: np.ndarray  # likewise
    max_rank: int
    longest: np.ndarray  # the largest f'f now, and since the vectors were last made afresh


@kernel
def _flip_column(at: Position, j: int) -> None:
    source, vectors, active = at.source, at.vectors, at.active
    length, pivot = vectors.shape[1], vectors[j]
    reciprocal = 1 / dot(pivot, pivot, 0, length)
    for i in range(len(source)):
        if i != j:
            if active[i] == active[j]:
                overlap = -dot(vectors[i], pivot, 0, length)
            elif active[i]:
                overlap = -dot(vectors[i], source[j], 0, length)
            else:
                overlap = dot(source[i], pivot, 0, length)
            add_multiple(vectors[i], overlap * reciprocal, pivot, 0, length)
    assign(pivot, reciprocal, pivot, length)
    active[j] = not active[j]


@kernel
def _weigh_moves(at: Position, terms: Terms) -> None:
    """Fill `rss` and `ranks`. A term's vectors are made orthogonal in scratch, so that their effects add."""
    vectors, length, n_terms = at.vectors, at.vectors.shape[1], len(at.members)
    scratch = len(at.source)
    residual, response = vectors[scratch - 1], at.source[scratch - 1]
    rss, rank = dot(residual, residual, 0, length), 0
    for j in range(scratch):
        rank += at.active[j]
    at.rss[n_terms], at.ranks[n_terms], at.longest[0] = rss, rank, 1.0
    for term in range(n_terms):
        inside = at.members[term] == 1
        change, size = 0.0, 0
        for j in range(at.starts[term], at.starts[term + 1]):
            if at.active[j] == inside:
                v = vectors[j]
                if terms.joint[term]:
                    v = vectors[scratch + size]
                    assign(v, 1.0, vectors[j], length)
                    for earlier in range(scratch, scratch + size):
                        add_multiple(v, -dot(v, vectors[earlier], 0, length), vectors[earlier], 0, length)
                norm = dot(v, v, 0, length)
                if inside:
                    at.longest[0] = max(at.longest[0], norm)
                if inside or (norm > ALIAS_TOLERANCE**2 and rank + size < at.max_rank):
                    change += dot(v, response if inside else residual, 0, length) ** 2 / norm
                    size += 1
                    if terms.joint[term]:
                        assign(v, norm**-0.5, v, length)
        permitted = inside or size > 0
        for other in range(len(terms.needs)):
            if other != term and at.members[other] == inside:
                permitted &= not (terms.needs[other, term] if inside else terms.needs[term, other])
        at.rss[term] = (rss + change if inside else max(rss - change, 0.0)) if permitted else np.nan
        at.ranks[term] = rank - size if inside else rank + size


@entry
def flip(at: Position, terms: Terms, term: int) -> None:
    """Add or drop a term (or none, for −1), and weigh the moves from there."""
    if term >= 0:
        at.members[term] = 1 - at.members[term]
        for j in range(at.starts[term], at.starts[term + 1]):
            if at.active[j]:
                _flip_column(at, j)
    while True:
        rank = 0
        for j in range(len(terms.of_column)):
            rank += at.active[j]
        for j in range(len(terms.of_column)):  # a drop may free columns that were aliased
            v = at.vectors[j]
            wanted = at.members[terms.of_column[j]] != 0 and not at.active[j] and rank < at.max_rank
            if wanted and dot(v, v, 0, len(v)) > ALIAS_TOLERANCE**2:
                _flip_column(at, j)
                rank += 1
        _weigh_moves(at, terms)
        if not at.longest[1] > 1e6 * at.longest[0]:
            break
        # The model was far worse conditioned than it now is, and the vectors still carry its errors. Start afresh.
        at.longest[1] = 0.0
        for j in range(len(at.source)):
            assign(at.vectors[j], 1.0, at.source[j], at.source.shape[1])
            at.active[j] = False
    at.longest[1] = max(at.longest[1], at.longest[0])


class Records(NamedTuple):
    """The few least RSS seen at each rank, with their models."""

    rss: np.ndarray
    members: np.ndarray


@kernel
def _note(best: Records, at: Position, term: int) -> None:
    """Enter the model one flip away, if it is new and better than the worst of its rank."""
    rss, rank, worst = at.rss[term], at.ranks[term], 0
    for slot in range(best.rss.shape[1]):
        if abs(best.rss[rank, slot] - rss) <= 1e-9 * rss:
            return
        worst = slot if best.rss[rank, slot] > best.rss[rank, worst] else worst
    if rss < best.rss[rank, worst]:
        best.rss[rank, worst] = rss
        for t in range(len(at.members)):
            best.members[rank, worst, t] = at.members[t] ^ (t == term)


@entry
def tabu_moves(
    at: Position,
    terms: Terms,
    shape: np.ndarray,
    best: Records,
    tabu: np.ndarray,
    record: float,
    idle: int,
    patience: int,
    steps: int,
) -> tuple[float, int]:
    """Tabu search for a low RSS/shape[rank]: take the best move, but undo no recent one unless that sets a record.

    `tabu` holds for how many more steps each term is left alone, and `idle` how many have gone since the record. Stop
    after `steps`, or when `idle` reaches `patience`. Return the record and `idle`.
    """
    for step in range(steps):
        choice, least = np.int64(-1), np.inf
        for term in range(len(at.members)):
            tabu[term] -= 1
            if at.rss[term] >= 0:
                _note(best, at, term)
                ratio = at.rss[term] / shape[at.ranks[term]]
                if 0 <= ratio < least and (tabu[term] <= 0 or ratio < record * (1 - 1e-9)):
                    choice, least = np.int64(term), ratio
        record, idle = (least, 0) if least < record * (1 - 1e-9) else (record, idle + 1)
        if idle >= patience:
            break
        if choice >= 0:
            tabu[choice] = 3 + (7 * (step + idle) + choice) % (2 + min(len(at.members) // 4, 9))
            flip(at, terms, choice)
    return record, idle
