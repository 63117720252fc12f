"""From what the user passes to its source: a frame, a stream, a folder, or a file by its extension."""

import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from regselect.data.sources.base import File, Settings, Source
from regselect.data.sources.folder import FolderSource
from regselect.data.sources.frames import open_frame
from regselect.data.sources.parquet import SUFFIXES, ParquetSource
from regselect.data.sources.statistical import open_sas, open_spss, open_stata
from regselect.data.sources.text.delimited import DelimitedSource
from regselect.data.sources.workbook import WorkbookSource
from regselect.errors import RegselectError, option

_FORMATS: dict[str, Callable[[File, Settings], Source]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], WorkbookSource),
    **dict.fromkeys(SUFFIXES, ParquetSource),
    **dict.fromkeys([".sas7bdat", ".xpt"], open_sas),
    **dict.fromkeys([".sav", ".zsav", ".por"], open_spss),
    ".dta": open_stata,
}
_UNREAD = re.compile(r"\.(jsonl?|xml|html|pdf|rds|rda|rdata|feather|pkl|npy|mat|tar|tgz|zst|7z)$|\.tar\.\w+$")


def open_source(data: Any, settings: Settings) -> Source:
    if isinstance(data, str | os.PathLike):
        source = _open_path(os.fspath(data), settings)
    else:
        source = _open_file_object(data, settings) if hasattr(type(data), "read") else open_frame(data)
    for name in ("header", "rows"):
        if source.storage.typed and getattr(settings.options, name) is not None:
            raise RegselectError(f"{option(name)} is for text files and workbooks. Leave it out for this data.")
    if settings.options.sheet is not None and not isinstance(source, WorkbookSource):
        raise RegselectError(f"{option('sheet')} is for workbooks. Leave it out for this data.")
    return source


def _open_file_object(data: Any, settings: Settings) -> Source:
    try:
        content = data.read()
    except (OSError, ValueError) as error:
        raise RegselectError(f"Cannot read the open file: {error}. Pass its path instead.") from None
    if isinstance(content, str):
        content, settings = content.encode(), settings._replace(options=replace(settings.options, encoding=None))
    return DelimitedSource(content, settings)


def _open_path(given: str, settings: Settings) -> Source:
    if not given or "\0" in given:
        raise RegselectError(f"{given[:200]!r} is not a path. Name a file, or '-' for standard input.")
    path = Path(os.path.expanduser(given))
    try:
        if given == "-":
            return _open_pipe(sys.stdin.buffer, settings)
        if path.is_dir():
            return FolderSource(path, settings)
        if not path.is_file():
            with path.open("rb") as pipe:
                return _open_pipe(pipe, settings)
    except OSError as error:
        raise RegselectError(f"Cannot read {given[:200]!r}: {error.strerror}. Check the path.") from None
    if unread := _UNREAD.search(path.name.lower()):
        raise RegselectError(f"Cannot read {unread[0]} files. Save {path.name!r} as CSV, Excel, Parquet or Stata.")
    return _FORMATS.get(path.suffix.lower(), DelimitedSource)(File(path), settings)


def _open_pipe(pipe: IO[bytes], settings: Settings) -> Source:
    """A pipe can be read only once. Fitting data is held in memory, and new rows in a temporary file."""
    if settings.schema is None:
        return DelimitedSource(pipe.read(), settings)
    settings = settings._replace(options=replace(settings.options))  # the file lasts as long as this copy
    with tempfile.NamedTemporaryFile(delete=False) as copy:
        weakref.finalize(settings.options, os.remove, copy.name)
        shutil.copyfileobj(pipe, copy)
    file = File(Path(copy.name))
    file.name = "The input"
    return DelimitedSource(file, settings)
