"""A Parquet file, streamed in batches."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from regselect.data.options import ReadOptions
from regselect.data.sources.base import File, Piece, Source
from regselect.data.sources.frames import piece_of
from regselect.errors import require

BATCH_CELLS = 1_500_000
_MIN_BATCH_ROWS = 2


class ParquetSource(Source):
    def __init__(self, file: File, options: ReadOptions) -> None:
        self._file = file
        with self._open() as parquet:
            self.names = parquet.schema_arrow.names
            index = (parquet.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        self.row_labels = [at for at, name in enumerate(self.names) if name in index]

    def read(self, positions: Sequence[int], as_text: Collection[int] = ()) -> Iterator[Piece]:
        positions = list(positions) or [0]  # with no column there would be no rows
        names = [self.names[position] for position in positions]
        with self._open() as parquet:
            batches = parquet.iter_batches(max(BATCH_CELLS // len(names), _MIN_BATCH_ROWS), columns=names)
            start = 1
            for batch in batches if parquet.metadata.num_rows else [parquet.read(names)]:
                cells = batch.select(names).to_pandas(
                    ignore_metadata=True, date_as_object=False, split_blocks=True, use_threads=False
                )
                cells.index = range(start, start := start + len(cells))
                yield piece_of(cells, positions)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        parquet = require("pyarrow.parquet", extra="parquet")
        with self._file.reading() as path, parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as opened:
            yield opened
