"""An average or a bootstrap: the estimates, what their intervals allow for, and the models with the most support."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from regselect.results.base import STD_ERROR, Grid, Outline
from regselect.results.descriptions.models import beside, describe_references, without_wide_terms
from regselect.results.descriptions.settings import describe_data, describe_scores, describe_test
from regselect.wording import listing, sentences

if TYPE_CHECKING:
    from regselect.results.uncertainty import Uncertainty

_HEADINGS = {"coef": "estimate", "std_error": STD_ERROR, "n_coefs": "k", "lower": "lower 95%", "upper": "upper 95%"}
_MOST_PRINTED = 50  # coefficients


def outline(found: "Uncertainty", answer: Outline, estimates: str) -> Outline:
    """What printing shows. `estimates` says what the coefficients and their standard errors are."""
    parts = (block for section in sections(found, estimates).values() for block in section)
    return [*answer, describe_data(found.scoring), *parts, *(f"Note: {note}" for note in found.notes)]


def sections(found: "Uncertainty", estimates: str) -> dict[str, Outline]:
    """What the report shows after its opening."""
    scoring = found.scoring
    return {
        "Coefficients": _coefficients(found, estimates),
        "The models": [_ranking(found), sentences(describe_test(scoring, found._best), describe_scores(scoring))],
    }


def cautions(found: "Uncertainty") -> Iterator[str]:
    """The notes on which estimates and intervals do not exist."""
    if (infinite := found.coef.isna()).any():
        yield (
            "Some models predict some rows perfectly (separation), so there is no finite estimate for "
            f"{listing(found.coef.index[infinite])}. The predictions hold."
        )
    if isinstance(found._full, str):
        yield f"No valid intervals exist, and none are given: {found._full}."
    elif (unknown := found.intervals()["lower"].isna() & ~infinite).any():
        yield (
            f"No valid interval exists for {listing(found.coef.index[unknown])}, as the data do not determine "
            "such a coefficient in the model with every term."
        )


def _coefficients(found: "Uncertainty", estimates: str) -> Outline:
    design, full = found.scoring.design, found._full
    table, hidden = without_wide_terms(found.table().drop(columns="term"), design.encoder)
    if len(table) > _MOST_PRINTED:
        leading = table["inclusion"].rank(method="first", ascending=False) <= _MOST_PRINTED // 2
        table = table[leading | table.index.isin(found.best.coef.index)]
        hidden = sentences(hidden, "Coefficients with little inclusion are not shown; coef and --json have them.")
    intervals = centred = scale = ""
    if isinstance(full, str):
        table = table.drop(columns=["lower", "upper"])
    else:
        intervals = (
            "The intervals are those of the model with every term, widened to hold the estimate, so they do not rest "
            f"on any term having been left out. They allow for {full.allows_for}."
        )
    if found._centring.terms:
        names = listing((design.terms[term] for term in found._centring.terms), 4)
        centred = f"So that a main effect has one meaning in all models, it is taken at the mean in {names}."
    if ratio := found.scoring.family.ratio_name:
        scale = f"The {ratio} is exp(estimate)."
    frame = table.rename(columns=_HEADINGS)
    return [
        Grid(frame, "Coefficients", {"inclusion": ".3f"}, alike=tuple(frame.columns[1:])),
        sentences(estimates, scale, centred, describe_references(design.encoder), hidden),
        intervals,
    ]


def _ranking(found: "Uncertainty") -> Grid:
    first, *rest = found.models[: found.top]
    frame = found.model_table().head(found.top).rename(columns=_HEADINGS).rename_axis("#")
    frame["terms"] = [first.label, *(beside(model, first, "the first") for model in rest)]
    title = f"The models with the highest {found.share_name}"
    return Grid(frame, title, {found.share_name: ".4f"}, ranked=(found.criterion,))
