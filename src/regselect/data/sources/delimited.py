"""CSV and its kin, streamed in blocks of lines that pandas parses on several threads."""

import bz2
import csv
import gzip
import io
import lzma
import os
import re
import zipfile
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice, zip_longest
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any, TextIO

import numpy as np
import pandas as pd

from regselect.data.cells.numerals import numeral, shared_decimal_mark
from regselect.data.options import ReadOptions
from regselect.data.sources.base import File, Piece, check_width
from regselect.data.sources.blocks import Block, RowShape
from regselect.data.sources.dialect import find_separator, most_fields, split, usual_width
from regselect.data.sources.grid import GridSource, filled, header_names
from regselect.errors import RegselectError

BLOCK_SIZE = 6 << 20  # bytes
MIN_BLOCK_LINES = 500  # so that a very wide file is not cut into slivers
SAMPLE_LINES, _SAMPLE_SIZE = 200, 1 << 20
_THREADS = min(4, os.cpu_count() or 1)
_USUAL_MARKS = ["", "NA", "N/A", "#N/A", "NULL", "NaN", "nan", "."]  # others take the slower way, as text
_NO_MARK = "\x01"  # given to pandas as the decimal mark, it leaves every number that has a mark as text


class DelimitedSource(GridSource):
    """A text file, perhaps compressed, or the bytes of a stream that cannot be read twice."""

    def __init__(self, origin: File | bytes, options: ReadOptions) -> None:
        super().__init__(options)
        self._origin, self._encoding = origin, options.encoding or "utf-8"
        self._name = origin.name if isinstance(origin, File) else "The input"
        with self._open() as stream:
            lines = self._sample(stream)
            sep = options.sep or find_separator(lines)
            reader = split(lines, sep)
            rows, ends = zip(*[(row, reader.line_num) for row in reader] or [([], 0)], strict=True)
            self._needs_decoding = options.encoding is not None or stream.newlines not in ("\n", "\r\n")
        at = self._find_header(rows, self._name)
        header, body, self._header_end = rows[at], list(rows[at + 1 :]), ends[at]
        if _has_unnamed_row_names(header, body, lines[self._header_end :], sep):
            header = ["", *header]
        named = header_names(header)
        self.names = named + [""] * (len(header) - len(named))
        self._shape = RowShape(self._name, sep, len(header) + (usual_width(body)[0] == len(header) + 1), len(named))
        self._decimal = options.decimal or shared_decimal_mark(zip_longest(*filter(filled, body), fillvalue=""))
        self.default_decimal = None if sep in ";\t" else "."
        text = "".join(lines[self._header_end :])
        self._is_spaced, self._quotes_codes = f"{sep} " in text, _quotes_codes(text)
        self._block_size = max(BLOCK_SIZE, MIN_BLOCK_LINES * sum(map(len, lines)) // len(lines))
        self._text_columns = _text_columns([row for row in body if len(row) == self._shape.width], self._decimal)

    @property
    def notes(self) -> list[str]:
        return ["Read with a decimal comma."] * (self._decimal == ",") + super().notes

    def read(self, positions: Sequence[int], as_text: Collection[int] = ()) -> Iterator[Piece]:
        skipped: Counter[str] = Counter()
        with self._open() as text:
            stream: IO[Any] = text if self._needs_decoding else text.buffer
            deque(islice(stream, self._header_end), maxlen=0)
            blocks = self._shape.blocks(stream, self._header_end + 1, self._block_size, skipped)
            for cells in _map_ahead(lambda block: self._parse(block, positions, as_text, skipped), blocks):
                yield Piece(self._data_rows(cells, skipped), "line", self._decimal)
        self._skipped = skipped

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        with ExitStack() as stack:
            if isinstance(self._origin, File):
                path = stack.enter_context(self._origin.reading(RuntimeError))  # as from a zip file with a password
                binary = _OPENERS.get(path.suffix.lower(), open)(path, "rb")
            else:
                binary = io.BytesIO(self._origin)
            try:
                yield stack.enter_context(io.TextIOWrapper(binary, self._encoding))
            except UnicodeError:
                raise self._undecodable() from None
            except csv.Error as error:
                raise RegselectError(f"Cannot read {self._name}: {error}. Look for an unclosed quote.") from None

    def _undecodable(self) -> RegselectError:
        return RegselectError(
            f"{self._name} does not decode as {self._encoding} text. Name its encoding with --encoding: "
            "cp1252 is usual for CSV from Excel on Windows, and utf-16 for its 'Unicode text'."
        )

    def _sample(self, stream: IO[str]) -> list[str]:
        lines: list[str] = []
        size = 0
        for line in islice(stream, SAMPLE_LINES):
            check_width(most_fields(line))
            lines.append(line if lines else line.removeprefix("\ufeff"))
            if (size := size + len(line)) > _SAMPLE_SIZE and len(lines) >= 20:
                break
        if lines and "\0" in lines[0].rstrip("\0\n"):
            raise self._undecodable()
        return lines

    def _parse(
        self, block: Block, wanted: Sequence[int], as_text: Collection[int], skipped: Counter[str]
    ) -> pd.DataFrame:
        if not block.lines:
            return pd.DataFrame(np.empty((0, len(self.names))))
        text = {*as_text, *self._text_columns}
        try:
            cells = self._read_csv(block, text)
        except pd.errors.ParserError:  # a long line and a short one made the separators add up
            block, _ = self._shape.repair(block.data, (), block.lines[0], skipped)
            cells = self._read_csv(block, text)
        dtypes = cells.dtypes.tolist()
        if missed := {column for column in wanted if dtypes[column].kind not in "fiu"} - text:
            cells = self._read_csv(block, text | missed)
        cells.index = block.lines
        if self._shape.width > len(self.names):
            beyond = cells.pop(len(self.names)).dropna()
            if stray := filled(beyond.tolist()):
                raise self._shape.ragged(self._shape.width, beyond.index[stray[0]])
        return cells

    def _read_csv(self, block: Block, text: set[int]) -> pd.DataFrame:
        blank = ["", "NA"] if self._quotes_codes and b'"NA"' not in block.data else [""]
        marks = {at: blank if at in text else _USUAL_MARKS for at in range(self._shape.width)} if text else _USUAL_MARKS
        return pd.read_csv(
            SimpleNamespace(read=io.BytesIO(block.data).read, __iter__=None),  # pandas would decode a BytesIO
            sep=self._shape.sep,
            header=None,
            decimal=self._decimal or _NO_MARK,
            dtype=dict.fromkeys(text, object) or None,
            na_values=marks,
            keep_default_na=False,
            skipinitialspace=self._is_spaced,  # it slows pandas by a quarter, and cells are trimmed later anyway
            skip_blank_lines=False,
            low_memory=False,
        )


def _open_zipped(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise RegselectError(f"{path.name!r} holds {len(names)} files. Unpack it, and name one.")
        return archive.open(names[0])


_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zipped}


def _quotes_codes(text: str) -> bool:
    """Whether codes such as "US" are in quotes, as R writes them. Then an NA without quotes is no code."""
    return bool(re.search('"[A-Z]{2,5}"', text)) and not re.search(r"\b(?!NA)[A-Z]{2}\b", re.sub('"[^"]*"', "", text))


def _text_columns(rows: list[list[str]], decimal: str | None) -> set[int]:
    """The columns with a cell that pandas would not take for the number it is. Missing one only costs time."""
    fraction = rf"(?:[{decimal}]\d*)?" if decimal else ""
    cell = rf"(?:{'|'.join(map(re.escape, _USUAL_MARKS[1:]))}|[-+]?(?!0\d)\d*{fraction}(?:[eE][-+]?\d+)? *)\n"
    plain = re.compile(rf"(?:{cell})*+").fullmatch
    return {at for at, column in enumerate(zip_longest(*rows, fillvalue="")) if not plain("\n".join(column) + "\n")}


def _has_unnamed_row_names(header: list[str], body: list[list[str]], lines: list[str], sep: str) -> bool:
    """Whether the file is as R's write.table leaves it, with no header field for the row names."""
    rows = [row for row in body if len(row) == len(header) + 1]
    firsts = [row[0] for row in rows]
    if 2 * len(rows) <= len(body) or len(set(firsts)) < len(rows) or not any(row[-1].strip() for row in rows):
        return False
    numbered = firsts == [str(number) for number in range(1, len(rows) + 1)]
    return lines[0].startswith('"') or (sep in " \t" and (numbered or not any(map(numeral, firsts))))


def _map_ahead(parse: Callable[[Block], pd.DataFrame], blocks: Iterator[Block]) -> Iterator[pd.DataFrame]:
    """`map`, with a few blocks parsed ahead on other threads."""
    first = list(islice(blocks, 2))
    if len(first) == 1:
        yield parse(first[0])
        return
    with ThreadPoolExecutor(_THREADS) as pool:
        ahead = deque(pool.submit(parse, first.pop(0)) for _ in range(2))
        for block in blocks:
            ahead.append(pool.submit(parse, block))
            if len(ahead) > _THREADS:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
