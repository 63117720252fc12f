"""How the criteria behave."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from regselect.display.plots.canvas import BLUE, GREY, VERMILION, Canvas, legend, line_styles
from regselect.errors import RegselectError, option
from regselect.results.descriptions.gaps import gaps_in_aic_units
from regselect.theory import RULES, critical_value

_USUAL = ("sawa", "aic", "aicc", "schwarz", "cp", "theil")


def scores(result: Any, canvas: Canvas) -> Axes:
    """Each criterion's least score at each size, on one scale."""
    models, complete = result.survey
    usual = [name for name in _USUAL if name in result.scoring.family.criteria]
    curves = {}
    for name in result.winners if len(result.winners) > 1 else dict.fromkeys([*result.winners, *usual]):
        scores = pd.Series([model.score(name) for model in models], [model.size for model in models]).dropna()
        if len(least := scores.groupby(level=0).min()):
            gaps = gaps_in_aic_units(result.scoring, name, least.to_numpy(), least.min())
            curves[name] = least - least.min() if np.isnan(gaps).all() else pd.Series(gaps, least.index)
    if not curves:
        raise RegselectError("There are no scores to plot: none of these models has one.")
    title = "Scores of the best fit of each size" if complete else "Best score at each size, among the models at hand"
    ax = canvas.axes(title, "Size (coefficients beyond the intercept and kept terms)", "Gap, in points of AIC")
    for (name, curve), style in zip(curves.items(), line_styles(), strict=False):
        ax.plot(curve.index, curve, label=name, linewidth=1.2, clip_on=False, **style)
    _finish_by_size(ax, linear_up_to=10)
    ax.set_ylim(bottom=0)
    return ax


def mallows(result: Any, canvas: Canvas) -> Axes:
    """Cp against k. A model with little bias lies near or under the line Cp = k."""
    k, cp = np.array([(model.n_coefs, model.score("cp")) for model in result.survey[0]]).T
    if np.isnan(cp).all():
        raise RegselectError(
            f"Cp is undefined, as the full model leaves no variance estimate. Give one with {option('variance')}."
        )
    ax = canvas.axes("Mallows' Cp", "Coefficients, k", "Cp")
    line = np.linspace(k.min() - 0.3, k.max() + 0.3, 100)
    ax.plot(line, line, color=GREY, linewidth=0.8, linestyle="--", label="Cp = k")
    ax.scatter(k, cp, s=20, color=BLUE, label="models")
    ax.scatter(result.best.n_coefs, result.best.score("cp"), s=55, color=VERMILION, marker="D", label="best")
    _finish_by_size(ax, linear_up_to=10 * math.ceil((k.max() + 1) / 10))
    return ax


def levels(result: Any, canvas: Canvas) -> Axes:
    """The level at which each criterion would test the full model's last coefficient, against the number of rows."""
    scoring = result.scoring
    names = [name for name in dict.fromkeys([*result.winners, *_USUAL]) if name in RULES]
    variance = "ml" if scoring.variance == "ml" else "unbiased"
    ax = _levels(canvas, names, max(scoring.sample.full_rank - 1, 0), 1, variance, 3 * result.n_obs)
    ax.axvline(result.n_obs, color=GREY, linewidth=0.8, linestyle=":", label="these data")
    legend(ax)
    return ax


def plot_levels(
    criteria: str | Sequence[str] = _USUAL, *, p: int, q: int = 1, variance: str = "unbiased", ax: Axes | None = None
) -> Axes:
    """Plot the significance level that each rule implies against the number of rows.

    Parameters
    ----------
    criteria : str or list of str
        Any rules that `critical_value` takes.
    p, q, variance
        As for `critical_value`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax = _levels(Canvas(ax), [criteria] if isinstance(criteria, str) else criteria, p, q, variance, 0)
    legend(ax)
    return ax


def _levels(canvas: Canvas, names: Sequence[str], p: int, q: int, variance: str, reach: int) -> Axes:
    rows = np.unique(np.geomspace(p + q + 3, max(1000, 20 * (p + q), reach), 40).round().astype(int))
    curves = {name: [critical_value(name, n=n, p=p, q=q, variance=variance).level for n in rows] for name in names}
    ax = canvas.axes(f"Implied significance level, from {p} to {p + q} coefficients", "Rows, n", "Level")
    for (name, curve), style in zip(curves.items(), line_styles(), strict=False):
        ax.plot(rows, curve, label=name, linewidth=1.2, markevery=5, **style)
    ax.set(xscale="log", ylim=(0, None))
    ax.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter())
    ax.grid(color="#EEEEEE")
    return ax


def _finish_by_size(ax: Axes, linear_up_to: float) -> None:
    """Poor models would flatten the good ones, so a tall axis turns logarithmic."""
    if ax.dataLim.ymax > 3 * linear_up_to:
        ax.set_yscale("symlog", linthresh=linear_up_to, linscale=1.5)
        ax.set_ylabel(f"{ax.get_ylabel()} (log above {linear_up_to})")
        decades = linear_up_to * 10.0 ** np.arange(math.log10(ax.dataLim.ymax / linear_up_to))
        ticks = [
            *np.arange(0, linear_up_to, linear_up_to / 5),
            *np.outer(decades, [1, 3] if len(decades) < 4 else [1]).flat,
        ]
        ax.set_yticks([tick for tick in ticks if tick <= ax.dataLim.ymax])
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.grid(color="#EEEEEE")
    legend(ax)
