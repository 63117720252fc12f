"""Tables that are in memory or on a cluster already."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from regselect.data.sources.base import RawBatch, Source, check_width
from regselect.errors import RegselectError

NESTED = "lists or other nested values"


class FrameSource(Source):
    """A pandas frame, as one batch. The shallow copy shares its memory but not the caller's later edits."""

    def __init__(self, frame: pd.DataFrame, *, in_file: bool = False) -> None:
        self.names, self.in_file = list(map(str, frame.columns.tolist())), in_file
        self._batch, self.unusable = batch_of(frame), _unusable(frame)

    def read(self, positions: Sequence[int], as_text: Collection[int] = ()) -> Iterator[RawBatch]:
        yield self._batch


class DaskSource(Source):
    """A Dask DataFrame, with a batch for each partition."""

    in_file = False

    def __init__(self, frame: Any) -> None:
        self.names, self._frame = list(map(str, frame.columns)), frame.copy()
        self.dtypes, self.no_rows = frame.dtypes.tolist(), batch_of(frame._meta)
        self.unusable = _unusable(frame._meta)

    def partitions(self, positions: Sequence[int]) -> list[Any]:
        """The batches as `dask.delayed` objects."""
        from dask import delayed

        wanted = self._frame[[self._frame.columns[position] for position in positions]]
        return [delayed(batch_of)(partition, list(positions)) for partition in wanted.to_delayed()]

    def read(self, positions: Sequence[int], as_text: Collection[int] = ()) -> Iterator[RawBatch]:
        return (partition.compute() for partition in self.partitions(positions))


def batch_of(frame: pd.DataFrame, positions: Sequence[int] | None = None) -> RawBatch:
    return RawBatch(frame.set_axis(range(frame.shape[1]) if positions is None else positions, axis=1))


def _unusable(frame: pd.DataFrame) -> dict[int, str]:
    found = {}
    for at, dtype in enumerate(frame.dtypes.tolist()):
        if dtype.kind == "c":
            found[at] = "complex numbers"
        elif dtype.kind in "OV" and not isinstance(dtype, pd.StringDtype | pd.CategoricalDtype):
            first = next((cell for cell in frame.iloc[:, at] if cell is not None and pd.isna(cell) is not True), None)
            if isinstance(first, list | dict | set | np.ndarray):
                found[at] = NESTED
    return found


def open_frame(data: Any) -> Source:
    library = type(data).__module__.partition(".")[0]
    if library in ("dask", "dask_expr") and hasattr(data, "columns"):
        return DaskSource(data)
    if isinstance(data, pd.DataFrame):
        return FrameSource(data)
    if library == "pyarrow" and hasattr(data, "column_names"):
        return FrameSource(data.to_pandas(split_blocks=True, date_as_object=False, use_threads=False))
    if isinstance(data, Mapping) and data and all(map(pd.api.types.is_scalar, data.values())):  # one row
        data = {name: [cell] for name, cell in data.items()}
    if isinstance(data, Mapping) or (isinstance(data, np.ndarray) and data.dtype.names):
        try:
            return FrameSource(pd.DataFrame(dict(data) if isinstance(data, Mapping) else data))
        except OverflowError:  # an integer too large for a float
            return FrameSource(pd.DataFrame(data, dtype=object))
        except ValueError as error:
            raise RegselectError(f"The columns must be sequences of one length: {error}.") from None
    return FrameSource(_from_narwhals(data))


def _from_narwhals(data: Any) -> pd.DataFrame:
    """Polars and its kin, column by column, which needs no pyarrow and copies no floats."""
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise RegselectError(
            f"Cannot use a {type(data).__name__} as data. "
            "Pass a file's path, a dict of columns, or a pandas, Polars, Arrow or Dask table."
        )
    check_width(frame.shape[1])
    columns: dict[str, Any] = {}
    for series in frame.iter_columns():
        if isinstance(series.dtype, nw.Enum | nw.Categorical):
            levels = getattr(series.dtype, "categories", None)
            columns[series.name] = pd.Categorical(series.cast(nw.String).to_numpy(), levels)
        elif series.dtype.is_nested() or series.dtype in (nw.Int128, nw.UInt128):
            columns[series.name] = pd.Series(series.to_list(), dtype=object)
        else:
            zoned = getattr(series.dtype, "time_zone", None)
            columns[series.name] = (series.dt.replace_time_zone(None) if zoned else series).to_numpy()
    return pd.DataFrame(columns, copy=False)
