"""Summaries, scalings, polynomials and splines. Each learns from the fitting data, and replays that on new rows."""

from collections.abc import Callable
from itertools import combinations_with_replacement
from math import comb, prod
from typing import Any

import numpy as np
import pandas as pd

from regselect.errors import RegselectError
from regselect.formula.functions.values import TransformState, column, flag, numbers, scalar, scalars, whole
from regselect.limits import MAX_BASIS


def summary(statistic: Callable[[pd.Series], Any], state: TransformState, x: Any, *, na_rm: Any = True) -> Any:
    """Missing values are always passed over."""
    if not flag(na_rm, "na.rm"):
        raise RegselectError("A summary always passes over missing values. Leave na.rm out.")

    def compute() -> Any:
        value = statistic(pd.Series(state.sample(x)))
        if isinstance(value, pd.Timestamp | pd.Timedelta):
            return value.isoformat()
        return _finite(value)

    value = state.learn(compute)
    if isinstance(value, str):
        return pd.Timedelta(value) if "P" in value else pd.Timestamp(value)
    return scalars(value, "values") if isinstance(value, list) else scalar(value, "A summary")


def spread(statistic: Callable[..., Any], state: TransformState, x: Any, *, ddof: Any = 1, na_rm: Any = True) -> Any:
    ddof = whole(ddof, "ddof", 0, 1)
    return summary(lambda sample: statistic(sample, ddof=ddof), state, x, na_rm=na_rm)


def extreme(choose: Callable[..., Any], state: TransformState, x: Any, *others: Any, na_rm: Any = True) -> Any:
    """The least or the greatest value in all of the arguments together, as in R."""
    ends = []
    for at, value in enumerate((x, *others)):
        if isinstance(value, float | int | list):
            ends += scalars(value, "values")
        else:
            ends.append(summary(choose, state.part(at), value, na_rm=na_rm))
    return choose(pd.Series(ends))


def quantile(state: TransformState, x: Any, probs: Any = None, *, na_rm: Any = True) -> Any:
    shares = [0, 0.25, 0.5, 0.75, 1] if probs is None else scalars(probs, "probabilities")
    if not shares or not all(0 <= share <= 1 for share in shares):
        raise RegselectError("Probabilities must lie between 0 and 1.")
    return summary(lambda sample: sample.quantile(shares if shares[1:] else shares[0]), state, x, na_rm=na_rm)


def _finite(values: Any) -> Any:
    if not np.isfinite(values := np.asarray(values, dtype=float)).all():
        raise RegselectError("The values are too few or too large to learn from. Rescale them, or leave the term out.")
    return values.tolist()


def scale(state: TransformState, x: Any, center: Any = True, scale: Any = True, *, ddof: Any = 1) -> np.ndarray:
    """`center` and `scale` are each TRUE, FALSE or a number."""
    x, ddof = column(x), whole(ddof, "ddof", 0, 1)

    def compute() -> list[float]:
        sample = state.sample(x)
        middle = sample.mean() if center is True else scalar(center, "center")
        size = np.sqrt(np.square(sample - middle).sum() / (len(sample) - ddof)) if scale is True else scale
        return _finite([middle, 1 if size is False else scalar(size, "scale")])

    middle, size = state.learn(compute)
    return (x - middle) / size


def poly(state: TransformState, x: Any, *more: Any, degree: Any = None, raw: Any = False) -> np.ndarray:
    """Orthogonal polynomials as in R. Of several columns, all their products up to a total degree."""
    if degree is None and len(more) == 1 and not isinstance(more[0], np.ndarray):
        degree, more = more[0], ()
    degree, columns = whole(1 if degree is None else degree, "The degree", 1, MAX_BASIS), [x, *more]
    _check_width(comb(degree + len(columns), degree) - 1)
    bases = [
        column(x) ** np.arange(degree + 1)[:, None]
        if flag(raw, "raw")
        else _orthogonal(state.part(at), column(x), degree)
        for at, x in enumerate(columns)
    ]
    picks = combinations_with_replacement(range(len(columns) + 1), degree)
    powers = sorted((list(map(pick.count, range(len(columns)))) for pick in picks), key=lambda power: power[::-1])
    return np.array([prod(basis[k] for basis, k in zip(bases, power, strict=True)) for power in powers[1:]])


def _orthogonal(state: TransformState, x: np.ndarray, degree: int) -> np.ndarray:
    """Degrees 0 to `degree`, by the three-term recurrence b[k+1] p[k+1] = (x - a[k]) p[k] - b[k] p[k-1]."""

    def recurrence() -> list[list[float]]:
        sample = state.sample(x)
        if degree >= (distinct := len(np.unique(sample))):
            raise RegselectError(f"Degree {degree} needs more than {distinct} distinct values. Lower the degree.")
        a, b = [], [np.sqrt(len(sample))]
        before, p = np.zeros(len(sample)), np.full(len(sample), 1 / b[0])
        for k in range(degree):
            a.append(sample @ p**2)
            following = (sample - a[k]) * p - b[k] * before
            b.append(np.linalg.norm(following))
            before, p = p, following / b[k + 1]
        return [_finite(a), _finite(b)]

    a, b = state.learn(recurrence)
    rows = [np.zeros(len(x)), np.full(len(x), 1 / b[0])]
    for k in range(degree):
        rows.append(((x - a[k]) * rows[-1] - b[k] * rows[-2]) / b[k + 1])
    return np.array([np.ones(len(x)), *rows[2:]])


def _check_width(n_columns: int) -> None:
    if n_columns > MAX_BASIS:
        raise RegselectError(f"It asks for {n_columns:,} columns, and the limit is {MAX_BASIS}. Ask for fewer.")


def bs(
    state: TransformState, x: Any, df: Any = None, knots: Any = None, degree: Any = 3, include_intercept: Any = False,
    lower_bound: Any = None, upper_bound: Any = None,
) -> np.ndarray:  # fmt: skip
    """B-splines, with knots at quantiles. Beyond the bounds their end pieces go on."""
    from scipy.interpolate import BSpline

    degree, first = whole(degree, "The degree", 1, MAX_BASIS), 1 - flag(include_intercept, "include_intercept")
    fewest = degree + 1 - first
    n_inner = None if df is None else whole(df, "df", fewest, MAX_BASIS) - fewest
    edges = state.learn(lambda: _knots(state.sample(x), n_inner, knots, lower_bound, upper_bound))
    _check_width(width := len(edges) + degree - 1)
    x = column(x)
    inside = np.where(x == edges[-1], np.nextafter(x, -np.inf), x)  # the last piece is empty if knots are tied there
    return BSpline(np.pad(edges, degree, mode="edge"), np.eye(width), degree)(inside).T[first:]


def cubic_spline(
    cyclic: bool, state: TransformState, x: Any, df: Any = None, knots: Any = None,
    lower_bound: Any = None, upper_bound: Any = None, constraints: Any = None,
) -> np.ndarray:  # fmt: skip
    """The natural or cyclic cubic splines that are each 1 at one knot and 0 at the others (Wood 2017, section 5.3)."""
    from scipy.interpolate import CubicSpline

    if constraints is not None and not (isinstance(constraints, str) and constraints == "center"):
        raise RegselectError("The only constraint on offer is constraints='center'.")
    if df is None and knots is None:
        raise RegselectError("Give df or knots.")
    fewest = 2 - cyclic - (constraints is not None)
    n_inner = None if df is None else whole(df, "df", max(fewest, 1), MAX_BASIS) - fewest
    edges = state.learn(lambda: _knots(np.unique(state.sample(x)), n_inner, knots, lower_bound, upper_bound))
    if len(set(edges)) < len(edges):
        raise RegselectError("The knots must all differ. Ask for fewer.")
    heights = np.eye(len(edges) - cyclic)[np.arange(len(edges)) % (len(edges) - cyclic)]
    spline = CubicSpline(edges, heights, bc_type="periodic" if cyclic else "natural")

    def basis(values: np.ndarray) -> np.ndarray:
        nearest = values if cyclic else np.clip(values, edges[0], edges[-1])  # a natural spline goes on straight
        return spline(nearest).T + (values - nearest) * spline(nearest, 1).T

    if constraints is None:
        return basis(column(x))
    means = state.part("means").learn(lambda: _finite(basis(state.sample(x)).mean(axis=1)))
    return np.linalg.qr(np.array(means)[:, None], mode="complete").Q[:, 1:].T @ basis(column(x))


def _knots(sample: Any, n_inner: int | None, knots: Any, lower: Any, upper: Any) -> list[float]:
    """The inner knots between the two bounds."""
    if n_inner is not None and knots is not None:
        raise RegselectError("Give df or knots, not both.")
    sample = numbers(sample)
    lower = sample.min() if lower is None else scalar(lower, "lower_bound")
    upper = sample.max() if upper is None else scalar(upper, "upper_bound")
    inner = [] if knots is None else sorted(scalars(knots, "knots"))
    inside = sample[(lower <= sample) & (sample <= upper)]
    if not (lower < upper and len(inside) and all(lower <= knot <= upper for knot in inner)):
        raise RegselectError("The values must vary, and the knots and some values must lie between the bounds.")
    _check_width(len(inner))
    if n_inner:
        inner = np.quantile(inside, np.linspace(0, 1, n_inner + 2)[1:-1]).tolist()
    return _finite([lower, *inner, upper])
