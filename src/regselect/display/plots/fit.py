"""One model's coefficients, and how well it fits its rows."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from regselect.display.plots.canvas import BLUE, GREY, Canvas, shortened
from regselect.errors import RegselectError
from regselect.results.descriptions import without_wide_terms
from regselect.results.diagnostics import calibration_groups, working_rows
from regselect.results.model import fresh
from regselect.results.scored import model_of
from regselect.results.scoring import Scoring
from regselect.wording import capitalised, number

_MOST_POINTS = 20_000


def coefficients(result: Any, canvas: Canvas) -> Axes:
    """A model's coefficients, with the usual intervals."""
    model = model_of(result)
    estimates = fresh(model, "The plot of coefficients")
    title = "95% intervals, ignoring the search" if estimates.searched else "95% intervals"
    return _intervals(canvas, estimates.scoring, model.intervals().assign(coef=model.coef), title)


def pooled_coefficients(result: Any, canvas: Canvas) -> Axes:
    """Coefficients with intervals that allow for the choice of model."""
    table = result.intervals(0.95).assign(coef=result.coef)
    return _intervals(canvas, result.scoring, table, "95% intervals, allowing for the search")


def residuals(result: Any, canvas: Canvas) -> Axes:
    """Pearson's residuals against the fitted values, for evenly spaced rows if there are very many."""
    estimates = fresh(model_of(result), "The plot of residuals")
    stride, points, weighted = -(-estimates.n_obs // _MOST_POINTS), [], False
    for _, working in working_rows(estimates):
        fitted, weights = estimates.family.link.mean(working.eta[::stride]), working.weights[::stride]
        points.append([fitted, working.residuals[::stride] * np.sqrt(weights)])
        weighted |= bool((weights != 1).any())
    title = "Residuals" + (f" (one row in {stride:,})" if stride > 1 else "")
    within = estimates.scoring.design.absorbed is not None and estimates.family.least_squares
    xlabel = f"Fitted {_response(estimates.scoring)}" + (", less the absorbed effects" if within else "")
    ax = canvas.axes(title, xlabel, "Weighted residual" if weighted else "Residual")
    x, y = np.hstack(points)
    many = len(x) > 2000
    ax.scatter(x, y, s=5 if many else 14, color=BLUE, alpha=0.35 if many else 0.8, linewidths=0, rasterized=many)
    ax.axhline(0, color=GREY, linewidth=0.8)
    return ax


def calibration(result: Any, canvas: Canvas) -> Axes:
    """The observed mean against the predicted one, in groups of rows with like predictions."""
    estimates = fresh(model_of(result), "The plot of calibration")
    groups = calibration_groups(estimates)
    ax = canvas.axes("Calibration", f"Predicted mean of {_response(estimates.scoring)}", "Observed mean")
    ax.errorbar(groups["predicted"], groups["observed"], 2 * groups["std_error"], fmt="o", color=BLUE, markersize=4)
    ends = [groups["predicted"].min(), groups["predicted"].max()]
    ax.plot(ends, ends, color=GREY, linewidth=0.8, linestyle="--")
    ax.grid(color="#EEEEEE")
    return ax


def _response(scoring: Scoring) -> str:
    return shortened([scoring.design.response])[0]


def _intervals(canvas: Canvas, scoring: Scoring, table: pd.DataFrame, title: str) -> Axes:
    """Scaled by each column's spread, so that any units share one axis. The raw values are at the right."""
    spreads, ratio = scoring.design.column_spreads(), scoring.family.ratio_name
    table, _ = without_wide_terms(table[table.index.isin(spreads.index)].dropna(subset="coef"), scoring.design.encoder)
    if table.empty:
        raise RegselectError("There are no coefficients to plot, beyond the intercept or a factor of very many levels.")
    middle, low, high = table[["coef", "lower", "upper"]].to_numpy().T * spreads[table.index].to_numpy()
    ax, shown = canvas.rows(list(table.index), abs(middle), title, "Coefficient × standard deviation of its column")
    rows = range(len(shown))
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.hlines(rows, low[shown], high[shown], color=BLUE, linewidth=1.5)
    ax.plot(middle[shown], rows, "o", color=BLUE, markersize=4)
    ax.grid(axis="y", color="#EEEEEE")
    right = ax.secondary_yaxis("right")
    values = table["coef"].iloc[shown]
    with np.errstate(over="ignore"):
        labels = [number(value) for value in (np.exp(values) if ratio else values)]
    right.set_ticks(rows, labels, fontsize=ax.get_yticklabels()[0].get_fontsize())
    right.set_ylabel(capitalised(ratio or "coefficient"), fontsize=9)
    right.tick_params(length=0)
    right.spines[:].set_visible(False)
    return ax
