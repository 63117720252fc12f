"""One self-contained HTML page for a result."""

import warnings
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from regselect import files
from regselect.display import html, plots
from regselect.display.cells import plain
from regselect.display.plots.canvas import Canvas
from regselect.errors import RegselectError
from regselect.results.base import Grid, Outline, Result


def write(result: Result, path: Any) -> Path:
    """Write the page, whole or not at all."""
    sources = [result.call.source] if result.call and result.call.source else []
    return files.write(files.output_path(path, ".html", sources), page(result), ".html")


def page(result: Result) -> str:
    """The text of the page."""
    call = result.call
    templates = Environment(loader=PackageLoader("regselect.display", ""), autoescape=True, undefined=StrictUndefined)
    opening, sections = result.sections()
    return templates.get_template("report.html").render(
        title=plain(" ".join(map(str, opening[:2])))[:200],
        answer=_markup(opening),
        sections={title: _markup(outline, title) for title, outline in sections.items() if any(outline)},
        figures=list(_figures(result)),
        call=call and f"rs.{call.function}(\n" + "".join(f"    {plain(each)},\n" for each in call.arguments) + ")",
        version=version("regselect"),
    )


def _markup(outline: Outline, heading: str = "") -> Markup:
    """A table does not repeat the heading above it."""
    outline = [replace(b, title="") if isinstance(b, Grid) and b.title == heading else b for b in outline]
    return Markup(html.render(outline))  # which has escaped it


def _figures(result: Any) -> Iterator[dict[str, str]]:
    """Every plot that applies, as SVG whose text the browser sets, in any script that it has a font for."""
    for plot in plots.for_report(result):
        image = BytesIO()
        with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            try:
                ax = plot.draw(result, Canvas(new_figure=Figure))
            except RegselectError as error:
                yield {"missing": plain(error)}
                continue
            ax.figure.savefig(image, format="svg", dpi=150, metadata={"Date": None})  # type: ignore[union-attr]
        yield {"title": ax.get_title("left"), "caption": plot.caption, "svg": b64encode(image.getvalue()).decode()}
