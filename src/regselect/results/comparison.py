"""The answer of `compare`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import pandas as pd

from regselect.design import Rivals
from regselect.layout import Subset
from regselect.results.base import Grid, Outline
from regselect.results.descriptions import describe_scores
from regselect.results.model import Model, estimates_of
from regselect.results.nesting import TEST_COLUMNS, choice, fit_alike, is_exact, nested_pairs, pair_tests
from regselect.results.scored import ScoredModels, Winners
from regselect.wording import count, listing

_MOST_PAIRS_PRINTED = 6


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(ScoredModels):
    """Named models, scored on the same rows. Tables number them from 1.

    Attributes
    ----------
    models : tuple of Model
        In the order given.
    """

    rivals: Rivals
    subsets: tuple[Subset, ...]

    @property
    def winners(self) -> dict[str, Model]:
        """The choice of each criterion that can score any of the models."""
        return Winners({name: self.models[place] for name, place in self._choices.items()})

    @property
    def notes(self) -> tuple[str, ...]:
        """What was dropped or aliased, and anything else to know before trusting the answer."""
        of_data = dict.fromkeys(note for design in self.rivals.designs for note in design.notes)
        return (*of_data, *self.scoring.remarks, *self._cautions())

    @property
    def survey(self) -> tuple[tuple[Model, ...], bool]:
        """The models that plots by size show, and whether they are the best of each size."""
        return self.models, False

    def table(self) -> pd.DataFrame:
        """A row for each model: its fit, its scores, `delta_<criterion>` behind the best, and who chooses it."""
        models, scores = self.models, self._scores
        fits = {name: [getattr(m, name) for m in models] for name in ("formula", "n_coefs", "rss", "r2", "adj_r2")}
        chosen_by = [", ".join(name for name, at in self._choices.items() if at == i) for i in range(len(models))]
        parts = [pd.DataFrame(fits, index=scores.index), scores, self._deltas.add_prefix("delta_")]
        return pd.concat(parts, axis=1).assign(chosen_by=chosen_by)

    def tests(self) -> pd.DataFrame:
        """A row for each rule and each pair in which one model spans the other.

        `smaller` and `larger` are the models' numbers. Their F statistic `f` has `q` and `df` degrees of freedom. The
        rule's `decision` is `"smaller"` while `f` is under `critical_f`, which makes it a test at this `level`.
        Where either is missing, `note` says why.
        """
        return pd.DataFrame(
            [row for pair in self._nested for row in pair_tests(self.scoring, self.models, *pair)], columns=TEST_COLUMNS
        )

    def outline(self) -> Outline:
        answer, sections = self.sections()
        body = (block for title, blocks in sections.items() if title != "Take note" for block in blocks)
        return [answer, *body, *(f"Note: {note}" for note in self.notes)]

    def sections(self) -> tuple[str, dict[str, Outline]]:
        scoring, best, number = self.scoring, self.best, self._choices[self.criterion] + 1
        fits = self.table()[["formula", "n_coefs", "rss", "adj_r2"]].set_axis(["formula", "k", "RSS", "adj R²"], axis=1)
        answer = f"The best model by {scoring.criterion().title} is model {number}, {best.formula}."
        return answer, {
            "Take note": list(self.notes),
            "The models": [
                f"Response {scoring.design.response}; {self.n_obs:,} rows used. "
                f"The full model is the union of these, with {count(scoring.sample.full_rank, 'coefficient')}.",
                Grid(fits, "", {"adj R²": ".4f"}),
            ],
            "Criteria": [self._verdicts(), self._test_line(), describe_scores(scoring)],
            "Nested pairs": list(self._pair_blocks()),
        }

    def to_dict(self) -> dict[str, Any]:
        deltas = self._deltas.to_dict("records")
        return super().to_dict() | {
            "models": [model.to_dict() | {"deltas": own} for model, own in zip(self.models, deltas, strict=True)],
            "winners": {name: model.to_dict() for name, model in self.winners.items()},
            "tests": self.tests().to_dict("records"),
        }

    @cached_property
    def _scores(self) -> pd.DataFrame:
        scores = {name: [model.score(name) for model in self.models] for name in self.scoring.criteria}
        return pd.DataFrame(scores, index=pd.RangeIndex(1, len(self.models) + 1, name="model"))

    @cached_property
    def _choices(self) -> dict[str, int]:
        return {
            name: place
            for name in self.scoring.criteria
            if (place := choice(self.scoring, self.models, name)) is not None
        }

    @property
    def _deltas(self) -> pd.DataFrame:
        return self._scores - pd.Series({name: model.score(name) for name, model in self.winners.items()}).reindex(
            self._scores.columns
        )

    @cached_property
    def _nested(self) -> list[tuple[int, int]]:
        return nested_pairs(self.rivals, self.subsets)

    def _verdicts(self) -> Grid:
        """Each criterion's choice, and how far behind it every model is."""
        frame = self._deltas.T.rename(columns=lambda number: f"model {number}").loc[list(self._choices)]
        frame.insert(0, "its score", [model.score(name) for name, model in self.winners.items()])
        frame.insert(0, "chooses", [place + 1 for place in self._choices.values()])
        formats = dict.fromkeys(frame.columns[2:], "#.4g") | {"its score": "#.7g"}
        return Grid(
            frame.rename_axis("criterion"), "Each criterion's choice, and how far behind each model is", formats
        )

    def _pair_blocks(self) -> Iterator[str | Grid]:
        if not self._nested:
            yield "No model spans another, so there is no F test and no critical point."
        reasons: dict[str, dict[str, None]] = {}
        for pair in self._nested[:_MOST_PAIRS_PRINTED]:
            rows = pd.DataFrame(pair_tests(self.scoring, self.models, *pair), columns=TEST_COLUMNS)
            small, large, q, m, f, p_value = next(rows.itertuples(index=False))[:6]
            statistic = "there is no F statistic" if math.isnan(f) else f"F({q}, {m}) = {f:.5g}, p = {p_value:.3g}"
            rows["chooses"] = rows["decision"].map({"smaller": f"model {small}", "larger": f"model {large}"})
            shown = rows[["rule", "critical_f", "level", "chooses"]].rename(columns={"critical_f": "critical F"})
            yield Grid(shown, f"Model {small} within model {large}: {statistic}", {"level": ".4f"})
            for rule, note in rows.loc[rows["note"] != "", ["rule", "note"]].to_numpy():
                reasons.setdefault(note, {})[rule] = None
        yield from (f"Dashes for {listing(rules)}: {note}." for note, rules in reasons.items())
        if (rest := len(self._nested) - _MOST_PAIRS_PRINTED) > 0:
            yield f"... and {count(rest, 'more nested pair')}, which tests() and --json give."

    def _cautions(self) -> Iterator[str]:
        sample, numbered = self.scoring.sample, list(enumerate(self.models, 1))
        if exact := [str(number) for number, model in numbered if is_exact(model)]:
            yield (
                f"A perfect fit: model {listing(exact)}. The smallest exact model wins, and scores that need a "
                "positive RSS are undefined."
            )
        elif unscored := [name for name in self.scoring.criteria if self._scores[name].isna().any()]:
            yield f"Some models have no score by {listing(unscored)}, for want of spare rows or a variance estimate."
        if sample.variance > 0 and any(_sawa_falls(*pair) for pair in combinations(self.models, 2)):
            yield (
                "The sample is too small for the expansion behind Sawa's criterion: of two models of one size, it "
                "prefers the worse fit. Consider criterion='aicc'."
            )
        if uncentred := [str(number) for number, model in numbered if not estimates_of(model).measures.centred]:
            yield f"R² is uncentred where there is no constant: model {listing(uncentred)}."


def _sawa_falls(a: Model, b: Model) -> bool:
    return a.n_coefs == b.n_coefs and not fit_alike(a, b) and (a.rss - b.rss) * (a.score("sawa") - b.score("sawa")) < 0
