"""The regular step of a column of times."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regselect.errors import RegselectError, option

_MICROSECONDS = {"microsecond": 1, "day": 86_400 * 10**6}
_CODES = {  # a year and a period as one number: what makes it whole, what one year adds then, and the periods in a year
    "yyyyh": (1, 10, 2),
    "yyyyq": (1, 10, 4),
    "yyyyqq": (1, 100, 4),
    "yyyymm": (1, 100, 12),
    "yyyy.h": (10, 10, 2),
    "yyyy.q": (10, 10, 4),
    "yyyy.qq": (100, 100, 4),
    "yyyy.mm": (100, 100, 12),
}


class TimeAxis(NamedTuple):
    """Times are counted on a scale, and one lag goes back `step` counts."""

    scale: str | float  # a unit of the calendar, a way to write one as a number, or the counts in a difference of 1
    step: int

    @classmethod
    def of(cls, times: Any, units: np.ndarray, name: str) -> "TimeAxis":
        """The first scale on which each unit's times are regular. They must be distinct, and none may be missing."""
        order = np.lexsort((times, units))
        times, same_unit = times[order], np.diff(units[order]) == 0
        if not same_unit.any():
            raise RegselectError(f"No unit has more than one row, so there are no lags. Check {option('unit')}.")
        is_date = isinstance(times, pd.DatetimeIndex)
        for scale in _calendar_scales(times) if is_date else _number_scales(times, np.diff(times)[same_unit].min()):
            gaps = np.diff(cls(scale, 1).periods(times))[same_unit]
            if not (gaps > 0).all():
                continue
            step = int(np.gcd.reduce(gaps.astype(np.int64)))
            is_regular = np.mean(gaps == step) >= 0.5 if is_date else gaps.min() == step
            if is_regular and (step == 1 or scale != "business day"):
                return cls(scale, step)
        raise RegselectError(
            f"The times in {name!r} have no regular step, so it is unclear how far back a lag goes. "
            f"Number the periods 1, 2, ... in a new column, and give that as {option('time')}."
        )

    def periods(self, times: Any) -> np.ndarray:
        """Whole numbers, or NaN for a time that is missing or off the scale."""
        if self.scale in _CODES:
            shift, base, per_year = _CODES[self.scale]
            year, part = np.divmod(np.round(times * shift, 6), base)
            return np.where(np.isin(part, range(1, per_year + 1)), year * per_year + part, np.nan)
        if not isinstance(self.scale, str):
            counts = np.round(times * self.scale)
            tolerance = 0 if self.scale == 1 else 0.1  # 1990.08 is February
            return np.where((abs(times * self.scale - counts) <= tolerance) & (abs(counts) < 2**53), counts, np.nan)
        if self.scale == "month":
            return np.asarray(times.year * 12 + times.month, dtype=float)
        elapsed = np.where(times.isna(), np.nan, times.as_unit("us").asi8)
        if self.scale in _MICROSECONDS:
            return elapsed // _MICROSECONDS[self.scale]
        week, weekday = np.divmod(elapsed // _MICROSECONDS["day"] + 3, 7)  # 1970 began on a Thursday
        return {"week": week, "business day": np.where(weekday < 5, 5 * week + weekday, np.nan)}[self.scale]


def _calendar_scales(times: pd.DatetimeIndex) -> list[str | float]:
    """Months may be dated by their first or last working day, and a holiday may move a week's day."""
    plausible: dict[str | float, Any] = {
        "month": times.day.nunique() == 1 or times.day.max() <= 5 or (times.days_in_month - times.day).max() < 5,
        "business day": (times.max() - times.min()).days >= 7,
        "microsecond": not times.is_normalized,
        "day": True,
        "week": np.bincount(times.day_of_week).max() >= 0.75 * len(times),
    }
    return [scale for scale, holds in plausible.items() if holds]


def _number_scales(times: np.ndarray, least_gap: float) -> list[str | float]:
    """202412 may be followed by 202501 and 20244 by 20251, and R writes quarters as 1990, 1990.25, ..."""
    times = np.unique(times)
    first, last, is_whole = times[0], times[-1], (times % 1 == 0).all()
    codes: list[str | float] = []
    for code, (shift, base, per_year) in _CODES.items():
        years, parts = np.divmod(np.round(times * shift, 6), base)
        n_new_years = np.count_nonzero(np.diff(years) == 1)
        if set(parts) == set(range(1, per_year + 1)) and n_new_years >= (2 if is_whole and years[0] < 1800 else 1):
            codes.append(code)
    if first > 180_000 and last < 220_000:
        codes.append("yyyymm")
    if first > 18_000 and last < 22_000 and first // 10 < last // 10:
        codes.append("yyyyq")
    counts = np.round(times / least_gap)
    after_gaps = counts[1:][np.diff(counts) > 2]
    if len(after_gaps) > 1 and (after_gaps % 10 == 1).all():  # some other period starts again at 1, as weeks do
        return codes
    return [*codes, 1.0] if is_whole else [*codes, 1 / least_gap, float(np.round(1 / least_gap)), 12.0, 2.0]


def as_dates(times: np.ndarray) -> pd.DatetimeIndex | None:
    """Numbers such as 20240131 as dates, if all of them are such."""
    present = times[~np.isnan(times)]
    if not (len(present) and present.min() > 18_000_000 and present.max() < 22_000_000 and (present % 1 == 0).all()):
        return None
    dates = pd.to_datetime(pd.array(times, "Int64").astype("string"), format="%Y%m%d", errors="coerce")
    return dates if dates.notna().sum() == len(present) else None
