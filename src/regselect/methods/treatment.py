"""A treatment's effect by double selection (Belloni, Chernozhukov and Hansen 2014).

Leaving out a control biases the effect only if the control bears on both the response and the treatment. So controls
are chosen for each, and the effect comes from the model with both sets. For families other than the normal, the second
choice weights the rows as the first model does (Belloni, Chernozhukov and Wei 2016).
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from regselect.criteria.catalog import is_crowded
from regselect.criteria.custom import Function
from regselect.design import Design
from regselect.errors import RegselectError, option, unknown
from regselect.inference.covariance import Errors, effective_clusters
from regselect.layout import Subset
from regselect.methods.choosing import requested
from regselect.methods.task import Task
from regselect.results.effect import Effect
from regselect.results.estimates import Fresh
from regselect.results.model import Model, fresh
from regselect.results.scoring import Scoring
from regselect.results.selection import Selection
from regselect.wording import listing

_FEWEST_EFFECTIVE = 1.5
_MOST_LEVELS = 300  # absorbed besides the largest factor's, for which leverages are quick to work out
_WIDE_SECONDS = 1.0  # for the treatment's controls in wide data, where no proof is in reach, and none is needed


def treatment_term(task: Task, name: str) -> int:
    """The number of the treatment among the terms, once it is known to have one effect that the data can show."""
    design = task.design
    spellings = {_squeezed(design.terms[term]): term for term in design.layout.kept}
    term = design.terms.index(name) if name in design.terms else spellings.get(_squeezed(name))
    if term is None:
        raise unknown("treatment", name, design.terms)
    made_of = [{name for v in own if not v.across_rows for name in v.columns} for own in design.encoder.parsed.terms]
    for other, columns in enumerate(made_of):
        if other != term and made_of[term] and columns >= made_of[term]:
            raise RegselectError(
                f"With the term {design.terms[other]!r}, the treatment {name!r} has no single effect. "
                "Leave that term out of the formula."
            )
    absorbed = design.absorbed
    if absorbed and (design.terms[term] in absorbed.names or term in absorbed.explained_terms(design.layout.term_of)):
        raise RegselectError(
            f"The effects of {' and '.join(absorbed.names)} absorb the treatment {name!r}: it does not vary "
            "once they are taken out, so its own effect cannot be estimated. Absorb fewer factors."
        )
    if not (absorbed or design.layout.intercept) and task.scoring.fit((term,)).centred:
        raise RegselectError(
            f"The treatment {name!r} takes the place of the intercept, so its coefficients are means and not effects. "
            "Give the model an intercept."
        )
    return term


def effect_of(task: Task, term: int, found: Selection, search: Callable[[Task, int], Selection]) -> Effect:
    """`found` is the choice of controls for the response, and `search` makes those for the treatment."""
    design, scoring = task.design, task.scoring
    rows, working = task.family.all_working(scoring.fit(_best_terms(found)), design)
    rows = replace(rows, x=working.x, weights=np.maximum(working.weights, 1e-12 * working.weights.max()))
    steps = [
        search(_task_for(task, design.auxiliary(rows, column)), 1)
        for column in design.layout.columns([term])
        if _varies(design, column)
    ]
    exact = [step.best for step in steps if step.best.deviance == 0]
    if exact or not steps:
        others = [name for model in exact[:1] for name in model.terms if name != design.terms[term]]
        raise RegselectError(
            f"The treatment {design.terms[term]!r} is constant, or an exact function of other terms"
            f"{f' ({listing(others)})' if others else ''}, so its effect cannot be told from theirs. "
            "Leave those terms out."
        )
    for_treatment = {other for step in steps for other in _best_terms(step)}

    errors = scoring.errors if scoring.errors.robust else Errors("hc3" if _has_leverages(design) else "hc1")
    robust = replace(scoring, errors=errors, searched=False)
    chosen = _fitted(robust, {*_best_terms(found), *for_treatment})
    if chosen.n_coefs >= design.n_obs:
        raise RegselectError(f"The chosen controls leave no row to spare. Give a smaller {option('max_size')}.")
    can_fit_all = task.sample.full_rank < design.n_obs and task.sample.full_deviance > 0

    def controls(terms: Iterable[int]) -> tuple[str, ...]:
        return tuple(design.terms[other] for other in sorted(terms) if other not in design.layout.kept)

    return Effect(
        treatment=design.terms[term],
        table=_table(chosen, term),
        full_table=_full_table(robust, term) if can_fit_all else None,
        for_response=controls(_best_terms(found)),
        for_treatment=controls(for_treatment),
        errors=chosen.covariance.description,
        proven=found.proven and all(step.proven for step in steps),
    )


def _best_terms(found: Selection) -> tuple[int, ...]:
    return fresh(found.best, "Double selection").subset.terms


def _table(estimates: Fresh, term: int) -> pd.DataFrame:
    """The treatment's coefficients. Their degrees of freedom are those of the clusters or rows that inform them."""
    design, fit = estimates.scoring.design, estimates.fit
    columns = design.layout.columns([term])
    places = np.flatnonzero(np.isin(fit.columns, columns)) + fit.intercept
    if np.isin(places, fit.infinite).any():
        raise RegselectError(
            f"The effect of {design.terms[term]!r} has no finite estimate, as it predicts some rows perfectly "
            "(separation). Group its levels, or gather more rows."
        )
    effective = effective_clusters(design, estimates.family, fit, places)
    if effective.min() < _FEWEST_EFFECTIVE:
        kind = "cluster" if estimates.scoring.errors.clusters else "row"
        raise RegselectError(
            f"Nearly all that is known of the effect of {design.terms[term]!r} comes from one {kind}, so no robust "
            "interval for it is valid. Gather more treated units, or use fit with the usual standard errors."
        )
    df, table = np.minimum(estimates.covariance.df, effective - 1), Model(estimates).table().iloc[places]
    margin, ratio = -stdtrit(df, 0.025) * table["std_error"], abs(table["estimate"]) / table["std_error"]
    table = table.assign(
        lower=table["estimate"] - margin, upper=table["estimate"] + margin, p_value=2 * stdtr(df, -ratio)
    )
    return table.reindex(pd.Index([design.column_names[column] for column in columns], name="coefficient"))


def _full_table(scoring: Scoring, term: int) -> pd.DataFrame | None:
    try:
        return _table(_fitted(scoring, range(len(scoring.design.terms))), term)
    except RegselectError:  # every control together leaves too little to estimate it from
        return None


def _has_leverages(design: Design) -> bool:
    return design.absorbed is None or sum(design.absorbed.n_levels) - max(design.absorbed.n_levels) <= _MOST_LEVELS


def _squeezed(name: str) -> str:
    return "".join(name.casefold().split()).strip("`")


def _varies(design: Design, column: int) -> bool:
    return design.absorbed is None or not design.absorbed.constant_columns[column]


def _task_for(task: Task, design: Design) -> Task:
    """The search for the treatment's controls: by least squares, and by the user's criterion if it applies to that.

    The extended BIC, which `auto` is for wide data, drops controls that still bias the effect. A needless control only
    widens the interval, so Schwarz's criterion takes its place, under the same cap on size.
    """
    (request, *_), first = requested(task.options.criterion, several=True), task.criteria[0]
    criterion = "auto" if request == "all" or isinstance(first, Function) or first.name == "qaic" else request
    settings: dict[str, Any] = {"family": "gaussian", "link": None, "variance": "unbiased", "min_size": None}
    if not is_crowded(task.sample, task.sample.full_rank):  # a limit on size would leave out controls that matter
        settings["max_size"] = None
    options = replace(task.options, criterion=criterion, **settings)
    if criterion == "auto" and first.name == "ebic":
        seconds = _WIDE_SECONDS if options.time_limit is None and task.capped else options.time_limit
        options = replace(options, criterion="schwarz", max_size=task.max_size, time_limit=seconds)
    return Task.of(design, options)


def _fitted(scoring: Scoring, terms: Iterable[int]) -> Fresh:
    terms = tuple(sorted(terms))
    fit = scoring.fit(terms)
    return Fresh(scoring, Subset(terms, fit.rank, scoring.likelihood.deviance(fit)), fit)
