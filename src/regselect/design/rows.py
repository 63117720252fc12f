"""The rows behind a design, for whatever needs them again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from regselect.data import Reinterpreted
from regselect.design.encoding.coding import ColumnGroup, expand, slices
from regselect.design.encoding.values import Values
from regselect.design.scanning.passes import Scan
from regselect.errors import RegselectError
from regselect.limits import MAX_CELLS_IN_MEMORY
from regselect.qr import Triangle
from regselect.qr.aliasing import Relation
from regselect.qr.rounding import impose


@dataclass(frozen=True, eq=False)
class Rows:
    """Some of the rows used, in their order. The arrays may be the design's own, so they must not be written to."""

    x: np.ndarray  # all columns of X
    y: np.ndarray  # the offset has not been subtracted
    weights: np.ndarray | None
    index: pd.Index
    offset: np.ndarray | None = None
    trials: np.ndarray | None = None
    clusters: tuple[np.ndarray, ...] = ()  # codes from 0, for each way of clustering
    units: np.ndarray | None = None  # codes from 0
    times: np.ndarray | None = None  # periods since the earliest
    positions: np.ndarray | None = None  # in the data, from 0, counting the rows that were dropped

    @property
    def target(self) -> np.ndarray:
        """y less the offset: what least squares explains."""
        return self.y if self.offset is None else self.y - self.offset

    def take(self, rows: slice | np.ndarray) -> "Rows":
        """Some of these rows. The codes stay as they are."""
        taken: dict[str, Any] = {
            name: values[rows] for name, values in vars(self).items() if name != "clusters" and values is not None
        }
        return replace(self, **taken, clusters=tuple(codes[rows] for codes in self.clusters))


@dataclass(frozen=True, eq=False)
class HeldRows:
    """Rows that are in memory."""

    rows: Rows

    def __iter__(self) -> Iterator[Rows]:
        for part in slices(*self.rows.x.shape):
            rows = self.rows.take(part)
            positions = np.arange(part.start, part.stop) if rows.positions is None else rows.positions
            yield replace(rows, x=rows.x.astype(float, copy=False), positions=positions)


@dataclass(frozen=True, eq=False)
class TableRows:
    """Rows that are coded from the chunks of a table on each pass."""

    scan: Scan
    groups: Sequence[ColumnGroup]

    def __iter__(self) -> Iterator[Rows]:
        plan, start = self.scan.plan, 0
        coders = [_Coder() for _ in plan.clusters]
        unit_coder = _Coder()
        for chunk in self.scan.chunks:
            values = plan.values(chunk, self.scan.summary.states)
            positions = np.arange(start, start := start + len(chunk))
            if not values.n_used:
                continue
            whole = Rows(
                np.empty((len(positions), 0)),
                plan.response(values)[0],
                values.weights,
                chunk.index,
                values.offset(plan.first.offsets),
                plan.trials(values),
                tuple(coder.codes(values, name) for coder, name in zip(coders, plan.clusters, strict=True)),
                None if plan.unit is None else unit_coder.codes(values, plan.unit),
                plan.periods(chunk),
                positions,
            )
            for rows, x in expand(values, self.groups):
                yield replace(whole.take(rows), x=x)


class _Coder:
    """Numbers a column's values in the order in which the used rows bring them, from one chunk to the next."""

    def __init__(self) -> None:
        self._seen = pd.Index([])

    def codes(self, values: Values, name: str) -> np.ndarray:
        own, distinct = pd.factorize(values.chunk.columns[name][values.used])
        labels = pd.Index(np.asarray(distinct))
        self._seen = self._seen.append(labels[~labels.isin(self._seen)]) if len(self._seen) else labels
        codes = np.full(len(values.chunk), -1)
        codes[values.used] = own if self._seen is labels else self._seen.get_indexer(labels)[own]
        return codes


def gathered(source: Iterable[Rows], n_rows: int, n_columns: int) -> Rows:
    """All the rows of a pass in one piece, with X by columns."""
    if isinstance(source, HeldRows) and source.rows.positions is not None:
        return source.rows
    if n_rows * n_columns > MAX_CELLS_IN_MEMORY:
        raise RegselectError(
            f"This needs all rows in memory, and {n_rows:,} rows of {n_columns:,} columns are past the limit of "
            f"{MAX_CELLS_IN_MEMORY:,} numbers. Use a sample of the rows, or fewer terms."
        )
    x, parts, start = np.empty((n_rows, n_columns), order="F"), [], 0
    for rows in source:
        x[start : (start := start + len(rows.y))] = rows.x
        parts.append(replace(rows, x=x))
    first, *rest = parts
    if not rest:
        return first
    names = [name for name, values in vars(first).items() if name != "x" and isinstance(values, np.ndarray)]
    joined: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    clusters = tuple(map(np.concatenate, zip(*(part.clusters for part in parts), strict=True)))
    return replace(first, **joined, clusters=clusters, index=first.index.append([part.index for part in rest]))


@dataclass(frozen=True, eq=False)
class CheckedRows:
    """Rows that the caller can still change. If they no longer match their triangle, a pass raises before it ends.

    The check is the sum of squares of one arbitrary combination of all columns.
    """

    source: Iterable[Rows]
    triangle: Triangle

    def __iter__(self) -> Iterator[Rows]:
        r, units = self.triangle.r, self.triangle.units(intercept=True)[1:]
        probe = (2 + np.cos(np.arange(len(units)))) / np.where(units > 0, units, 1)
        mean = r[0, 1:] @ probe / r[0, 0]
        n_obs, total = 0, 0.0
        try:
            for rows in self.source:
                with np.errstate(all="ignore"):
                    squares = np.square(rows.x @ probe[:-1] + rows.target * probe[-1] - mean)
                    total += squares.sum() if rows.weights is None else squares @ rows.weights
                n_obs += len(squares)
                if not np.isfinite(total) or n_obs > self.triangle.n_obs:
                    break
                yield rows
        except (RegselectError, Reinterpreted, OSError) as error:
            raise data_changed("has changed or gone") from error
        expected = np.square(r[1:, 1:] @ probe).sum()
        if n_obs != self.triangle.n_obs or not abs(total - expected) <= 1e-10 * (expected + len(probe)):
            raise data_changed()


@dataclass(frozen=True, eq=False)
class AliasedRows:
    """Rows in which relations that held to within rounding are exact, as they are in the triangle."""

    source: Iterable[Rows]
    relations: Sequence[Relation]

    def __iter__(self) -> Iterator[Rows]:
        return (replace(rows, x=impose(self.relations, np.array(rows.x, order="F"))) for rows in self.source)


def data_changed(how: str = "has changed") -> RegselectError:
    return RegselectError(
        f"This needs the rows again, but the data {how} since the models were fitted. Fit them again."
    )


def no_rows_held() -> RegselectError:
    return RegselectError(
        "This needs the rows of the data, which a pickled result does not hold. "
        "Work it out before pickling, or fit the model to the data again."
    )
