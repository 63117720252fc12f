import pandas as pd
import pytest

from regselect.data import ReadOptions, Reinterpreted, open_table, sort_levels
from regselect.data.sources import parquet
from regselect.data.sources.text import delimited


def _read(data, columns=None, schema=None, implied=(), labels=(), **options):
    """All chunks as one frame, as a consumer gathers them. The table's notes are in `attrs`."""
    table = open_table(data, ReadOptions(**options), schema=schema)
    while True:
        try:
            chunks = [x.to_frame() for x in table.chunks(columns or table.columns, implied=implied, labels=labels)]
        except Reinterpreted:
            continue
        break
    frame = pd.concat(chunks)
    if len(chunks) > 1:
        for name in chunks[0].select_dtypes("category"):
            frame[name] = pd.Categorical(frame[name].astype(object), sort_levels(frame[name].dropna().unique()))
    frame.attrs = {"notes": " ".join(table.notes), "n_chunks": len(chunks)}
    return frame


@pytest.fixture
def read():
    return _read


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(params=["dta", "sav"])
def write_labelled(request, tmp_path):
    readstat = pytest.importorskip("pyreadstat")

    def write(frame, labels, **more):
        path = tmp_path / f"data.{request.param}"
        getattr(readstat, f"write_{request.param}")(frame, path, variable_value_labels=labels, **more)
        return path

    return write


@pytest.fixture
def write_sheet(tmp_path):
    def write_sheet(rows, first_format="General"):
        book = pytest.importorskip("openpyxl").Workbook()
        for row in rows:
            book.active.append(row)
        for cell in book.active["A"]:
            cell.number_format = first_format
        book.save(path := tmp_path / "book.xlsx")
        return path

    return write_sheet


@pytest.fixture
def read_text(write):
    return lambda text, columns=None, **options: _read(write(text), columns, **options)


@pytest.fixture
def read_column(read_text):
    """Cells as the column x of a text file, read back as a Series."""

    def read_column(cells, name="x", sep=",", **options):
        lines = [f"row{sep}{name}", *(f'{row}{sep}"{cell}"' for row, cell in enumerate(cells))]
        frame = read_text("\n".join(lines), **options)
        return frame[name]

    return read_column


@pytest.fixture
def small_chunks(monkeypatch):
    """Files come in chunks of a few rows, with only their first few sampled."""
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 120)
    monkeypatch.setattr(delimited, "MIN_BLOCK_LINES", 1)
    monkeypatch.setattr(delimited, "SAMPLE_LINES", 20)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 30)
