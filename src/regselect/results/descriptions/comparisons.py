"""The answer of `compare`: the winner, each criterion's choice, and the tests between the models."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, islice
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from regselect.errors import option
from regselect.inference.nested import NestedTest
from regselect.results.base import Grid, Outline
from regselect.results.descriptions.gaps import CLOSE, describe_lead, gaps_in_aic_units
from regselect.results.descriptions.models import answer, details, separation_notes
from regselect.results.descriptions.settings import (
    describe_factors,
    describe_ranking,
    describe_scores,
    subject,
    where_in_full,
)
from regselect.results.nesting import Nested
from regselect.wording import capitalised, count, listing, sentences

if TYPE_CHECKING:
    from regselect.results.comparison import Comparison

_MOST_TESTS = 30  # of each kind that are printed
_MOST_RULE_TABLES = 3  # in a report, for the pairs with the winner; printing has one, if there is only one pair


def opening(found: "Comparison") -> Outline:
    """The winner, and whether any other model comes close."""
    scoring, best = found.scoring, "better" if len(found.models) == 2 else "best"
    about = f" for {subject(scoring)}"
    if _responses(found)[1:]:
        about = f" for {scoring.source.name}" if scoring.source else ""
    winner = _named([found._choices[found.criterion]])
    if found._several_families:
        winner += f" ({found.best._estimates.family.title})"
    introduction = f"Of the {len(found.models)} models{about}, the {best} by {scoring.criterion().title} is {winner}"
    return [*answer(introduction, found.best), sentences(_closeness(found), _agreement(found))]


def outline(found: "Comparison") -> Outline:
    """What printing shows."""
    return [
        *opening(found),
        _describe_data(found),
        *_models(found),
        *_gaps(found),
        *_nested(found, found._nested if len(found._nested) == 1 else ()),
        *_encompassing(found),
        *details(found.best, f"Coefficients of model {found._choices[found.criterion] + 1}"),
        *(f"Note: {note}" for note in found.notes),
    ]


def sections(found: "Comparison") -> dict[str, Outline]:
    """What the report shows after its opening."""
    with_best = [pair for pair in found._nested if found._choices[found.criterion] in (pair.smaller, pair.larger)]
    return {
        "Take note": [note for note in found.notes if note not in found._notes],
        "The data": [_describe_data(found), *found._notes],
        "The models": _models(found),
        "What each criterion chooses": _gaps(found),
        "Nested pairs": _nested(found, with_best[:_MOST_RULE_TABLES]),
        "Pairs that are not nested": _encompassing(found),
        "The chosen model": details(found.best, ""),
    }


def cautions(found: "Comparison") -> Iterator[str]:
    """The notes on the answer itself."""
    models, ranks = found.models, found._ranks
    scored = [place for place in range(len(models)) if place not in found._separated]
    if found._separated:
        yield (
            f"There is no estimate and no score for {_named(found._separated)}, by which every row is predicted "
            "perfectly (complete separation). Check for a column that gives the response away."
        )
    for place in scored:
        yield from (f"In model {place + 1}: {note}" for note in separation_notes(models[place]))
    unscored = found._scores.iloc[scored].isna()
    if perfect := [place for place in scored if (unscored.loc[place + 1] & ranks.iloc[place].notna()).any()]:
        yield (
            f"There is a perfect fit in {_named(perfect)}. The smallest perfect fit wins, though it has no score by "
            "the criteria that take the logarithm of the RSS."
        )
    elif unscored.any(axis=None):
        by_models: dict[str, list[str]] = {}
        for name in unscored.columns[unscored.any()]:
            by_models.setdefault(_named(unscored.index[unscored[name]] - 1), []).append(name)
        cases = "; nor for ".join(f"{named} by {listing(names)}" for named, names in by_models.items())
        yield f"There is no score for {cases}. Too few rows are left to estimate the error."
    if found.criterion == "sawa" and _prefers_a_worse_fit(found):
        yield (
            "With so few rows, Sawa's criterion prefers the worse fit of two models of one size. "
            f"Consider {option('criterion', 'aicc')}."
        )
    tested = {place for pair in found._nested for place in (pair.smaller, pair.larger)}
    tested |= {place for pair in found._encompassing for place in (pair.model, pair.rival)}
    if searched := [place for place in sorted(tested) if models[place]._estimates.searched]:
        yield f"A search chose {_named(searched)} to fit these rows, so the tests flatter what it chose."
    if uncentred := [place for place in scored if not models[place]._estimates.measures.centred]:
        yield f"R² is uncentred for {_named(uncentred)}, for want of a constant."


def _named(places: Iterable[int]) -> str:
    """`model 2`, or `models 1, 3`."""
    numbers = [str(place + 1) for place in places]
    return f"{'models' if numbers[1:] else 'model'} {listing(numbers)}"


def _responses(found: "Comparison") -> list[str]:
    """The names of the responses, of which there are several only if they are on different scales."""
    names = list(dict.fromkeys(model._estimates.encoder.response for model in found.models))
    return names if any(found._log_jacobians) else names[:1]


def _closeness(found: "Comparison") -> str:
    name, best = found.criterion, found._choices[found.criterion]
    scores = found._scores[name].to_numpy()
    others = [place for place in np.argsort(scores) if place != best and not math.isnan(scores[place])]
    if not others or math.isnan(scores[best]):
        return ""
    if tied := [place for place in others if found._ranks[name][place] == found._ranks[name][best]]:
        return f"It ties with {_named(sorted(tied))}, and is chosen for coming first."
    gap = gaps_in_aic_units(found.scoring, name, scores[others[:1]], scores[best])[0]
    nearest = f"model {others[0] + 1} scores {scores[others[0]] - scores[best]:.3g} more."
    if math.isnan(gap):
        return capitalised(nearest)
    if gap < CLOSE:
        return f"It is a close call: {nearest}"
    return f"{describe_lead(gap)}: {nearest}"


def _agreement(found: "Comparison") -> str:
    choices = list(found._choices.values())
    agreeing = choices.count(found._choices[found.criterion])
    if len(choices) == 1:
        return ""
    if agreeing == len(choices):
        return f"All {agreeing} criteria choose it."
    return f"It is the choice of {agreeing} of the {len(choices)} criteria."


def _describe_data(found: "Comparison") -> str:
    families = dict.fromkeys(model._estimates.family.title for model in found.models)
    factors, responses = found.scoring.design.factors, _responses(found)
    absorbed = any(model._estimates.encoder.parsed.absorbed for model in found.models)
    scale = ""
    if responses[1:]:
        scale = (
            f"The responses differ ({listing(responses)}), so each likelihood is multiplied by the Jacobian of its "
            "transformation, which makes them all likelihoods of the untransformed response."
        )
    return sentences(
        f"{capitalised(' and '.join(families))} on {count(found.n_obs, 'row')}.",
        "The effects of the factors after | are absorbed: they are fitted, but not shown." if absorbed else "",
        describe_factors(factors),
        scale,
        "Only the criteria that go by the likelihood can compare these models, so the others are left out."
        if found._by_likelihood_alone
        else "",
    )


def _models(found: "Comparison") -> Outline:
    table, name, family = found.table(), found.criterion, found.scoring.family
    frame = table[["formula", "family", "link"] if found._several_families else ["formula"]]
    frame = frame.assign(**{name: table[name]}, gap=table[f"delta_{name}"], k=table["n_coefs"])
    if found._by_likelihood_alone:
        formats = {"log likelihood": ".2f"}
        frame["log likelihood"] = table["loglik"] + table["log_jacobian"]
    else:
        formats = {family.headings["adj_r2"]: ".4f"}
        frame[[family.headings[family.deviance_name], *formats]] = table[[family.deviance_name, "adj_r2"]]
    key = describe_ranking(name, absorbed="within_r2" in table)
    return [Grid(frame, "", formats, ranked=(name, "gap")), key]


def _gaps(found: "Comparison") -> Outline:
    """Each criterion's choice, and every model's gap from it."""
    frame = found._deltas.T.rename(columns=lambda number: f"model {number}").loc[list(found._choices)]
    formats = dict.fromkeys(frame.columns, "#.4g") | {"its score": "#.6g"}
    frame.insert(0, "its score", [model.score(name) for name, model in found.winners.items()])
    frame.insert(0, "chooses", [place + 1 for place in found._choices.values()])
    grid = Grid(frame.rename_axis("criterion"), "Each criterion's choice, and each model's gap", formats)
    if found._by_likelihood_alone:
        return [grid]
    full = f"The full model is the union of these models, with {count(found.scoring.sample.full_rank, 'coefficient')}."
    return [grid, sentences(full, describe_scores(found.scoring))]


def _nested(found: "Comparison", with_rules: Sequence[Nested]) -> Outline:
    lines = {f"Model {pair.smaller + 1} within model {pair.larger + 1}:": pair.test for pair in found._nested}
    key = "The smaller model is a special case of the larger, and a small p says that it is not enough."
    return [
        *_tests(lines, "Tests of nested pairs", key, "tests()"),
        *(block for pair in with_rules for block in _rules(found, pair)),
    ]


def _encompassing(found: "Comparison") -> Outline:
    lines = {f"Model {model + 1} against model {rival + 1}:": test for model, rival, test in found._encompassing}
    key = (
        "In such a pair neither is a special case of the other, so no F test or the like can choose between them. "
        "Instead the first is tested against the model with the terms of both, and a small p says that it misses "
        "something that the second has. That can hold both ways, or neither."
    )
    return _tests(lines, "Encompassing tests of pairs that are not nested", key, "encompassing()")


def _tests(tests: Mapping[str, NestedTest], title: str, key: str, method: str) -> Outline:
    if not tests:
        return []
    lines = [f"{pair} {_outcome(test)}" for pair, test in islice(tests.items(), _MOST_TESTS)]
    rest = len(tests) - len(lines)
    more = f"... and {rest:,} more, which {where_in_full(method)} gives." if rest else ""
    return [Grid(pd.DataFrame({title: lines})), more, sentences(key, _describe_tests(tests.values()))]


def _rules(found: "Comparison", pair: Nested) -> Outline:
    """The test that each criterion amounts to, for those that amount to one."""
    rows = pd.DataFrame(found._rules(pair)).dropna(subset="critical_f")
    if rows.empty:
        return []
    smaller, larger, test = f"model {pair.smaller + 1}", f"model {pair.larger + 1}", pair.test
    symbol, scale = ("chi-squared", test.q) if math.isinf(test.df) else ("F", 1)
    frame = pd.DataFrame(
        {"rule": rows["rule"], f"critical {symbol}": rows["critical_f"] * scale, "level": rows["level"]}
    )
    frame["chooses"] = rows["decision"].map({"smaller": smaller, "larger": larger})
    title = f"Each rule chooses {larger} over {smaller} if {symbol} passes its critical value"
    notes = rows[rows["level"].isna()].groupby("note")["rule"]
    return [Grid(frame, title, {"level": ".4f"}), *(f"For {listing(rules)}: {note}." for note, rules in notes)]


def _outcome(test: NestedTest) -> str:
    if test.obstacle:
        return f"no test, as {test.obstacle}"
    name = f"chi-squared({test.q})" if math.isinf(test.df) else f"F({test.q}, {test.df:.0f})"
    return f"{'Wald ' if test.kind == 'Wald' else ''}{name} = {test.statistic:.5g}, p = {test.p_value:.3g}"


def _describe_tests(tests: Iterable[NestedTest]) -> str:
    """What the tests allow for."""
    wording = {
        "F": "The F tests assume independent rows.",
        "likelihood ratio": "These likelihood-ratio tests assume independent rows, with the variance of their family.",
        "Wald": "The Wald tests use standard errors {}.",
    }
    return sentences(*dict.fromkeys(wording[test.kind].format(test.errors) for test in tests if not test.obstacle))


def _prefers_a_worse_fit(found: "Comparison") -> bool:
    pairs = combinations(zip(found._subsets, found._ranks[found.criterion], strict=True), 2)
    return any(
        a.n_coefs == b.n_coefs and (a.deviance - b.deviance) * (of_a - of_b) < 0 for (a, of_a), (b, of_b) in pairs
    )
