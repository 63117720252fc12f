"""A file or a frame, as chunks of typed columns, and the schema that was decided for it.

`sources` find the names and the raw cells, `cells` parse them, `columns` decide and convert, and `Table` joins them.
"""

from typing import Any

from regselect.data.cells.levels import sort_levels
from regselect.data.cells.text import listed
from regselect.data.columns.chunk import Chunk
from regselect.data.options import ReadOptions, as_names
from regselect.data.schema import ColumnType, Schema
from regselect.data.sources.base import Settings
from regselect.data.sources.opening import open_source
from regselect.data.table import Reinterpreted, Table

__all__ = [
    "Chunk",
    "ColumnType",
    "ReadOptions",
    "Reinterpreted",
    "Schema",
    "Table",
    "as_names",
    "listed",
    "open_table",
    "sort_levels",
]


def open_table(
    data: Any, options: ReadOptions | None = None, *, threads: int | None = None, schema: Schema | None = None
) -> Table:
    """Open a path, a folder, "-" for standard input, an open file, a dict of columns, or any kind of data frame.

    With the `schema` of earlier data, the rows are read by it and all keep their places.
    """
    if isinstance(data, Table):
        return data
    options = options or ReadOptions()
    return Table(open_source(data, Settings(options, threads, schema)), options, schema)
