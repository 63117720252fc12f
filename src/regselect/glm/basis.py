"""The columns that the search works with. Every permitted model spans what it did, but is better conditioned."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg.lapack import dtrtri

from regselect.compiling.simd import zeros
from regselect.glm.kernels.memory import TILE
from regselect.layout import Layout
from regselect.limits import ALIAS_TOLERANCE
from regselect.qr import Triangle
from regselect.qr.aliasing import echelon, without_remainders
from regselect.qr.workspace import blas_threads_for

_BLOCK_ROWS = 64 * TILE


@dataclass(frozen=True, eq=False)
class Basis:
    """First come orthonormal columns for the intercept and the kept terms, and then what each free term adds to those.

    A term of several columns, or one that requires others, has orthogonal columns for what it adds to all of them.
    No column has a mean square over 1.
    """

    tiles: np.ndarray  # [tile, column, row within the tile]
    coordinates: np.ndarray  # a row for each column, in an orthonormal basis
    n_base: int
    term_of: np.ndarray  # each column's number among the free terms; −1 for the first `n_base`
    starts: np.ndarray  # the first column of each free term, and the end of the last

    @classmethod
    def of(
        cls,
        x: np.ndarray,
        rows: np.ndarray | slice,
        triangle: Triangle,
        layout: Layout,
        free: np.ndarray,
        needs: np.ndarray,
    ) -> Self:
        """`triangle` is the unweighted factor of x, and `rows` says which row of x each row of the tiles is."""
        units = triangle.units(layout.intercept)[:-1]
        units[units == 0] = 1.0
        r = without_remainders(triangle, layout.intercept).r[:, :-1].copy()
        means = centre(r, layout.intercept)
        term_of = np.full(layout.n_terms, -1)
        term_of[free] = np.arange(len(free))
        term_of = np.append(-1 if layout.intercept else -2, term_of[layout.term_of])
        r, transform = r / units, np.diag(1 / units)

        base = np.flatnonzero(term_of == -1)
        base = _orthogonalise(r, transform, base[:0], base)
        lengths = np.linalg.norm(r[:, base], axis=0)
        r[:, base], transform[:, base] = r[:, base] / lengths, transform[:, base] / lengths
        others = np.flatnonzero(term_of >= 0)
        overlaps = r[:, base].T @ r[:, others]
        r[:, others] -= r[:, base] @ overlaps
        transform[:, others] -= transform[:, base] @ overlaps
        others = _orthogonalise_terms(r, transform, term_of, needs, len(free))

        columns = np.concatenate([base, others])
        coordinates = zeros(len(columns), max(len(columns), len(r), 1))
        coordinates[:, : len(r)] = r[:, columns].T
        tiles = _tiles(x, rows, means, transform[:, columns] * np.sqrt(len(x)))
        return cls(
            tiles, coordinates, len(base), term_of[columns], np.searchsorted(term_of[columns], np.arange(len(free) + 1))
        )

    def columns_of(self, members: np.ndarray) -> np.ndarray:
        """Which columns a model has."""
        return np.r_[members != 0, True][self.term_of]

    def matrix(self, columns: np.ndarray, n: int) -> np.ndarray:
        """The first n rows of some columns."""
        return self.tiles[:, columns].transpose(0, 2, 1).reshape(len(self.tiles) * TILE, len(columns))[:n]


def centre(r: np.ndarray, intercept: bool) -> np.ndarray:
    """Beside an intercept, make a factor that of the centred columns. Return what was taken off them."""
    means = r[0, 1:] / r[0, 0] * intercept
    r[0, 1:] *= not intercept
    return means


def inverse_of(r: np.ndarray) -> np.ndarray:
    """The inverse of an upper triangular matrix."""
    return np.triu(dtrtri(r)[0]) if len(r) else r


def _orthogonalise(r: np.ndarray, transform: np.ndarray, earlier: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Turn some columns of both matrices into an orthogonal basis of what they add to others. Return those left."""
    chosen = np.concatenate([earlier, own])
    if len(chosen) <= 1:
        return own[np.linalg.norm(r[:, own], axis=0) > ALIAS_TOLERANCE]
    rotated, independent = echelon(r[:, chosen], np.ones(len(chosen)))
    new = independent >= len(earlier)
    combinations = inverse_of(rotated[: len(independent), independent])[:, new]
    chosen = chosen[independent]
    combinations /= combinations[new].diagonal()  # each keeps its length, by which aliasing is judged
    r[:, chosen[new]], transform[:, chosen[new]] = r[:, chosen] @ combinations, transform[:, chosen] @ combinations
    return chosen[new]


def _orthogonalise_terms(
    r: np.ndarray, transform: np.ndarray, term_of: np.ndarray, needs: np.ndarray, n_terms: int
) -> np.ndarray:
    """Orthogonalise each term that has several columns or requires others, and return the columns that are left."""
    useful = (term_of >= 0) & (np.linalg.norm(r, axis=0) > ALIAS_TOLERANCE)
    ancestors = needs & ~needs.T
    tied = np.bincount(term_of[useful], minlength=n_terms) > 1
    order = np.flatnonzero(tied)
    if len(needs):  # a term comes before those that it requires, which are then still as they were
        order = np.flatnonzero(tied | ancestors.any(axis=1))
        order = order[np.argsort(-ancestors[order].sum(axis=1), kind="stable")]
    for term in order:
        own = np.flatnonzero(term_of == term)
        earlier = np.flatnonzero((term_of >= 0) & ancestors[term][np.maximum(term_of, 0)]) if len(needs) else own[:0]
        useful[own] = False
        useful[_orthogonalise(r, transform, earlier, own)] = True
    return np.flatnonzero(useful)


def _tiles(x: np.ndarray, rows: np.ndarray | slice, means: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """[1, x − means] @ transform, as tiles."""
    n, p = len(x) if isinstance(rows, slice) else len(rows), transform.shape[1]
    n_tiles = -(-n // TILE)
    tiles = zeros(n_tiles * p, TILE).reshape(n_tiles, p, TILE)
    with blas_threads_for(*x.shape):
        for start in range(0, n, _BLOCK_ROWS):
            part = slice(start, start + _BLOCK_ROWS)
            centred = x[part if isinstance(rows, slice) else rows[part]] - means
            count = -(-len(centred) // TILE)
            block = np.zeros((p, count * TILE))
            block[:, : len(centred)] = (centred @ transform[1:] + transform[0]).T
            tiles[start // TILE : start // TILE + count] = block.reshape(p, count, TILE).transpose(1, 0, 2)
    return tiles
