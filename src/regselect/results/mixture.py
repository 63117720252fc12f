"""Predictions from a weighted mean of models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from regselect.design import Batch
from regselect.families.links import Elementwise
from regselect.results.scoring import Scoring

_CELLS_AT_ONCE = 1 << 21
_MOST_EFFECTS = 500  # sets of absorbed effects. With more models than this, an even sample of them is used


@dataclass(frozen=True, eq=False)
class Mixture:
    terms: Sequence[int]  # those that some model has
    weights: np.ndarray
    coefs: np.ndarray  # a row for each model, with an entry for any constant and each column of X
    effects: tuple[np.ndarray, ...]  # for each absorbed factor, levels × models

    @classmethod
    def of(cls, scoring: Scoring, terms: Sequence[int], weights: np.ndarray, coefs: np.ndarray) -> Self:
        if scoring.design.absorbed is None:
            return cls(terms, weights, coefs, ())
        if len(weights) > _MOST_EFFECTS:
            picks = np.searchsorted(np.cumsum(weights), (np.arange(_MOST_EFFECTS) + 0.5) / _MOST_EFFECTS)
            picks, counts = np.unique(picks, return_counts=True)
            weights, coefs = counts / _MOST_EFFECTS, coefs[picks]
        blank = replace(scoring.fit(()), columns=np.arange(coefs.shape[1]))
        each = [scoring.family.effects(replace(blank, beta=coef), scoring.design) for coef in coefs]
        return cls(terms, weights, coefs, tuple(map(np.column_stack, zip(*each, strict=True))))

    def predict(self, x: np.ndarray, places: np.ndarray, batch: Batch, to_scale: Elementwise) -> np.ndarray:
        """For rows of x, whose columns go with these places in `coefs`. A row's value does not depend on the others."""
        coefs, means = self.coefs[:, places], np.empty(len(x))
        size = max(_CELLS_AT_ONCE // len(coefs), 1)
        for rows in (slice(start, start + size) for start in range(0, len(x), size)):
            eta = np.einsum("ij,mj->im", np.ascontiguousarray(x[rows]), coefs)
            for effects, codes in zip(self.effects, batch.codes, strict=True):
                eta += np.where(codes[rows, None] < 0, np.nan, effects[codes[rows]])
            if batch.offset is not None:
                eta += batch.offset[rows, None]
            means[rows] = (to_scale(eta) * self.weights).sum(axis=1)
        return means
