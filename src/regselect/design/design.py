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

    def take(self, rows: np.ndarray, y: np.ndarray | None = None) -> "Design":
        """The same terms and columns on some of the rows used, which may repeat, and perhaps with another y."""
        taken = (self.absorbed.raw_rows() if self.absorbed else self.all_rows()).take(rows)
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
