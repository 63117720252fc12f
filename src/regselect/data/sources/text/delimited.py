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
from regselect.data.sources.base import File, RawBatch, Settings, Storage, check_width
from regselect.data.sources.grid import GridSource, filled, header_names
from regselect.data.sources.text.blocks import RowShape, TextBlock
from regselect.data.sources.text.dialect import find_separator, most_fields, split, usual_width
from regselect.errors import RegselectError, option

BLOCK_SIZE = 6 << 20  # bytes
MIN_BLOCK_LINES = 500  # so that a very wide file is not cut into slivers
SAMPLE_LINES, _SAMPLE_SIZE = 200, 1 << 20
_MAX_THREADS = 4
_USUAL_MARKS = ["", "NA", "N/A", "#N/A", "NULL", "NaN", "nan", "."]  # others take the slower way, as text
_NO_MARK = "\x01"  # given to pandas as the decimal mark, it leaves every number that has a mark as text
_EXACT_FLOATS = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}  # from then on, the default


class DelimitedSource(GridSource):
    """A text file, perhaps compressed, or the bytes of a stream that cannot be read twice."""

    def __init__(self, origin: File | bytes, settings: Settings) -> None:
        super().__init__(settings)
        options, self._threads = settings.options, min(settings.threads or os.cpu_count() or 1, _MAX_THREADS)
        self._origin, self._encoding = origin, options.encoding or "utf-8"
        self._name = origin.name if isinstance(origin, File) else "The input"
        top = options.header or 1
        with self._open() as stream:
            lines = self._sample(islice(stream, top - 1, max(top, self._ranges[-1].stop - 1)))
            sep = options.sep or find_separator(lines)
            reader = split(lines, sep)
            parsed = [(row, top + reader.line_num) for row in reader]  # each with the line that follows it
            self._needs_decoding = options.encoding is not None or stream.newlines not in ("\n", "\r\n")
        starts = [top, *(end for _, end in parsed)]
        rows = {start: row for start, (row, _) in zip(starts, parsed, strict=False)}
        header = rows[line := self._choose_header(rows, self._name)]
        self.first_line = starts[starts.index(line) + 1]
        body = [row for at, row in rows.items() if at > line and self._is_chosen(at)]
        text = "".join(lines[self.first_line - top :])
        if _has_unnamed_row_names(header, body, text, sep):
            header = ["", *header]
        named = header_names(header)
        self.names = named + [""] * (len(header) - len(named))
        self._shape = RowShape(self._name, sep, len(header) + (usual_width(body)[0] == len(header) + 1), len(named))
        decimal = options.decimal or shared_decimal_mark(zip_longest(*filter(filled, body), fillvalue=""), sep)
        self.storage = Storage(typed=False, sep=sep, decimal=decimal)
        self._is_spaced, self._quotes_codes = f"{sep} " in text, _quotes_codes(text)
        self._block_size = max(BLOCK_SIZE, MIN_BLOCK_LINES * sum(map(len, lines)) // len(lines))
        self._text_columns = _text_columns([row for row in body if len(row) == self._shape.width], decimal)

    @property
    def notes(self) -> list[str]:
        return (["Read with a decimal comma."] if self.storage.decimal == "," else []) + super().notes

    def read(self, positions: Sequence[int], as_text: Collection[int] = ()) -> Iterator[RawBatch]:
        skipped: Counter[str] = Counter()
        ranges = [range(max(lines.start, self.first_line), lines.stop) for lines in self._ranges]
        with self._open() as text:
            blocks = self._shape.blocks(
                text if self._needs_decoding else text.buffer, ranges, self._block_size, skipped
            )
            for cells in _map_ahead(lambda x: self._parse(x, positions, as_text, skipped), blocks, self._threads):
                yield RawBatch(self._data_rows(cells, skipped), "line", self.storage.decimal)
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
            f"{self._name} does not decode as {self._encoding} text. Name its encoding: {option('encoding', 'cp1252')} "
            "is usual for CSV from Excel on Windows, and utf-16 for its 'Unicode text'."
        )

    def _sample(self, stream: Iterator[str]) -> list[str]:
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
        self, block: TextBlock, wanted: Sequence[int], as_text: Collection[int], skipped: Counter[str]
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

    def _read_csv(self, block: TextBlock, text: set[int]) -> pd.DataFrame:
        blank = ["", "NA"] if self._quotes_codes and b'"NA"' not in block.data else [""]
        marks = {at: blank if at in text else _USUAL_MARKS for at in range(self._shape.width)} if text else _USUAL_MARKS
        return pd.read_csv(
            SimpleNamespace(read=io.BytesIO(block.data).read, __iter__=None),  # pandas would decode a BytesIO
            sep=self._shape.sep,
            header=None,
            decimal=self.storage.decimal or _NO_MARK,
            dtype=dict.fromkeys(text, object) or None,
            na_values=marks,
            keep_default_na=False,
            skipinitialspace=self._is_spaced,  # it slows pandas by a quarter, and cells are trimmed later anyway
            skip_blank_lines=False,
            low_memory=False,
            **_EXACT_FLOATS,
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


def _has_unnamed_row_names(header: list[str], body: list[list[str]], text: str, sep: str) -> bool:
    """Whether the file is as R's write.table leaves it, with no header field for the row names."""
    rows = [row for row in body if len(row) == len(header) + 1]
    firsts = {row[0] for row in rows}
    if 2 * len(rows) <= len(body) or len(firsts) < len(rows) or not any(row[-1].strip() for row in rows):
        return False
    return text.startswith('"') or sep == " " or (sep == "\t" and all(x.isdigit() or not numeral(x) for x in firsts))


def _map_ahead(parse: Callable[[TextBlock], Any], blocks: Iterator[TextBlock], threads: int) -> Iterator[Any]:
    """`map`, with a few blocks parsed ahead on other threads."""
    first = list(islice(blocks, min(threads, 2)))
    if len(first) == 1:
        yield parse(first.pop())
        yield from map(parse, blocks)
        return
    with ThreadPoolExecutor(threads) as pool:
        ahead = deque(pool.submit(parse, first.pop(0)) for _ in range(2))
        for block in blocks:
            ahead.append(pool.submit(parse, block))
            if len(ahead) > threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
