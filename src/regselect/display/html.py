"""An outline as an HTML fragment, for a notebook or the report."""

from html import escape

from rich.cells import cell_len

from regselect.display.cells import ShownColumn, columns, panels, plain
from regselect.results.base import FormulaText, Grid, Outline

_NUMBERS = "text-align:right;white-space:nowrap"
_WORDS = "text-align:left"
_PROSE = "text-align:left;min-width:min(12em,30vw);overflow-wrap:anywhere"
_PAGE_WIDTH = 96  # the characters of a table that fit across A4 or Letter paper


def render(outline: Outline) -> str:
    """The classes keep a notebook from reading dollar signs in names as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_block, filter(None, outline)))}</div>'


def _block(block: str | Grid) -> str:
    if isinstance(block, FormulaText):
        return f'<p class="formula"><code>{escape(plain(block))}</code></p>'
    return f"<p>{escape(plain(block))}</p>" if isinstance(block, str) else _grid(block)


def _grid(grid: Grid) -> str:
    title = f'<p class="caption"><b>{escape(plain(grid.title))}</b></p>' if grid.title else ""
    return title + "".join(map(_table, panels(columns(grid), _PAGE_WIDTH)))


def _cell(text: str) -> str:
    """Spaces that pad a number become a margin of as many digits' width."""
    padding = len(text) - len(text.rstrip(" "))
    return f'<span style="margin-right:{padding}ch">{escape(text.rstrip(" "))}</span>' if padding else escape(text)


def _table(shown: list[ShownColumn]) -> str:
    styles = [
        _NUMBERS if numeric else _PROSE if max(map(cell_len, [heading, *cells])) > 24 else _WORDS
        for heading, cells, numeric in shown
    ]

    def row(tag: str, cells: tuple[str, ...]) -> str:
        pairs = zip(styles, cells, strict=True)
        return "<tr>" + "".join(f'<{tag} style="{style}">{_cell(cell)}</{tag}>' for style, cell in pairs) + "</tr>"

    head, *body = zip(*([heading, *cells] for heading, cells, _ in shown), strict=True)
    table = f"<thead>{row('th', head)}</thead><tbody>{''.join(row('td', cells) for cells in body)}</tbody>"
    return f'<div style="overflow-x:auto;margin-bottom:1em"><table>{table}</table></div>'
