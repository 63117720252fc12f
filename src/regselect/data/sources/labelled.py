"""Files of Stata, SAS and SPSS, whose numbers may stand for labelled categories."""

import struct
from collections import Counter
from collections.abc import Hashable, Mapping

import pandas as pd

from regselect.data.cells.missing import MissingMarks
from regselect.data.cells.text import tidy
from regselect.data.options import ReadOptions
from regselect.data.sources.base import File, Source
from regselect.data.sources.frames import FrameSource
from regselect.errors import require

Labels = Mapping[Hashable, str]

_READSTAT = {".sav": "read_sav", ".zsav": "read_sav", ".por": "read_por", ".xpt": "read_xport"}


def open_stata(file: File, options: ReadOptions) -> Source:
    with file.reading(struct.error) as path, pd.read_stata(path, iterator=True) as reader:
        frame, sets = reader.read(convert_categoricals=False), reader.value_labels()
        set_names = reader._lbllist  # pandas' own labelling refuses a file in which two codes share a label
    labels = {name: sets.get(set_name, {}) for name, set_name in zip(frame, set_names, strict=True)}
    return _labelled(frame, labels, options)


def open_readstat(file: File, options: ReadOptions) -> Source:
    readstat = require("pyreadstat", extra="readstat")
    with file.reading(readstat.ReadstatError, readstat.PyreadstatError) as path:
        read = getattr(readstat, _READSTAT.get(path.suffix.lower(), "read_sas7bdat"))
        frame, about = read(path, **({"encoding": options.encoding} if options.encoding else {}))
        labels = dict(about.variable_value_labels)
        catalogs = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))  # SAS keeps labels apart
        if path.suffix.lower() in (".sas7bdat", ".xpt") and (
            catalog := next(filter(type(path).exists, catalogs), None)
        ):
            sets = readstat.read_sas7bcat(catalog)[1].value_labels
            labels |= {name: sets.get(set_name, {}) for name, set_name in about.variable_to_label.items()}
    return _labelled(frame, labels, options)


def _labelled(frame: pd.DataFrame, labels: Mapping[str, Labels], options: ReadOptions) -> Source:
    missing = MissingMarks(options.na)
    for name, values in list(frame.items()):
        if pd.api.types.is_string_dtype(values):
            frame[name] = values = values.mask(values == "")  # these formats have no other missing text
        if labels.get(name):
            frame[name] = _apply_labels(values, labels[name], missing)
    return FrameSource(frame.set_axis(range(1, len(frame) + 1)), in_file=True)


def _apply_labels(values: pd.Series, labels: Labels, missing: MissingMarks) -> pd.Series:
    """A factor if every code in use has a label. Otherwise labels among numbers, to be judged as any such column."""
    codes = [code for code in sorted(values.dropna().unique().tolist()) if code not in missing]
    uses = Counter(labels[code] for code in codes if code in labels)
    levels = {
        code: code if code not in labels else labels[code] + f" ({tidy(code)})" * (uses[labels[code]] > 1)
        for code in codes
    }
    named = values.map(levels)
    return named.astype(pd.CategoricalDtype(list(levels.values()))) if uses.total() == len(codes) else named
