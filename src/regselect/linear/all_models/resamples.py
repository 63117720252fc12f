"""Least squares on many resamples of the same rows, by way of one orthogonal basis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg.lapack import dgels

from regselect.design import Rows
from regselect.linear.all_models.by_size import BySize
from regselect.search.repetition import Picks

_LEAST_PIVOT = 1e-2  # under this a resample has all but lost a direction, and its cross products would cost digits
_BATCH, _BATCH_WORK = 64, 5e7


@dataclass(frozen=True, eq=False)
class Resamples:
    """With [1 X y] = QR, a resample's cross products of Q are near the identity, so Cholesky loses no digits."""

    by_size: BySize
    q: np.ndarray
    r: np.ndarray  # of the columns in `by_size.order`
    root_weights: np.ndarray
    width: int  # of a vector of coefficients

    @classmethod
    def of(cls, by_size: BySize, rows: Rows) -> Self:
        weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
        columns = np.column_stack([np.ones(len(weights)), rows.x, rows.target])[:, by_size.order]
        q, r = orthogonal_basis(columns, weights, by_size.intercept)
        return cls(by_size, q, r, np.sqrt(weights), rows.x.shape[1] + by_size.intercept)

    @property
    def batch_size(self) -> int:
        return int(np.clip(_BATCH_WORK / (self.q.size * len(self.r)), 1, _BATCH))

    def of_rows(self, counts: Sequence[np.ndarray]) -> tuple[Picks, np.ndarray]:
        """The picks and their coefficients, when each row is taken so many times."""
        products = np.array([(self.q.T * each) @ self.q for each in counts])
        products += 1e-14 * len(self.r) * np.eye(len(self.r))  # so that even a singular one has a factor
        factors = np.linalg.cholesky(products).mT
        sound = factors.diagonal(axis1=1, axis2=2).min(axis=1) > _LEAST_PIVOT
        picks, coefs = self._choose(factors @ self.r, np.array([each.sum() for each in counts]))
        return picks._replace(proven=picks.proven & sound), coefs

    def of_responses(self, changes: Sequence[np.ndarray]) -> tuple[Picks, np.ndarray]:
        """The same, when so much is added to the response."""
        basis, outside = self.q[:, :-1], np.array(changes) * self.root_weights
        inside = outside @ basis
        outside += self.r[-1, -1] * self.q[:, -1] - inside @ basis.T
        factors = np.tile(self.r, (len(inside), 1, 1))
        factors[:, :-1, -1] += inside
        factors[:, -1, -1] = np.linalg.norm(outside, axis=1)
        return self._choose(factors, np.full(len(factors), len(self.q)))

    def _choose(self, factors: np.ndarray, n_obs: np.ndarray) -> tuple[Picks, np.ndarray]:
        picks, places = self.by_size.choose(factors, n_obs), self.by_size.order[:-1] - (1 - self.by_size.intercept)
        always, coefs = np.ones(len(places) - picks.members.shape[2]), np.zeros((len(factors), self.width))
        for factor, members, coef in zip(factors, picks.members[0], coefs, strict=True):
            if len(columns := np.concatenate([always, members]).nonzero()[0]):
                coef[places[columns]] = dgels(factor[:, columns], factor[:, -1])[1][: len(columns)]
        return picks, coefs


def orthogonal_basis(columns: np.ndarray, weights: np.ndarray, constant: bool) -> tuple[np.ndarray, np.ndarray]:
    """Q and R of weighted columns. If the first is the constant, the others lose no digits to large means."""
    origin = np.r_[0.0, np.average(columns[:, 1:], axis=0, weights=weights)] * constant
    q, r = np.linalg.qr((columns - origin) * np.sqrt(weights)[:, None])
    r[0] += r[0, 0] * origin
    return q, r
