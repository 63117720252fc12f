"""Values as the text of table cells."""

import math
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from rich.cells import cell_len

from regselect.results.base import STD_ERROR, Grid

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_GAP = 2  # between columns
_NARROWEST_TEXT = 24  # a column of text is not squeezed below this to make room for numbers


def plain(text: Any) -> str:
    """Text with its control characters spelled out, so that it can neither move a cursor nor reorder a line."""
    return _CONTROLS.sub(lambda match: ascii(match.group())[1:-1], str(text))


class ShownColumn(NamedTuple):
    """A column of a table, as it is shown."""

    heading: str
    cells: list[str]
    numeric: bool


def panels(shown: list[ShownColumn], width: int) -> list[list[ShownColumn]]:
    """The columns as one table, or as several that each repeat the first, so that each is at most this wide."""

    def need(column: ShownColumn) -> int:
        widest = max(map(cell_len, [column.heading, *column.cells]))
        return _GAP + (widest if column.numeric else min(widest, _NARROWEST_TEXT))

    tables = [shown[:2]]
    for column in shown[2:]:
        if sum(map(need, [*tables[-1], column])) > width + _GAP:
            tables.append(shown[:1])
        tables[-1].append(column)
    return tables


def columns(grid: Grid) -> list[ShownColumn]:
    """The columns of a table, after any levels of its index that have a name."""
    frame = grid.frame
    labels = [(name, frame.index.get_level_values(name)) for name in frame.index.names if name is not None]
    formats = dict(grid.formats)
    if grid.ranked:
        formats |= dict.fromkeys(grid.ranked, _telling_format(frame[grid.ranked[0]].to_numpy()))
    cells = _rounded_alike(frame, grid.alike)
    return [
        ShownColumn(
            plain(name),
            cells.get(name) or _cells(values, formats.get(name)),
            values.dtype.kind in "iuf" or formats.get(name) == ">",
        )
        for name, values in (*labels, *frame.items())
    ]


def error_format(size: float, error: float, digits: int = 4) -> str:
    """The format for an estimate of this size and its standard error: this many digits of the error, within reason."""
    size = max(abs(size), error) if math.isfinite(error) else abs(size)
    if not 0 < size < math.inf:
        return "z.0f"
    scale = max(error, size * 1e-4) if 0 < error < math.inf else size
    if scale < 1e-5 or size >= 1e10:
        return f"z.{2 + _magnitude(size) - _magnitude(scale)}e"
    return f"z.{min(max(digits - 1 - _magnitude(scale), 0), 7)}f"


def _rounded_alike(frame: pd.DataFrame, names: tuple[str, ...]) -> dict[str, list[str]]:
    """Cells with the decimals that their own row deserves, padded so that the decimal points line up."""
    if not names:
        return {}
    values = frame[list(dict.fromkeys([*names, STD_ERROR] if STD_ERROR in frame else names))]
    finite = values.where(np.isfinite(values))
    errors = frame[STD_ERROR] if STD_ERROR in frame else (finite.max(axis=1) - finite.min(axis=1)) / 4
    specs = list(map(error_format, finite.abs().max(axis=1), errors))
    rounded = {}
    for name, column in values.items():
        cells = [
            "-" if math.isnan(value) else format(value, spec) if value else "0"
            for value, spec in zip(column, specs, strict=True)
        ]
        tails = [len(cell) - len(cell.partition(".")[0]) for cell in cells]
        longest = max(tails, default=0)
        rounded[name] = [cell + " " * (longest - tail) for cell, tail in zip(cells, tails, strict=True)]
    return rounded


def _number_format(values: np.ndarray, *, floor: float = 0.0) -> str:
    """Aligned decimals that give four digits of every value, if eight will do. Values under `floor` may round."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes):
        return ".0f"
    largest, smallest = _magnitude(sizes.max()), _magnitude(max(sizes.min(), floor * sizes.max()))
    if not -4 <= largest <= 9:
        return ".4e"
    decimals = max(4 - largest, 3 - smallest, 0)
    return f".{decimals}f" if decimals + max(largest, 0) < 8 or not decimals else "#.4g"


def _telling_format(scores: np.ndarray) -> str:
    """A format under which scores that differ by more than rounding look different. Most get two decimals."""
    spec, distinct = _number_format(scores, floor=1.0), np.unique(scores[np.isfinite(scores)])
    if spec in (".0f", ".1f") and np.abs(distinct).max(initial=0) < 1e7:
        spec = ".2f"
    distinct = distinct[np.diff(distinct, prepend=-np.inf) > 1e-10 * np.abs(distinct)]
    while len({format(score, spec) for score in distinct}) < len(distinct):
        spec = f".{int(spec[1:-1]) + 1}{spec[-1]}"
    return spec


def _magnitude(size: float) -> int:
    return math.floor(math.log10(size))


def _cells(values: Any, spec: str | None) -> list[str]:
    if values.dtype.kind != "f":
        return ["-" if pd.isna(value) is True else plain(format(value, spec or "")) for value in values]
    spec = spec or _number_format(values.to_numpy(float))
    spec = f"z{spec}" if spec[0] in ".#" else spec  # no negative zero
    return ["-" if math.isnan(value) else format(value, spec).removesuffix(".") for value in values]
