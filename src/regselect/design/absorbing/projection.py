"""Weighted least squares on the indicators of factors with any number of levels.

The factor with the most levels is eliminated exactly, by its means. That leaves a sparse system S a = b for the effects
of the others, the Schur complement. A small S is factorised. A large one goes to conjugate gradients, which are quick
where levels mix well; where they mix slowly S is close to a band, and is factorised after all.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import pinvh
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee
from scipy.sparse.linalg import splu

from regselect.errors import RegselectError
from regselect.limits import ALIAS_TOLERANCE, MAX_DENSE_LEVELS

_SMALL = 500  # levels of an S that is factorised at once
_PATIENCE, _MOST_STEPS = 150, 20_000  # of conjugate gradients: before factorising is considered, and in all
_MOST_CELLS, _MOST_WORK = 5e7, 2e10  # to form S, and to factorise it
_TOLERANCE, _TOLERABLE = 1e-13, 1e-10  # residuals, as a share of a column's length


class Projection:
    """`codes` has each row's level of each factor, from 0. A weight may be zero."""

    def __init__(self, codes: Sequence[np.ndarray], weights: np.ndarray | None = None) -> None:
        n_rows, sizes = len(codes[0]), [int(own.max()) + 1 for own in codes]
        self.weights = np.ones(n_rows) if weights is None else np.asarray(weights, dtype=float)
        self._unweighted = weights is None
        starts = np.cumsum([0, *sizes])
        self.spans = [slice(*ends) for ends in zip(starts.tolist(), starts[1:].tolist(), strict=False)]
        levels = np.column_stack([own + start for own, start in zip(codes, starts, strict=False)])
        self._indicators = _indicators(levels, np.ones(n_rows), starts[-1])
        self._weighted = self._indicators.T if weights is None else _indicators(levels, self.weights, starts[-1]).T
        totals = self._weighted @ np.ones(n_rows)

        largest = int(np.argmax(sizes))
        self._first, self._first_codes = self.spans[largest], codes[largest]
        self._reciprocals = np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)[self._first, None]
        # Within a connected set of levels, a constant can pass from one factor's effects to another's. So one level
        # of each set keeps the effect 0, and the others are the unknowns of S.
        tables, free = [sparse.csr_array((sizes[largest], 0))], [np.empty(0, dtype=int)]
        for factor in set(range(len(codes))) - {largest}:
            table = cross_table(codes[largest], codes[factor], self.weights)
            heaviest_first = np.argsort(-totals[self.spans[factor]], kind="stable")
            fixed = heaviest_first[np.unique(components(table)[1][heaviest_first], return_index=True)[1]]
            unknown = np.delete(np.arange(sizes[factor]), fixed)
            tables.append(table[:, unknown])
            free.append(starts[factor] + unknown)
        self._free = np.concatenate(free)
        self._scale = 1 / np.sqrt(totals[self._free, None])  # S is kept in units that make its diagonal at most 1
        scaling = sparse.diags_array(self._scale[:, 0])
        self._cross = sparse.hstack(tables, format="csr") @ scaling
        self._among = sparse.eye_array(len(self._free), format="csr")
        if len(codes) > 2:
            self._among = scaling @ (self._weighted[self._free] @ self._indicators[:, self._free]) @ scaling

    @property
    def n_unknowns(self) -> int:
        return len(self._free)

    def remove(self, columns: np.ndarray) -> np.ndarray:
        """Overwrite columns, best in Fortran order, with their residuals. Return their effects, levels × columns.

        A column that the effects explain to within the tolerance for aliases becomes exactly zero.
        """
        means = self.weights @ columns / self.weights.sum()
        columns -= means
        before = self.lengths(columns)
        effects = self._subtract(columns, before)
        after = self.lengths(columns)
        if len(again := np.flatnonzero((after < 1e-4 * before) & (after > 0))):  # little is left but rounding
            rest = np.asfortranarray(columns[:, again])
            effects[:, again] += self._subtract(rest, after[again])
            columns[:, again], after[again] = rest, self.lengths(rest)
        units = np.maximum(before, 1e-4 * np.abs(means) * np.sqrt(self.weights.sum()))  # as in `Triangle.units`
        columns[:, after <= ALIAS_TOLERANCE * units] = 0
        effects[self._first] += means
        return effects

    def lengths(self, columns: np.ndarray) -> np.ndarray:
        return np.sqrt([column @ (column if self._unweighted else self.weights * column) for column in columns.T])

    def leverages(self) -> np.ndarray:
        """The diagonal of the hat matrix of the indicators."""
        if self.n_unknowns > MAX_DENSE_LEVELS:
            raise RegselectError(
                f"This needs each row's leverage, which is worked out only if the absorbed factors other than the "
                f"largest have up to {MAX_DENSE_LEVELS:,} levels. Use clustered errors, or absorb fewer factors."
            )
        leverages = self._reciprocals[self._first_codes, 0]
        if self.n_unknowns:
            inverse, means = pinvh(self.schur.toarray(), atol=1e-11), (self._cross * self._reciprocals).tocsr()
            for start in range(0, len(leverages), step := 2**21 // self.n_unknowns):
                rows = slice(start, start + step)
                within = self._indicators[rows][:, self._free] * self._scale.T - means[self._first_codes[rows]]
                leverages[rows] += (within * (within @ inverse)).sum(axis=1)
        return leverages * self.weights

    def null_lengths(self, n_probes: int) -> np.ndarray:
        """Singular values of random vectors less what S recovers of them. Each null direction gives one near 1."""
        probes = np.random.default_rng(0).normal(size=(self.n_unknowns, n_probes))
        return np.linalg.svd(probes - self._solve(self._times(probes)), compute_uv=False)

    @cached_property
    def schur(self) -> sparse.csr_array:
        return sparse.csr_array(self._among - self._cross.T @ (self._cross * self._reciprocals))

    def _subtract(self, columns: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        sums = np.array([self._weighted @ column for column in columns.T]).T
        effects = np.zeros(sums.shape, order="F")
        effects[self._first] = means = self._reciprocals * sums[self._first]
        if self.n_unknowns:
            units = np.where(lengths > 0, lengths, 1)
            solution = self._solve((self._scale * sums[self._free] - self._cross.T @ means) / units) * units
            effects[self._free] = self._scale * solution
            effects[self._first] -= self._reciprocals * (self._cross @ solution)
        for column, own in zip(columns.T, effects.T, strict=True):
            column -= self._indicators @ own
        return effects

    def _times(self, vectors: np.ndarray) -> np.ndarray:
        """S times some vectors, without forming S."""
        return self._among @ vectors - self._cross.T @ (self._reciprocals * (self._cross @ vectors))

    def _solve(self, right: np.ndarray) -> np.ndarray:
        if self.n_unknowns <= _SMALL and self._factorised:
            return _refined(self.schur.dot, self._factorised, right)
        diagonal = 1 - self._cross.power(2).T @ self._reciprocals
        preconditioner = 1 / np.maximum(diagonal, 1e-8)
        if (solution := _conjugate_gradients(self._times, preconditioner, right, _PATIENCE)) is not None:
            return solution
        if self._factorised:
            return _refined(self.schur.dot, self._factorised, right)
        if (solution := _conjugate_gradients(self._times, preconditioner, right, _MOST_STEPS)) is not None:
            return solution
        raise RegselectError(
            "The absorbed factors are so weakly connected that their effects cannot be told apart. "
            "Absorb fewer of them, or use the rows of their best connected part."
        )

    @cached_property
    def _factorised(self) -> Callable[[np.ndarray], np.ndarray] | None:
        """A solver for S, made regular by a tiny ridge; or None if it would cost too much.

        The cost is judged by the band of S in Cuthill and McKee's order, apart from levels that meet very many others,
        as years do. The minimum-degree order, which is the one used, usually does better.
        """
        if self.n_unknowns > _SMALL and np.square(np.diff(self._cross.indptr), dtype=float).sum() > _MOST_CELLS:
            return None
        ridge = 1e-14 if len(self.spans) == 2 else 1e-11  # three factors can be related in more ways than connection
        regular = sparse.csr_array(self.schur + ridge * sparse.eye_array(self.n_unknowns))
        if self.n_unknowns > _SMALL:
            order = np.flatnonzero(np.diff(regular.indptr) <= 10 * np.sqrt(self.n_unknowns))
            widths = np.full(self.n_unknowns, self.n_unknowns - len(order), dtype=float)
            if len(order):
                order = order[reverse_cuthill_mckee(regular[order][:, order], symmetric_mode=True)]
                banded = regular[order][:, order]
                widths[: len(order)] += np.arange(len(order)) - np.minimum.reduceat(banded.indices, banded.indptr[:-1])
            if widths.sum() > _MOST_CELLS or widths @ widths > _MOST_WORK:
                return None
        return splu(regular.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve


def cross_table(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    """The total weight of the rows with each pair of levels."""
    table = sparse.csr_array((weights, (first, second)))
    table.eliminate_zeros()
    return table


def components(table: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """For the levels of both factors of a cross table, the connected set that each belongs to."""
    height, width = table.shape
    starts = np.append(table.indptr, np.full(width, table.nnz))
    graph = sparse.csr_array((table.data, table.indices + height, starts), shape=(height + width, height + width))
    sets = connected_components(graph, directed=False)[1]
    return sets[:height], sets[height:]


def _indicators(levels: np.ndarray, values: np.ndarray, n_levels: int) -> sparse.csr_array:
    """Rows × levels, with each row's value at its level of each factor."""
    n_rows, n_factors = levels.shape
    kind = np.int32 if levels.size < 2**31 else np.int64
    starts = np.arange(0, levels.size + 1, n_factors, dtype=kind)
    return sparse.csr_array((np.repeat(values, n_factors), levels.ravel().astype(kind), starts), (n_rows, n_levels))


def _refined(times: Callable[..., np.ndarray], solve: Callable[..., np.ndarray], right: np.ndarray) -> np.ndarray:
    """Iterative refinement, which undoes the ridge. It goes on for as long as the corrections shrink."""
    solution, previous = solve(right), np.inf
    for _ in range(50):
        residual = right - times(solution)
        solution += (step := solve(residual))
        if not _TOLERANCE**2 < (size := np.abs(np.einsum("ij,ij->j", residual, step)).max()) < previous / 2:
            break
        previous = size
    return solution


def _conjugate_gradients(
    times: Callable[..., np.ndarray], preconditioner: np.ndarray, right: np.ndarray, most_steps: int
) -> np.ndarray | None:
    """Solve for all columns at once; None if that takes too many steps.

    On a singular system the residual falls to the level of rounding and then grows, so the best step is kept.
    """
    residual = np.array(right, order="C")
    solution, best, direction = np.zeros_like(residual), np.zeros_like(residual), preconditioner * residual
    size = np.einsum("ij,ij->j", residual, direction)
    least, going = size.copy(), size > _TOLERANCE**2
    for _ in range(most_steps):
        if not going.any():
            return best
        image = times(direction)
        curvature = np.einsum("ij,ij->j", direction, image)
        step = np.divide(size, curvature, out=np.zeros_like(size), where=going & (curvature > 0))
        solution += step * direction
        residual -= step * image
        scaled = preconditioner * residual
        previous, size = size, np.einsum("ij,ij->j", residual, scaled)
        direction *= np.divide(size, previous, out=np.zeros_like(size), where=going)
        direction += scaled
        np.copyto(best, solution, where=size < least)
        least = np.minimum(least, size)
        going &= (least > _TOLERANCE**2) & ~((least <= _TOLERABLE**2) & ((size > 1e4 * least) | (step == 0)))
    return None
