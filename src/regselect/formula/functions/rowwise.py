"""Operators, and functions whose value in a row depends on that row alone."""

import operator
from collections.abc import Callable
from datetime import datetime
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from regselect.errors import RegselectError
from regselect.formula.functions.values import (
    TIMES,
    Factor,
    constants,
    flag,
    is_missing,
    label,
    numbers,
    or_missing,
    whole,
)
from regselect.limits import MAX_TERMS

Binary = Callable[[Any, Any], Any]

_NEWER_NAMES = {
    "dayofweek": "day_of_week",
    "weekday": "day_of_week",
    "dayofyear": "day_of_year",
    "daysinmonth": "days_in_month",
}


def arithmetic(operation: Binary, x: Any, y: Any = ...) -> Any:
    if y is ...:  # a sign
        x, y = -0.0, x
    if not (isinstance(x, TIMES) or isinstance(y, TIMES)):
        return operation(numbers(x), numbers(y))
    result = _on_times(operation, x, y)
    return result if isinstance(result, TIMES) else numbers(np.asarray(result))


def floor_divide(x: Any, y: Any) -> Any:
    """As in R, infinity divided by a number is infinity."""
    return np.where(np.isinf(x), x / y, x // y)[()] if isinstance(x, np.ndarray | float) else x // y


def compare(test: Binary, x: Any, y: Any) -> Any:
    """A comparison gives 0 or 1, or missing if an operand is. A factor is compared with numbers by its codes."""
    if isinstance(x, TIMES) or isinstance(y, TIMES):
        return or_missing(_on_times(test, x, y), x, y)
    is_equality = test in (operator.eq, operator.ne)
    if isinstance(x, Factor | str) and isinstance(y, Factor | str) and is_equality:
        return or_missing(test(_texts(x), _texts(y)), x, y)
    if isinstance(x, Factor) and isinstance(y, str):
        return compare(test, *x.ranks(y))
    if isinstance(x, str) and isinstance(y, Factor):
        return compare(test, *y.ranks(x)[::-1])

    def number(value: Any) -> Any:
        if isinstance(value, Factor):
            return value.by_row(list(map(value.number, value.levels))) if is_equality else value.numbers()
        return numbers(value)

    return or_missing(test(number(x), number(y)), x, y)


def _on_times(operation: Binary, x: Any, y: Any) -> Any:
    x, y = (
        as_date(value) if isinstance(value, str) else value if isinstance(value, TIMES) else numbers(value)
        for value in (x, y)
    )
    if operation not in (operator.eq, operator.ne) or (isinstance(x, TIMES) and isinstance(y, TIMES)):
        try:
            return operation(x, y)
        except TypeError:
            pass
    raise RegselectError("Dates and durations cannot be combined so. Use as.numeric(), .dt.year or .dt.days.")


def as_date(x: Any) -> Any:
    if isinstance(x, pd.DatetimeIndex | pd.Timestamp):
        return x.normalize()
    try:
        return pd.Timestamp(datetime.fromisoformat(x))
    except (TypeError, ValueError):
        raise RegselectError('Write a date as "2024-01-31".') from None


def duration(count: Any, unit: Any) -> pd.Timedelta:
    if unit not in ("W", "D", "h", "m", "s"):
        raise RegselectError("The unit must be 'W', 'D', 'h', 'm' or 's'.")
    return pd.Timedelta(np.timedelta64(whole(count, "The count", 0, 10**6), unit))


def _texts(x: Any) -> Any:
    if isinstance(x, str):
        return x
    if not isinstance(x, Factor) and not np.ndim(numbers(x)):
        return None if np.isnan(x) else label(x)
    factor = Factor.of(x)
    return factor.by_row(list(map(label, factor.levels)), None, object)


def both(x: Any, y: Any) -> Any:
    """False if either truth is, even where the other is missing."""
    return np.where((x == 0) | (y == 0), 0.0, x * y)[()]


def either(x: Any, y: Any) -> Any:
    return 1 - both(1 - x, 1 - y)


def is_in(x: Any, values: Any) -> Any:
    """Never missing, as in R."""
    found = [is_missing(x) if pd.isna(value) else compare(operator.eq, x, value) == 1 for value in constants(values)]
    return numbers(reduce(np.logical_or, found, is_missing(x) & False))


def between(x: Any, left: Any, right: Any) -> Any:
    return both(compare(operator.ge, x, left), compare(operator.le, x, right))


def ifelse(test: Any, yes: Any, no: Any) -> Any:
    """A choice that is missing where its test is."""
    truth = compare(operator.ne, test, 0.0)
    if not (isinstance(yes, Factor | str) or isinstance(no, Factor | str)):
        return or_missing(np.where(truth == 1, numbers(yes), numbers(no)), truth)
    texts = np.where(truth == 1, np.array(_texts(yes), object), np.where(truth == 0, _texts(no), np.array(None)))
    if texts.ndim != 1:
        raise RegselectError("A choice between texts needs one column to choose by.")
    return Factor.of_texts(texts)


def sequence(first: Any, last: Any) -> list[float]:
    start, stop = (whole(end, "Each end of a range", -MAX_TERMS, MAX_TERMS) for end in (first, last))
    step = 1 if start <= stop else -1
    return list(map(float, range(start, stop + step, step)))


def log(x: Any, base: Any = None) -> Any:
    if base is None:
        return np.log(numbers(x))
    x, base = numbers(x), numbers(base)
    return np.where(base == 10, np.log10(x), np.where(base == 2, np.log2(x), np.log(x) / np.log(base)))[()]


def round_as_r(x: Any, digits: Any = 0) -> Any:
    """The nearer of the two candidates as they are stored, and the even one in a tie."""
    x, scale = numbers(x), 10.0 ** whole(digits, "digits", -15, 15)
    below = np.floor(x * scale)
    down, up = below / scale, np.ceil(x * scale) / scale
    return np.where((x - down < up - x) | ((x - down == up - x) & (below % 2 == 0)), down, up)[()]


def round_as_numpy(x: Any, decimals: Any = 0) -> Any:
    return np.round(numbers(x), whole(decimals, "decimals", -15, 15))


def extreme(strict: np.ufunc, skipping: np.ufunc, x: Any, *others: Any, na_rm: Any = False) -> Any:
    return reduce(skipping if flag(na_rm, "na.rm") else strict, map(numbers, others), numbers(x))


def clip(x: Any, lower: Any = None, upper: Any = None) -> Any:
    return np.clip(
        numbers(x), -np.inf if lower is None else numbers(lower), np.inf if upper is None else numbers(upper)
    )


def of_numbers(function: Callable[..., Any], n_args: int = 1) -> Callable[..., Any]:
    """One of NumPy's functions, without the arguments such as `out` that follow its operands."""

    def apply(*args: Any) -> Any:
        result = function(*map(numbers, args))
        keeps_missing = result.dtype.kind == "f" or function in (np.isnan, np.isfinite)
        return numbers(result) if keeps_missing else or_missing(result, *args)

    return (lambda x: apply(x)) if n_args == 1 else (lambda x, y: apply(x, y))


def date_part(name: str, x: Any, *args: Any) -> Any:
    """A member of pandas' `.dt`."""
    name = _NEWER_NAMES.get(name, name)
    if not (isinstance(x, pd.Index) and hasattr(x, name)):
        raise RegselectError(
            f".dt.{name} needs a column of {'dates' if hasattr(pd.DatetimeIndex, name) else 'durations'}."
        )
    if not all(isinstance(arg, str) for arg in args):
        raise RegselectError(f".dt.{name}() takes text, in quotes.")
    part = getattr(x, name)
    part = part(*args) if callable(part) else part
    if isinstance(part, (*TIMES, pd.DataFrame)):
        return part
    if part.dtype.kind in "fiub":
        return or_missing(np.asarray(part), x)
    return Factor.of_texts(np.where(x.isna(), np.array(None), np.asarray(pd.Index(part).astype(str), object)))


def calendar_part(name: str, x: Any) -> np.ndarray:
    if not isinstance(x, pd.DataFrame):
        raise RegselectError(f"Write .dt.{name}, or .dt.isocalendar().{name}.")
    return x[name].to_numpy(float, na_value=np.nan)
