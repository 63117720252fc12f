"""Functions that look across rows."""

from typing import Any

import numpy as np

from regselect.formula.functions.values import Factor, TransformState, numbers, whole
from regselect.limits import MAX_TERMS


def lag(state: TransformState, x: Any, k: Any = 1) -> Any:
    k = whole(k, "The lag", -MAX_TERMS, MAX_TERMS)
    values = x.positions if isinstance(x, Factor) else numbers(x)
    source = np.arange(values.shape[-1]) - k
    found = (source >= 0) & (source < len(source))
    shifted = np.where(found, values[..., np.where(found, source, 0)], -1 if isinstance(x, Factor) else np.nan)
    return Factor(shifted, x.levels, x.codes, x.column) if isinstance(x, Factor) else shifted


def diff(state: TransformState, x: Any, lag_: Any = 1) -> Any:
    return numbers(x) - lag(state, x, lag_)
