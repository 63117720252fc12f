"""A sheet of an Excel or OpenDocument workbook."""

import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from regselect.data.sources.base import File, RawBatch, Settings, Storage, check_width
from regselect.data.sources.grid import GridSource, header_names
from regselect.errors import RegselectError, option, unknown

Span = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, each as a row and a column from 0

_SAMPLE_ROWS = 200
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class WorkbookSource(GridSource):
    """Reads the named sheet, or else the only visible one that holds anything, or else asks."""

    def __init__(self, file: File, settings: Settings) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        super().__init__(settings)
        with file.reading(CalamineError, ElementTree.ParseError) as path, path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
            sheet = _choose_sheet(book, settings.options.sheet, file.name)
            check_width(sheet.width)
            self.storage = Storage(typed=False, percent=1.0 if _may_show_percent(path) else None)
            cells, (top, left) = _cells(sheet), sheet.start or (0, 0)
            for (row, column), (last_row, _) in _merged_cells(book, sheet.name, path):
                if 0 <= row - top < len(cells) and 0 <= column - left < sheet.width:
                    cells[row - top : last_row - top + 1, column - left] = cells[row - top, column - left]
        self._chosen = [f"Read sheet {sheet.name!r}."] if len(book.sheet_names) > 1 else []
        lines = range(top + 1, top + 1 + len(cells))
        first = max((settings.options.header or 0) - lines.start, 0)
        sample = dict(zip(lines[first:], cells[first : first + _SAMPLE_ROWS].tolist(), strict=False))
        self.first_line = (line := self._choose_header(sample, f"Sheet {sheet.name!r}")) + 1
        names = header_names(sample[line])
        self.names = names + [""] * (sheet.width - len(names))
        cells[cells == ""] = np.nan
        frame = pd.DataFrame(cells, lines, dtype=object)
        frame = pd.concat([frame.loc[max(x.start, line + 1) : min(x.stop, lines.stop) - 1] for x in self._ranges])
        self._batch = RawBatch(self._data_rows(frame, self._skipped).infer_objects(), "spreadsheet row")

    @property
    def notes(self) -> list[str]:
        return self._chosen + super().notes

    def read(self, positions: Sequence[int], as_text: Collection[int] = ()) -> Iterator[RawBatch]:
        yield self._batch


def _cells(sheet: Any) -> np.ndarray:
    """The cells, with an error such as #DIV/0! as its text."""
    from python_calamine import CellError

    cells = np.array(sheet.to_python(preserve_errors=True), dtype=object)
    if CellError in set(map(type, cells.flat)):
        return np.frompyfunc(lambda cell: cell.value if isinstance(cell, CellError) else cell, 1, 1)(cells)
    return cells


def _may_show_percent(path: Path) -> bool:
    """Whether a cell that holds 0.12 may show as 12%. calamine gives no formats, but the styles of an .xlsx tell."""
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
        return bool(re.search(rb'numFmtId="(9|10)"|formatCode="[^"]*%', archive.read("xl/styles.xml")))
    return True


def _merged_cells(book: Any, name: str, path: Path) -> list[Span]:
    """calamine parses a sheet again to find them, so that is spared where the XML has none."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if "content.xml" in archive.namelist():
                return list(_merged_in_ods(archive.read("content.xml"), name))
            sheets = (part for part in archive.namelist() if "worksheets/" in part)
            if not any(part.endswith(".bin") or b"mergeCell" in archive.read(part) for part in sheets):
                return []
    return book.get_sheet_by_name(name, load_merged_cells=True).merged_cell_ranges


def _merged_in_ods(content: bytes, name: str) -> Iterator[Span]:
    """calamine does not read them from this format."""
    tables = ElementTree.fromstring(content).iter(f"{_ODS}table") if b"number-rows-spanned" in content else ()
    top = 0
    for row in (row for x in tables if x.get(f"{_ODS}name") == name for row in x.iter(f"{_ODS}table-row")):
        left = 0
        for cell in row:
            if height := cell.get(f"{_ODS}number-rows-spanned"):
                yield (top, left), (top + int(height) - 1, left)
            left += int(cell.get(f"{_ODS}number-columns-repeated", 1))
        top += int(row.get(f"{_ODS}number-rows-repeated", 1))


def _choose_sheet(book: Any, wanted: str | int | None, file_name: str) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    if wanted is not None:
        names = {str(number): name for number, name in enumerate(book.sheet_names, 1)}
        names |= {name.casefold(): name for name in book.sheet_names}
        if str(wanted).casefold() not in names:
            raise unknown("sheet", wanted, book.sheet_names)
        return book.get_sheet_by_name(names[str(wanted).casefold()], load_merged_cells=False)
    sheets = [
        book.get_sheet_by_name(about.name, load_merged_cells=False)
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    tables = [sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1] or [s for s in sheets if s.height]
    if not tables:
        raise RegselectError(f"{file_name} is empty.")
    if len(tables) > 1:
        listed = ", ".join(repr(sheet.name) for sheet in tables)
        raise RegselectError(f"{file_name} has tables on several sheets: {listed}. Choose one with {option('sheet')}.")
    return tables[0]
