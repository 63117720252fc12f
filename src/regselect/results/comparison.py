"""The answer of `compare`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from regselect.criteria import Sample
from regselect.inference.nested import NestedTest
from regselect.layout import Subset
from regselect.results.base import Outline
from regselect.results.descriptions import comparisons
from regselect.results.model import Model, estimates_of
from regselect.results.nesting import Encompassing, Nested, criterion_rule, pretest_rules
from regselect.results.scored import ScoredModels, Winners

_STATISTIC = ["q", "df", "f", "p_value"]
_KIND = ["test", "statistic"]
_TEST_COLUMNS = ["smaller", "larger", *_STATISTIC, "rule", "critical_f", "level", "decision", "note", *_KIND]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(ScoredModels):
    """Named models, scored on the same rows. Tables number them from 1.

    Attributes
    ----------
    models : tuple of Model
        In the order given.
    """

    _ranks: pd.DataFrame  # what each criterion ranks each model by, the least first
    _subsets: tuple[Subset, ...]
    _samples: tuple[Sample, ...]
    _log_jacobians: tuple[float, ...]
    _nested: tuple[Nested, ...]
    _encompassing: tuple[Encompassing, ...]
    _notes: tuple[str, ...]  # on the data
    _separated: tuple[int, ...]  # the places of the models that separate all rows

    @property
    def winners(self) -> dict[str, Model]:
        """The choice of each criterion that can score any of the models."""
        return Winners({name: self.models[place] for name, place in self._choices.items()})

    @property
    def notes(self) -> tuple[str, ...]:
        """What was dropped or aliased, and anything else to know before trusting the answer."""
        return (*self._notes, *self.scoring.remarks, *self._cautions())

    @property
    def survey(self) -> tuple[tuple[Model, ...], bool]:
        """The models that plots by size show, and whether they are the best of each size."""
        return self.models, False

    def table(self) -> pd.DataFrame:
        """A row for each model: its fit, its scores, each score's gap `delta_<criterion>`, and who chooses it."""
        models, index = self.models, self._scores.index
        deviance_names = {estimates_of(model).family.deviance_name for model in models}
        members = {"formula": "formula"}
        if self._several_families:
            members |= {"family": "family", "link": "link"}
        members |= {"n_coefs": "n_coefs", "deviance" if len(deviance_names) > 1 else deviance_names.pop(): "deviance"}
        members |= {"r2": "r2", "adj_r2": "adj_r2"}
        if any(estimates_of(model).encoder.parsed.absorbed for model in models):
            members["within_r2"] = "within_r2"
        fits = pd.DataFrame({name: [getattr(m, member) for m in models] for name, member in members.items()}, index)
        if self._by_likelihood_alone:
            fits = fits.assign(loglik=[model.loglik for model in models], log_jacobian=self._log_jacobians)
        chosen_by = [", ".join(name for name, at in self._choices.items() if at == i) for i in range(len(models))]
        return pd.concat([fits, self._scores, self._deltas.add_prefix("delta_")], axis=1).assign(chosen_by=chosen_by)

    def tests(self) -> pd.DataFrame:
        """A row for each rule and each pair in which one model holds the other. For other pairs, see `encompassing`.

        `smaller` and `larger` are the models' numbers, and `test` is `"F"`, `"likelihood ratio"` or `"Wald"`. Its `f`
        has `q` and `df` degrees of freedom. Where `df` is infinite, `statistic` is the chi-squared q × `f`, and
        otherwise it is `f`. The rule's `decision` is `"smaller"` while `f` is under `critical_f`, which makes it a
        test at this `level`. Where a number is missing, `note` says why.
        """
        return pd.DataFrame([row for pair in self._nested for row in self._rules(pair)], columns=_TEST_COLUMNS)

    def encompassing(self) -> pd.DataFrame:
        """Two rows for each pair that is not nested: each `model`, tested against its union with the `rival`.

        A small `p_value` says that the rival explains something that the model does not. The other columns are as in
        `tests`.
        """
        rows = [
            {"model": model + 1, "rival": rival + 1, **_values(test), "note": test.obstacle}
            for model, rival, test in self._encompassing
        ]
        return pd.DataFrame(rows, columns=["model", "rival", *_STATISTIC, *_KIND, "note"])

    def outline(self) -> Outline:
        return comparisons.outline(self)

    def sections(self) -> tuple[Outline, dict[str, Outline]]:
        return comparisons.opening(self), comparisons.sections(self)

    def to_dict(self) -> dict[str, Any]:
        added = zip(self.models, self._deltas.to_dict("records"), self._log_jacobians, strict=True)
        return super().to_dict() | {
            "models": [
                model.to_dict() | {"family": model.family, "link": model.link, "log_jacobian": jacobian, "deltas": own}
                for model, own, jacobian in added
            ],
            "winners": {name: model.to_dict() for name, model in self.winners.items()},
            "tests": self.tests().to_dict("records"),
            "encompassing": self.encompassing().to_dict("records"),
        }

    @property
    def _several_families(self) -> bool:
        return len({(model.family, model.link) for model in self.models}) > 1

    @property
    def _by_likelihood_alone(self) -> bool:
        """Whether the models differ in their family, link or response."""
        return any(sample is not self._samples[0] for sample in self._samples)

    @cached_property
    def _scores(self) -> pd.DataFrame:
        scores = {name: [model.score(name) for model in self.models] for name in self.scoring.criteria}
        return pd.DataFrame(scores, index=pd.RangeIndex(1, len(self.models) + 1, name="model"))

    @cached_property
    def _choices(self) -> dict[str, int]:
        return {str(name): int(ranks.argmin()) for name, ranks in self._ranks.items() if ranks.notna().any()}

    @property
    def _deltas(self) -> pd.DataFrame:
        least = pd.Series({name: model.score(name) for name, model in self.winners.items()})
        return self._scores - least.reindex(self._scores.columns)

    def _rules(self, pair: Nested) -> Iterator[dict[str, Any]]:
        """The rows of `tests` for one pair."""
        smaller, larger, test, _ = pair
        decided = []
        for name in self.scoring.criteria:
            ranks = self._ranks[name].to_numpy()[[smaller, larger]]
            decision = None if np.isnan(ranks).all() else ("smaller", "larger")[np.nanargmin(ranks)]
            decided.append(
                (criterion_rule(self.scoring, name, self._samples[larger], pair, self._subsets[larger]), decision)
            )
        if "sawa" in self.scoring.criteria:  # these rules are, like his, for least squares
            decided += [(rule, "larger" if test.f >= rule.critical_f else "smaller") for rule in pretest_rules(test)]
        for (name, critical_f, level, note), decision in decided:
            rule = {"rule": name, "critical_f": critical_f, "level": level, "decision": decision}
            yield {"smaller": smaller + 1, "larger": larger + 1, **_values(test), **rule, "note": test.obstacle or note}

    def _cautions(self) -> Iterator[str]:
        return comparisons.cautions(self)


def _values(test: NestedTest) -> dict[str, Any]:
    return {name: getattr(test, name) for name in (*_STATISTIC, "statistic")} | {"test": test.kind}
