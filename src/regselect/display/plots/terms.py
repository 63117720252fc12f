"""Which terms matter."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from regselect.display.plots.canvas import BLUE, GREY, VERMILION, Canvas
from regselect.results.selection import Subsets

_MOST_MODELS = 100


def membership(result: Any, canvas: Canvas) -> Axes:
    """Which terms are in each model. Terms that are in none are left out."""
    models = result.models[:_MOST_MODELS]
    held = [set(model.terms) for model in models]
    candidates = dict.fromkeys([*result.scoring.design.terms, *(term for model in models for term in model.terms)])
    names = [term for term in candidates if any(term in terms for terms in held)]
    inside = np.array([[term in terms for terms in held] for term in names], dtype=bool).reshape(-1, len(models))
    sizes = [model.size for model in models]
    by_size = isinstance(result, Subsets) and sizes == list(range(sizes[0], sizes[0] + len(models)))
    xlabel = f"{'Size' if by_size else 'Model'} (the chosen one in orange)"
    ax, shown = canvas.rows(names, inside.sum(axis=1), "Terms in each model", xlabel)
    first = sizes[0] if by_size else 1
    for column, model in enumerate(models):
        rows = np.flatnonzero(inside[shown, column])
        ax.barh(rows, 0.86, 0.8, left=first + column - 0.43, color=VERMILION if model == result.best else BLUE)
    ax.set_xlim(first - 0.5, first + len(models) - 0.5)
    ax.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
    ax.grid(axis="y", color="#E5E5E5")
    return ax


def inclusion(result: Any, canvas: Canvas) -> Axes:
    """The share of the weight, or of the resamples, in which each term is included."""
    shares = result.inclusion.sort_values(ascending=False, kind="stable")
    ax, shown = canvas.rows(list(shares.index), shares, "Inclusion of each term", "Share")
    values = shares.to_numpy()[shown]
    ax.barh(range(len(shown)), values, 0.75, color=BLUE)
    ax.axvline(0.5, color=GREY, linewidth=0.8, linestyle="--")
    ax.set_xlim(0, 1)
    ax.grid(axis="x", color="#E5E5E5")
    return ax
