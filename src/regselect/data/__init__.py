"""A file or a frame, as chunks of typed pandas DataFrames.

`sources` find the names and the raw cells, `cells` decide what a column's cells mean, and `Table` joins the two.
"""

import dataclasses
import os
from typing import Any

from regselect.data.cells.levels import sort_levels
from regselect.data.cells.text import listed
from regselect.data.options import KnownLevels, ReadOptions, as_names
from regselect.data.sources.delimited import DelimitedSource
from regselect.data.sources.files import open_path
from regselect.data.sources.frames import open_frame
from regselect.data.table import Reinterpreted, Table
from regselect.errors import RegselectError

__all__ = ["KnownLevels", "ReadOptions", "Reinterpreted", "Table", "as_names", "listed", "open_table", "sort_levels"]


def open_table(data: Any, options: ReadOptions | None = None) -> Table:
    """Open a path, a folder, "-" for standard input, an open file, a dict of columns, or any kind of data frame."""
    if isinstance(data, Table):
        return data
    options = options or ReadOptions()
    if isinstance(data, str | os.PathLike):
        return Table(open_path(os.fspath(data), options), options)
    if not hasattr(type(data), "read"):
        return Table(open_frame(data), options)
    try:
        content = data.read()
    except (OSError, ValueError) as error:
        raise RegselectError(
            f"Cannot read the open file: {error}. Pass its path, and its encoding if need be."
        ) from None
    if isinstance(content, str):
        content, options = content.encode(), dataclasses.replace(options, encoding=None)
    return Table(DelimitedSource(content, options), options)
