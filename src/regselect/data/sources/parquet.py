"""A Parquet file, streamed in batches."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd

from regselect.data.sources.base import File, RawBatch, Settings, Source
from regselect.data.sources.frames import NESTED, batch_of
from regselect.errors import require

SUFFIXES = (".parquet", ".parq", ".pq")
BATCH_CELLS = 1_500_000


class ParquetSource(Source):
    def __init__(self, file: File, settings: Settings) -> None:
        self._file = file
        self._uses_threads = settings.threads is None or settings.threads >= max(2, os.cpu_count() or 1)  # all or one
        with self._open() as parquet:
            schema = parquet.schema_arrow
        self.names, written = schema.names, schema.pandas_metadata or {}
        self.row_labels = [at for at, name in enumerate(self.names) if name in written.get("index_columns", [])]
        self.unusable = {at: NESTED for at, type_ in enumerate(schema.types) if type_.num_fields}
        self._written = {column.get("field_name"): column for column in written.get("columns", [])}

    def read(self, positions: Sequence[int], as_text: Collection[int] = ()) -> Iterator[RawBatch]:
        positions = list(positions) or [0]  # with no column there would be no rows
        names = [self.names[position] for position in positions]
        with self._open() as parquet:
            size, start = BATCH_CELLS // len(names), 1
            batches = parquet.iter_batches(size, columns=names, use_threads=self._uses_threads)
            for batch in batches if parquet.metadata.num_rows else [parquet.read(names)]:
                cells = batch.select(names).to_pandas(
                    ignore_metadata=True, date_as_object=False, split_blocks=True, use_threads=False
                )
                cells.index = range(start, start := start + len(cells))
                self._restore_dtypes(cells)
                yield batch_of(cells, positions)

    def _restore_dtypes(self, cells: pd.DataFrame) -> None:
        """Parquet holds periods, and categories that are not text, as numbers. pandas notes what they were."""
        for name, dtype in cells.dtypes.items():
            written = self._written.get(name, {})
            if written.get("pandas_type") == "categorical" and not isinstance(dtype, pd.CategoricalDtype):
                cells[name] = pd.Categorical(cells[name], ordered=(written["metadata"] or {}).get("ordered", False))
            elif str(written.get("numpy_type")).startswith("period") and dtype.kind in "if":
                ordinals = cells[name].astype("Int64").to_numpy("int64", na_value=pd.NaT.value)
                cells[name] = pd.arrays.PeriodArray(ordinals, dtype=pd.PeriodDtype(written["numpy_type"]))

    @contextmanager
    def _open(self) -> Iterator[Any]:
        parquet = require("pyarrow.parquet", extra="parquet")
        with self._file.reading() as path, parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as opened:
            yield opened
