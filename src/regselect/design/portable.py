"""A design that can be sent to workers with its rows, for them to take resamples of."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regselect.design.design import Design
from regselect.design.rows import HeldRows, Rows


def raw_rows(design: Design) -> Rows:
    """All the rows used, as they were before any effects were absorbed."""
    return design.absorbed.raw_rows() if design.absorbed else design.all_rows()


@dataclass(frozen=True, eq=False)
class PortableDesign:
    """A pickle of a `Design` holds no rows, and a pickle of this does."""

    _design: Design

    @property
    def rows(self) -> Rows:
        """The raw ones."""
        return raw_rows(self._design)

    def take(self, rows: np.ndarray, y: np.ndarray | None = None) -> Design:
        return self._design.take(rows, y)

    def __reduce__(self) -> tuple[Any, ...]:
        absorbed = self._design.absorbed
        return _restored, (self._design, self.rows, absorbed and absorbed.codes)


def _restored(design: Design, rows: Rows, codes: tuple[np.ndarray, ...] | None) -> PortableDesign:
    if design.absorbed:
        return PortableDesign(replace(design, absorbed=replace(design.absorbed, _codes=codes, _raw=HeldRows(rows))))
    return PortableDesign(replace(design, _source=HeldRows(rows)))
