"""The look that all plots share, and room for many long names."""

import textwrap
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle
from os.path import commonprefix
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from rich.cells import cell_len

from regselect.display.cells import plain
from regselect.errors import RegselectError

# Okabe and Ito's colours, which colour-blind readers can tell apart. Lines also differ in marker or dash.
BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#777777"
_COLOURS = (BLUE, VERMILION, "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000")

_CJK_FONTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")

_WIDTH, _HEIGHT, _ROW_HEIGHT = 6.8, 4.0, 0.2  # inches
_MOST_ROWS = 120
_SMALLEST_FONT = 7.0  # points


def _pyplot_figure(**options: Any) -> Figure:
    from matplotlib import pyplot

    return pyplot.figure(**options)


@dataclass(frozen=True)
class Canvas:
    """The user's axes, or a way to make new ones once a plot knows how tall it must be."""

    given: Axes | None = None
    new_figure: Callable[..., Figure] = _pyplot_figure

    def __post_init__(self) -> None:
        if not isinstance(self.given, Axes | None):
            raise RegselectError(f"ax must be one matplotlib Axes, not of type {type(self.given).__name__}.")

    def axes(self, title: str, xlabel: str, ylabel: str = "", height: float = _HEIGHT) -> Axes:
        """Labelled axes."""
        ax = self.given or self.new_figure(figsize=(_WIDTH, height), layout="constrained").subplots()
        ax.set_title(_wrapped(title, ax, 11), loc="left", fontsize=11, **_literal())
        ax.set_xlabel(_wrapped(xlabel, ax, 10), **_literal())
        ax.set_ylabel(plain(ylabel), **_literal())
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_axisbelow(True)
        return ax

    def rows(self, names: Sequence[str], priority: Any, title: str, xlabel: str) -> tuple[Axes, np.ndarray]:
        """Axes with a row for each name, top down, and which are shown: those of most priority, if not all fit."""
        room = _MOST_ROWS if self.given is None else max(int(_points(self.given, 1) / (1.15 * _SMALLEST_FONT)), 1)
        shown = np.sort(np.argsort(-np.asarray(priority, dtype=float), kind="stable")[:room])
        if len(shown) < len(names):
            title += f" ({len(shown)} of {len(names):,})"
        ax = self.axes(title, xlabel, height=max(1.3 + _ROW_HEIGHT * len(shown), 2.4))
        font = float(np.clip(_points(ax, 1) / max(len(shown), 1) / 1.15, _SMALLEST_FONT, 9))
        labels = shortened([names[row] for row in shown], int(np.clip(_points(ax, 0) / font * 0.9, 16, 40)))
        ax.set_yticks(range(len(shown)), labels, fontsize=font, **_literal())
        ax.set_ylim(max(len(shown), 1) - 0.5, -0.5)
        ax.tick_params(axis="y", length=0)
        ax.tick_params(axis="x", labeltop=len(shown) > 40)
        return ax, shown


def shortened(names: Sequence[str], most: int = 40) -> list[str]:
    """Names without their middles. Any that would then look alike start near where they differ."""
    names, groups = [plain(name) for name in names], defaultdict(set)
    for name in names:
        groups[_without_middle(name, most)].add(name)
    labels: dict[str, str] = {}
    for label, group in groups.items():
        alike = sorted(group)
        start = len(commonprefix(alike)) - most // 8  # noqa: RUF071 (these are not paths)
        apart = shortened([f"…{name[start:]}" for name in alike], most) if len(alike) > 1 else [label]
        labels.update(zip(alike, apart, strict=True))
    return [labels[name] for name in names]


def _without_middle(name: str, most: int) -> str:
    """At most this wide, where a Chinese or Japanese character counts twice."""
    if cell_len(name) <= most:
        return name
    head, tail = name[: most // 2], name[most // 2 + 1 - most :]
    while cell_len(head) + cell_len(tail) >= most:
        head, tail = (head[:-1], tail) if cell_len(head) > cell_len(tail) else (head, tail[1:])
    return f"{head}…{tail}"


def line_styles() -> Any:
    """Styles for any number of lines."""
    looks = zip(cycle(_COLOURS), cycle("os^Dv"), cycle(["-"] * len(_COLOURS) + ["--"] * len(_COLOURS)))
    return ({"color": colour, "marker": marker, "linestyle": dash, "markersize": 4} for colour, marker, dash in looks)


def legend(ax: Axes) -> None:
    """A legend beside the lines, so that it hides none."""
    for text in ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), fontsize=9).get_texts():
        text.set(**_literal())


def _literal() -> dict[str, Any]:
    """For text that holds a user's names: it is no mathematics, and may need a font with more scripts."""
    installed = sorted({font.name for font in fontManager.ttflist}.intersection(_CJK_FONTS))
    return {"parse_math": False, "usetex": False, "fontfamily": [*rcParams["font.family"], *installed]}


def _wrapped(text: str, ax: Axes, font: float) -> str:
    """Matplotlib's own wrapping reads dollar signs as mathematics, whatever it is told."""
    return textwrap.fill(plain(text), max(int(_points(ax, 0) / font / 0.55), 20))


def _points(ax: Axes, axis: int) -> float:
    return ax.bbox.size[axis] * 72 / ax.figure.dpi
