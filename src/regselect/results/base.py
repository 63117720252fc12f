"""What every result shares. A result says what to show, as an outline; the display layer decides how."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from itertools import takewhile
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Grid:
    """A table in an outline. Its index is shown if it has a name, and NaN is shown as a dash."""

    frame: pd.DataFrame
    title: str = ""
    formats: Mapping[str, str] = field(default_factory=dict)  # a format spec by column, where the default will not do
    ranked: tuple[str, ...] = ()  # columns that get as many decimals as it takes to tell the scores in the first apart
    alike: tuple[str, ...] = ()  # columns that are rounded alike in each row, to as fine a place as its `STD_ERROR`


class FormulaText(str):
    """A paragraph that is a formula. It is set apart, so that it is easy to find and to copy."""


Outline = list[str | Grid]  # paragraphs and tables, all in plain text; an empty paragraph is left out
STD_ERROR = "std. error"  # the heading


@dataclass(frozen=True)
class RecordedCall:
    """How a result was asked for, so that a report can say how to repeat it."""

    function: str
    arguments: tuple[str, ...]  # as Python source, with a placeholder for data in memory
    source: Path | None = None  # the file or folder that was read


class Displayed(ABC):
    """Prints as text and in a notebook. Declare a dataclass with `repr=False` to inherit that."""

    @abstractmethod
    def outline(self) -> Outline:
        """The paragraphs and tables that are printed."""

    def __repr__(self) -> str:
        return _display("text").render(self.outline())

    def _repr_html_(self) -> str:
        return _display("html").render(self.outline())


class Printout(str):
    """Text that shows as itself at a prompt, and as tables in a notebook."""

    outline: Outline

    @classmethod
    def of(cls, outline: Outline) -> "Printout":
        text = cls(_display("text").render(outline))
        text.outline = outline
        return text

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return _display("html").render(self.outline)


@dataclass(frozen=True, eq=False, repr=False)
class Result(Displayed):
    """The answer of a public function."""

    call: RecordedCall | None = field(default=None, kw_only=True)

    @abstractmethod
    def table(self) -> pd.DataFrame:
        """The main table, at full precision."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""

    def sections(self) -> tuple[Outline, dict[str, Outline]]:
        """For the report: the opening lines, which give the answer, and the rest by heading."""
        blocks = self.outline()
        opening = list(takewhile(lambda block: isinstance(block, str), blocks))
        return opening, {"Results": blocks[len(opening) :]}

    def plot(self, kind: "str | Axes | None" = None, ax: "Axes | None" = None) -> "Axes":
        """Draw on `ax`, or on a new figure.

        Parameters
        ----------
        kind : str, optional
            For a selection or comparison: `"terms"`, `"scores"`, `"cp"`, `"levels"`, and those of its best model.
            For a model: `"coefficients"`, `"residuals"` or `"calibration"`. For an average or bootstrap:
            `"inclusion"` or `"coefficients"`. The default is the first that applies.
        ax : matplotlib.axes.Axes, optional
            It may also come first, for the default kind.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return _display("plots").draw(self, kind, ax)

    def report(self, path: str | PathLike[str]) -> Path:
        """Write one self-contained HTML page, and return its path."""
        return _display("report").write(self, path)


def _display(module: str) -> ModuleType:
    """The one import that runs against the layers. It is late, so nothing pays for a display that it does not use."""
    return import_module(f"regselect.display.{module}")
