"""Split a design into folds. Each is a design to select on, and rows to score the chosen models by."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from regselect.design import Design, Encoder, Rows
from regselect.families import Family
from regselect.families.distributions import distribution_of
from regselect.families.fast_paths import validates_in_one_pass
from regselect.likelihood import Fit
from regselect.linear.folds import reduce_folds, splits

_SWEEPS = 100  # over several factors, to fit their effects to the test rows


class Fold(NamedTuple):
    training: Design
    n_tested: int
    n_unseen: int  # rows that cannot be tested, as they have a level that the training rows lack
    weight: float  # of the tested rows
    loss: Callable[[Fit], float]  # their weighted sum of losses, for a model of the training rows


def folds_of(design: Design, family: Family, fold_of: np.ndarray, *, rolling: bool, needs_rows: bool) -> Iterator[Fold]:
    """`fold_of` numbers each row's fold from 0. A fold is predicted from the others; if `rolling`, from earlier ones.

    Unless the caller `needs_rows`, a training design may have only its triangle.
    """
    if not needs_rows and validates_in_one_pass(family, design):
        parts: list[np.ndarray] = []
        reductions = reduce_folds(design, fold_of, lambda rows: parts.append(_cells(design.encoder, rows.x)))
        cells = np.hstack(parts)
        if not (len(cells) and any(_unseen(cells, *masks).any() for masks in _masks(fold_of, rolling))):
            for triangle, n_tested, weight, loss in splits(reductions, rolling):
                yield Fold(replace(design, triangle=triangle, _source=None), n_tested, 0, weight, loss)
            return
    nested = nested_factors(design, fold_of)
    for training, test in _masks(fold_of, rolling):
        yield _fold(design, family, training, test, nested)


def nested_factors(design: Design, fold_of: np.ndarray) -> list[int]:
    """The absorbed factors whose every level lies in one fold. Their effects can be fitted only to the test rows."""
    nested = []
    for factor, codes in enumerate(design.absorbed.codes if design.absorbed else ()):
        fold_of_level = np.empty(codes.max() + 1, dtype=fold_of.dtype)
        fold_of_level[codes] = fold_of
        if np.array_equal(fold_of_level[codes], fold_of):
            nested.append(factor)
    return nested


def linear_predictor(
    family: Family, fit: Fit, design: Design, rows: Rows, codes: Sequence[np.ndarray], without: Sequence[int] = ()
) -> np.ndarray:
    """η of a fit to a design, at raw rows that have these levels of its absorbed factors, but for some of those."""
    eta = fit.linear_predictor(rows.x) + (0.0 if rows.offset is None else rows.offset)
    for factor, effects in enumerate(family.effects(fit, design) if codes else ()):
        if factor not in without:
            eta += effects[codes[factor]]
    return eta


def _masks(fold_of: np.ndarray, rolling: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The training rows and the test rows of each fold."""
    for fold in range(int(rolling), int(fold_of.max()) + 1):
        yield fold_of < fold if rolling else fold_of != fold, fold_of == fold


def _fold(design: Design, family: Family, training: np.ndarray, test: np.ndarray, nested: Sequence[int]) -> Fold:
    learned, n_test = design.relearned(training), int(test.sum())
    rows = learned.raw_rows()
    if learned is not design:  # it lacks any row that lies outside the training rows' cut points
        positions = design.all_rows().positions
        assert positions is not None
        assert rows.positions is not None
        training, test = (np.isin(rows.positions, positions[mask]) for mask in (training, test))
    codes = learned.absorbed.codes if learned.absorbed else ()
    shared = [own for factor, own in enumerate(codes) if factor not in nested]
    test = test.copy()
    test[test] = ~_unseen(np.vstack([_cells(learned.encoder, rows.x), *shared]), training, test)
    taken, tested = learned.take(np.flatnonzero(training)), rows.take(np.flatnonzero(test))
    weights = np.ones(len(tested.y)) if tested.weights is None else tested.weights
    loss = partial(_loss, family, taken, replace(tested, weights=weights), [own[test] for own in codes], nested)
    return Fold(taken, len(weights), n_test - len(weights), float(weights.sum()), loss)


def _loss(
    family: Family, design: Design, rows: Rows, codes: Sequence[np.ndarray], nested: Sequence[int], fit: Fit
) -> float:
    distribution, weights, observed = distribution_of(family), rows.weights, family.observed(rows)
    assert weights is not None
    mean = family.link.mean(linear_predictor(family, fit, design, rows, codes, without=nested))
    for own in [codes[factor] for factor in nested] * (_SWEEPS if len(nested) > 1 else 1):
        actual, expected, total = (np.bincount(own, weights * values)[own] for values in (observed, mean, 1.0))
        mean = (
            mean + (actual - expected) / total
            if distribution.additive
            else mean * actual / np.maximum(expected, 1e-300)
        )
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        return float(weights @ distribution.loss(observed, mean, rows, fit.theta))


def _cells(encoder: Encoder, x: np.ndarray) -> np.ndarray:
    """For each group of columns that codes factors, each row's cell, from 0; or −1 where the columns do not tell."""
    found, start = [np.empty((0, len(x)), dtype=np.int32)], 0
    for group in encoder.groups:
        columns = slice(start, start := start + group.size)
        if group.product.factors:
            marked = x[:, columns] != 0
            unmarked = 0 if group.product.factors == group.product.variables else -1  # the reference level, or a zero
            found.append(np.where(marked.any(axis=1), 1 + marked.argmax(axis=1) // group.width, unmarked)[None])
    return np.vstack(found, dtype=np.int32)


def _unseen(cells: np.ndarray, training: np.ndarray, test: np.ndarray) -> np.ndarray:
    """For each test row, whether it is in some cell that no training row is in."""
    unseen = np.zeros(int(test.sum()), dtype=bool)
    for own in cells:
        unseen |= (own[test] >= 0) & ~np.isin(own[test], own[training])
    return unseen
