"""Cutting a text file into blocks of whole rows of one length, since pandas pads short rows and may cut long ones."""

import csv
import io
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import numpy as np

from regselect.data.cells.numerals import numeral
from regselect.data.options import END
from regselect.data.sources.grid import filled, is_remark, placing_advice
from regselect.data.sources.text.dialect import split
from regselect.errors import RegselectError, option
from regselect.wording import count


class TextBlock(NamedTuple):
    """Rows in UTF-8, and the line on which each starts."""

    data: bytes
    lines: Sequence[int]


@dataclass(frozen=True)
class RowShape:
    """What the rows of a file should look like."""

    file_name: str
    sep: str
    width: int  # fields in a usual row
    n_named: int  # fields up to the last one with a name

    def blocks(self, stream: IO[Any], ranges: Sequence[range], size: int, skipped: Counter[str]) -> Iterator[TextBlock]:
        """These lines of a stream of text or of UTF-8 bytes, in at least one block."""
        line, is_empty = 1, True
        for lines in ranges:
            deque(islice(stream, max(lines.start - line, 0)), maxlen=0)  # skips lines
            line = max(line, lines.start)
            while data := self._next_lines(stream, size, None if lines.stop == END else lines.stop - line):
                if n_lines := self._count_regular_lines(data):
                    yield TextBlock(data, range(line, line + n_lines))
                else:
                    block, n_lines = self.repair(data, (_as_bytes(more).decode() for more in stream), line, skipped)
                    yield block
                line, is_empty = line + n_lines, False
        if is_empty:
            yield TextBlock(b"", ())

    def _next_lines(self, stream: IO[Any], size: int, most: int | None) -> bytes:
        if most is None:
            data = _as_bytes(stream.read(size)) + _as_bytes(stream.readline())
        else:
            data = b"".join(map(_as_bytes, islice(stream, max(0, min(most, 1 + size // (8 * self.width))))))
        if data and not data.endswith(b"\n"):
            data = data.rstrip(b"\r") + b"\n"
        if self.sep == " ":
            data = data.replace(b"\t", b" ").replace(b"\r\n", b"\n") if b"\t" in data or b"\r" in data else data
            is_blank = np.frombuffer(data, np.uint8) <= ord(" ")
            if is_blank[:1].any() or (is_blank[1:] & is_blank[:-1]).any():
                return b"".join(b" ".join(line.split()) + b"\n" for line in data.splitlines())
        return data

    def _count_regular_lines(self, data: bytes) -> int:
        """The number of lines if each is one row of the usual width, or else 0.

        It is enough that the first is, and that the separators add up: pandas refuses a line longer than the first.
        """
        codes = np.frombuffer(data, np.uint8)
        ends, marks = codes == ord("\n"), codes == ord(self.sep)
        if self.width == 1 or (b"\r" in data and ((codes[:-1] == ord("\r")) > ends[1:]).any()):
            return 0
        if b'"' in data:
            quotes = np.flatnonzero(codes == ord('"'))
            quoted = np.repeat(np.arange(len(quotes) + 1) % 2 == 1, np.diff(quotes, prepend=0, append=len(codes)))
            if (ends & quoted).any() or not np.isin(codes[quotes[::2] - 1], list(f'{self.sep}\n"'.encode())).all():
                return 0
            marks &= ~quoted
        n_lines, in_first = int(np.count_nonzero(ends)), np.count_nonzero(marks[: data.index(b"\n")])
        return n_lines if in_first == self.width - 1 and np.count_nonzero(marks) == n_lines * in_first else 0

    def repair(self, data: bytes, rest: Iterable[str], first_line: int, skipped: Counter[str]) -> tuple[TextBlock, int]:
        """Write lines again row by row, without blank ones and remarks. A quoted cell may run on into `rest`."""
        lines = io.StringIO(data.decode(), newline=None).readlines()
        reader = split(chain(lines, rest), self.sep)
        rows, starts = [], []
        while reader.line_num < len(lines):
            line, row = first_line + reader.line_num, next(reader)
            if first_line + reader.line_num > line + 1:
                self._refuse_swallowed_rows(row, line)
            if len(row) != self.width:
                if not filled(row) and self.width > 1:  # in a single column, a blank line is a missing value
                    continue
                if is_remark(row, min_words=2) and self.width > 1:
                    skipped["remark"] += 1
                    continue
                if filled(row) and (len(row) < self.n_named or (len(row) > self.width and filled(row[self.n_named :]))):
                    raise self.ragged(len(row), line)
                row = [*row, *[""] * self.width][: self.width]
            rows.append(row)
            starts.append(line)
        out = io.StringIO()
        csv.writer(out, delimiter=self.sep, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows)
        return TextBlock(out.getvalue().encode(), starts), reader.line_num

    def ragged(self, n_fields: int, line: int) -> RegselectError:
        return RegselectError(
            f"{self.file_name} is ragged: the row on line {line} has {count(n_fields, 'field')}, "
            f"and the header has {self.n_named}. Correct that row (a cell that holds {self.sep!r} needs quotes), or "
            f"give the right separator with {option('sep')}. {placing_advice()}"
        )

    def _refuse_swallowed_rows(self, row: list[str], line: int) -> None:
        """Refuse a row of several lines if most of them would be whole rows with numbers on their own."""
        lines = [text.split(self.sep) for text in self.sep.join(row).splitlines()[1:] if text]
        whole = sum(len(cells) >= self.width and any(map(numeral, cells)) for cells in lines)
        if self.sep != " " and 2 * whole > len(lines):
            raise RegselectError(
                f"In {self.file_name}, a quote on line {line} is not closed and takes in the next rows. Correct it."
            )


def _as_bytes(data: str | bytes) -> bytes:
    return data.encode() if isinstance(data, str) else data
