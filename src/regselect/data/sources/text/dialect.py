"""How a text file separates its fields, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import Any

from regselect.data.cells.numerals import numeral
from regselect.data.sources.grid import filled, is_remark

_SEPARATORS = "\t;|,"  # on a tie the comma loses, since it also marks decimals
_LONGEST_CELL = 1 << 24  # a cell may hold a whole document, or the outline of a country
_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n?', re.IGNORECASE)  # a first line that tells Excel the separator


def split(lines: Iterable[str], sep: str) -> Any:
    """A `csv.reader`, which also counts lines."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    if sep == " ":  # which stands for any run of spaces and tabs
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=sep, skipinitialspace=True)


def most_fields(line: str) -> int:
    return 1 + max(map(line.count, _SEPARATORS))


def usual_width(rows: Iterable[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of fields, and how many rows have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1 or filled(row))
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def find_separator(lines: Sequence[str]) -> str:
    """The character that gives the most lines one number of fields."""
    if lines and (hint := _HINT.fullmatch(lines[0])):
        return hint[1]
    text = "".join(lines)
    scores = {sep: _longest_table(lines, sep) for sep in _SEPARATORS if sep in text}
    best = max(scores, key=scores.__getitem__, default=",")
    if best == "," and "," in text and "," not in lines[0] and all(map(numeral, filter(str.strip, lines[1:]))):
        return ";"  # a single column, with decimal commas
    spaced = [row for row in split(lines, " ") if row] if " " in text else []
    if best == "\t" and spaced and _regularity(spaced) > _regularity(list(split(lines, best))):
        return " "
    if 2 * scores.get(best, 0) < len(spaced) and len(spaced[0]) > 1 and usual_width(spaced[1:])[0] > 1:
        return " " if any(numeral(cell) for row in spaced[-5:] for cell in row) else best
    return best


def _regularity(rows: Sequence[Sequence[str]]) -> tuple[int, bool, int]:
    """How many rows with numbers have one width, whether a row of names fits them, and how little text they hold."""
    numbered = [row for row in rows if any(map(numeral, row))]
    width, count = usual_width(numbered)
    has_names = any(width - 1 <= len(row) <= width and len(row) > 1 and row not in numbered for row in rows)
    return count, has_names, -sum(bool(cell) and not numeral(cell) for row in numbered[:3] for cell in row)


def _longest_table(lines: Sequence[str], sep: str) -> int:
    """The most rows on end with one number of fields, and the row above if it is a header as R writes it."""
    widths = (len(row) for row in split(lines, sep) if row and not is_remark(row))
    runs = [(0, 0), *((width, len(list(run))) for width, run in groupby(widths))]
    lengths = (
        count + (sep != "," and above == width - 1 > 1) for (above, _), (width, count) in pairwise(runs) if width > 1
    )
    return max(lengths, default=0)
