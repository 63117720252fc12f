"""An outline as a Word document."""

from io import BytesIO
from typing import Any

from regselect.display.cells import Column, columns, panels, plain
from regselect.errors import require
from regselect.results.base import Outline

_LINE_WIDTH = 84  # the characters of a table that fit across a page
_POINT = 12_700  # in Word's unit of length
_CENTRED = 1


def render(outline: Outline) -> bytes:
    """The bytes of a .docx file."""
    document = require("docx", extra="word").Document()
    document.core_properties.author = document.core_properties.comments = ""
    style = document.styles["Normal"]
    style.font.size, style.paragraph_format.space_after = 9 * _POINT, 0
    for block in filter(None, outline):
        if isinstance(block, str):
            document.add_paragraph(plain(block))
            continue
        for panel in panels(columns(block), _LINE_WIDTH):
            _add_table(document, panel)
            document.add_paragraph()
    file = BytesIO()
    document.save(file)
    return file.getvalue()


def _add_table(document: Any, shown: list[Column]) -> None:
    table = document.add_table(rows=0, cols=len(shown), style="Light Shading")
    table.columns[0].width = 130 * _POINT
    for column in list(table.columns)[1:]:
        column.width = min(90, 300 // (len(shown) - 1)) * _POINT
    for row in zip(*([column.heading, *column.cells] for column in shown), strict=True):
        for cell, text, column in zip(table.add_row().cells, row, shown, strict=True):
            cell.text = text
            cell.paragraphs[0].alignment = _CENTRED if column.numeric else None
