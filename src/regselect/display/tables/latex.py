"""An outline as a fragment of LaTeX, which needs the package booktabs, and longtable if it is long."""

import re
import textwrap

import pandas as pd

from regselect.display.cells import ShownColumn, columns, panels, plain
from regselect.results.base import Outline

_ESCAPES = {char: f"\\{char}" for char in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",  # at the start of a row, this and the star would belong to the line break before
    "*": "{*}",
    "-": "-{}",  # two would join as a dash
    "²": r"\textsuperscript{2}",
}
_LINE_WIDTH = 70  # the characters of a table that fit across a page of the class article
_PAGE_ROWS = 44
_WIDEST_NAME = 24


def render(outline: Outline) -> str:
    """Each table is a paragraph of its own, for `\\input` in a document or a float."""
    paragraphs = []
    for block in filter(None, outline):
        if isinstance(block, str):
            paragraphs.append(f"\\noindent{{\\footnotesize {_escape(block)}\\par}}\n")
        else:
            paragraphs += [f"{_table(panel)}\\smallskip\n" for panel in panels(columns(block), _LINE_WIDTH)]
    return "\n".join(paragraphs)


def _table(shown: list[ShownColumn]) -> str:
    names, *models = shown
    wrapped = [r"\newline ".join(map(_escape, textwrap.wrap(name, _WIDEST_NAME))) for name in names.cells]
    rows = zip(wrapped, *(map(_escape, column.cells) for column in models), strict=True)
    frame = pd.DataFrame(rows, columns=[_escape(column.heading) for column in shown])
    first = "p{13em}" if max(map(len, names.cells)) > _WIDEST_NAME else "l"
    long = len(frame) > _PAGE_ROWS
    table = frame.to_latex(index=False, column_format=first + "c" * len(models), longtable=long)
    return table if long else f"\\noindent\n{table}"


def _escape(text: str) -> str:
    if re.fullmatch(r"-\d[\d.,e+-]*", text):
        return f"$-${text[1:]}"
    return plain(text).translate(str.maketrans(_ESCAPES))
