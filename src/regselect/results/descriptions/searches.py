"""The answer of a search: the winner, what is proven of it, how close its rivals are, and their ranking."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from regselect.criteria import Sawa
from regselect.errors import option
from regselect.results.base import Grid, Outline
from regselect.results.descriptions.gaps import CLOSE, describe_lead, gaps_in_aic_units
from regselect.results.descriptions.inference import effect_details, effect_headline, given_the_search
from regselect.results.descriptions.models import answer, beside, details
from regselect.results.descriptions.settings import (
    describe_data,
    describe_ranking,
    describe_scores,
    describe_test,
    subject,
    where_in_full,
)
from regselect.results.selective import inference_is_quick
from regselect.wording import capitalised, count, listing, sentences

if TYPE_CHECKING:
    from regselect.results.model import Model
    from regselect.results.selection import Selection
    from regselect.results.stepwise import Stepwise

_MOST_PRINTED = 200


def outline(found: "Selection", opening: Outline, ranking: Outline) -> Outline:
    """What printing shows."""
    scoring = found.scoring
    return [
        *opening,
        describe_data(scoring),
        *(effect_details(found._effect, scoring.family) if found._effect else ()),
        *ranking,
        *_winners(found),
        *details(found.best, "Coefficients of the chosen model"),
        *(given_the_search(*found._inference) if found._inference else ()),
        sentences(describe_test(scoring, found._best), describe_scores(scoring)),
        *(f"Note: {note}" for note in found.notes if note not in proof_notes(found)),
    ]


def sections(found: "Selection", ranking: Outline) -> dict[str, Outline]:
    """What the report shows after its opening."""
    scoring = found.scoring
    inference = found._inference or ((found.inference(), 0.95) if inference_is_quick(found) else None)
    said = {*proof_notes(found), *scoring.design.notes}
    return {
        "Take note": [note for note in found.notes if note not in said],
        "The data": [describe_data(scoring), *scoring.design.notes],
        "The treatment": effect_details(found._effect, scoring.family) if found._effect else [],
        "The chosen model": [*details(found.best, ""), *(given_the_search(*inference) if inference else ())],
        "The ranking": [*ranking, sentences(describe_test(scoring, found._best), describe_scores(scoring))],
        "What other criteria choose": _other_choices(found),
    }


def opening_of_top(found: "Selection") -> Outline:
    """The first lines of `select`."""
    best = "The best model" if found.proven else "The best model found"
    scoring, about = found.scoring, subject(found.scoring)
    introduction = f"{best} for {about}, by {scoring.criterion().title}, is"
    only = len(scoring.design.layout.kept) == scoring.design.layout.n_terms or found.max_size == 0
    if only:
        proof = "It is the only model allowed, so there was nothing to choose."
    elif found.proven:
        proof = f"It is proven best among {_scope(found)}."
    else:
        proof = sentences(f"It is not proven best among {_scope(found)}.", *proof_notes(found))
    alone = "" if found.models[1:] or only else f"To see whether any other comes close, give {option('top', 10)}."
    effect = [effect_headline(found._effect, about, scoring.family.ratio_name)] if found._effect else []
    return [*effect, *answer(introduction, found.best), proof, _closeness(found, "runner-up", "runners-up") or alone]


def opening_by_size(found: "Selection") -> Outline:
    """The first lines of `best_subsets`."""
    title = found.scoring.criterion().title
    introduction = f"Of the best fits of each size for {subject(found.scoring)}, {title} chooses"
    proof = f"The fits are {'' if found.proven else 'not '}proven best for their sizes among {_scope(found)}."
    closeness = _closeness(found, "other fit", "other fits")
    return [*answer(introduction, found.best), sentences(proof, *proof_notes(found)), closeness]


def opening_of_path(found: "Stepwise") -> Outline:
    """The first lines of `stepwise`."""
    introduction = f"A stepwise search for {subject(found.scoring)}, by {found.scoring.criterion().title}, ends at"
    proof = f"It is not proven best, as it moves one term at a time. select would search {_scope(found)}."
    return [*answer(introduction, found.best), sentences(proof, *proof_notes(found))]


def ranking_of_top(found: "Selection") -> Outline:
    """The models, best first."""
    models, best = found.models[:_MOST_PRINTED], found.best
    first = best.label if len(best.label) <= 300 else "the best"
    labels = [first, *(beside(model, best, "the best") for model in models[1:])]
    frame = _measures(found, models, {"terms": labels}).set_axis(pd.RangeIndex(1, len(models) + 1, name="#"))
    title = f"The {len(found.models):,} best models" if found.models[1:] else "The best model"
    return _ranking(found, frame, title + ("" if found.proven else " found"))


def ranking_by_size(found: "Selection") -> Outline:
    """The models, smallest first."""
    models = found.models[:_MOST_PRINTED]
    labels = [models[0].label, *(beside(model, above, "as above") for above, model in pairwise(models))]
    frame = _measures(found, models, {"terms": labels}).set_axis(pd.Index([m.size for m in models], name="size"))
    return _ranking(found, frame, "The best fits of each size" + ("" if found.proven else " that were found"))


def ranking_of_path(found: "Stepwise") -> Outline:
    """The moves, in order."""
    moves = [f"{step.action} {step.term}" if step.term else step.action for step in found.path]
    frame = _measures(found, [step.model for step in found.path], {"move": moves}).rename_axis("step")
    return [_grid(found, frame, "The path"), _key(found)]


def proof_notes(found: "Selection") -> list[str]:
    """Why a search is not proven, and what is known all the same."""
    notes = []
    if found.stopped_by:
        telling = math.isfinite(found.lower_bound) and found.proven_size is None  # on wide data it is far too low
        bound = f" No model scores under {found.lower_bound:.7g}." if telling else ""
        notes.append(f"The search was stopped by {found.stopped_by}, so a better model may exist.{bound}")
    if not found.proven and found.proven_size is not None:
        notes.append(f"It is proven that no model with up to {_size(found, found.proven_size)} does better.")
    return notes


def cautions(found: "Selection") -> Iterator[str]:
    """The notes on the answer itself."""
    scoring, winners, sample = found.scoring, found.winners, found.scoring.sample
    yield from proof_notes(found)
    if found.best.deviance == 0 and sample.unbounded:
        yield (
            "The best model is a perfect fit: the response is an exact function of its terms. "
            "The smallest exact model wins, and scores that need a positive RSS are undefined."
        )
    if unscored := [name for name in scoring.criteria if name not in winners]:
        yield f"No model that was found has a score by {listing(unscored)}, which is left out of the winners."
    capped = [name for name, model in winners.items() if model.size == found.max_size and model.deviance > 0]
    if capped and _most_coefficients(found) < sample.full_rank:
        yield (
            f"The best model by {listing(capped)} has the largest size allowed, "
            f"{option('max_size', found.max_size)}. A larger one may be better."
        )
    if _sawa_can_prefer_a_worse_fit(found):
        yield (
            "The sample is too small for the expansion behind Sawa's criterion: it is not monotone in RSS here, so "
            f"of two models of one size it can prefer the worse fit. Consider {option('criterion', 'aicc')}."
        )
    listed = () if scoring.design.layout.intercept else found.models[:_MOST_PRINTED]
    if not all(model._estimates.measures.centred for model in listed):
        yield "R² is uncentred for models that have no constant."


def _scope(found: "Selection") -> str:
    """The models that were open to the search."""
    design, layout = found.scoring.design, found.scoring.design.layout
    free = layout.n_terms - len(layout.kept)
    limits = []
    if found.min_size:
        limits.append(f"at least {_size(found, found.min_size)}")
    if _most_coefficients(found) < found.scoring.sample.full_rank:
        limits.append(f"at most {_size(found, found.max_size or 0)}")
    if any(set(needed) - set(layout.kept) for needed in layout.requires.values()):
        limits.append("no term without those that it requires")
    total = "" if limits or not 0 < free <= 40 else f"{2**free:,} "
    if layout.kept:
        limits.append(f"{listing(design.terms[term] for term in layout.kept)} always in")
    scope = f"all {total}subsets of the {count(free, 'candidate term')}"
    return f"{scope} ({'; '.join(limits)})" if limits else scope


def _size(found: "Selection", size: int) -> str:
    """A size in words. It counts coefficients, which are terms unless some term has several."""
    layout = found.scoring.design.layout
    if len(np.unique(layout.term_of)) == len(layout.term_of):
        return count(size, "term")
    return count(size, "added coefficient")


def _closeness(found: "Selection", one: str, many: str) -> str:
    """Whether the data tell the best model from the others that were returned."""
    best = found.best
    rivals = [model for model in found.models if model.terms != best.terms and not math.isnan(model.score())]
    if not rivals or best.deviance == 0:
        return ""
    scores = np.array([model.score() for model in rivals])
    gaps = gaps_in_aic_units(found.scoring, found.criterion, scores, best.score())
    nearest = f"the nearest {one} scores {scores.min() - best.score():.3g} more"
    if np.isnan(gaps).any():
        return f"{capitalised(nearest)}."
    close = [model for model, gap in zip(rivals, gaps, strict=True) if gap < CLOSE]
    if not close:
        lead = describe_lead(gaps.min())
        return f"{lead}{'' if found.proven else ' among those found'}: {nearest}."
    if len(rivals) == 1:
        who = f"the {one} is"
    elif len(close) == len(rivals):
        who = f"{'both' if len(rivals) == 2 else f'all {len(rivals):,}'} {many} here are"
    else:
        who = f"{len(close):,} of the {len(rivals):,} {many} here {'are' if close[1:] else 'is'}"
    near = "within 2 points" if np.allclose(gaps, scores - best.score()) else "within the equal of 2 points of AIC"
    if all(set(best.terms) < set(model.terms) for model in close):
        return f"Only larger versions of it come close: {who} {near}, with extra terms that add little."
    return f"It is a close call: {who} {near}, too near for these data to rule out."


def _measures(found: "Selection", models: Sequence["Model"], labels: dict[str, list[str]]) -> pd.DataFrame:
    family, scores = found.scoring.family, np.array([model.score() for model in models])
    frame = pd.DataFrame(labels).assign(
        **{found.criterion: scores},
        gap=scores - found.best.score(),
        k=[model.n_coefs for model in models],
        **{family.headings[family.deviance_name]: [model.deviance for model in models]},
    )
    if found.scoring.design.absorbed is None:
        return frame.assign(**{family.headings["adj_r2"]: [model.adj_r2 for model in models]})
    return frame.assign(**{"within R²": [model.within_r2 for model in models]})


def _ranking(found: "Selection", frame: pd.DataFrame, title: str) -> Outline:
    rest = len(found.models) - len(frame)
    more = f"... and {rest:,} more, which {where_in_full('table()')} gives." if rest else ""
    return [_grid(found, frame, title), more, _key(found)]


def _grid(found: "Selection", frame: pd.DataFrame, title: str) -> Grid:
    return Grid(frame, title, {frame.columns[-1]: ".4f"}, ranked=(found.criterion, "gap"))


def _key(found: "Selection") -> str:
    return describe_ranking(found.criterion, absorbed=found.scoring.design.absorbed is not None)


def _winners(found: "Selection") -> Outline:
    """Each criterion's winner, if there were several."""
    if not found.others:
        return []
    rows = [(name, beside(m, found.best, "the best"), m.n_coefs, m.score(name)) for name, m in found.winners.items()]
    frame = pd.DataFrame(rows, columns=["criterion", "terms", "k", "score"])
    return [Grid(frame, "The best model by each criterion", {"score": "#.6g"})]


def _other_choices(found: "Selection") -> Outline:
    """The criteria, grouped by the model that they choose."""
    choices, complete = found._choices(), found.survey[1]
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, model in choices.items():
        groups.setdefault(model.terms, []).append(name)
    rows = [
        (beside(choices[names[0]], found.best, "the best"), choices[names[0]].n_coefs, ", ".join(names))
        for names in groups.values()
    ]
    verdict = "The criteria all agree." if len(rows) == 1 else f"The criteria choose {len(rows)} different models."
    among = "the best fits of each size" if complete else "only the models that were found"
    scope = f"Those that you did not ask for chose among {among}." if choices.keys() - found.winners.keys() else ""
    robust = "All but wald assume independent errors." if found.scoring.errors.robust else ""
    return [sentences(verdict, scope, robust), Grid(pd.DataFrame(rows, columns=["terms", "k", "chosen by"]))]


def _most_coefficients(found: "Selection") -> int:
    sample = found.scoring.sample
    return sample.full_rank if found.max_size is None else min(sample.base_rank + found.max_size, sample.full_rank)


def _sawa_can_prefer_a_worse_fit(found: "Selection") -> bool:
    """Whether a compared model may lie where Sawa's score falls as RSS rises."""
    sample, sawa = found.scoring.sample, found.scoring.criteria.get("sawa")
    if not isinstance(sawa, Sawa):
        return False
    sizes = np.arange(sample.base_rank + found.min_size, min(_most_coefficients(found) + 1, sample.full_rank))
    return bool((sawa.turning_points(sizes, sample)[1] > sample.full_deviance).any())
