"""The functions that a formula may call, under their Python and their R names."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS

from regselect.design.coding import label
from regselect.errors import RegselectError, unknown
from regselect.limits import MAX_BASIS


@dataclass
class Lesson:
    """What one call learns from the fitting data, and uses again on new data."""

    counted: np.ndarray | None  # the rows to learn from, if not all
    state: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Learner:
    """A transform whose first argument is a Lesson."""

    apply: Callable[..., Any]


def numbers(values: Any) -> np.ndarray:
    """Floats, with NaN for whatever is missing."""
    if isinstance(values, pd.Series | pd.DataFrame):
        return values.to_numpy(float, na_value=np.nan)
    return np.asarray(values, dtype=float)


def _from_formulaic(name: str, **defaults: Any) -> Learner:
    """One of formulaic's transforms, made to pass over missing values."""

    def apply(lesson: Lesson, x: Any, *args: Any, **options: Any) -> np.ndarray:
        def transform(values: np.ndarray) -> np.ndarray:
            result = TRANSFORMS[name](values, *args, _state=lesson.state, **defaults | options)
            return np.column_stack(list(result.values())) if isinstance(result, dict) else np.asarray(result)

        x = numbers(x)
        if np.isinf(x).any():
            raise RegselectError(f"{name}() was given infinity. Correct that value, or mark it as missing.")
        present = ~np.isnan(x)
        if not lesson.state:
            sample = x[present if lesson.counted is None else present & lesson.counted]
            _check_size(name, sample, *args, **options)
            transform(sample)
        result = transform(np.where(present, x, lesson.state.setdefault("filler", x[present.argmax()])))
        result[~present] = np.nan
        return result

    return Learner(apply)


def _check_size(name: str, sample: np.ndarray, size: Any = 1, *_: Any, **options: Any) -> None:
    if name in {"center", "scale", "standardize"}:
        return
    size = max(size or 1, options.get("df") or 1, options.get("degree", 1))
    if size > MAX_BASIS:
        raise RegselectError(f"{name}() is asked for {size:,} columns, and the limit is {MAX_BASIS}. Ask for fewer.")
    if name == "poly" and size >= (distinct := len(np.unique(sample))):
        raise RegselectError(f"poly() of degree {size} needs more than {distinct} distinct values. Lower the degree.")


def _categorical(lesson: Lesson, x: Any, ref: Any = None, *, levels: Iterable[Any] = ()) -> pd.Series:
    """A factor. Its reference level is `ref`, or else the first of `levels`."""
    factor = pd.Series(x).astype("category")
    first = [label(level) for level in ([] if ref is None or ref is _treatment else [ref]) + list(levels)]
    if not first:
        return factor
    known = {label(level): level for level in factor.cat.categories}
    if not lesson.state and ref is not None and first[0] not in known:
        raise unknown("level", first[0], known)
    lesson.state["checked"] = True
    return factor.cat.reorder_categories([known[name] for name in dict.fromkeys([*first, *known]) if name in known])


def _treatment(reference: Any = None, base: Any = None) -> Any:
    return base if reference is None else reference


def _log(x: Any, base: float | None = None) -> Any:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _lag(x: Any, k: int = 1) -> Any:
    return (pd.DataFrame(x) if np.ndim(x) == 2 else pd.Series(x)).shift(k)


def ifelse(condition: Any, yes: Any, no: Any) -> pd.Series:
    """A choice that is missing where its condition is."""
    truth = numbers(condition)
    chosen = np.where(truth != 0, yes, no)
    return pd.Series(chosen).where(~np.isnan(truth))


_FACTOR = Learner(_categorical)
_UFUNCS = "sqrt abs exp exp2 expm1 log2 log10 log1p sin cos tan tanh floor ceil sign"

ROW_WISE: dict[str, Any] = {
    **{name: getattr(np, name) for name in _UFUNCS.split()},
    "I": lambda x: x,
    "log": _log,
    "asinh": np.arcsinh,
    "ceiling": np.ceil,
    "round": np.round,
    "pmin": np.minimum,
    "pmax": np.maximum,
    "ifelse": ifelse,
}
"""Functions whose value in a row depends on that row alone."""

FACTOR_MAKERS = ("C", "factor", "relevel")

NAMESPACE: dict[str, Any] = {
    **ROW_WISE,
    **dict.fromkeys(FACTOR_MAKERS, _FACTOR),
    **{name: _from_formulaic(name) for name in ("center", "scale", "standardize", "poly", "cr", "cs", "cc")},
    "bs": _from_formulaic("bs", extrapolation="extend"),
    "lag": _lag,
    "mean": np.nanmean,
    "median": np.nanmedian,
    "min": np.nanmin,
    "max": np.nanmax,
    "sd": lambda x: np.nanstd(x, ddof=1),
    "c": lambda *values: list(values),
    "Treatment": _treatment,
    "contr": SimpleNamespace(treatment=_treatment),
    "np": np,
    "pi": np.pi,
    "TRUE": True,
    "FALSE": False,
    "int": int,
    "float": float,
    "str": str,
}
