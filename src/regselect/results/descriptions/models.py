"""One model: its name, its coefficients, and what their standard errors allow for."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from regselect.design import Encoder
from regselect.results.base import STD_ERROR, FormulaText, Grid, Outline
from regselect.results.descriptions.settings import describe_absorbed, describe_scores, subject, where_in_full
from regselect.results.estimates import Fresh
from regselect.wording import capitalised, count, listing, number, sentences, shown

if TYPE_CHECKING:
    from regselect.results.model import Model

_LONGEST_FORMULA = 2000  # characters
_MOST_COEFFICIENTS_OF_A_TERM = 50
_ASSUMED = {
    "hc1": "They assume that the rows are independent.",
    "hc3": "They assume that the rows are independent.",
    "hac": "They assume that rows further apart are independent.",
    "cluster": "They allow for unequal variances and for any correlation within a cluster, but for none beyond it.",
}


def answer(introduction: str, model: "Model") -> Outline:
    """The opening lines of a result: words that lead up to a model, such as "The best model is", and its formula."""
    formula = model.formula
    if len(formula) > _LONGEST_FORMULA:
        start = formula[:_LONGEST_FORMULA].rpartition(" + ")[0] or formula[:_LONGEST_FORMULA]
        formula = f"{start} + ... ({count(len(model.terms), 'term')} in all)"
    return [f"{introduction}:", FormulaText(formula)]


def beside(model: "Model", other: "Model", name: str) -> str:
    """Its label, or how it differs from a long model that goes by `name`, if that is shorter."""
    ours, theirs = dict.fromkeys(model.terms), dict.fromkeys(other.terms)
    added, dropped = [term for term in ours if term not in theirs], [term for term in theirs if term not in ours]
    brief = " ".join([name, *(f"+ {term}" for term in added), *(f"- {term}" for term in dropped)])
    return brief if len(other.label) > 50 and len(brief) < len(model.label) else model.label


def outline(model: "Model") -> Outline:
    """What printing a model shows."""
    estimates = model._estimates
    scoring = estimates.scoring if isinstance(estimates, Fresh) else None
    about = subject(scoring) if scoring else estimates.encoder.response
    return [
        *answer(f"{capitalised(estimates.family.title)} of {about}, on {count(model.n_obs, 'row')}", model),
        describe_absorbed(estimates.encoder, scoring),
        *details(model, "Coefficients"),
        *(f"Note: {note}" for note in model.notes),
    ]


def summary(model: "Model") -> Outline:
    """The same, with the measures that need the rows, and the scores."""
    estimates = model._estimates
    if not isinstance(estimates, Fresh):
        return outline(model)
    left_out = ""
    if estimates.family.least_squares:
        left_out = (
            f"Leaving out one row at a time: PRESS {shown(model.press, '.5g')}; "
            f"predicted R² {shown(model.predicted_r2, '.4f')}."
        )
    scores = "; ".join(f"{name} {shown(model.score(name), '.7g')}" for name in estimates.scoring.criteria)
    return [*outline(model), left_out, sentences(f"Scores: {scores}.", describe_scores(estimates.scoring))]


def details(model: "Model", title: str) -> Outline:
    """The coefficients, how to read them, and the measures of fit."""
    estimates = model._estimates
    table, hidden = without_wide_terms(model.table(), estimates.encoder)
    if table.empty:
        return [hidden, _describe_fit(model)]
    if estimates.searched:  # its usual bounds would not hold
        table = table[["estimate", "std_error"]]
    ratio = estimates.family.ratio_name
    grid = estimate_grid(table, title, ratio)
    if ratio and estimates.encoder.intercept:  # the intercept's exponential is no ratio
        grid.frame.loc[table.index[0], grid.frame.columns.difference([*grid.alike, "p-value"])] = math.nan
    key = sentences(describe_references(estimates.encoder), hidden, describe_ratio(ratio, "lower" in table))
    return [grid, key, _describe_fit(model), describe_errors(model)]


def estimate_grid(table: pd.DataFrame, title: str, ratio: str | None = None, level: float = 0.95) -> Grid:
    """A table of `estimate` and any of `std_error`, `lower`, `upper` and `p_value`. A ratio takes over the bounds."""
    frame = table.filter(["estimate", "std_error"]).rename(columns={"std_error": STD_ERROR})
    bounds = table.filter(["lower", "upper"]).add_suffix("" if ratio else f" {100 * level:g}%")
    alike = tuple(frame) if ratio else (*frame, *bounds)
    if ratio:
        with np.errstate(over="ignore"):
            bounds = np.exp(pd.concat([table["estimate"].rename(ratio), bounds], axis=1))
    p_values = table.filter(["p_value"]).rename(columns={"p_value": "p-value"})
    formats = dict.fromkeys(bounds, "#.4g") | {"p-value": "#.2g"}
    return Grid(pd.concat([frame, bounds, p_values], axis=1), title, formats, alike=alike)


def describe_ratio(ratio: str | None, bounded: bool) -> str:
    """What a column of odds ratios or the like holds."""
    return f"The {ratio} is exp(estimate){'; lower and upper are its 95% bounds' if bounded else ''}." if ratio else ""


def without_wide_terms(frame: pd.DataFrame, encoder: Encoder) -> tuple[pd.DataFrame, str]:
    """A table by coefficient without those of terms that have very many, and a sentence that names these terms."""
    term_of = pd.Series(encoder.term_of, encoder.column_names).reindex(frame.index)
    sizes = term_of.value_counts(sort=False)
    wide = sizes[sizes > _MOST_COEFFICIENTS_OF_A_TERM]
    if wide.empty:
        return frame, ""
    names = listing(encoder.terms[int(term)] for term in wide.index)
    hidden = f"The {wide.sum():,} coefficients of {names} are not shown; {where_in_full('coef')} has them."
    return frame[~term_of.isin(wide.index).to_numpy()], hidden


def describe_references(encoder: Encoder) -> str:
    """The level that each factor's other levels are compared with."""
    pairs = [f"{level!r} for {name}" for name, level in encoder.references.items()]
    if not pairs:
        return ""
    return f"Each level of a factor is compared with its reference level: {listing(pairs, len(pairs))}."


def describe_errors(model: "Model") -> str:
    """What the standard errors do and do not allow for."""
    estimates = model._estimates
    covariance = estimates.covariance
    if not estimates.measures.dispersion > 0:
        return "The model fits every row exactly, which leaves nothing to estimate standard errors from."
    if covariance.description:
        allowed = sentences(f"The standard errors are {covariance.description}.", _ASSUMED.get(covariance.kind, ""))
    elif estimates.family.least_squares:
        allowed = "The standard errors assume independent errors of equal variance."
    elif next(iter(estimates.scores)) == "qaic":
        allowed = "The standard errors assume independent rows, and are scaled by the estimated dispersion."
    else:
        allowed = (
            f"The standard errors assume independent rows, and the variance that {estimates.family.title} implies."
        )
    if not estimates.searched:
        return allowed
    return (
        f"{allowed} They do not allow for the search: these terms were chosen because they fit these rows, so their "
        "effects can look larger and surer than they are."
    )


def separation_notes(model: "Model") -> list[str]:
    """A note that names the coefficients which have no finite estimate, if there are any."""
    if not model._estimates.coefficients.infinite:
        return []
    names = listing(model.coef.index[model.coef.isna()])
    return [
        f"Some rows are predicted perfectly (separation), so there is no finite estimate for {names}. "
        "The model is scored at the limit, and its other coefficients and its predictions hold."
    ]


def measures(model: "Model") -> dict[str, str]:
    """The measures of fit that apply to it, by the names that readers know."""
    estimates = model._estimates
    headings, least_squares = estimates.family.headings, estimates.family.least_squares
    share, score = "{:.4f}".format, "{:.2f}".format
    values: dict[str, tuple[float, Callable[[float], str]]] = {
        headings["r2"] + ("" if estimates.measures.centred else " (uncentred)"): (model.r2, share),
        headings["adj_r2"]: (model.adj_r2, share),
        "within R²": (model.within_r2, share),
        "residual std. error": (math.sqrt(model.variance) if least_squares else math.nan, number),
        headings[estimates.family.deviance_name]: (math.nan if least_squares else model.deviance, score),
        "theta": (model.theta, number),
    }
    return {name: show(value) for name, (value, show) in values.items() if not math.isnan(value)}


def _describe_fit(model: "Model") -> str:
    return f"Fit: {'; '.join(f'{name} {value}' for name, value in measures(model).items())}."
