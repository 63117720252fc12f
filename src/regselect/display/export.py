"""Results for other programs: strict JSON, and CSV that is safe in a spreadsheet."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import orjson
import pandas as pd

from regselect.display.cells import plain

_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_NUMERAL = re.compile(r"[+-]?\d+\.?\d*")
_UNREMARKABLE = re.compile(r"(?:[\w.][\w .:/@+-]*+\n|\n)*+")  # lines that need no quotes and no apostrophe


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
            columns = [_fields(values) for _, values in frame.items()]
            rows = map(b",".join, zip(*columns, strict=True)) if columns[1:] else (row or b'""' for row in columns[0])
            yield b"\n".join(rows) + b"\n"


def _fields(values: pd.Series) -> list[bytes]:
    """The cells of a column as CSV. The usual columns are converted whole, which is many times faster."""
    if values.dtype in (np.float64, np.int64) and not np.isinf(values).any():
        numerals = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
        return numerals[1:-1].replace(b"null", b"").split(b",")
    cells = values.astype(object).where(values.notna(), "").tolist()
    lines = "\n".join(map(str, cells))
    if lines.count("\n") == len(cells) - 1 and _UNREMARKABLE.fullmatch(lines + "\n"):
        return lines.encode().split(b"\n")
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
