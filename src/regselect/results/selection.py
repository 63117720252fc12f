"""The answers of `select` and `best_subsets`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from regselect.criteria import CRITERIA
from regselect.criteria.ranking import ranked
from regselect.errors import RegselectError, option
from regselect.results.base import Outline
from regselect.results.descriptions import searches
from regselect.results.effect import Effect
from regselect.results.estimates import Fresh
from regselect.results.model import Model
from regselect.results.scored import ScoredModels, Winners
from regselect.results.selective import inference_table
from regselect.search.driver import search_briefly
from regselect.search.goals import EachSize

_SURVEY_STEPS = 600  # of a few milliseconds each. Steps, unlike seconds, give the same page on every run


@dataclass(frozen=True, eq=False, repr=False)
class Selection(ScoredModels):
    """The models that a search found.

    Attributes
    ----------
    models : tuple of Model
        Best first, or by size from `best_subsets`.
    best : Model
        The best of `models` by the criterion.
    proven : bool
        Whether the search finished, which proves that no better models exist.
    lower_bound : float
        No model scores less than this.
    """

    lower_bound: float
    min_size: int
    max_size: int | None
    stopped_by: str | None = None  # what cut the search short
    proven_size: int | None = None  # of an unproven search: no model up to this size beats the best
    others: tuple[tuple[str, Model], ...] = ()  # the winners of any further criteria
    _effect: Effect | None = None
    _inference: tuple[pd.DataFrame, float] | None = None  # a table of `inference` to show, and its level

    @property
    def winners(self) -> dict[str, Model]:
        """The best model by each criterion that was asked for."""
        return Winners([(self.criterion, self.best), *self.others])

    @property
    def effect(self) -> pd.DataFrame:
        """The effect of the `treatment`, by coefficient: `estimate`, `std_error`, `lower`, `upper` and `p_value`.

        Its controls are chosen both for the response and for the treatment, so it can differ from that in `best`.
        """
        if self._effect is None:
            raise RegselectError(f"No treatment was named. Give {option('treatment')} to select.")
        return self._effect.table.copy()

    def inference(self, level: float = 0.95) -> pd.DataFrame:
        """Intervals and p-values for the coefficients of `best` that hold given that it won.

        They are exact for least squares with independent normal errors of one variance, and need a proven search.

        Parameters
        ----------
        level : float

        Returns
        -------
        DataFrame
            `estimate`, `lower`, `upper` and `p_value`, by coefficient. A bound is far off, or infinite, where the
            model only just won.
        """
        return inference_table(self, level)

    @cached_property
    def survey(self) -> tuple[tuple[Model, ...], bool]:
        """The models with the best fit of each size, for plots and the report; and whether a short search proved those.

        The top models are of a few sizes only, so they cannot show what a stricter or a laxer criterion would choose.
        """
        found = (*self.winners.values(), *self.models)
        if not self.proven:
            return found, False
        scoring = self.scoring
        try:
            problem = scoring.likelihood.problem
        except RegselectError:  # an unpickled result has no rows
            return found, False
        goal = EachSize(problem, [CRITERIA["aic"]], scoring.sample, 1, (self.min_size, self.max_size))
        outcome = search_briefly(goal, _SURVEY_STEPS)
        return (*found, *(Model(Fresh(scoring, subset)) for subset in outcome.subsets)), outcome.proven

    def table(self) -> pd.DataFrame:
        """A row for each model: its terms, fit and scores, and `delta`, its score less the best one's."""
        frame = self._tabulate()
        return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="rank"))

    def outline(self) -> Outline:
        return searches.outline(self, *self._opening_and_ranking())

    def sections(self) -> tuple[Outline, dict[str, Outline]]:
        opening, ranking = self._opening_and_ranking()
        return opening, searches.sections(self, ranking)

    def to_dict(self) -> dict[str, Any]:
        optional: dict[str, Any] = {"effect": self._effect.to_dict()} if self._effect else {}
        if self._inference:
            optional |= {"inference": self._inference[0].to_dict("index"), "level": self._inference[1]}
        return super().to_dict() | {
            **optional,
            "lower_bound": self.lower_bound,
            "max_size": self.max_size,
            "proven_size": self.proven_size,
            "models": [model.to_dict() for model in self.models],
            "winners": {name: model.to_dict() for name, model in self.winners.items()},
        }

    def _tabulate(self) -> pd.DataFrame:
        models, fit = self.models, self.scoring.family.deviance_name
        measures = {"size": "size", "n_coefs": "n_coefs", fit: "deviance", "r2": "r2", "adj_r2": "adj_r2"}
        if self.scoring.design.absorbed is not None:
            measures["within_r2"] = "within_r2"
        frame = pd.DataFrame({"terms": [model.label for model in models]})
        frame = frame.assign(**{name: [getattr(model, own) for model in models] for name, own in measures.items()})
        frame = frame.assign(**{name: [model.score(name) for model in models] for name in self.scoring.criteria})
        return frame.assign(delta=frame[self.criterion] - self.best.score())

    def _choices(self) -> dict[str, Model]:
        """The winners, and the choice of each other criterion among the models of `survey`."""
        choices, scoring = dict(self.winners), self.scoring
        for name, criterion in scoring.family.criteria.items():
            if name not in scoring.criteria:
                models, _ = self.survey
                scores, deviances, k = np.array([(m.score(name), m.deviance, m.n_coefs) for m in models]).T
                scores = ranked(scores, deviances, k, criterion, scoring.sample)
                if not np.isnan(scores).all():
                    choices[name] = models[int(np.nanargmin(scores))]
        return choices

    def _opening_and_ranking(self) -> tuple[Outline, Outline]:
        return searches.opening_of_top(self), searches.ranking_of_top(self)

    def _cautions(self) -> Iterator[str]:
        return searches.cautions(self)


@dataclass(frozen=True, eq=False, repr=False)
class Subsets(Selection):
    """The best fits of each size."""

    @cached_property
    def survey(self) -> tuple[tuple[Model, ...], bool]:
        return self.models, self.proven

    def table(self) -> pd.DataFrame:
        """A row for each model, with its rank among those of its size."""
        frame = self._tabulate()
        return frame.set_index((frame.groupby("size").cumcount() + 1).rename("rank"))

    def _opening_and_ranking(self) -> tuple[Outline, Outline]:
        return searches.opening_by_size(self), searches.ranking_by_size(self)


def with_inference(selection: Selection, level: float) -> Selection:
    """The same selection, with `inference` in its text, its report and its JSON."""
    return replace(selection, _inference=(selection.inference(level), level))
