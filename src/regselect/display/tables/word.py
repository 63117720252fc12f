"""An outline as a Word document."""

from io import BytesIO
from typing import Any

from rich.cells import cell_len

from regselect.display.cells import ShownColumn, columns, panels, plain
from regselect.errors import require
from regselect.results.base import Outline

_LINE_WIDTH = 76  # the characters of a table that fit across a page
_POINT = 12_700  # in Word's unit of length
_CHARACTER = 5.6 * _POINT
_WIDEST_NAME = 24
_CENTRED = 1


def render(outline: Outline) -> bytes:
    """The bytes of a .docx file."""
    document = require("docx", extra="word").Document()
    document.core_properties.author = document.core_properties.comments = ""
    style = document.styles["Normal"]
    style.font.name, style.font.size, style.paragraph_format.space_after = "Times New Roman", 10 * _POINT, 0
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


def _add_table(document: Any, shown: list[ShownColumn]) -> None:
    table = document.add_table(rows=0, cols=len(shown), style="Light Shading")
    [look] = table._element.xpath("w:tblPr/w:tblLook")  # keep the style's rules, without its stripes or bold names
    for name, value in {"val": "0620", "firstColumn": "0", "noHBand": "1"}.items():
        look.set(f"{{{look.nsmap['w']}}}{name}", value)
    for place, (heading, cells, numeric) in zip(table.columns, shown, strict=True):
        widest = max(map(cell_len, [heading, *cells]))
        place.width = int(_CHARACTER * (2 + (widest if numeric else min(widest, _WIDEST_NAME))))
    for row in zip(*([column.heading, *column.cells] for column in shown), strict=True):
        for cell, text, column in zip(table.add_row().cells, row, shown, strict=True):
            cell.text = text
            cell.paragraphs[0].alignment = _CENTRED if column.numeric else None
