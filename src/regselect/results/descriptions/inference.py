"""Estimates that allow for the search: a treatment's effect, and intervals given the winner."""

import numpy as np
import pandas as pd

from regselect.families import Family
from regselect.results.base import Outline
from regselect.results.descriptions.models import describe_ratio, estimate_grid
from regselect.results.effect import Effect
from regselect.wording import listing, number, sentences


def effect_headline(effect: Effect, about: str, ratio: str | None) -> str:
    """The effect in a sentence. `about` names the response and any file."""
    start = f"The effect of {effect.treatment} on {about}"
    if len(effect.table) > 1 or effect.table.isna().any(axis=None):
        return f"{start} is in the first table below."
    row = effect.table.iloc[0][["estimate", "lower", "upper"]]
    with np.errstate(over="ignore"):
        estimate, lower, upper = map(number, np.exp(row) if ratio else row)
    return f"{start}{f', as its {ratio},' if ratio else ''} is {estimate} (95% interval {lower} to {upper})."


def effect_details(effect: Effect, family: Family) -> Outline:
    """The effect beside that of the full model, and how its controls were chosen."""
    tables = {"chosen": effect.table, "all": effect.full_table}
    table = pd.concat({name: each for name, each in tables.items() if each is not None}, names=["controls"])
    if len(effect.table) == 1:
        table = table.droplevel(1)
    chosen = (
        f"Controls were chosen twice, for the response ({listing(effect.for_response) or 'none'}) and for the "
        f"treatment ({listing(effect.for_treatment) or 'none'}), and both sets are in the fit."
    )
    return [
        estimate_grid(table, f"The effect of {effect.treatment}", family.ratio_name),
        sentences(
            chosen,
            "" if effect.proven else "A search was cut short, so those choices are not proven best.",
            f"The standard errors are {effect.errors}." if effect.errors else "",
            "The interval is wider where few rows or clusters carry the treatment's variation.",
            describe_ratio(family.ratio_name, bounded=True),
            "Quote this estimate, not that of the best model, which may lack a control that matters. It is a causal "
            "effect only if the candidates include everything that affects both the treatment and the response.",
        ),
    ]


def given_the_search(table: pd.DataFrame, level: float) -> Outline:
    """The table of `Selection.inference`, and how to read it."""
    return [
        estimate_grid(table, "Intervals and p-values that allow for the search", level=level),
        "These hold given that this model won, for independent normal errors of equal variance. They are for the "
        "coefficients of this model, not for causal effects. A bound is far off, or infinite, where the model only "
        "just won.",
    ]
