"""The design: all that the search and the results know of the data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from regselect.data import Reinterpreted
from regselect.design.sources import ArraySource, Rows, TableSource
from regselect.errors import RegselectError
from regselect.layout import Layout
from regselect.qr import Fit, Triangle, least_squares

_GONE = "This needs the rows again, but the data {} since the models were fitted. Run the search again."


@dataclass(frozen=True, eq=False)
class Design:
    """Candidate terms on one set of rows. Methods take terms by their numbers in `terms`."""

    response: str
    terms: tuple[str, ...]
    column_names: tuple[str, ...] = field(repr=False)  # of X
    triangle: Triangle = field(repr=False)
    layout: Layout = field(repr=False)
    source: ArraySource | TableSource = field(repr=False)
    notes: tuple[str, ...] = ()
    factors: tuple[str, ...] = ()  # the names of the variables that are factors

    @property
    def n_obs(self) -> int:
        return self.triangle.n_obs

    def columns(self, terms: Sequence[int]) -> np.ndarray:
        """The columns of X that belong to these terms."""
        chosen = np.zeros(len(self.terms), dtype=bool)
        chosen[list(terms)] = True
        return np.flatnonzero(chosen[self.layout.term_of])

    def fit(self, terms: Sequence[int]) -> Fit:
        """Least squares on these terms, from the factor alone."""
        return least_squares(self.triangle, self.columns(terms), self.layout.intercept, self.column_names)

    def formula(self, terms: Sequence[int]) -> str:
        """Formula text that refits to the same model."""
        return self.source.encoder.spell(terms)

    def matrix(self, data: Any, terms: Sequence[int]) -> tuple[pd.Index, np.ndarray]:
        """The labels of new rows, and X for them. Only the data that these terms need is read.

        Their columns are NaN in a row that has a missing value. The columns of other terms are zero.
        """
        return self.source.encoder.matrix(data, terms)

    def rows(self) -> Iterator[Rows]:
        """Another pass over the rows used. If they are no longer the same, it raises before it ends."""
        return _watched(self.source.rows(), self.triangle) if self.source.borrowed else self.source.rows()


def _watched(passing: Iterator[Rows], triangle: Triangle) -> Iterator[Rows]:
    """Compare the rows with their factor, by the sum of squares of one arbitrary combination of all columns."""
    units = triangle.units(intercept=True)[1:]
    probe = (2 + np.cos(np.arange(len(units)))) / np.where(units > 0, units, 1)
    mean = triangle.r[0, 1:] @ probe / triangle.r[0, 0]
    n_obs, total = 0, 0.0
    try:
        for rows in passing:
            with np.errstate(all="ignore"):
                squares = np.square(rows.x @ probe[:-1] + rows.y * probe[-1] - mean)
                total += squares.sum() if rows.weights is None else squares @ rows.weights
            n_obs += len(squares)
            if not np.isfinite(total) or n_obs > triangle.n_obs:
                break
            yield rows
    except (RegselectError, Reinterpreted, OSError) as error:
        raise RegselectError(_GONE.format("has changed or gone")) from error
    expected = np.square(triangle.r[1:, 1:] @ probe).sum()
    if n_obs != triangle.n_obs or not abs(total - expected) <= 1e-10 * (expected + len(probe)):
        raise RegselectError(_GONE.format("has changed"))
