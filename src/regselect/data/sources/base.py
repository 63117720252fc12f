"""What every source provides."""

import lzma
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from regselect.data.options import ReadOptions
from regselect.data.schema import Schema
from regselect.errors import RegselectError
from regselect.limits import MAX_COLUMNS

_READ_ERRORS = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


class Settings(NamedTuple):
    """How a source is to be opened."""

    options: ReadOptions
    threads: int | None = None
    schema: Schema | None = None  # of the fitting data, if these are new rows


class RawBatch(NamedTuple):
    """Some rows as the source has them. The columns are labelled by position, and may be more than were asked for."""

    cells: pd.DataFrame
    place: str = "row"  # what the index counts, for a message: "line" gives "line 42"
    decimal: str | None = None


class ValueLabels(NamedTuple):
    """The distinct label of each code in a column, and its measure: "nominal", "ordinal", "scale" or "unknown"."""

    texts: Mapping[Any, str]
    measure: str | None

    def codes(self) -> dict[str, float]:
        return {text: float(code) for code, text in self.texts.items() if not isinstance(code, str)}


class Storage(NamedTuple):
    """What a format says about its cells."""

    typed: bool = True  # whether it has types of its own, unlike cells that people type
    sep: str | None = None
    decimal: str | None = None  # the mark that the first rows show
    percent: float | None = None  # the number that it holds for 100%
    labels: ValueLabels | None = None

    @property
    def usual_decimal(self) -> str | None:
        """The mark in 1.234 when nothing else shows it."""
        return None if self.sep in (";", "\t") else "."


class Source(ABC):
    names: Sequence[str]  # "" where a column has none
    storage = Storage()
    in_file = True  # whether rows are numbered from 0, for want of an index
    first_line = 1  # below the header
    empty_columns: Collection[int] = ()  # columns with nothing in their first rows
    row_labels: Collection[int] = ()  # columns that the format marks as an index
    unusable: Mapping[int, str] = {}  # columns that no model can use, and what they hold
    value_labels: Mapping[int, ValueLabels] = {}

    @property
    def notes(self) -> list[str]:
        return []

    def layout_advice(self, missing_name: str | None = None) -> str:
        """A sentence for the end of a message, if the fault may lie in where the table was looked for."""
        return ""

    @abstractmethod
    def read(self, positions: Sequence[int], as_text: Collection[int] = ()) -> Iterator[RawBatch]:
        """One pass over the rows, in at least one batch. The columns `as_text` keep their spelling."""


class File:
    """A path whose content must stay the same from one pass to the next."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path.absolute(), repr(path.name)
        self._stamp = self._read_stamp()

    @contextmanager
    def reading(self, *errors: type[Exception]) -> Iterator[Path]:
        """The path, with the errors of a failed read turned into one message."""
        if self._read_stamp() != self._stamp:
            raise RegselectError(f"{self.name} has changed or gone since it was first read. Run the search again.")
        try:
            yield self.path
        except RegselectError:
            raise
        except _READ_ERRORS + errors as error:
            cause = getattr(error, "strerror", None) or str(error)
            raise RegselectError(
                f"Cannot read {self.name}: {cause!r}. Check that the file is whole and has the right extension."
            ) from None

    def _read_stamp(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise RegselectError(f"The data has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Pass fewer.")
