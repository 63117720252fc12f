"""Coefficients and residuals."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import stdtrit

from regselect.design import Design
from regselect.display.plots.canvas import BLUE, GREY, Canvas, shortened

_MOST_POINTS = 20_000


def coefficients(result: Any, canvas: Canvas) -> Axes:
    """The best model's coefficients, with the usual intervals."""
    best = result.best
    margin = stdtrit(result.n_obs - best.n_coefs, 0.975) * best.std_errors
    bounds = pd.concat([best.coef - margin, best.coef + margin], axis=1)
    return _intervals(canvas, best.scoring.design, best.coef, bounds, "95% intervals, conditional on the model")


def pooled_coefficients(result: Any, canvas: Canvas) -> Axes:
    """Coefficients with intervals that allow for the choice of model."""
    bounds = result.intervals(0.95)[["lower", "upper"]]
    return _intervals(canvas, result.scoring.design, result.coef, bounds, "95% intervals, allowing for selection")


def residuals(result: Any, canvas: Canvas) -> Axes:
    """The best model's residuals against its fitted values, for evenly spaced rows if there are very many."""
    design, fit = result.best.scoring.design, result.best.fit
    stride, points = -(-design.n_obs // _MOST_POINTS), []
    for rows in design.rows():
        fitted = fit.predict(rows.x[::stride])
        scale = 1.0 if rows.weights is None else np.sqrt(rows.weights[::stride])
        points.append([fitted, (rows.y[::stride] - fitted) * scale])
    title = "Residuals of the best model" + (f" (one row in {stride:,})" if stride > 1 else "")
    ylabel = "Residual" if rows.weights is None else "Weighted residual"
    ax = canvas.axes(title, f"Fitted {shortened([design.response])[0]}", ylabel)
    x, y = np.hstack(points)
    many = len(x) > 2000
    ax.scatter(x, y, s=5 if many else 14, color=BLUE, alpha=0.35 if many else 0.8, linewidths=0, rasterized=many)
    ax.axhline(0, color=GREY, linewidth=0.8)
    return ax


def _intervals(canvas: Canvas, design: Design, coef: pd.Series, bounds: pd.DataFrame, title: str) -> Axes:
    """Scaled by each column's spread, so that any units share one axis. The raw coefficients are at the right."""
    r = design.triangle.r
    spread = pd.Series(np.linalg.norm(r[1:, 1:-1], axis=0) / abs(r[0, 0]), index=design.column_names)
    coef = coef[coef.index.isin(spread.index)]
    scale = spread[coef.index].to_numpy()
    middle, (low, high) = coef.to_numpy() * scale, bounds.loc[coef.index].to_numpy().T * scale
    ax, shown = canvas.rows(list(coef.index), abs(middle), title, "Coefficient × standard deviation of its column")
    rows = range(len(shown))
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.hlines(rows, low[shown], high[shown], color=BLUE, linewidth=1.5)
    ax.plot(middle[shown], rows, "o", color=BLUE, markersize=4)
    ax.grid(axis="y", color="#EEEEEE")
    right = ax.secondary_yaxis("right")
    font = min((label.get_fontsize() for label in ax.get_yticklabels()), default=9)
    right.set_ticks(rows, [f"{value:.3g}" for value in coef.iloc[shown]], fontsize=font)
    right.set_ylabel("Coefficient", fontsize=9)
    right.tick_params(length=0)
    right.spines[:].set_visible(False)
    return ax
