"""Files of Stata, SAS and SPSS, with their value labels, measures and date formats."""

import codecs
import re
import struct
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from regselect.data.cells.text import tidy
from regselect.data.sources.base import File, Settings, Source, ValueLabels
from regselect.data.sources.frames import FrameSource
from regselect.errors import RegselectError, require

_SAS_EPOCH, _SPSS_EPOCH = "1960-01-01", "1582-10-14"
_SAS_DAYS = (
    r"DATE|DAY|DOWNAME|JUL(DAY|IAN)|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MON(NAME|TH|YY)|QTRR?|YEAR|YYMON"
    r"|WEEK(DAY|[UVW])|(WEEK|WORD)DAT[EX]|NLDATE[A-Z]*|EURDF(DD|DE|DN|DWN|MN|MY|WDX|WKX)|(B|E|IS)8601DA"
)
_SAS_SECONDS = r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|NLDATM[A-Z]*|EURDFDT|(B|E|IS)8601D[NTXZ]"
_SPSS_SECONDS = r"[AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR"
_XPORT_LINE = 80  # bytes


def open_stata(file: File, settings: Settings) -> Source:
    """pandas' own labelling refuses a file in which two codes share a label, so the labels are taken as they are."""
    with file.reading(struct.error) as path, pd.read_stata(path, iterator=True) as reader:
        frame = reader.read(convert_categoricals=False)
        try:
            sets = reader.value_labels()
        except struct.error:  # at stray bytes after the last labels, unless the file is cut short among them
            if not (sets := reader._value_label_dict).keys() >= set(filter(None, reader._lbllist)):
                raise
        labels = {name: sets.get(set_name) for name, set_name in zip(frame, reader._lbllist, strict=True)}
        for name, form in zip(frame, reader._fmtlist, strict=True):
            if form.startswith("%ty"):
                frame[name] = [day.year for day in frame[name]]
    return _source(frame, labels, {})


def open_spss(file: File, settings: Settings) -> Source:
    readstat = require("pyreadstat", extra="readstat")
    with file.reading(readstat.ReadstatError, readstat.PyreadstatError, OverflowError) as path:
        if path.suffix.lower() == ".por":  # which states its own encoding
            frame, about = readstat.read_por(path, dates_as_pandas_datetime=True)
        else:
            frame, about = readstat.read_sav(path, dates_as_pandas_datetime=True, encoding=_encoding(settings))
        _convert_dates(frame, about, _SPSS_SECONDS, "s", _SPSS_EPOCH)
    return _source(frame, about.variable_value_labels, about.variable_measure)


def open_sas(file: File, settings: Settings) -> Source:
    readstat = require("pyreadstat", extra="readstat")
    with file.reading(readstat.ReadstatError, readstat.PyreadstatError, OverflowError) as path:
        is_xport = path.suffix.lower() == ".xpt"
        read = readstat.read_xport if is_xport else readstat.read_sas7bdat
        frame, about = read(path, dates_as_pandas_datetime=True, encoding=_encoding(settings))
        if is_xport:
            _check_xport(path, sum(about.variable_storage_width.values()))
        _convert_dates(frame, about, _SAS_DAYS, "D", _SAS_EPOCH)
        _convert_dates(frame, about, _SAS_SECONDS, "s", _SAS_EPOCH)
        labels = dict(about.variable_value_labels)
        catalogs = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))  # SAS keeps labels apart
        if catalog := next(filter(Path.exists, catalogs), None):
            sets = readstat.read_sas7bcat(catalog)[1].value_labels
            labels |= {name: sets.get(set_name) for name, set_name in about.variable_to_label.items()}
    return _source(frame, labels, {})


def _encoding(settings: Settings) -> str | None:
    """Python's name for it, which ReadStat knows too, unlike aliases such as latin-1."""
    return settings.options.encoding and codecs.lookup(settings.options.encoding).name


def _convert_dates(frame: pd.DataFrame, about: Any, formats: str, unit: str, epoch: str) -> None:
    """ReadStat leaves as numbers the dates whose formats it does not know. A year alone stays a number."""
    for name, form in about.original_variable_types.items():
        if re.fullmatch(rf"({formats})[\d.]*", form or "") and frame[name].dtype.kind == "f":
            seconds = (frame[name] * (86400 if unit == "D" else 1)).round().to_numpy().astype("timedelta64[s]")
            frame[name] = pd.Timestamp(epoch).to_numpy().astype("datetime64[s]") + seconds
            if "YEAR" in form:
                frame[name] = frame[name].dt.year


def _check_xport(path: Path, row_size: int) -> None:
    """ReadStat takes a second data set for more rows, and passes over a row that is cut short."""
    content = path.read_bytes()
    if len(re.findall(rb"HEADER RECORD\*{7}MEMB(?:ER|V8)", content)) > 1:
        raise RegselectError(f"{path.name!r} holds several data sets. Save the one to be read as a file of its own.")
    start = content.find(b"HEADER RECORD*******OBS") + _XPORT_LINE
    left_over = (len(content) - start) % row_size
    if len(content) % _XPORT_LINE or content[len(content) - left_over :].strip(b" \0"):
        raise ValueError("it ends in the middle of a row")


def _source(frame: pd.DataFrame, labels: Mapping[str, Any], measures: Mapping[str, str]) -> Source:
    for name, values in list(frame.items()):
        if pd.api.types.is_string_dtype(values):
            frame[name] = values.mask(values == "")  # these formats have no other missing text
    source = FrameSource(frame.set_axis(range(1, len(frame) + 1)), in_file=True)
    source.value_labels = {
        at: ValueLabels(texts, measures.get(name))
        for at, (name, dtype) in enumerate(frame.dtypes.items())
        if dtype.kind != "M" and (texts := _distinct(labels.get(name) or {}, dtype.kind == "O"))
    }
    return source


def _distinct(labels: Mapping[Any, str], of_text: bool) -> dict[Any, str]:
    """The labels, with its code on each one that is shared. Those of missing values, such as .a, are left out."""
    labels = {code: tidy(text) for code, text in labels.items() if isinstance(code, str) == of_text and tidy(text)}
    uses = Counter(labels.values())
    return {code: text if uses[text] == 1 else f"{text} ({tidy(code)})" for code, text in labels.items()}
