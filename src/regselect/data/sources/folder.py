"""A folder of CSV or Parquet files, as one table. No file is added or passed over without a word."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from regselect.data.cells.text import listed
from regselect.data.sources.base import File, RawBatch, Settings, Source
from regselect.data.sources.parquet import SUFFIXES, ParquetSource
from regselect.data.sources.text.delimited import DelimitedSource
from regselect.errors import RegselectError

_DATA = re.compile(r"(?i).*\.(?:[ct]sv(?:\.(?:gz|bz2|xz|zip))?|parquet|parq|pq)|(?!readme|licen[cs]e)[^.]*")
_WRITERS_MARK = re.compile(r"\.|_(?:SUCCESS|started|committed|(?:common_)?metadata|temporary)")
_TABLE_LOG = re.compile(r"_delta_log|_spark_metadata|\.hoodie|.*\.metadata\.json")  # the last is Iceberg's


class FolderSource(Source):
    """The files under a folder, in order of name. Subfolders such as year=2020 add a column."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        found = [path.relative_to(folder) for path in _files(folder, set())]
        paths = [x for x in found if _DATA.fullmatch(x.name) and not any(part[0] == "_" for part in x.parts)]
        self._passed_over = [repr(str(path)) for path in sorted(set(found).difference(paths))]
        self._parts = {path: (_open_part(folder / path, settings), _partition_keys(path)) for path in paths}
        if not self._parts:
            raise RegselectError(f"The folder {str(folder)!r} holds no CSV or Parquet files.")
        first_path, (first, keys) = next(iter(self._parts.items()))
        self.names = [*first.names, *(key for key in keys if key not in first.names)]
        self.storage, self.row_labels, self.unusable = first.storage, first.row_labels, first.unusable
        for path, (part, keys) in self._parts.items():
            pair = f"{str(first_path)!r} and {str(path)!r}"
            if part.storage.typed != first.storage.typed:
                raise RegselectError(f"The folder mixes text and Parquet files: {pair}. Keep one kind in it.")
            if differing := sorted({*part.names, *keys}.symmetric_difference(self.names) - {""}):
                raise RegselectError(
                    f"Column {differing[0]!r} is in only one of {pair}. A folder's files must have the same columns."
                )

    @property
    def notes(self) -> list[str]:
        notes = [f"Read {len(self._parts)} files as one table."] if len(self._parts) > 1 else []
        if self._passed_over:
            notes.append(f"Passed over {listed(self._passed_over)} in the folder.")
        return notes + list(dict.fromkeys(note for part, _ in self._parts.values() for note in part.notes))

    def read(self, positions: Sequence[int], as_text: Collection[int] = ()) -> Iterator[RawBatch]:
        common = {name: position for position, name in enumerate(self.names) if name}
        for path, (part, keys) in self._parts.items():
            own = {at: common[name] for at, name in enumerate(part.names) if name}
            wanted, text = ([at for at in own if own[at] in chosen] for chosen in (set(positions), set(as_text)))
            for batch in part.read(wanted, text):
                cells = batch.cells[[at for at in batch.cells if at in own]].rename(columns=own)
                for key in keys.keys() - set(part.names):
                    cells[common[key]] = pd.Series(keys[key], cells.index, object)
                yield RawBatch(cells, f"{str(path)!r}, {batch.place}", batch.decimal)


def _files(folder: Path, seen: set[str]) -> Iterator[Path]:
    """Each file once, whatever links lead to it, with part.2 before part.10."""
    for path in sorted(folder.iterdir(), key=lambda x: re.sub(r"\d+", lambda digits: digits[0].zfill(20), x.name)):
        if _TABLE_LOG.fullmatch(path.name):
            raise RegselectError(
                f"The folder holds {path.name!r}, a log that says which of its rows are live, as in Delta Lake or "
                "Iceberg. Load the table with its own library, and pass the data frame."
            )
        if not _WRITERS_MARK.match(path.name) and (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            if not path.exists():
                raise RegselectError(f"The link {str(path)!r} leads nowhere. Mend it or remove it.")
            yield from _files(path, seen) if path.is_dir() else [path]


def _open_part(path: Path, settings: Settings) -> Source:
    with (file := File(path)).reading(), path.open("rb") as stream:
        is_parquet = stream.read(4) == b"PAR1" or path.suffix.lower() in SUFFIXES
    return ParquetSource(file, settings) if is_parquet else DelimitedSource(file, settings)


def _partition_keys(path: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in path.parent.parts if "=" in part)
    return {unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}
