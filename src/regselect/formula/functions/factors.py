"""Making factors, and making numbers of them."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from regselect.errors import RegselectError, unknown
from regselect.formula.functions.values import (
    TIMES,
    Factor,
    TransformState,
    column,
    constants,
    flag,
    label,
    numbers,
    scalars,
    whole,
)
from regselect.limits import MAX_LEVELS


def factor(x: Any, levels: Any = None, labels: Any = None) -> Factor:
    """Rows whose value is not among the `levels` are missing."""
    made = Factor.of(x)
    if levels is None:
        if labels is not None:
            raise RegselectError("Give the levels that the labels belong to, as in levels=c(0, 1).")
        return made.with_levels([made.levels[at] for at in np.unique(made.positions[made.positions >= 0])])
    wanted = [next(iter(made.matching(level)), level) for level in constants(levels)]
    names = wanted if labels is None else list(map(label, constants(labels)))
    if not len(set(map(label, wanted))) == len(set(names)) == len(names) == len(wanted) or pd.isna(wanted).any():
        raise RegselectError("The levels must all differ, and labels must name each level once.")
    return Factor(made.with_levels(wanted).positions, list(names), made.codes if labels is None else {})


def categorical(state: TransformState, x: Any, ref: Any = None, *, levels: Any = None) -> Factor:
    made = factor(x, levels)
    return made if ref is None else _with_reference(made, state.learn(lambda: label(_level(made, ref))))


def relevel(state: TransformState, x: Any, ref: Any) -> Factor:
    """As in R, a number is the position of a level."""
    made = Factor.of(x)

    def reference() -> str:
        if not (isinstance(ref, float) and ref in range(1, len(made.levels) + 1)):
            return label(_level(made, ref))
        level = made.levels[int(ref) - 1]
        if (named := made.matching(ref)) and named != [level]:
            raise RegselectError(
                f"ref={label(ref)} may be a level or a position. Write ref={label(named[0])!r} or ref={label(level)!r}."
            )
        return label(level)

    return _with_reference(made, state.learn(reference))


def _level(x: Factor, constant: Any) -> Hashable:
    if not (found := x.matching(constant)):
        raise unknown("level", label(constant), map(label, x.levels))
    return found[0]


def _with_reference(x: Factor, reference: str) -> Factor:
    return x.with_levels(sorted(x.levels, key=lambda level: label(level) != reference))


def as_numeric(state: TransformState, x: Any) -> Any:
    """Days for dates and durations, codes for value labels, and for any other factor the position of each level."""
    if isinstance(x, TIMES):
        is_date = isinstance(x, pd.DatetimeIndex | pd.Timestamp)
        days = (x.tz_localize(None) - pd.Timestamp("1970-01-01") if is_date else x) / pd.Timedelta(days=1)
        return numbers(np.asarray(days))
    if not isinstance(x, Factor):
        return numbers(x)
    spelt = [replace(x, codes={}).number(level) for level in x.levels]
    if x.column and any(np.isnan(number) and level in x.codes for level, number in zip(x.levels, spelt, strict=True)):
        return x.numbers()
    if state.fitting and x.column and not np.isnan(spelt).any():
        raise RegselectError(
            f"The factor {x.column!r} has numbers for levels. For those numbers write {x.column}.astype(float), "
            f"and for the positions 1, 2, ... write as.numeric(factor({x.column}))."
        )
    known = state.learn(lambda: list(map(label, x.levels)))
    positions = {name: position for position, name in enumerate(known, 1)}
    values = x.by_row([positions.get(label(level), 0) for level in x.levels])
    if (values == 0).any():
        raise unknown("level", label(x.levels[x.positions[(values == 0).argmax()]]), known)
    return values


def astype(x: Any, dtype: Any) -> Any:
    if dtype not in ("float", "float64", "int", "int64", "str", "category"):
        raise RegselectError("The type must be float, int, str or 'category'.")
    if dtype in ("str", "category"):
        return factor(x)
    values = x.numbers() if isinstance(x, Factor) else numbers(x)
    return np.trunc(values) if dtype.startswith("int") else values


def cut(
    state: TransformState, x: Any, breaks: Any, labels: Any = None, include_lowest: Any = False, right: Any = True
) -> Any:
    """R's intervals and R's names for them. A value outside all of them is missing."""
    x, right, closed = column(x), flag(right, "right"), flag(include_lowest, "include.lowest")
    edges = sorted(scalars(breaks, "breaks"))
    if len(edges) == 1:
        n_intervals = whole(edges[0], "The number of intervals", 2, MAX_LEVELS)
        edges = state.learn(lambda: _even_edges(state.sample(x), n_intervals))
    if not (len(edges) > 1 and all(low < high for low, high in pairwise(edges))):
        raise RegselectError("The breaks must all differ. Give fewer.")
    positions = np.searchsorted(edges, x, side="left" if right else "right") - 1
    if closed:
        positions[x == edges[0 if right else -1]] = 0 if right else len(edges) - 2
    positions[positions == len(edges) - 1] = -1
    if labels is False:
        return np.where(positions < 0, np.nan, positions + 1.0)
    names = _interval_names(edges, right, closed) if labels is None else list(map(label, constants(labels)))
    if not len(set(names)) == len(names) == len(edges) - 1:
        raise RegselectError(f"Give {len(edges) - 1} different labels, one for each interval.")
    return Factor(positions, list(names))


def _even_edges(sample: np.ndarray, n_intervals: int) -> list[float]:
    edges = np.linspace(sample.min(), sample.max(), n_intervals + 1)
    edges[[0, -1]] += np.ptp(sample) / np.array([-1000, 1000])
    return edges.tolist()


def _interval_names(edges: list[float], right: bool, closed: bool) -> list[str]:
    for digits in range(3, 18):
        texts = [f"{edge + 0.0:.{digits}g}".replace("inf", "Inf") for edge in edges]
        if len(set(texts)) == len(texts):
            break
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(texts)]
    if closed:
        end = 0 if right else -1
        names[end] = f"[{names[end][1:-1]}]"
    return names
