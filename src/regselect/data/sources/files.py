"""From a path to its source: by extension for a file, and file by file for a folder."""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from regselect.data.options import ReadOptions
from regselect.data.sources.base import File, Piece, Source
from regselect.data.sources.delimited import DelimitedSource
from regselect.data.sources.labelled import open_readstat, open_stata
from regselect.data.sources.parquet import ParquetSource
from regselect.data.sources.workbook import WorkbookSource
from regselect.errors import RegselectError

_FORMATS: dict[str, Callable[[File, ReadOptions], Source]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], WorkbookSource),
    **dict.fromkeys([".parquet", ".parq", ".pq"], ParquetSource),
    **dict.fromkeys([".sas7bdat", ".xpt", ".sav", ".zsav", ".por"], open_readstat),
    ".dta": open_stata,
}
_UNREAD = re.compile(r"\.(jsonl?|xml|html|pdf|rds|rda|rdata|feather|pkl|npy|mat|tar|tgz|zst|7z)$|\.tar\.\w+$")
_IN_FOLDERS = {".csv", ".tsv", ".parquet", ".parq", ".pq"}


def open_path(given: str, options: ReadOptions) -> Source:
    if given == "-":
        return DelimitedSource(sys.stdin.buffer.read(), options)
    if not given or "\0" in given:
        raise RegselectError(f"{given[:200]!r} is not a path. Name a file, or '-' for standard input.")
    path = Path(os.path.expanduser(given))
    try:
        if path.is_dir():
            return FolderSource(path, options)
        if not path.is_file():
            return DelimitedSource(path.read_bytes(), options)  # a pipe, which can be read only once
    except OSError as error:
        raise RegselectError(f"Cannot read {given[:200]!r}: {error.strerror}. Check the path.") from None
    if unread := _UNREAD.search(path.name.lower()):
        raise RegselectError(f"Cannot read {unread[0]} files. Save {path.name!r} as CSV, Excel, Parquet or Stata.")
    return _FORMATS.get(path.suffix.lower(), DelimitedSource)(File(path), options)


class FolderSource(Source):
    """The CSV or Parquet files under a folder, in order of name. Subfolders such as year=2020 add a column."""

    def __init__(self, folder: Path, options: ReadOptions) -> None:
        self._parts = {
            path: (open_path(str(folder / path), options), _partition_keys(path)) for path in _data_files(folder)
        }
        if not self._parts:
            raise RegselectError(f"The folder {str(folder)!r} holds no CSV or Parquet files.")
        first_path, (first, keys) = next(iter(self._parts.items()))
        self.names = [*first.names, *(key for key in keys if key not in first.names)]
        self.typed, self.row_labels, self.default_decimal = first.typed, first.row_labels, first.default_decimal
        for path, (part, keys) in self._parts.items():
            if part.typed != first.typed:
                raise RegselectError(f"The folder {str(folder)!r} mixes CSV and Parquet files. Keep one kind in it.")
            if differing := sorted({*part.names, *keys}.symmetric_difference(self.names) - {""}):
                raise RegselectError(
                    f"Column {differing[0]!r} is in only one of {str(first_path)!r} and {str(path)!r}. "
                    "The files of a folder must have the same columns."
                )

    @property
    def notes(self) -> list[str]:
        notes = dict.fromkeys(note for part, _ in self._parts.values() for note in part.notes)
        return [f"Read {len(self._parts)} files as one table."] * (len(self._parts) > 1) + list(notes)

    def read(self, positions: Sequence[int], as_text: Collection[int] = ()) -> Iterator[Piece]:
        common = {name: position for position, name in enumerate(self.names) if name}
        for path, (part, keys) in self._parts.items():
            own = {at: common[name] for at, name in enumerate(part.names) if name}
            wanted, text = ([at for at in own if own[at] in chosen] for chosen in (set(positions), set(as_text)))
            for piece in part.read(wanted, text):
                cells = piece.cells[[at for at in piece.cells if at in own]].rename(columns=own)
                for key in keys.keys() - set(part.names):
                    cells[common[key]] = pd.Series(keys[key], cells.index, object)
                yield Piece(cells, f"{str(path)!r}, {piece.place}", piece.decimal)


def _data_files(folder: Path) -> list[Path]:
    """Relative paths, with part.2 before part.10. Hidden files and writers' marks such as _SUCCESS are no data."""
    paths = [
        path.relative_to(folder)
        for path in folder.rglob("*")
        if _IN_FOLDERS.intersection(suffix.lower() for suffix in path.suffixes[-2:]) and path.is_file()
    ]
    visible = [path for path in paths if not any(part.startswith((".", "_")) for part in path.parts)]
    return sorted(visible, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def _partition_keys(path: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in path.parent.parts if "=" in part)
    return {unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}
