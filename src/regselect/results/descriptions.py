"""Models and their settings in words and small tables."""

import math
from typing import TYPE_CHECKING

from regselect.criteria.variance import VARIANCES
from regselect.layout import Subset
from regselect.results.base import Grid, Outline
from regselect.results.estimates import Fresh
from regselect.results.scoring import Scoring
from regselect.wording import count, listing, shown

if TYPE_CHECKING:
    from regselect.results.model import Model

_CONVENTIONS = {"r": "R", "statsmodels": "statsmodels and Stata", "sas": "SAS"}


def mention(model: "Model") -> str:
    """How a sentence names it."""
    return model.formula if len(model.formula) <= 160 else f"the one with {count(len(model.terms), 'term')} shown below"


def beside(model: "Model", other: "Model", name: str) -> str:
    """Its label, or how it differs from a long model that goes by `name`, if that is shorter."""
    ours, theirs = dict.fromkeys(model.terms), dict.fromkeys(other.terms)
    added, dropped = [term for term in ours if term not in theirs], [term for term in theirs if term not in ours]
    brief = " ".join([name, *(f"+ {term}" for term in added), *(f"- {term}" for term in dropped)])
    return brief if len(other.label) > 50 and len(brief) < len(model.label) else model.label


def coefficient_grid(model: "Model") -> Grid:
    """The coefficients as they are printed."""
    frame = model.table().rename(columns={"std_error": "std. error"})
    if "p_value" in frame:
        return Grid(frame, "Coefficients")
    return Grid(frame[["estimate", "std. error"]], "Coefficients, with standard errors conditional on the chosen model")


def separation_notes(model: "Model") -> list[str]:
    """A note that names the coefficients which have no finite estimate, if there are any."""
    if not model._estimates.coefficients.infinite:
        return []
    names = listing(model.coef.index[model.coef.isna()])
    return [
        f"Some rows are predicted perfectly (separation), so there is no finite estimate for {names}. "
        "The model is scored at the limit, and its other coefficients and its predictions hold."
    ]


def outline(model: "Model") -> Outline:
    """What printing a model shows."""
    estimates = model._estimates
    name, kind = estimates.family.headings[estimates.family.deviance_name], ""
    if not estimates.measures.centred:
        kind = " (uncentred)"
    fit = f"{name} {model.deviance:.7g}; R²{kind} {model.r2:.4f}; adjusted R² {shown(model.adj_r2, '.4f')}"
    sizes = f"{count(model.n_obs, 'row')}; {count(model.n_coefs, 'coefficient')}"
    return [model.formula, f"{sizes}; {fit}", coefficient_grid(model)]


def summary(model: "Model") -> Outline:
    """The same, with more measures and the scores."""
    estimates = model._estimates
    measures = f"Residual standard error {shown(math.sqrt(model.variance), '.5g')}"
    if not isinstance(estimates, Fresh):
        return [*outline(model), measures]
    measures += f"; PRESS {shown(model.press, '.7g')}; predicted R² {shown(model.predicted_r2, '.4f')}"
    scores = (f"{name} {shown(model.score(name), '.7g')}" for name in estimates.scoring.criteria)
    return [*outline(model), measures, f"Scores: {'; '.join(scores)}", describe_scores(estimates.scoring)]


def describe_data(scoring: Scoring) -> str:
    """A line on the rows and terms in use."""
    design = scoring.design
    line = f"Response {design.response}; {design.n_obs:,} rows used; {count(len(design.terms), 'term')}"
    if design.layout.kept:
        line += f", keeping {listing(design.terms[term] for term in design.layout.kept)}"
    return line + (f". Factors: {listing(design.factors)}." if design.factors else ".")


def describe_test(scoring: Scoring, best: Subset) -> str:
    """A line on the t test that the criterion amounts to."""
    title = scoring.criterion().title
    if not (implied := scoring.implied_test(best)):
        return f"No critical |t| follows from {title} on these data."
    test, model = implied
    return (
        f"Here {title} keeps the last coefficient of the {model} model if |t| > {test.t:.3g} (level {test.level:.2g})."
    )


def describe_scores(scoring: Scoring) -> str:
    """A line on the convention and the variance."""
    line = f"Scores use the constants of {_CONVENTIONS[scoring.convention]}."
    if not scoring.sample.variance > 0:
        return f"{line} The full model leaves no variance estimate."
    source = VARIANCES[scoring.variance] if isinstance(scoring.variance, str) else "as supplied"
    return f"{line} Error variance in sawa and cp: {scoring.sample.variance:.6g} ({source})."
