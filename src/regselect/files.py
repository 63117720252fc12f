"""Write files whole or not at all, never over an input, and never under the extension of another format."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from regselect.errors import RegselectError

Content = str | bytes | Iterable[bytes]
"""Text, which is written in UTF-8; or bytes, whole or in parts."""

Input = str | os.PathLike[str] | int
"""A file, a folder, or a file descriptor."""

_SAME_FORMAT = {".htm": ".html", ".latex": ".tex"}
_FORMAT_EXTENSIONS = {
    *(".csv", ".tsv", ".json", ".jsonl", ".xml", ".yaml", ".yml", ".toml"),
    *(".html", ".md", ".tex", ".rtf", ".doc", ".docx", ".odt", ".ppt", ".pptx", ".odp", ".pdf", ".ipynb"),
    *(".xls", ".xlsx", ".xlsm", ".xlsb", ".ods", ".parquet", ".parq", ".pq", ".feather", ".arrow", ".db", ".sqlite"),
    *(".dta", ".sav", ".zsav", ".por", ".sas7bdat", ".xpt", ".rds", ".rda", ".rdata", ".mat", ".h5"),
    *(".pkl", ".pickle", ".joblib", ".npy", ".npz", ".onnx", ".py", ".r"),
    *(".png", ".jpg", ".jpeg", ".gif", ".svg", ".eps", ".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".7z"),
}


def write(path: Any, content: Content, extension: str, inputs: Iterable[Input] = ()) -> Path:
    """Check the path as `output_path` does, write the file whole or not at all, and return the path."""
    target = output_path(path, extension, inputs)
    with writing({target: content}):
        return target


def output_path(path: Any, extension: str, inputs: Iterable[Input] = ()) -> Path:
    """The path of a file that may be written in the format whose usual extension is given, such as ".csv"."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise RegselectError(f"Expected the path of a file to write, such as 'out{extension}', not {path!r}.")
    target = Path(os.path.expanduser(path))
    if os.path.isdir(target) or str(path).endswith(os.sep) or not os.path.isdir(_real(target).parent):
        raise RegselectError(f"Cannot write {str(path)!r}: it must name a file in a folder that exists.")
    read = _identities(inputs)
    if os.path.isfile(target) and _identity(target) in read:
        raise RegselectError(f"The output {str(path)!r} is also an input. Choose another name.")
    if _identity(_real(target).parent) in read:
        raise RegselectError(f"The output {str(path)!r} is in the folder that is read as input. Put it elsewhere.")
    if os.path.isfile(target) and not os.access(target, os.W_OK):
        raise RegselectError(f"Cannot write {str(path)!r}: it is read-only. Choose another name.")
    if (named := extension_of(target)) != extension and named in _FORMAT_EXTENSIONS:
        raise RegselectError(
            f"{str(path)!r} would not be a {named} file, as this output is in another format. "
            f"Name it {target.with_suffix(extension).name!r}."
        )
    return target


def extension_of(path: Path) -> str:
    """The extension in its usual spelling: ".html" for "page.HTM"."""
    suffix = path.suffix.lower()
    return _SAME_FORMAT.get(suffix, suffix)


def same_file(first: Input, second: Input) -> bool:
    """Whether two names or descriptors lead to one file, which need not exist yet."""
    if identity := _identity(first):
        return identity == _identity(second)
    return not isinstance(first, int) and not isinstance(second, int) and _real(first) == _real(second)


@contextmanager
def writing(contents: Mapping[Path, Content]) -> Iterator[None]:
    """Write drafts of the files, run the block, and then put all the drafts in place. A failure replaces no file.

    A pipe, a device or a stream that is already open, such as /dev/stdout, cannot be replaced. It is written to once
    the drafts are complete. If its reader has gone, as `head` does, the files are still put in place.
    """
    streams = [path for path in contents if _is_stream(path)]
    with ExitStack() as stack:
        drafts = {path: _draft(path, content, stack) for path, content in contents.items() if path not in streams}
        try:
            for path in streams:
                with failing_as(repr(str(path))), _open_stream(path) as stream:
                    stream.writelines(_parts(contents[path]))
            yield
        except BrokenPipeError:
            _replace_all(drafts)
            raise
        _replace_all(drafts)


@contextmanager
def failing_as(name: str) -> Iterator[None]:
    """Turn a failure to write, such as a full disk, into an error that names what was being written."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RegselectError(f"Cannot write {name}: {error.strerror or error}.") from error


def _draft(path: Path, content: Content, stack: ExitStack) -> Path:
    """Write beside the file, since a rename is atomic only within one file system."""
    target = _real(path)
    with failing_as(repr(str(path))):
        draft = Path(stack.enter_context(TemporaryDirectory(dir=target.parent, prefix=".regselect-")), "new")
        with draft.open("wb") as file:
            file.writelines(_parts(content))
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
    return draft


def _replace_all(drafts: Mapping[Path, Path]) -> None:
    """If one file cannot be replaced, as on Windows while Excel has it open, restore those that already were."""
    with ExitStack() as undo:
        for place, (path, draft) in enumerate(drafts.items(), 1):
            target, old = _real(path), draft.with_name("old")
            with failing_as(repr(str(path))):
                if target.exists() and place < len(drafts):
                    shutil.copy2(target, old)
                os.replace(draft, target)
            if old.exists():
                undo.callback(os.replace, old, target)
            elif place < len(drafts):
                undo.callback(target.unlink)
        undo.pop_all()


def _is_stream(path: Path) -> bool:
    return _descriptor(path) is not None or (os.path.exists(path) and not os.path.isfile(path))


def _open_stream(path: Path) -> IO[bytes]:
    """Opening /dev/stdout afresh would empty the log that it is appended to, so its descriptor is used."""
    descriptor = _descriptor(path)
    if descriptor is None:
        return path.open("wb")
    sys.stdout.flush()
    return open(descriptor, "wb", closefd=False)


def _descriptor(path: Path) -> int | None:
    """The descriptor that has this file open: that of standard output or error, or the N of /dev/fd/N."""
    named = [int(path.name)] if path.name.isdecimal() and same_file(path.parent, "/dev/fd") else []
    return next((descriptor for descriptor in (*named, 1, 2) if same_file(descriptor, path)), None)


def _identities(inputs: Iterable[Input]) -> set[tuple[int, int]]:
    """The identity of each input and of everything under it, through any links."""
    found, pending = set(), [each if isinstance(each, int) else os.path.expanduser(each) for each in inputs]
    while pending:
        each = pending.pop()
        if (identity := _identity(each)) and identity not in found:
            found.add(identity)
            if not isinstance(each, int):
                with suppress(OSError):  # it is no folder
                    pending += [os.path.join(each, name) for name in os.listdir(each)]
    return found


def _identity(file: Input) -> tuple[int, int] | None:
    """What all the names of a file share, or None if there is no such file."""
    try:
        status = os.stat(file)
    except (OSError, ValueError, OverflowError):
        return None
    return status.st_dev, status.st_ino


def _real(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(path))


def _parts(content: Content) -> Iterable[bytes]:
    if isinstance(content, str):
        return [content.encode(errors="backslashreplace")]
    return [content] if isinstance(content, bytes) else content
