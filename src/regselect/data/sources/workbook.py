"""A sheet of an Excel or OpenDocument workbook."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from regselect.data.options import ReadOptions
from regselect.data.sources.base import File, Piece, check_width
from regselect.data.sources.grid import GridSource, header_names
from regselect.errors import RegselectError, unknown

_SAMPLE_ROWS = 200


class WorkbookSource(GridSource):
    """Reads the named sheet, or else the only visible one that holds anything, or else asks."""

    def __init__(self, file: File, options: ReadOptions) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        super().__init__(options)
        with file.reading(CalamineError) as path, path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
            sheet = _choose_sheet(book, options.sheet, file.name)
            check_width(sheet.width)
            rows, first_row = sheet.to_python(), 1 + (sheet.start or (0, 0))[0]
        self._chosen = [f"Read sheet {sheet.name!r}."] * (len(book.sheet_names) > 1)
        at = self._find_header(rows[:_SAMPLE_ROWS], f"Sheet {sheet.name!r}")
        names = header_names(rows[at])
        self.names = names + [""] * (len(rows[at]) - len(names))
        cells = np.array(rows, dtype=object)[at + 1 :]
        cells[cells == ""] = np.nan
        frame = pd.DataFrame(cells, range(first_row + at + 1, first_row + len(rows)), dtype=object)
        self._piece = Piece(self._data_rows(frame, self._skipped).infer_objects(), "spreadsheet row")

    @property
    def notes(self) -> list[str]:
        return self._chosen + super().notes

    def read(self, positions: Sequence[int], as_text: Collection[int] = ()) -> Iterator[Piece]:
        yield self._piece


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
        raise RegselectError(f"{file_name} has tables on several sheets: {listed}. Choose one with --sheet.")
    return tables[0]
