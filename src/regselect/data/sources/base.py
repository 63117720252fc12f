"""What every source provides."""

import lzma
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from regselect.errors import RegselectError
from regselect.limits import MAX_COLUMNS

_READ_ERRORS = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


class Piece(NamedTuple):
    """Some rows. The columns are labelled by position, and may be more than were asked for."""

    cells: pd.DataFrame
    place: str = "row"  # what the index counts, for a message: "line" gives "line 42"
    decimal: str | None = None


class Source(ABC):
    names: Sequence[str]  # "" where a column has none
    typed = True  # whether the format has types of its own, unlike cells that people type
    in_file = True  # whether rows are numbered from 0, for want of an index
    default_decimal: str | None = "."
    empty_columns: Collection[int] = ()  # columns with nothing in their first rows
    row_labels: Collection[int] = ()  # columns that the format marks as an index

    @property
    def notes(self) -> list[str]:
        return []

    @abstractmethod
    def read(self, positions: Sequence[int], as_text: Collection[int] = ()) -> Iterator[Piece]:
        """One pass over the rows, in at least one piece. The columns `as_text` keep their spelling."""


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
