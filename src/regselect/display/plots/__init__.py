"""Plots of results. Each draws on the axes that it is given, or on a new figure, and returns the axes."""

from collections.abc import Callable
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from regselect.display.plots import criteria, fit, terms
from regselect.display.plots.canvas import Canvas
from regselect.errors import RegselectError, unknown
from regselect.results.model import Model, estimates_of
from regselect.results.scored import model_of


class Plot(NamedTuple):
    """A kind of plot."""

    draw: Callable[[Any, Canvas], Axes]
    caption: str  # how to read it, for the report


_PER_SPREAD = "Each is multiplied by the standard deviation of its column, so that their sizes can be compared."
_OF_MODEL = {
    "coefficients": Plot(fit.coefficients, f"The coefficients, with their usual 95% intervals. {_PER_SPREAD}"),
    "residuals": Plot(
        fit.residuals,
        "A model that suits the data leaves an even band around zero. A curve suggests a missing term, and a funnel "
        "suggests that the variance is not as assumed.",
    ),
    "calibration": Plot(
        fit.calibration,
        "The rows are grouped by their predictions. A model that suits the data has each group's observed mean near "
        "the diagonal, within its bar of two standard errors. These are the rows that it was fitted to.",
    ),
}
_OF_MODELS = {
    "terms": Plot(terms.membership, "Each column is a model. Terms that fill their row are in all of them."),
    "scores": Plot(
        criteria.scores,
        "Each line touches zero at the size that its criterion prefers. Where a line is flat, it hardly tells the "
        "sizes apart.",
    ),
    **_OF_MODEL,
}
_OF_LEAST_SQUARES = {
    "cp": Plot(criteria.mallows, "A model that lacks no important term lies near or under the line Cp = k."),
    "levels": Plot(
        criteria.levels,
        "Each criterion keeps a term much as a t test would. This is the level of that test, for independent errors.",
    ),
}
_OF_WEIGHTS = {
    "inclusion": Plot(terms.inclusion, "The data clearly call for a term near 1, and leave one near 0.5 open."),
    "coefficients": Plot(fit.pooled_coefficients, f"The coefficients, with 95% intervals. {_PER_SPREAD}"),
}


def kinds(result: Any) -> dict[str, Plot]:
    """The plots of a result, the default first."""
    if isinstance(result, Model):
        return _OF_MODEL
    if hasattr(result, "inclusion"):
        return _OF_WEIGHTS
    if hasattr(result, "winners"):
        return _OF_MODELS | (_OF_LEAST_SQUARES if "cp" in result.scoring.family.criteria else {})
    return {}


def for_report(result: Any) -> list[Plot]:
    """The plots that bear on what was asked: the family's own check of fit, and those of the criteria in use."""
    plots = kinds(result)
    unwanted = {"residuals", "calibration"}
    if unwanted <= plots.keys():
        unwanted.remove(estimates_of(model_of(result)).family.check_plot)
    if "cp" in plots and "cp" not in result.scoring.criteria:
        unwanted.add("cp")
    if "levels" in plots and len(result.scoring.criteria) == 1:
        unwanted.add("levels")
    return [plot for name, plot in plots.items() if name not in unwanted]


def draw(result: Any, kind: str | Axes | None, ax: Axes | None) -> Axes:
    """Draw one kind of plot."""
    if isinstance(kind, Axes) and ax is None:
        kind, ax = None, kind
    plots = kinds(result)
    if not plots:
        raise RegselectError(f"A {type(result).__name__} has no plot. Its table() has the numbers.")
    if kind is not None and not (isinstance(kind, str) and kind in plots):
        raise unknown("plot", kind, plots)
    return plots[kind or next(iter(plots))].draw(result, Canvas(ax))
