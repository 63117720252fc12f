"""Fit one model that the user names."""

from typing import Any, Unpack

from regselect.design import build_design
from regselect.families import family_for
from regselect.keywords import FitKeywords
from regselect.layout import Subset
from regselect.methods.choosing import requested, scoring_for
from regselect.methods.options import Options
from regselect.methods.public import public, source_of
from regselect.results.estimates import Fresh
from regselect.results.model import Model


@public
def fit(formula: Any = None, data: Any = None, **options: Unpack[FitKeywords]) -> Model:
    """Fit the model with all the terms of a formula. There is no search, so its p-values hold as usual.

    Parameters
    ----------
    formula, data
        As for `select`.
    **options
        See `regselect.Options`. `criterion` is what `score()` gives by default.

    Returns
    -------
    Model

    Examples
    --------
    >>> import regselect as rs
    >>> rs.fit("mpg ~ wt + hp", rs.datasets.mtcars(), vcov="hc3").std_errors.round(3).tolist()
    [2.23, 0.769, 0.009]
    """
    settings = Options.of(options)
    requested(settings.criterion, several=False)
    design = build_design(formula, data, settings.specification)
    family, layout = family_for(design, settings.family, settings.link), design.layout
    likelihood, terms = family.likelihood(design), tuple(range(layout.n_terms))
    fitted = likelihood.full_fit
    family.require_estimate(fitted, design, likelihood)

    subset, base_rank = Subset(terms, fitted.rank, likelihood.deviance(fitted)), layout.intercept + layout.absorbed_rank
    sizes = {"base_rank": base_rank, "n_free": len(layout.term_of), "full_rank": subset.n_coefs}
    sample = family.sample(likelihood, sizes | {"full_deviance": subset.deviance}, settings.variance)
    scoring = scoring_for(design, family, likelihood, sample, settings, searched=False, source=source_of(data))
    return Model(Fresh(scoring.recorded([subset]), subset, fitted))
