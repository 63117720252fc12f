"""Stepwise selection: the move that improves the score most, until none does."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from regselect.criteria import Criterion, Sample
from regselect.criteria.ranking import ranking_scores
from regselect.layout import Subset
from regselect.search.models import TIE
from regselect.search.problem import Problem, Walk


class Visit(NamedTuple):
    moved: tuple[int, ...]  # the terms that were added or dropped to get here, as the layout numbers them
    subset: Subset
    eligible: bool  # whether it has a score, a permitted size and no redundant term


def stepwise_path(
    problem: Problem, criterion: Criterion, sample: Sample, direction: str, min_size: int, max_size: int | None
) -> Iterator[Visit]:
    """Redundant terms go first. A model that is not eligible moves on in the first direction, whatever that costs."""

    def scores_of(deviances: np.ndarray, k: np.ndarray) -> np.ndarray:
        scores = ranking_scores(criterion, np.where(np.isinf(deviances), np.nan, deviances), k, sample)
        return np.where(np.isnan(scores), np.inf, scores)

    backward, groups = direction == "backward", _inseparable(problem)
    least = problem.base_rank + min_size
    most = problem.full_rank if max_size is None else problem.base_rank + max_size
    walk, inside = problem.walk(), np.full(len(problem.free), backward)
    for term in np.flatnonzero(inside).tolist():
        walk.flip(term)
    moved: list[int] = []
    _, k, deviance = problem.subset_of(problem.free[inside])
    while True:
        deviances, ranks = _moves(problem, walk, inside, groups)
        score, scores = scores_of(np.array(deviance), np.array(k)), scores_of(deviances, ranks)
        permitted = ~np.isnan(deviances) & (inside | (ranks > k))  # a term that adds no rank would be dropped again
        redundant = permitted & inside & (ranks == k)
        eligible = bool(least <= k <= most and score < math.inf and not redundant.any())
        yield Visit(
            tuple(problem.free[moved].tolist()), problem.subset(inside, k - problem.base_rank, deviance), eligible
        )

        onward = inside == backward
        if redundant.any():
            choices = redundant
        elif eligible:
            choices = (onward | (direction == "both")) & (least <= ranks) & (ranks <= most) & (scores < score)
            choices &= permitted
        else:
            choices = permitted & onward & (least <= ranks if backward else ranks <= most)
        if not choices.any():
            return
        move = _best_move(np.flatnonzero(choices), scores, deviances, ranks, inside)
        moved = groups.get(move, [move])
        for term in moved:
            walk.flip(term)
        inside[moved] ^= True
        k, deviance = int(ranks[move]), float(deviances[move])


def _inseparable(problem: Problem) -> dict[int, list[int]]:
    """Groups of terms that require each other, and so move together, by their first term."""
    mutual = problem.terms.needs & problem.terms.needs.T
    groups = (np.flatnonzero(row).tolist() for row in mutual[mutual.sum(axis=1) > 1])
    return {group[0]: group for group in groups}


def _moves(
    problem: Problem, walk: Walk, inside: np.ndarray, groups: dict[int, list[int]]
) -> tuple[np.ndarray, np.ndarray]:
    """As `walk.moves`, with the move of each group in the place of its first term."""
    deviances, ranks = walk.moves()
    for first, group in groups.items():
        after = inside.copy()
        after[group] ^= True
        if not problem.terms.needs[np.ix_(after, ~after)].any():
            _, ranks[first], deviances[first] = problem.subset_of(problem.free[after])
    return deviances, ranks


def _best_move(
    choices: np.ndarray, scores: np.ndarray, deviances: np.ndarray, ranks: np.ndarray, inside: np.ndarray
) -> int:
    """The least score, or failing any, the least deviance. Of tied moves, the one that favours earlier terms."""
    key = scores[choices] if scores[choices].min() < math.inf else deviances[choices]
    best = choices[key.argmin()]
    tied = choices[(ranks[choices] == ranks[best]) & np.isclose(deviances[choices], deviances[best], TIE, 0)]
    return int(tied[-1] if inside[best] else tied[0])
