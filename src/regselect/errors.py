"""The one family of errors that a user can cause."""

import shlex
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType

_EXTRAS = {  # by their own names, as a user may have neither a clone of regselect nor its wheel at hand
    "dask": "'dask[dataframe,distributed]'",
    "parquet": "pyarrow",
    "readstat": "pyreadstat",
    "sklearn": "scikit-learn",
    "statsmodels": "statsmodels",
    "word": "python-docx",
}
_command_line = False


class RegselectError(ValueError):
    """Bad input. The message names the cause and the way out."""


class MissingExtra(RegselectError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def on_command_line() -> Iterator[None]:
    """Within this context, messages name options as the command line takes them."""
    global _command_line
    before, _command_line = _command_line, True
    try:
        yield
    finally:
        _command_line = before


def option(name: str, value: object = ...) -> str:
    """An option in the caller's own terms: `max_size=3` in Python, and `--max-size 3` on the command line."""
    if not _command_line:
        return f"{name}=" if value is ... else f"{name}={value!r}"
    flag = name.replace("_", "-")
    if value is ... or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    return " ".join(f"--{flag} {shlex.quote(str(item))}" for item in (value if isinstance(value, list) else [value]))


def option_name(name: str) -> str:
    """An option as the subject of a sentence: `max_size` in Python, and `--max-size` on the command line."""
    return option(name).removesuffix("=")


def unknown(kind: str, name: object, known: Iterable[str]) -> RegselectError:
    """The error for a name that does not exist, offering the nearest one that does."""
    names = list(known)
    by_folded = {each.casefold(): each for each in names}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5)
    if nearest:
        return RegselectError(f"Unknown {kind} {name!r}. Did you mean {by_folded[nearest[0]]!r}?")
    listed = ", ".join(map(repr, names[:15])) + (", ..." if len(names) > 15 else "")
    return RegselectError(f"Unknown {kind} {name!r}. Choose from {listed}.")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse an option that is not one of its choices."""
    if not (isinstance(value, str) and value in choices):
        raise unknown(name, value, choices)


def require(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtra(f"This needs the {extra!r} extra. Install it with: pip install {_EXTRAS[extra]}") from error
