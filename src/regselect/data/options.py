"""What the user can say about how data is to be read."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from regselect.errors import RegselectError

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


class KnownLevels(dict[str, Sequence[Hashable]]):
    """A fitted model's factors. New cells that spell a level in another way become it, and empty rows stay in place."""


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
    na : sequence
        More cells that mean "missing".
    categorical : sequence of str
        Columns that are factors whatever they hold. `KnownLevels` in their place marks new rows for a fitted model.
    drop : sequence of str
        Columns to leave out.
    """

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    na: Sequence[str | float] = ()
    categorical: Sequence[str] | KnownLevels = ()
    drop: Sequence[str] = ()

    @property
    def for_prediction(self) -> bool:
        return isinstance(self.categorical, KnownLevels)

    def __post_init__(self) -> None:
        for name in ("na", "drop") if self.for_prediction else ("na", "drop", "categorical"):
            object.__setattr__(self, name, as_names(getattr(self, name)))
        if self.sep is not None:
            object.__setattr__(self, "sep", sep := _SEPARATOR_NAMES.get(str(self.sep), str(self.sep)))
            if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
                raise RegselectError(f"sep must be one character, such as ';', or 'tab' or 'space', not {sep!r}.")
        if self.decimal not in (None, ".", ","):
            raise RegselectError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, TypeError):
            raise RegselectError(f"Unknown encoding {self.encoding!r}. Try 'cp1252' or 'utf-16'.") from None


def as_names(given: object) -> tuple[str, ...]:
    """None, one name or several, as a tuple."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(str, given))
    return () if given is None else (str(given),)
