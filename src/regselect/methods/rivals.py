"""From formulas and fitted models to designs that are known to share their response, rows and weights."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from regselect.design import Design, Rivals, Rows, build_design, build_rivals
from regselect.errors import RegselectError
from regselect.methods.options import Options
from regselect.qr import Triangle
from regselect.results.model import Model, fresh


def gather(models: Sequence[Any], data: Any, options: Options) -> tuple[Rivals, list[tuple[int, ...]]]:
    """The designs of these models, and the terms that each has of its design."""
    formulas = [model for model in models if isinstance(model, str)]
    if formulas and data is None:
        raise RegselectError("Formulas need data: compare(models, data).")
    if not formulas and options.weights is not None:
        raise RegselectError("weights= applies to formulas, and a fitted model keeps its own. Leave the option out.")
    written: Any = iter(())
    if formulas:
        rivals = build_rivals(formulas, data, weights=options.weights, read=options.read)
        if len(formulas) == len(models):
            return rivals, [_all_terms(design) for design in rivals.designs]
        written = iter(rivals.designs)
    pairs = [
        _entire(next(written)) if isinstance(model, str) else unpack(model, f"Model {number}")
        for number, model in enumerate(models, 1)
    ]
    return _join([design for design, _ in pairs]), [terms for _, terms in pairs]


def unpack(fitted: Any, name: str) -> tuple[Design, tuple[int, ...]]:
    """The design and the terms of a model that has been fitted already, by us or by statsmodels."""
    if isinstance(fitted, Model):
        estimates = fresh(fitted, "Comparing or simulating from a model")
        return estimates.scoring.design, estimates.subset.terms
    return _entire(_of_statsmodels(fitted, name))


def _entire(design: Design) -> tuple[Design, tuple[int, ...]]:
    return design, _all_terms(design)


def _all_terms(design: Design) -> tuple[int, ...]:
    return tuple(range(len(design.terms)))


def _of_statsmodels(fitted: Any, name: str) -> Design:
    model: Any = getattr(fitted, "model", None)
    # OLS derives from WLS. Going by the name saves importing statsmodels.
    if "WLS" not in (kind.__name__ for kind in type(model).__mro__) or not hasattr(fitted, "compare_f_test"):
        kind = type(fitted if model is None or "WLS" in str(type(model).__mro__) else model).__name__
        raise RegselectError(
            f"{name} is of type {kind}. Give a formula, a Model, or what the fit() of statsmodels' OLS or WLS returns."
        )
    if getattr(fitted, "regularized", False) or model.exog is None or np.ndim(model.endog) != 1:
        raise RegselectError(f"{name} must be a plain least-squares fit of one response, with its data kept.")
    x = pd.DataFrame(model.exog, index=model.data.row_labels, columns=model.exog_names)
    y = pd.Series(model.endog, index=x.index, name=model.endog_names)
    weights = None if np.all(model.weights == 1) else np.broadcast_to(model.weights, len(y))
    ones = (x == 1).all().to_numpy()
    by_columns = build_design(x.loc[:, ~ones], y, weights=weights, intercept=bool(ones.any()))

    # Its formula names the terms and can predict from raw data, but it was written for another parser.
    if isinstance(getattr(model, "formula", None), str) and isinstance(frame := model.data.frame, pd.DataFrame):
        used = np.delete(np.arange(len(frame)), getattr(model.data, "missing_row_idx", []))
        with suppress(RegselectError):
            by_terms = build_design(model.formula, frame.iloc[used], weights=weights)
            ours, theirs = (design.fit(_all_terms(design)) for design in (by_terms, by_columns))
            same_size = (by_terms.n_obs, ours.rank) == (by_columns.n_obs, theirs.rank)
            if same_size and ours.rss > 0 and math.isclose(ours.rss, theirs.rss, rel_tol=1e-10):
                return by_terms
    return by_columns


def _join(designs: Sequence[Design]) -> Rivals:
    """Reduce the distinct columns of all the designs together."""
    first = designs[0].all_rows()
    places: dict[bytes, int] = {}
    columns = []
    for number, design in enumerate(designs, 1):
        rows = design.all_rows() if number > 1 else first
        if cause := _mismatch(first, rows, designs[0].response, design.response):
            raise RegselectError(f"Models 1 and {number} {cause}")
        columns.append(np.array([places.setdefault(column.tobytes(), len(places)) for column in rows.x.T], dtype=int))
    x = np.frombuffer(bytearray().join(places)).reshape(len(places), len(first.y)).T
    return Rivals(tuple(designs), Triangle.of(x, first.y, first.weights), tuple(columns))


def _mismatch(a: Rows, b: Rows, a_name: str, b_name: str) -> str | None:
    """Why the scores of models fitted to these rows cannot be compared."""
    remedy = "Fit both to the same rows, or give both as formulas, which drop missing values from all models alike."
    if len(a.y) != len(b.y):
        return f"use different rows: {len(a.y):,} and {len(b.y):,} of them. {remedy}"
    same_response = np.allclose(a.y, b.y, rtol=1e-13, atol=1e-10 * np.ptp(a.y))
    relabelled = not a.index.equals(b.index)
    # Labels prove nothing if either model merely counts its rows, or if they are of different kinds.
    counted = any(rows.index.equals(pd.RangeIndex(len(rows.y))) for rows in (a, b))
    if relabelled and not counted and not set(a.index).isdisjoint(b.index):
        return f"use different rows, or the same in a different order: their labels differ. {remedy}"
    if not same_response:
        if a_name == b_name and relabelled:
            return f"use different rows, or the same in a different order: their values of {a_name} differ. {remedy}"
        which = f"{a_name} and {b_name}" if a_name != b_name else f"their values of {a_name} differ"
        return f"have different responses ({which}), so their scores are on different scales. Fit both to the same one."
    a_weights, b_weights = (1.0 if rows.weights is None else rows.weights for rows in (a, b))
    if not np.allclose(a_weights, b_weights, rtol=1e-12, atol=0):
        return "have different weights, so their scores are on different scales. Fit both with the same weights."
    return None
