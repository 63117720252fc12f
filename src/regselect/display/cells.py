"""Values as the text of table cells."""

import math
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from rich.cells import cell_len

from regselect.results.base import Grid

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_GAP = 2  # between columns
_NARROWEST_TEXT = 24  # a column of text is not squeezed below this to make room for numbers


def plain(text: Any) -> str:
    """Text with its control characters spelled out, so that it can neither move a cursor nor reorder a line."""
    return _CONTROLS.sub(lambda match: ascii(match.group())[1:-1], str(text))


class Column(NamedTuple):
    """A column of a table, as it is shown."""

    heading: str
    cells: list[str]
    numeric: bool


def panels(shown: list[Column], width: int) -> list[list[Column]]:
    """The columns as one table, or as several that each repeat the first, so that each is at most this wide."""

    def need(column: Column) -> int:
        widest = max(map(cell_len, [column.heading, *column.cells]))
        return _GAP + (widest if column.numeric else min(widest, _NARROWEST_TEXT))

    tables = [shown[:2]]
    for column in shown[2:]:
        if sum(map(need, [*tables[-1], column])) > width + _GAP:
            tables.append(shown[:1])
        tables[-1].append(column)
    return tables


def columns(grid: Grid) -> list[Column]:
    """The columns of a table, after any levels of its index that have a name."""
    frame = grid.frame
    labels = [(name, frame.index.get_level_values(name)) for name in frame.index.names if name is not None]
    formats = dict(grid.formats)
    if grid.ranked:
        formats |= dict.fromkeys(grid.ranked, _telling_format(frame[grid.ranked[0]].to_numpy()))
    if grid.alike:
        formats |= dict.fromkeys(grid.alike, _number_format(frame[list(grid.alike)].abs().max(axis=1).to_numpy()))
    return [
        Column(plain(name), _cells(values, formats.get(name)), values.dtype.kind in "iuf")
        for name, values in (*labels, *frame.items())
    ]


def _number_format(values: np.ndarray, *, floor: float = 0.0) -> str:
    """Aligned decimals that give four digits of every value, if ten digits will do. Values under `floor` may round."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes):
        return ".0f"
    largest, smallest = (math.floor(math.log10(size)) for size in (sizes.max(), max(sizes.min(), floor * sizes.max())))
    if not -4 <= largest <= 10:
        return ".5e"
    decimals = max(min(4, 6 - largest), 3 - smallest, 0)
    return f".{decimals}f" if decimals + max(largest, 0) < 10 or not decimals else ".6g"


def _telling_format(scores: np.ndarray) -> str:
    """A format under which scores that differ by more than rounding look different."""
    spec, distinct = _number_format(scores, floor=0.1), np.unique(scores[np.isfinite(scores)])
    distinct = distinct[np.diff(distinct, prepend=-np.inf) > 1e-10 * np.abs(distinct)]
    while len({format(score, spec) for score in distinct}) < len(distinct):
        spec = f".{int(spec[1:-1]) + 1}{spec[-1]}"
    return spec


def _cells(values: Any, spec: str | None) -> list[str]:
    if spec is None:
        spec = _number_format(values.to_numpy(float)) if values.dtype.kind == "f" else ""
    if values.dtype.kind == "f" and spec[:1] == ".":
        spec = f"z{spec}"  # no negative zero
    return ["-" if pd.isna(value) is True else plain(format(value, spec)) for value in values]
