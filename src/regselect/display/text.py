"""An outline as plain text that fits the terminal, and its encoding."""

import shutil
import sys
import unicodedata
from io import StringIO

from rich.box import Box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from regselect.display.cells import ShownColumn, columns, panels, plain
from regselect.results.base import FormulaText, Outline

_RULE_UNDER_HEADINGS = Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


def render(outline: Outline, encoding: str | None = None) -> str:
    """Paragraphs are wrapped, and a blank line sets each table apart. No number is ever cut.

    The text has only characters of the encoding, which by default is that of standard output.
    """
    encoding = encoding or getattr(sys.stdout, "encoding", None) or "utf-8"
    width = max(shutil.get_terminal_size().columns, 60)
    page = StringIO()
    console = Console(file=page, width=width, color_system=None, force_jupyter=False, legacy_windows=False)
    for block in filter(None, outline):
        if isinstance(block, FormulaText):
            console.print("", Padding.indent(Text(_printable(block, encoding)), 4), "")
            continue
        if isinstance(block, str):
            console.print(Text(_printable(block, encoding)))
            continue
        console.print(Text(f"\n{_printable(block.title, encoding)}" if block.title else ""))
        shown = [
            ShownColumn(_printable(heading, encoding), [_printable(cell, encoding) for cell in cells], numeric)
            for heading, cells, numeric in columns(block)
        ]
        for panel in panels(shown, width):
            console.print(_table(panel), "")
    lines = "\n".join(line.rstrip() for line in page.getvalue().split("\n"))
    return lines.replace("\n\n\n", "\n\n").strip("\n")


def _table(shown: list[ShownColumn]) -> Table:
    table = Table(box=_RULE_UNDER_HEADINGS, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    aligned = []
    for heading, cells, numeric in shown:
        width = max(map(len, [heading, *cells])) if numeric else 0  # rich would strip the padding after a number
        table.add_column(Text(heading.rjust(width)), no_wrap=numeric, overflow="fold")
        aligned.append([Text(cell.rjust(width)) for cell in cells])
    for row in zip(*aligned, strict=True):
        table.add_row(*row)
    return table


def _printable(text: str, encoding: str) -> str:
    """A character that the encoding lacks becomes its plain form, as 2 is of ², or failing that an escape."""
    text = plain(text)
    if text.isascii():
        return text
    simpler = (char if char.encode(encoding, "ignore") else unicodedata.normalize("NFKC", char) for char in text)
    return "".join(simpler).encode(encoding, "backslashreplace").decode(encoding)
