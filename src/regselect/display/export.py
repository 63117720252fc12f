"""Results for other programs: strict JSON, and CSV that is safe in a spreadsheet."""

import json
import math
import re
import string
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import orjson
import pandas as pd
from pandas.api.types import is_string_dtype

from regselect.display.cells import plain

_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_NUMERAL = re.compile(r"[+-]?\d+\.?\d*")
_HARMLESS = (string.ascii_letters + string.digits + "_.:/ @+-").encode()
_SUSPECT_START = re.compile(rb"\n[ @+-]")


def to_json(record: Mapping[str, Any]) -> str:
    """One object, with null for every number that is not finite."""
    return json.dumps(_strict(record), allow_nan=False, indent=2) + "\n"


def to_csv(frame: pd.DataFrame) -> bytes:
    """The frame at full precision, in UTF-8, with its index if that has a name."""
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    return b"".join(csv_parts([frame]))


def csv_parts(frames: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """One table, from frames that have the same columns. Only one of them is held at a time."""
    for place, frame in enumerate(frames):
        if place == 0:
            yield ",".join(map(_text_field, frame.columns)).encode() + b"\n"
        if len(frame):
            yield _lines(frame)


def _lines(frame: pd.DataFrame) -> bytes:
    """The columns of numbers at the right, which are most of a long table, are converted in one piece."""
    columns = [values for _, values in frame.items()]
    numbers: list[np.ndarray] = []
    while columns and columns[-1].dtype == np.float64 and not np.isinf(columns[-1].to_numpy()).any():
        numbers.insert(0, columns.pop().to_numpy())
    lines = _numerals(np.column_stack(numbers)) if numbers else b"\n" * len(frame)
    if columns:
        slots = b",".join([b"%b"] * len(columns) + ([b""] if numbers else []))
        fields = list(map(_fields, columns))
        cells = tuple(chain.from_iterable(zip(*fields, strict=True)) if fields[1:] else fields[0])
        lines = (slots + lines[:-1].replace(b"\n", b"\n" + slots) + b"\n") % cells
    if frame.shape[1] == 1 and frame.isna().any(axis=None):  # readers skip an empty line
        return re.sub(rb"(?m)^\n", b'""\n', lines)
    return lines


def _numerals(rows: np.ndarray) -> bytes:
    """orjson writes the shortest digits that read back exactly, as `repr` does, but ten times as fast."""
    text = bytearray(memoryview(orjson.dumps(rows.ravel(), option=orjson.OPT_SERIALIZE_NUMPY))[1:])
    codes, width = np.frombuffer(text, np.uint8), rows.shape[1]
    codes[np.flatnonzero(codes == ord(","))[width - 1 :: width]] = codes[-1] = ord("\n")
    return bytes(text.replace(b"null", b"") if np.isnan(rows).any() else text)


def _fields(values: pd.Series) -> list[bytes]:
    """The cells of a column as CSV. Most columns need no quotes, which is found out for all their cells at once."""
    cells = values.to_numpy(dtype=object, na_value="").tolist()
    lines = "\n".join(cells if is_string_dtype(values) else map(str, cells)).encode(errors="backslashreplace")
    if lines.translate(None, _HARMLESS) == b"\n" * (len(cells) - 1) and not _SUSPECT_START.search(b"\n" + lines):
        return lines.split(b"\n")
    return [(_text_field(cell) if isinstance(cell, str) else str(cell)).encode() for cell in cells]


def _text_field(cell: Any) -> str:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    text = plain(cell)
    if text.lstrip().startswith(_FORMULA_STARTS) and not _NUMERAL.fullmatch(text):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if "," in text or '"' in text else text


def _strict(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_strict(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
