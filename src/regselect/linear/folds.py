"""Cross-validation of least squares in one pass: a triangle for each fold gives every training set and test error."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate

import numpy as np

from regselect.design import Design, Rows
from regselect.likelihood import Fit
from regselect.qr import Reduction, Triangle


def reduce_folds(design: Design, fold_of: np.ndarray, on_rows: Callable[[Rows], None]) -> list[Reduction]:
    """The rows of each fold. `on_rows` sees them all go by, in order."""
    folds, start = [Reduction.empty(len(design.column_names))] * (int(fold_of.max()) + 1), 0
    for rows in design.rows():
        on_rows(rows)
        own, target = fold_of[start : (start := start + len(rows.y))], rows.target
        order = np.argsort(own, kind="stable")
        for places in np.split(order, np.flatnonzero(np.diff(own[order])) + 1):
            weights = None if rows.weights is None else rows.weights[places]
            folds[own[places[0]]] = folds[own[places[0]]].with_rows(rows.x[places], target[places], weights)
    return folds


def splits(folds: list[Reduction], rolling: bool) -> Iterator[tuple[Triangle, int, float, Callable[[Fit], float]]]:
    """For each fold that is tested: the triangle of its training rows; its rows, its weight, and its squared error."""
    nothing = Reduction.empty(len(folds[0].origin) - 2)
    later = (
        [nothing] * len(folds) if rolling else list(accumulate(folds[:0:-1], Reduction.joined, initial=nothing))[::-1]
    )
    for fold, before, after in zip(folds, accumulate(folds, Reduction.joined, initial=nothing), later, strict=False):
        if (training := before.joined(after)).n_obs:
            test = Triangle.finish(fold)
            yield Triangle.finish(training), test.n_obs, float(test.r[0, 0] ** 2), partial(_squared_error, test)


def _squared_error(test: Triangle, fit: Fit) -> float:
    residuals = test.r[:, -1] - test.r[:, np.r_[: int(fit.intercept), fit.columns + 1]] @ fit.beta
    return float(residuals @ residuals)
