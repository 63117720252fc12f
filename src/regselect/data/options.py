"""What the user can say about how data is to be read."""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from regselect.errors import RegselectError, option

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_LINE = "[1-9][0-9]{0,14}"
END = sys.maxsize  # where a range of rows stops if it has no end


@dataclass(frozen=True)
class ReadOptions:
    """Settle what the data leaves open. Each is a keyword of the public functions and an option of the commands.

    Parameters
    ----------
    sep : str, optional
        The character between the fields of a text file, or "tab" or "space".
    decimal : {".", ","}, optional
        The decimal mark.
    encoding : str, optional
        The encoding of a text file, if not UTF-8.
    sheet : str or int, optional
        The sheet of a workbook, by name or by number from 1.
    header : int, optional
        The line or sheet row, from 1, that holds the names.
    rows : str, optional
        The lines or sheet rows that hold the data, ends included: "4:", "2:120" or "2:9,12:20".
    na : sequence
        More cells that mean "missing".
    categorical, numeric : sequence of str
        Columns that are factors whatever they hold, and columns that are numbers whatever labels they carry.
    dayfirst : bool, optional
        Whether 01/02/2024 is in February.
    drop : sequence of str
        Columns to leave out.
    """

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header: int | None = None
    rows: str | None = None
    na: Sequence[str | float] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    dayfirst: bool | None = None
    drop: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("na", "categorical", "numeric", "drop"):
            object.__setattr__(self, name, as_names(getattr(self, name)))
        if self.sep is not None:
            object.__setattr__(self, "sep", sep := _SEPARATOR_NAMES.get(str(self.sep), str(self.sep)))
            if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
                raise _invalid("sep", sep, "one character, such as ';', or 'tab' or 'space'")
        if self.decimal not in (None, ".", ","):
            raise _invalid("decimal", self.decimal, "'.' or ','")
        if self.dayfirst not in (None, True, False):
            raise _invalid("dayfirst", self.dayfirst, "True or False")
        if self.header is not None and (isinstance(self.header, str) or not re.fullmatch(_LINE, str(self.header))):
            raise _invalid("header", self.header, "the number of one line or sheet row, counting from 1")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, TypeError, ValueError):
            raise _invalid("encoding", self.encoding, "the name of an encoding, such as 'cp1252'") from None
        self.row_ranges()

    def row_ranges(self) -> list[range]:
        """The lines that `rows` names, in order."""
        if self.rows is None:
            return [range(1, END)]
        found = [re.fullmatch(f"({_LINE})?:({_LINE})?", span) for span in str(self.rows).replace(" ", "").split(",")]
        ranges = [range(int(ends[1] or 1), int(ends[2] or END - 1) + 1) for ends in found if ends]
        if not (all(found) and all(ranges)) or any(one.stop > other.start for one, other in pairwise(ranges)):
            raise _invalid("rows", self.rows, "lines in order, counting from 1, such as '4:', '2:120' or '2:9,12:20'")
        return ranges


def as_names(given: object) -> tuple[str, ...]:
    """None, one name or several, as a tuple."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(str, given))
    return () if given is None else (str(given),)


def _invalid(name: str, value: object, expected: str) -> RegselectError:
    return RegselectError(f"{option(name, value)} is not valid. Give {expected}.")
