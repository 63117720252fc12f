"""From formulas and fitted models to designs that are known to share their rows and weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from regselect.design import Design, Rows, Specification, build_design, build_rivals
from regselect.design.inputs import as_vector
from regselect.design.union import Union, same_values
from regselect.errors import RegselectError, option
from regselect.families import Family, family_for
from regselect.families.from_statsmodels import frame_of, read_statsmodels
from regselect.inference.covariance import Covariance, Errors, covariance
from regselect.inference.from_statsmodels import nearest_errors, own_covariance
from regselect.layout import Subset
from regselect.likelihood import Fit, Likelihood
from regselect.methods.options import Options
from regselect.results.model import Model, fresh

SAME_ROWS = "Fit both to the same rows, or give both as formulas, which drop missing values from all models alike."


@dataclass(frozen=True, eq=False)
class Rival:
    """One of the models in a comparison."""

    design: Design
    terms: tuple[int, ...]
    family: Family
    errors: Errors = Errors()  # noqa: RUF009 (it is frozen)
    given_covariance: Covariance | None = None  # one that it came with, other than the usual one
    searched: bool = False

    @cached_property
    def likelihood(self) -> Likelihood:
        return self.family.likelihood(self.design)

    @cached_property
    def fit(self) -> Fit:
        return self.likelihood.fit(self.design.layout.columns(self.terms), self.design.layout.intercept)

    @cached_property
    def subset(self) -> Subset:
        return Subset(self.terms, self.fit.rank, self.likelihood.deviance(self.fit))

    @cached_property
    def has_estimate(self) -> bool:
        """False if it separates all rows."""
        try:
            self.family.require_estimate(self.fit, self.design, self.likelihood)
        except RegselectError:
            return False
        return True

    @cached_property
    def robust_covariance(self) -> Covariance | None:
        """None if its standard errors are the usual ones."""
        if self.given_covariance or not self.errors.robust:
            return self.given_covariance
        return covariance(self.design, self.family, self.fit, self.errors)


def gather(models: Sequence[Any], data: Any, options: Options) -> tuple[list[Rival], Union]:
    """The models, and their union."""
    formulas = [model for model in models if isinstance(model, str)]
    written, scanned = [], None
    if formulas:
        if data is None:
            raise RegselectError("Formulas need data: compare(models, data).")
        scanned = build_rivals(formulas, data, options.specification)
        for design in scanned.designs:
            family = family_for(design, options.family, options.link)
            written.append(Rival(design, tuple(range(len(design.terms))), family, options.errors))
    if len(formulas) == len(models):
        return written, Union([(rival.design, rival.terms) for rival in written], scanned)

    rivals = [
        written.pop(0) if isinstance(model, str) else _as_asked(model, f"Model {number}", data, options)
        for number, model in enumerate(models, 1)
    ]
    if not formulas:
        _refuse_options_of_formulas(rivals, options)
    for number, rival in enumerate(rivals[1:], 2):
        if cause := _mismatch(rivals[0].design.all_rows(), rival.design.all_rows()):
            raise RegselectError(f"Models 1 and {number} {cause}")
    return rivals, Union([(rival.design, rival.terms) for rival in rivals])


def rival_of(fitted: Any, name: str) -> Rival:
    """A model that has been fitted already, by us or by statsmodels. `name` is what messages call it."""
    if isinstance(fitted, Model):
        own = fresh(fitted, "Comparing or simulating from a model")
        scoring = own.scoring
        return Rival(scoring.design, own.subset.terms, own.family, scoring.errors, own.known_covariance, own.searched)
    family, design = read_statsmodels(fitted, name)
    rival = Rival(design, tuple(range(len(design.terms))), family)
    if (given := own_covariance(fitted, design, family, rival.fit)) is None:
        return rival
    errors, clusters = nearest_errors(fitted, design)
    design = design.grouped_like(replace(design.all_rows(), clusters=clusters))
    return replace(rival, design=design, errors=errors, given_covariance=given)


def _as_asked(fitted: Any, name: str, data: Any, options: Options) -> Rival:
    """A fitted model, with the standard errors that the options ask for, or else its own."""
    rival = rival_of(fitted, name)
    if not options.errors.robust:
        return rival
    design = rival.design
    if options.clusters or options.unit or options.time:
        own_data = None if isinstance(fitted, Model) else frame_of(fitted)
        design = design.grouped_like(_labelled_rows(design, name, own_data if data is None else data, options))
    return replace(rival, design=design, errors=options.errors, given_covariance=None)


def _labelled_rows(design: Design, name: str, data: Any, options: Options) -> Rows:
    """A fitted model's rows, with the clusters, units and times that the options name."""
    rows, ways = design.raw_rows(), options.clusters
    if not (options.unit or options.time) and all(not isinstance(way, str) and len(way) == len(rows.y) for way in ways):
        like = pd.Series(rows.y, rows.index)
        clusters = tuple(pd.factorize(as_vector(way, "cluster", like, numeric=False))[0] for way in ways)
        if all(codes.min() >= 0 for codes in clusters):
            return replace(rows, clusters=clusters)
    elif data is not None:
        spec = Specification(read=options.read, cluster=ways, unit=options.unit, time=options.time)
        found = build_design(f"{design.encoder.parsed.response.text} ~ 1", data, spec).all_rows()
        if not found.index.equals(rows.index) and found.index.is_unique and rows.index.isin(found.index).all():
            found = found.take(found.index.get_indexer(rows.index))
        if len(found.y) == len(rows.y) and same_values(found.y, rows.y):
            return found
    raise RegselectError(
        f"{name} needs a cluster, unit or time for each of its {len(rows.y):,} rows. Pass the data that it was "
        f"fitted to, as in compare(models, data, {option('cluster', 'firm')}), with none of those values missing."
    )


def _refuse_options_of_formulas(rivals: Sequence[Rival], options: Options) -> None:
    unused = {
        "weights": options.weights is not None,
        "offset": options.offset is not None,
        "trials": options.trials is not None,
        "absorb": bool(options.absorb),
        "family": options.family and any(each.family.name != options.family.casefold() for each in rivals),
        "link": options.link and any(each.family.link.name != options.link for each in rivals),
    }
    if name := next((name for name, given in unused.items() if given), None):
        raise RegselectError(f"{option(name)} applies to formulas, and a fitted model keeps its own. Leave it out.")


def _mismatch(a: Rows, b: Rows) -> str | None:
    """Why the scores of models fitted to these rows cannot be compared, whatever their responses."""
    if len(a.y) != len(b.y):
        return f"use different rows: {len(a.y):,} and {len(b.y):,} of them. {SAME_ROWS}"
    # Labels prove nothing if either model merely counts its rows, or if they are of different kinds.
    counted = any(rows.index.equals(pd.RangeIndex(len(rows.y))) for rows in (a, b))
    if not a.index.equals(b.index) and not counted and not set(a.index).isdisjoint(b.index):
        return f"use different rows, or the same in a different order: their labels differ. {SAME_ROWS}"
    first, second = (1.0 if rows.weights is None else rows.weights for rows in (a, b))
    if not np.allclose(first, second, rtol=1e-12, atol=0):
        return "have different weights, so their scores are on different scales. Fit both with the same weights."
    return None
