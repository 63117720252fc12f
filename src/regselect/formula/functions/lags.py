"""`lag` and `diff`. Each stores the last few values of every unit, so that new rows can continue the series."""

import operator
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regselect.errors import RegselectError, option
from regselect.formula.functions.rowwise import arithmetic
from regselect.formula.functions.time_axis import TimeAxis, as_dates
from regselect.formula.functions.values import Factor, TransformState, is_missing, label, numbers, whole
from regselect.limits import MAX_TERMS

_TIME_AXIS = "time"  # the key in a state of its time axis
_FITTED_ROWS = "fitted rows"  # the key in a state of what recognises the fitting rows
_UNRELATED = -(2**40)  # a period for rows that no history comes before
_HEAD_SIZES = (1, 2, 4, 8, 16, 64, 256)  # lengths of the first rows whose checksums are stored


class Panel(NamedTuple):
    """The columns that lags go by."""

    unit: str | None = None
    time: str | None = None


@dataclass(frozen=True, eq=False)
class Timeline:
    """Where each row stands in its unit's series."""

    units: Factor
    periods: np.ndarray  # whole numbers; NaN if the unit or the time is missing
    step: int

    @classmethod
    def of(
        cls, panel: Panel, column: Callable[[str], Any], lagged: Any, index: pd.Index | None, state: TransformState
    ) -> "Timeline":
        """`lagged` is one of the columns that are lagged."""
        n_rows = len(is_missing(lagged))
        units = Factor.of(column(panel.unit)) if panel.unit else Factor(np.zeros(n_rows, dtype=np.intp), [""])
        if panel.time:
            periods, step = _periods(_times(column(panel.time)), units, panel, replace(state, key=_TIME_AXIS))
        else:
            order = pd.Series(units.positions).groupby(units.positions)  # the last fitted row of a unit is period -1
            start = _first_period(lagged, index, panel, replace(state, key=_FITTED_ROWS))
            periods = -1.0 - order.cumcount(ascending=False) if state.fitting else order.cumcount() + float(start)
            step = 1
        return cls(units, np.where(units.positions < 0, np.nan, periods), step)


def _times(values: Any) -> Any:
    if isinstance(values, pd.DatetimeIndex):
        return values.tz_localize(None)
    if isinstance(values, Factor) and np.isnan([values.number(level) for level in values.levels]).any():
        raise RegselectError(f"{values.column!r} holds text. Give {option('time')} a column of numbers or dates.")
    times = values.numbers() if isinstance(values, Factor) else numbers(values)
    return times if (dates := as_dates(times)) is None else dates


def _periods(times: Any, units: Factor, panel: Panel, state: TransformState) -> tuple[np.ndarray, int]:
    def refuse_repeats(moments: Any) -> None:
        repeats = pd.DataFrame({"unit": units.positions, "time": moments}).duplicated().to_numpy()
        if (repeats := repeats & known).any():
            row = int(repeats.argmax())
            when = f"{panel.time!r} is {label(times[row]).removesuffix(' 00:00:00')}"
            who = f"{panel.unit!r} is {label(units.levels[units.positions[row]])} and " if panel.unit else ""
            advice = "Keep one row for each" + (" pair" if panel.unit else f" time, or give {option('unit')}")
            raise RegselectError(f"There is more than one row in which {who}{when}. {advice}.")

    def learn() -> dict[str, Any]:
        refuse_repeats(times)
        return TimeAxis.of(times[known], units.positions[known], str(panel.time))._asdict()

    known = ~pd.isna(times) & (units.positions >= 0)
    time_axis = TimeAxis(**state.learn(learn))
    if not known.any():
        return np.full(len(times), np.nan), time_axis.step
    if isinstance(times, pd.DatetimeIndex) != (
        isinstance(time_axis.scale, str) and not time_axis.scale.startswith("yyyy")
    ):
        raise RegselectError(f"Give {panel.time!r} as the fitting data had it: as dates, or as numbers.")
    periods = time_axis.periods(times)
    if not state.fitting:
        if (off := known & np.isnan(periods)).any():
            raise RegselectError(f"The time {label(times[off.argmax()])} does not fit the step of the fitting data.")
        refuse_repeats(periods)
    return periods, time_axis.step


def _first_period(lagged: Any, index: pd.Index | None, panel: Panel, state: TransformState) -> float:
    """Without times, new rows follow the fitted ones, unless their index or their values show otherwise."""
    n_rows, span = len(is_missing(lagged)), _index_span(index)
    if state.fitting:
        sums = [_checksum(lagged, length) for length in _HEAD_SIZES if length <= n_rows]
        state.learn(lambda: {"count": n_rows, "index": span, "checksums": sums})
    if state.fitting or state.key not in state.stored or not n_rows:
        return 0
    fitted = state.stored[state.key]
    if span and (before := fitted["index"]) and span["dates"] == before["dates"]:
        if (span, n_rows) == (before, fitted["count"]):
            return _UNRELATED
        if span["first"] != 0:  # an index from 0 is what any new frame or file has
            ahead = span["first"] - before["last"]
            if before["widest step"] == 1 and not panel.unit:
                return ahead - 1
            return 0 if 0 < ahead <= 1.5 * before["widest step"] else _UNRELATED
    length, checksum = max(pair for pair in zip(_HEAD_SIZES, fitted["checksums"], strict=False) if pair[0] <= n_rows)
    return _UNRELATED if _checksum(lagged, length) == checksum else 0


def continuing(state: dict[str, Any]) -> dict[str, Any]:
    """A variable's state under which all rows follow the fitted ones, whatever their index and values."""
    return {key: value for key, value in state.items() if key != _FITTED_ROWS}


def counting_periods(state: dict[str, Any]) -> dict[str, Any]:
    """A variable's state under which a row's time is given as its period, whatever the fitting data had."""
    return state | {_TIME_AXIS: state[_TIME_AXIS] | {"scale": 1.0}} if _TIME_AXIS in state else state


def last_periods(states: Iterable[dict[str, Any]]) -> tuple[dict[str, int], TimeAxis]:
    """Where each unit's stored history ends, and the time axis that counts its periods."""
    last: dict[str, int] = {}
    time_axis = TimeAxis(1.0, 1)
    for key, stored in (item for state in states for item in state.items()):
        if key == _TIME_AXIS:
            time_axis = TimeAxis(**stored)
        elif key.startswith("lag("):
            for unit, period in zip(stored["units"], stored["periods"], strict=True):
                last[unit] = max(period, last.get(unit, period))
    return last, time_axis


def _index_span(index: pd.Index | None) -> dict[str, Any] | None:
    """Where an index of rising whole numbers or dates begins and ends."""
    index = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
    if index is None or not len(index) or index.dtype.kind not in "iuM" or not index.is_monotonic_increasing:
        return None
    is_dated = index.dtype.kind == "M"
    labels = index.as_unit("us").asi8 if is_dated else index.to_numpy(np.int64)
    widest = int(np.diff(labels).max(initial=0))
    return {"dates": is_dated, "first": int(labels[0]), "last": int(labels[-1]), "widest step": widest}


def _checksum(x: Any, length: int) -> int:
    first = x.by_row(x.levels, None, object)[:length] if isinstance(x, Factor) else x[:length]
    return zlib.crc32(ascii([f"{value:.6g}" if isinstance(value, float) else str(value) for value in first]).encode())


def lag(timeline: Timeline, state: TransformState, x: Any, k: Any = 1) -> Any:
    """The value `k` periods before, from these rows or else from the stored history."""
    back = whole(k, "The lag", -MAX_TERMS, MAX_TERMS) * timeline.step
    values, missing = _as_floats(x), np.atleast_2d(is_missing(x)).any(axis=0)
    if values.shape[1:] != timeline.periods.shape:
        raise RegselectError("Only a column can be lagged.")
    rows = np.flatnonzero(~missing & ~np.isnan(timeline.periods))
    units, periods, values = timeline.units.positions[rows], timeline.periods[rows], values[:, rows]

    def history() -> dict[str, list[Any]]:
        last = pd.Series(periods).groupby(units).transform("max").to_numpy()
        kept = (periods > last - back) & np.isfinite(values).all(axis=0)
        ending = values[:, kept].tolist()
        if isinstance(x, Factor):
            ending = [[label(x.levels[int(position)]) for position in ending[0]]]
        names = [label(timeline.units.levels[unit]) for unit in units[kept].tolist()]
        return {"units": names, "periods": periods[kept].astype(np.int64).tolist(), "values": ending}

    past = state.learn(history)
    if not state.fitting:
        past_values = past["values"]
        if isinstance(x, Factor):
            levels = {name: name for name in past_values[0]} | {label(level): level for level in x.levels}
            x = Factor(x.positions, list(dict.fromkeys([*x.levels, *levels.values()])), x.codes, x.column)
            past_values = [pd.Index(x.levels, dtype=object).get_indexer([levels[name] for name in past_values[0]])]
        past_units = pd.Index(map(label, timeline.units.levels), dtype=object).get_indexer(past["units"])
        units, periods = np.r_[units, past_units], np.r_[periods, np.array(past["periods"], dtype=float)]
        values = np.hstack([values, np.array(past_values, dtype=float)])

    source = _find(units, periods, timeline.units.positions, timeline.periods - back)
    return _from_floats(x, np.column_stack([values, np.full(len(values), np.nan)])[:, source])


def diff(timeline: Timeline, state: TransformState, x: Any, k: Any = 1) -> Any:
    return arithmetic(operator.sub, x, lag(timeline, state, x, k))


def _find(units: np.ndarray, periods: np.ndarray, wanted_units: np.ndarray, wanted_periods: np.ndarray) -> np.ndarray:
    """For each wanted pair, the first place where it is among the others, or -1."""
    ranks, distinct = pd.factorize(np.r_[periods, wanted_periods], use_na_sentinel=False)
    keys = np.r_[units, wanted_units].astype(np.int64) * len(distinct) + ranks
    known, first = np.unique(keys[: len(units)], return_index=True)
    return np.append(first, -1)[pd.Index(known).get_indexer(keys[len(units) :])]


def _as_floats(x: Any) -> np.ndarray:
    """Columns × rows. A factor gives the positions of its levels, and dates and durations give microseconds."""
    values = x.positions if isinstance(x, Factor) else x.as_unit("us").asi8 if isinstance(x, pd.Index) else x
    return np.atleast_2d(numbers(values))


def _from_floats(x: Any, values: np.ndarray) -> Any:
    """The inverse of `_as_floats`."""
    if isinstance(x, Factor):
        return Factor(np.nan_to_num(values[0], nan=-1).astype(np.intp), x.levels, x.codes, x.column)
    if isinstance(x, pd.Index):
        counts = np.where(np.isnan(values[0]), pd.NaT.value, np.nan_to_num(values[0]).astype(np.int64))
        return pd.Index(counts.view(f"{x.dtype.kind}8[us]"))
    return values.reshape(x.shape)
