"""Without `time`, lags and Newey-West errors go by the order of the rows, unless the data shows it to be wrong."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from regselect.data import Reinterpreted, Table
from regselect.errors import RegselectError, option
from regselect.formula.functions.time_axis import as_dates
from regselect.formula.terms import Formula

_YEAR_NAMES = ("year", "yr", "fyear")
_LAST_OF_CYCLE: dict[str, tuple[int, ...]] = {  # names of times, and the values after which each may start again
    **dict.fromkeys(_YEAR_NAMES, (99,)),
    **dict.fromkeys(("time", "t", "period", "wave", "date"), ()),
    **dict.fromkeys(("quarter", "qtr"), (4,)),
    "month": (11, 12),
    "week": (51, 52, 53),
    "day": (4, 5, 6, 7, 28, 29, 30, 31, 365, 366),
    "hour": tuple(range(12, 25)),
}
_CYCLE_LENGTHS = (2, 4, 7, 12, 24, 48, 52, 53, 96, 365, 366)
_UNIT_NAMES = ("id", "unit", "firm", "company", "state", "country", "region", "city", "store", "person", "subject")


def check_row_order(formula: Formula, table: Table) -> None:
    """Check the order of the fitting rows, or of new ones, if the formula has lags that go by it."""
    variables = formula.inputs if table.is_new else (formula.response, *formula.inputs)
    if (variable := next((v for v in variables if v.across_rows), None)) and not variable.panel.time:
        require_time_order(repr(variable.name), table, variable.panel.unit)


def require_time_order(subject: str, table: Table, unit: str | None) -> None:
    """Refuse rows in which a column of times runs backwards, starts again or is shared by several units."""
    table = table.reopened()  # what is decided here must leave no notes
    head = _with_index(_read(table, list(table.columns), n_chunks=1))
    names = [name for name, cells in head.items() if name != unit and _is_time(name, cells)]
    if not names:
        return
    rows = _with_index(_read(table, [name for name in (*names, unit) if name in table.columns]))
    series = pd.factorize(rows[unit])[0] if unit in rows else np.zeros(len(rows))
    times = pd.DataFrame({name: _numbers(rows[name]) for name in names if name in rows})
    steps = times.groupby(series).ffill().groupby(series).diff()  # within each unit
    rising = steps.loc[:, (steps.min() >= 0) & (steps.max() > 0)]
    intro = f"{subject} would go by the order of the rows, but"
    for name in times:
        falls = _falls(name, times[name], steps[name], is_date=rows[name].dtype.kind == "M")
        if falls.any() and not (rising[falls] > 0).all().any():  # a day's periods start again when the day changes
            is_panel = not unit and times[name].dropna().duplicated().any() and steps[name].max() > 0
            fault = "starts again" if is_panel else "runs backwards"
            raise RegselectError(f"{intro} {name!r} {fault}. {_way_out(name, table, is_panel)}")
    if not unit and len(rising.columns) and (steps.fillna(0) == 0).all(axis=1).mean() >= 0.5:
        name = (rising > 0).sum().idxmax()
        if other := next(_units(head, name), None):
            raise RegselectError(
                f"{intro} each {name!r} has a row for each {other!r}. {_way_out(name, table, is_panel=True)}"
            )


def _way_out(name: str, table: Table, is_panel: bool) -> str:
    if table.is_new:
        return f"Give one series at a time, sorted by {name!r}, or fit the model with {option('time', name)}."
    first = "Give" if name in table.columns else "Make the index a column, with reset_index(), and give"
    unit = f", and {option('unit')} with the column that tells the series apart" if is_panel else ""
    return f"{first} {option('time', name)}{unit}. If the order is right, number the rows and give that as the time."


def _read(table: Table, names: list[str], n_chunks: int | None = None) -> pd.DataFrame:
    """Those of the columns that can be read."""
    try:
        return pd.concat(chunk.to_frame() for chunk in islice(table.chunks(names, implied=names), n_chunks))
    except Reinterpreted:
        return _read(table, names, n_chunks)
    except RegselectError:
        halves = (names[: len(names) // 2], names[len(names) // 2 :]) if names[1:] else ()
        return pd.concat([pd.DataFrame(), *(_read(table, half, n_chunks) for half in halves)], axis=1)


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame's index may hold its times."""
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    dated = (level.to_timestamp() if isinstance(level, pd.PeriodIndex) else level for level in levels)
    columns = {str(level.name or "index"): level for level in dated if level.name or level.dtype.kind == "M"}
    return pd.DataFrame(columns | {name: cells.array for name, cells in frame.items()})


def _stem(name: str) -> str:
    return name.casefold().removesuffix("s")


def _numbers(cells: pd.Series) -> Any:
    if cells.dtype.kind == "M":
        return (cells - cells.min()).dt.total_seconds()
    if cells.dtype.kind == "O":  # a factor of numbers, or of years such as 2003-04
        cells = cells.astype(str).str.extract(r"^(\d{4}(?=\D)|\d+(?:\.\d+)?$)")[0]
    return pd.to_numeric(cells, errors="coerce").astype(float)


def _is_time(name: str, cells: pd.Series) -> bool:
    if cells.dtype.kind == "M" or _stem(name) in _LAST_OF_CYCLE:
        return True
    return cells.dtype.kind in "fi" and (_are_years(cells) or as_dates(cells.to_numpy(float)) is not None)


def _are_years(values: pd.Series) -> bool:
    return bool(values.min() >= 1800 and values.max() <= 2100 and (values.dropna() % 1 == 0).all())


def _falls(name: str, times: pd.Series, steps: pd.Series, is_date: bool) -> pd.Series:
    """The rows at which time goes back. Numbers that are named like times may be something else, such as durations."""
    is_new_cycle = (times - steps).isin(_LAST_OF_CYCLE.get(_stem(name), ())) & (times <= 1)
    falls = (steps < 0) & ~is_new_cycle
    if is_date or not falls.any() or (_stem(name) in _YEAR_NAMES and _are_years(times)):
        return falls
    if as_dates(times.to_numpy()) is not None:
        return falls
    if not _are_years(times) and times.max() in _LAST_OF_CYCLE.get(_stem(name), ()) and times.min() <= 1:
        return falls & (steps.max() <= 0 or (steps == -1).mean() > 0.5)  # a cycle may have gaps
    is_steady = steps[steps != 0].value_counts().max() >= 0.5 * (steps.dropna() != 0).sum() >= 2
    is_sawtooth = (steps[falls] == times.min() - times.max()).mean() > 0.6 and times.nunique() > 2
    counts = times.value_counts().sort_index()
    is_shuffled_grid = len(counts) > 4 and counts.nunique() == 1 and len(set(np.diff(counts.index))) == 1
    return falls & (is_steady or is_sawtooth or is_shuffled_grid)


def _units(head: pd.DataFrame, time: str) -> Iterator[str]:
    """Columns whose values come back once at each time, but for those that may be seasons or hours."""
    most = head[time].value_counts().max()
    for name, cells in head.items():
        n_values = cells.nunique()
        is_cycle = n_values in _CYCLE_LENGTHS and not name.casefold().endswith(_UNIT_NAMES)
        recurs = most <= n_values <= min(2 * most, len(head) / 2)
        if name != time and recurs and not is_cycle and not head.duplicated([time, name]).any():
            yield name
