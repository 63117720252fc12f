"""Tables that are in memory or on a cluster already."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from regselect.data.sources.base import Piece, Source, check_width
from regselect.errors import RegselectError


class FrameSource(Source):
    """A pandas frame, as one piece. The shallow copy shares its memory but not the caller's later edits."""

    def __init__(self, frame: pd.DataFrame, *, in_file: bool = False) -> None:
        self.names, self.in_file = list(map(str, frame.columns.tolist())), in_file
        self._piece = piece_of(frame)

    def read(self, positions: Sequence[int], as_text: Collection[int] = ()) -> Iterator[Piece]:
        yield self._piece


class DaskSource(Source):
    """A Dask DataFrame, with a piece for each partition."""

    in_file = False

    def __init__(self, frame: Any) -> None:
        self.names, self._frame = list(map(str, frame.columns)), frame.copy()
        self.dtypes = frame.dtypes.tolist()

    def partitions(self, positions: Sequence[int]) -> list[Any]:
        """The pieces as `dask.delayed` objects."""
        from dask import delayed

        wanted = self._frame[[self._frame.columns[position] for position in positions]]
        return [delayed(piece_of)(partition, list(positions)) for partition in wanted.to_delayed()]

    def read(self, positions: Sequence[int], as_text: Collection[int] = ()) -> Iterator[Piece]:
        return (partition.compute() for partition in self.partitions(positions))


def piece_of(frame: pd.DataFrame, positions: Sequence[int] | None = None) -> Piece:
    return Piece(frame.set_axis(range(frame.shape[1]) if positions is None else positions, axis=1))


def open_frame(data: Any) -> Source:
    library = type(data).__module__.partition(".")[0]
    if library in ("dask", "dask_expr") and hasattr(data, "columns"):
        return DaskSource(data)
    if isinstance(data, pd.DataFrame):
        return FrameSource(data)
    if library == "pyarrow" and hasattr(data, "column_names"):
        return FrameSource(data.to_pandas(split_blocks=True, date_as_object=False))
    if isinstance(data, Mapping) and data and all(map(pd.api.types.is_scalar, data.values())):  # one row
        return FrameSource(pd.DataFrame([dict(data)]))
    if isinstance(data, Mapping) or (isinstance(data, np.ndarray) and data.dtype.names):
        try:
            return FrameSource(pd.DataFrame(dict(data) if isinstance(data, Mapping) else data))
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
        else:
            columns[series.name] = series.to_list() if series.dtype.is_nested() else series.to_numpy()
    return pd.DataFrame(columns, copy=False)
