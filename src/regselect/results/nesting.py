"""Choosing among given models, and the F test between two of which one spans the other."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from regselect.criteria import Criterion
from regselect.design import Rivals
from regselect.layout import Subset
from regselect.qr import least_squares
from regselect.results.model import Model
from regselect.results.scoring import Scoring
from regselect.theory import CriticalValue, critical_points
from regselect.theory.pretest import PRETEST_POINTS
from regselect.wording import listing

TEST_COLUMNS = ["smaller", "larger", "q", "df", "f", "p_value", "rule", "critical_f", "level", "decision", "note"]


def choice(scoring: Scoring, models: Sequence[Model], name: str) -> int | None:
    """The place of a criterion's choice: the smallest perfect fit, or else the least score; the first of equals."""
    if exact := [place for place, model in enumerate(models) if is_exact(model)]:
        return min(exact, key=lambda place: models[place].n_coefs)
    scores = np.array([model.score(name) for model in models])
    if np.isnan(scores).all():
        return None
    best = models[int(np.nanargmin(scores))]
    return next(place for place, model in enumerate(models) if fit_alike(model, best))


def spanned_columns(rivals: Rivals, terms: Mapping[int, tuple[int, ...]]) -> tuple[np.ndarray, bool]:
    """The columns of the rivals' joint factor that these terms of these designs use, and whether any has a constant."""
    columns = np.hstack([rivals.columns[place][rivals.designs[place].columns(own)] for place, own in terms.items()])
    return pd.unique(columns), any(rivals.designs[place].layout.intercept for place in terms)


def is_exact(model: Model) -> bool:
    """Whether it fits perfectly with rows to spare. Any model does with none."""
    return model.rss == 0 and model.n_coefs < model.n_obs


def fit_alike(a: Model, b: Model) -> bool:
    """Whether every criterion scores them the same, but for rounding."""
    return a.n_coefs == b.n_coefs and math.isclose(a.rss, b.rss, rel_tol=1e-12)


def nested_pairs(rivals: Rivals, models: Sequence[Subset]) -> list[tuple[int, int]]:
    """The places of each smaller model and a larger one that spans it, whatever their columns are called."""
    pairs = []
    for pair in combinations(range(len(models)), 2):
        small, large = sorted(pair, key=lambda place: models[place].n_coefs)
        columns = spanned_columns(rivals, {place: models[place].terms for place in (large, small)})
        if models[small].n_coefs < models[large].n_coefs == least_squares(rivals.triangle, *columns).rank:
            pairs.append((small, large))
    return pairs


def pair_tests(
    scoring: Scoring, models: Sequence[Model], small_place: int, large_place: int
) -> Iterator[tuple[Any, ...]]:
    """A row of `TEST_COLUMNS` for each rule."""
    small, large = models[small_place], models[large_place]
    q, m = large.n_coefs - small.n_coefs, large.n_obs - large.n_coefs
    with np.errstate(divide="ignore", invalid="ignore"):
        f = float(np.float64(max(small.rss - large.rss, 0)) / q / large.variance)
    pair = small_place + 1, large_place + 1, q, m, f, float(fdtrc(q, m, f))
    for name in scoring.criteria:
        place = choice(scoring, (small, large), name)
        critical, level, note = _critical(scoring, name, large, q)
        yield *pair, name, critical, level, None if place is None else ("smaller", "larger")[place], note
    for name, point_of in PRETEST_POINTS.items() if m else ():
        point = CriticalValue.at(point_of(q, m), q, m)
        yield *pair, name, point.f, point.level, "larger" if f >= point.f else "smaller", ""


def _critical(scoring: Scoring, name: str, large: Model, q: int) -> tuple[float, float, str]:
    """A criterion's critical F for dropping q coefficients from a model, its level, and why either is NaN."""
    criterion = scoring.criterion(name)
    if not isinstance(criterion, Criterion):
        return math.nan, math.nan, "a function need not depend on F alone; critical_value tells"
    points = critical_points(criterion, scoring.sample, rss=large.rss or 1.0, k=large.n_coefs, q=q)
    if not points:
        return math.nan, math.nan, "undefined for the larger model"
    if len(points) > 1:
        changes = listing(f"{point:.4g}" for point in points)
        return math.nan, math.nan, f"no single critical point, as the choice changes at F = {changes}"
    own_variance = scoring.variance in ("unbiased", "ml") and large.n_coefs == scoring.sample.full_rank
    if criterion.needs_variance and not own_variance:
        return points[0], math.nan, "no level, as the variance is not the larger model's own"
    point = CriticalValue.at(points[0], q, scoring.sample.n_obs - large.n_coefs)
    return point.f, point.level, ""
