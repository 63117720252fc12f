"""What a design knows of its absorbed effects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from regselect.design.absorbing.levels import AbsorbedLevels
from regselect.design.absorbing.projection import Projection
from regselect.design.absorbing.rank import connections, rank
from regselect.design.rows import HeldRows, Rows, data_changed, gathered, no_rows_held
from regselect.qr import Triangle
from regselect.qr.rounding import impose, make_exact

_PRECISION = 1e-13  # the share of a column that rounding may leave when its effects are taken out


@dataclass(frozen=True, eq=False)
class Absorbed:
    """Absorbed factors. As with indicators in X, a row alone in its level counts in n, and its level in the rank."""

    levels: AbsorbedLevels
    rank: int  # to add to the rank of X; it includes the constant
    rank_is_exact: bool  # if not, it is an upper bound
    n_singletons: int  # rows that are alone in a level
    tss: float  # of y less the offset, about its mean, before absorbing
    constant_columns: np.ndarray  # a mask of the columns of X that the effects explain entirely; they are zero
    _effects: np.ndarray = field(repr=False)  # levels × columns of [X y]
    _checksum: list[int] = field(repr=False)
    _codes: tuple[np.ndarray, ...] | None = field(repr=False)
    _raw: Iterable[Rows] | None = field(repr=False)
    _rounding: dict[int, np.ndarray] = field(repr=False)  # what was taken from columns to make their aliases exact

    @property
    def names(self) -> tuple[str, ...]:
        return self.levels.names

    @property
    def n_levels(self) -> tuple[int, ...]:
        return tuple(map(len, self.levels.levels))

    @property
    def codes(self) -> tuple[np.ndarray, ...]:
        """For each factor, each used row's level, from 0."""
        if self._codes is None:
            raise no_rows_held()
        return self._codes

    def explained_terms(self, term_of: np.ndarray) -> list[int]:
        """The terms that the effects explain entirely, such as one that is constant within levels."""
        return np.setdiff1d(term_of, term_of[~self.constant_columns]).tolist()

    def raw_rows(self) -> Rows:
        """The rows as they were before absorbing, with their offset. The first call reads them again."""
        return self._raw_rows

    @cached_property
    def _raw_rows(self) -> Rows:
        rows = gathered(self._raw or (), len(self.codes[0]), len(self.constant_columns))
        if not isinstance(self._raw, HeldRows) and _checksum(rows) != self._checksum:
            raise data_changed()
        for column, values in self._rounding.items():
            rows.x[:, column] -= values
        return rows

    def partial_out(self, columns: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """What the effects leave of a vector or of columns, under these weights, some of which may be zero."""
        left = np.array(columns, dtype=float, order="F")
        Projection(self.codes, weights).remove(left[:, None] if left.ndim == 1 else left)
        return left

    def leverages(self, weights: np.ndarray | None) -> np.ndarray:
        """What the effects add to each row's leverage."""
        return Projection(self.codes, weights).leverages()

    def effects(self, columns: Sequence[int] | np.ndarray, coef: np.ndarray) -> list[np.ndarray]:
        """Each factor's effects in the least-squares model with these coefficients for these columns of X."""
        effects = self._effects[:, -1] - self._effects[:, np.asarray(columns, dtype=int)] @ coef
        return np.split(effects, np.cumsum(self.n_levels)[:-1])

    def among(self, rows: np.ndarray, raw: Rows) -> tuple[Triangle, Rows, "Absorbed"]:
        """As `within`, for some of the rows. The codes stay as they are; a level with no rows has the effect NaN."""
        codes = tuple(own[rows] for own in self.codes)
        dense, present = zip(*(pd.factorize(own) for own in codes), strict=True)
        triangle, left, absorbed = within(replace(raw, x=np.array(raw.x, order="F")), self.levels, dense, HeldRows(raw))
        starts = np.cumsum([0, *self.n_levels[:-1]])
        effects = np.full(self._effects.shape, np.nan)
        effects[np.concatenate([start + own for start, own in zip(starts, present, strict=True)])] = absorbed._effects
        return triangle, left, replace(absorbed, levels=self.levels, _effects=effects, _codes=codes)

    def __getstate__(self) -> dict[str, Any]:
        without_rows: dict[str, Any] = {"_codes": None, "_raw": None, "_rounding": {}}
        return {name: v for name, v in self.__dict__.items() if name != "_raw_rows"} | without_rows


def within(
    rows: Rows, levels: AbsorbedLevels, codes: tuple[np.ndarray, ...], raw: Iterable[Rows], precisions: Any = 0.0
) -> tuple[Triangle, Rows, Absorbed]:
    """Take the effects out of the rows, whose X is overwritten. The offset goes into y.

    `raw` gives the rows again, and `precisions` says how finely each column was stored.
    """
    checksum, projection = _checksum(rows), Projection(codes, rows.weights)
    errors = np.maximum(precisions, _PRECISION) * projection.lengths(rows.x)
    y = np.array(rows.target)[:, None]
    tss = float(projection.lengths(y - np.average(y[:, 0], weights=rows.weights))[0] ** 2)
    effects = np.hstack([projection.remove(block) for block in (rows.x, y) if block.size])
    triangle, relations = make_exact(Triangle.of(rows.x, y[:, 0], rows.weights), errors)
    rounding = {r.column: rows.x[:, r.column].copy() for r in relations} if np.any(precisions) else {}
    impose(relations, rows.x)
    for column, values in rounding.items():
        values -= rows.x[:, column]

    connected = connections(codes)
    sets = tuple((a, b, of_a, of_b) for (a, b), (of_a, of_b) in connected.items() if of_a.any())
    n_singletons = int(np.any([(np.bincount(own) == 1)[own] for own in codes], axis=0).sum())
    constant = np.count_nonzero(triangle.r[:, 1:-1], axis=0) == 0
    levels, (n_coefs, exact) = replace(levels, sets=sets), rank(codes, connected)
    absorbed = Absorbed(levels, n_coefs, exact, n_singletons, tss, constant, effects, checksum, codes, raw, rounding)
    return triangle, replace(rows, y=y[:, 0], offset=None), absorbed


def _checksum(rows: Rows) -> list[int]:
    """A hash of the bits of each column, which depends on the order of the rows."""
    multipliers = np.arange(1, 2 * len(rows.y), 2, dtype=np.uint64)
    columns = [*rows.x.T, rows.y, *(values for values in (rows.weights, rows.offset) if values is not None)]
    return [int(column.view(np.uint64) @ multipliers) for column in columns]
