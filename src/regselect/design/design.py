"""The design: all that the search and the results know of the data."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from regselect.design.absorbing.absorbed import Absorbed
from regselect.design.encoding.encoder import Encoder
from regselect.design.rows import HeldRows, Rows, gathered, no_rows_held
from regselect.layout import Layout
from regselect.qr import Triangle


@dataclass(frozen=True, eq=False)
class Design:
    """Candidate terms on one set of rows. A pickle of it holds no rows."""

    response: str
    terms: tuple[str, ...]
    column_names: tuple[str, ...] = field(repr=False)  # of X
    triangle: Triangle = field(repr=False)  # of X and y less the offset
    layout: Layout = field(repr=False)
    notes: tuple[str, ...] = ()
    factors: tuple[str, ...] = ()  # the names of the variables that are factors
    response_levels: tuple[str, ...] | None = None  # if the response is a factor, its levels for 0 and for 1
    response_kind: str = "number"  # or "binary", or "count"
    has_trials: bool = False
    absorbed: Absorbed | None = field(default=None, repr=False)  # if any, the triangle and rows are what it leaves
    _source: Iterable[Rows] | None = field(default=None, repr=False)
    _encoder: Encoder | None = field(default=None, repr=False)  # None where each column of an array is a term
    _relearn: Callable[[np.ndarray], "Design | None"] | None = field(default=None, repr=False)

    @property
    def n_obs(self) -> int:
        return self.triangle.n_obs

    @cached_property
    def encoder(self) -> Encoder:
        """What turns new rows into X."""
        return self._encoder or Encoder.of_columns(self.response, self.terms, self.layout.intercept)

    def column_spreads(self) -> pd.Series:
        """The standard deviation of each column of X, by name."""
        r = self.triangle.r
        return pd.Series(np.linalg.norm(r[1:, 1:-1], axis=0) / abs(r[0, 0]), index=self.column_names)

    def rows(self) -> Iterator[Rows]:
        """Another pass over the rows used. If they are no longer the same, it raises before it ends."""
        if self._source is None:
            raise no_rows_held()
        return iter(self._source)

    def all_rows(self) -> Rows:
        """The rows used, in one piece. They are kept for the next call."""
        return self._all_rows

    @cached_property
    def _all_rows(self) -> Rows:
        if self._source is None:
            raise no_rows_held()
        return gathered(self._source, self.n_obs, len(self.column_names))

    def raw_rows(self) -> Rows:
        """All the rows used, as they were before any effects were absorbed."""
        return self.absorbed.raw_rows() if self.absorbed else self.all_rows()

    def take(self, rows: np.ndarray, y: np.ndarray | None = None) -> "Design":
        """The same terms and columns on some of the rows used, which may repeat, and perhaps with another y."""
        taken = self.raw_rows().take(rows)
        if y is not None:
            taken = replace(taken, y=np.asarray(y, dtype=float))
        if self.absorbed:
            triangle, taken, absorbed = self.absorbed.among(rows, taken)
            layout = replace(self.layout, absorbed_rank=absorbed.rank)
        else:
            triangle, layout, absorbed = Triangle.of(taken.x, taken.target, taken.weights), self.layout, None
        return replace(
            self, triangle=triangle, layout=layout, absorbed=absorbed, _source=HeldRows(taken), _relearn=None
        )

    def auxiliary(self, rows: Rows, column: int) -> "Design":
        """The design that explains a column of X by the others in these rows. Its own term stays, as zeros."""
        x = rows.x.copy(order="F")
        x[:, self.layout.term_of == self.layout.term_of[column]] = 0
        rows = replace(rows, x=x, y=rows.x[:, column], offset=None, trials=None)
        return replace(
            self,
            response=self.column_names[column],
            triangle=Triangle.of(rows.x, rows.y, rows.weights),
            response_levels=None,
            has_trials=False,
            _source=HeldRows(rows),
        )

    def grouped_like(self, rows: Rows) -> "Design":
        """The design with the clusters, units and times that these rows have."""
        labels = {name: getattr(rows, name) for name in ("clusters", "units", "times", "positions")}
        return replace(self, _source=HeldRows(replace(self.all_rows(), **labels)))

    def relearned(self, training: np.ndarray) -> "Design":
        """The design in which transforms such as splines learn only from a mask of the rows used; or else this one."""
        positions = self.all_rows().positions
        assert positions is not None
        return (self._relearn and self._relearn(positions[training])) or self

    def __getstate__(self) -> dict[str, Any]:
        without_rows = {"_source": None, "_relearn": None}
        return {name: value for name, value in self.__dict__.items() if name != "_all_rows"} | without_rows

    def __deepcopy__(self, memo: Any) -> "Design":
        return self  # it never changes, and a copy by way of its pickled state would lose the rows


@dataclass(frozen=True, eq=False)
class PortableDesign:
    """A design whose pickle does hold its rows, so that workers can take resamples of them."""

    _design: Design

    @property
    def rows(self) -> Rows:
        return self._design.raw_rows()

    def take(self, rows: np.ndarray, y: np.ndarray | None = None) -> Design:
        return self._design.take(rows, y)

    def __reduce__(self) -> tuple[Any, ...]:
        absorbed = self._design.absorbed
        return _with_rows, (self._design, self.rows, absorbed and absorbed.codes)


def _with_rows(design: Design, rows: Rows, codes: tuple[np.ndarray, ...] | None) -> PortableDesign:
    if design.absorbed:
        return PortableDesign(replace(design, absorbed=replace(design.absorbed, _codes=codes, _raw=HeldRows(rows))))
    return PortableDesign(replace(design, _source=HeldRows(rows)))
