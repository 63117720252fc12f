"""The forms in which callers pass X, y and weights."""

from collections.abc import Container, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from regselect.data import open_table
from regselect.errors import RegselectError


@lru_cache(maxsize=8)
def array_names(n_columns: int) -> tuple[str, ...]:
    return tuple(f"x{column}" for column in range(n_columns))


def as_array(data: Any) -> np.ndarray | None:
    """The data as an array, or None if it has named columns or is a file."""
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(float), np.nan)
    if isinstance(data, np.ndarray):
        return None if data.dtype.names else np.asarray(data)
    if isinstance(data, list | tuple | range) and not (data and isinstance(data[0], Mapping)):
        try:
            array = np.array(data)
        except ValueError:
            raise RegselectError("The rows of X differ in length. Give each row one value for each column.") from None
        return array if array.dtype.kind in "fiub" else np.array(data, dtype=object)
    return data.toarray() if hasattr(type(data), "toarray") else None


def as_table(data: Any, names: Sequence[str] | None = None) -> Any:
    """What `open_table` takes. Columns without names get these, or else x0, x1, ..."""
    if isinstance(data, pd.Series):
        data = data.to_frame()
    if isinstance(data, pd.DataFrame):
        unnamed = isinstance(data.columns, pd.RangeIndex) and (names is None or "x0" in names)
        return data.set_axis([f"x{column}" for column in data.columns], axis=1) if unnamed else data
    if (array := as_array(data)) is None:
        return pd.DataFrame(data) if isinstance(data, list | tuple) else data
    if array.ndim == 1:
        array = array[:, None] if names is None or len(names) == 1 else array[None]
    if array.dtype.kind == "c":
        raise RegselectError("X is complex. Take its real part.")
    if array.ndim != 2:
        raise RegselectError(f"X has {array.ndim} dimensions. Give it rows and columns.")
    if names is not None and array.shape[1] != len(names):
        raise RegselectError(
            f"The array has {array.shape[1]} columns, where the fitting data had {len(names)}. "
            "Give the same columns, or a table with names."
        )
    return pd.DataFrame(array, columns=list(names or array_names(array.shape[1])), copy=False)


def as_vector(values: Any, what: str, data: Any, *, numeric: bool = True, factor: bool = False) -> Any:
    """A private copy of the values that go with the rows of the data, by position. They may be a `factor`."""
    if isinstance(values, pd.Series | pd.DataFrame) and isinstance(data, pd.Series | pd.DataFrame):
        _check_order(values.index, data.index, what)
    array = as_array(values)
    array = np.asarray(values) if array is None else array
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        given = repr(values) if array.ndim == 0 else f"of shape {array.shape}"
        raise RegselectError(f"{what} must be one column with a value for each row, not {given}.")
    if not numeric:
        return array.copy()
    categorical = isinstance(getattr(values, "dtype", None), pd.CategoricalDtype)
    if array.dtype.kind not in "fiub" or (factor and categorical):
        (chunk,) = open_table({what: pd.Categorical(values) if categorical else array}).chunks([what])
        array = chunk.columns[what]
        if factor and isinstance(array, pd.Categorical):
            return array
        if not isinstance(array, np.ndarray):
            raise RegselectError(f"{what} holds text or dates. Give numbers.")
    return np.array(array, dtype=float)


def _check_order(index: pd.Index, rows: pd.Index, what: str) -> None:
    if len(index) == len(rows) and not index.equals(rows) and index.isin(rows).all():
        raise RegselectError(
            f"{what} has the data's row labels in another order. Reindex it to match them, "
            "or pass it as an array to pair the rows by position."
        )


def fresh_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def name_of(y: Any) -> str:
    """The response's own name, if it has one."""
    name = y.columns[0] if len(getattr(y, "columns", ())) == 1 else getattr(y, "name", None)
    return name if isinstance(name, str) and name else "y"
