"""Where a command's outputs go. They are checked before the work starts, and written together after it."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from typing import Any, TextIO

from regselect import files
from regselect.errors import RegselectError

STANDARD = "-"
"""In place of a path: standard input or output."""

ONE_PRINTED = "Only one thing can be printed. Give the table a file, as in --csv ranking.csv."


@dataclass(frozen=True)
class Output:
    """One thing that a command writes."""

    path: str
    extension: str  # the usual one of its format
    make: Callable[[Any], files.Content]  # from the result


def check(outputs: Sequence[Output], inputs: Sequence[str]) -> None:
    """Refuse outputs that would replace an input or each other, or that cannot be written."""
    if inputs.count(STANDARD) > 1:
        raise RegselectError("Standard input can be read only once. Name a file for the new rows.")
    sources = [source for name in inputs for source in _files(name)]
    named = [files.output_path(out.path, out.extension, sources) for out in outputs if out.path != STANDARD]
    if len(outputs) - len(named) > 1:
        raise RegselectError(ONE_PRINTED)
    if any(files.same_file(*pair) and os.devnull not in map(str, pair) for pair in combinations(named, 2)):
        raise RegselectError("Two outputs name the same file. Give each its own.")
    for descriptor in _descriptors(sys.stdout):
        if os.path.isfile(descriptor) and any(files.same_file(descriptor, source) for source in sources):
            raise RegselectError("Standard output goes to a file that is also an input. Send it elsewhere.")


def write(outputs: Sequence[Output], result: Any) -> None:
    """Write all the outputs or, if one fails, replace no file."""
    contents = {files.output_path(out.path, out.extension): out.make(result) for out in outputs if out.path != STANDARD}
    printed = [out.make(result) for out in outputs if out.path == STANDARD]
    with files.writing(contents):
        for content in printed:
            show(content)


def show(content: files.Content) -> None:
    """Print text in the encoding of standard output, and bytes as they are."""
    if sys.stdout is None:
        raise RegselectError("Standard output is closed. Name a file with --output.")
    with files.failing_as("to standard output"):
        try:
            _print([content] if isinstance(content, str | bytes) else content)
        except OSError:
            for descriptor in _descriptors(sys.stdout):  # or Python fails again as it flushes on exit
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
            raise


def _print(parts: Iterable[str | bytes]) -> None:
    for part in parts:
        if isinstance(part, bytes) and hasattr(sys.stdout, "buffer"):
            sys.stdout.buffer.write(part)
        else:
            sys.stdout.write(part if isinstance(part, str) else part.decode())
        sys.stdout.flush()


def _files(name: str) -> Sequence[files.Input]:
    return _descriptors(sys.stdin) if name == STANDARD else [os.path.expanduser(name)]


def _descriptors(stream: TextIO) -> list[int]:
    """The stream's file descriptor, unless it is closed or held in memory."""
    with suppress(AttributeError, OSError, ValueError):
        return [stream.fileno()]
    return []
