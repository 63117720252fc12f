"""An outline as an HTML fragment, for a notebook or the report."""

from html import escape

from rich.cells import cell_len

from regselect.display.cells import Column, columns, panels, plain
from regselect.results.base import Grid, Outline

_NUMBERS = "text-align:right;white-space:nowrap"
_WORDS = "text-align:left"
_PROSE = "text-align:left;min-width:min(12em,30vw);overflow-wrap:anywhere"
_PAGE_WIDTH = 96  # the characters of a table that fit across A4 or Letter paper


def render(outline: Outline) -> str:
    """The classes keep a notebook from reading dollar signs in names as mathematics."""
    blocks = (f"<p>{escape(plain(block))}</p>" if isinstance(block, str) else _grid(block) for block in outline)
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def _grid(grid: Grid) -> str:
    title = f'<p class="caption"><b>{escape(plain(grid.title))}</b></p>' if grid.title else ""
    return title + "".join(map(_table, panels(columns(grid), _PAGE_WIDTH)))


def _table(shown: list[Column]) -> str:
    styles = [
        _NUMBERS if numeric else _PROSE if max(map(cell_len, [heading, *cells])) > 24 else _WORDS
        for heading, cells, numeric in shown
    ]

    def row(tag: str, cells: tuple[str, ...]) -> str:
        pairs = zip(styles, cells, strict=True)
        return "<tr>" + "".join(f'<{tag} style="{style}">{escape(cell)}</{tag}>' for style, cell in pairs) + "</tr>"

    head, *body = zip(*([heading, *cells] for heading, cells, _ in shown), strict=True)
    table = f"<thead>{row('th', head)}</thead><tbody>{''.join(row('td', cells) for cells in body)}</tbody>"
    return f'<div style="overflow-x:auto;margin-bottom:1em"><table>{table}</table></div>'
