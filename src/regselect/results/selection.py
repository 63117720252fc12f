"""The answers of `select` and `best_subsets`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from regselect.criteria import CRITERIA, Sawa
from regselect.criteria.ranking import ranked
from regselect.errors import RegselectError, option
from regselect.results.base import Grid, Outline
from regselect.results.descriptions import beside, coefficient_grid, describe_data, describe_scores, mention
from regselect.results.estimates import Fresh
from regselect.results.model import Model, estimates_of
from regselect.results.scored import ScoredModels, Winners
from regselect.search.driver import search_briefly
from regselect.search.goals import EachSize
from regselect.wording import count, listing

_HEADINGS = {"n_coefs": "k", "delta": "behind"}
_KEY = "Lower scores are better. k counts the coefficients, and RSS is the residual sum of squares."
_MOST_PRINTED = 200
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

    @property
    def winners(self) -> dict[str, Model]:
        """The best model by each criterion that was asked for."""
        return Winners([(self.criterion, self.best), *self.others])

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
        """A row for each model: its terms, fit and scores, and `delta`, how far it is behind the best."""
        frame = self._tabulate(self.models)
        return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="rank"))

    def headline(self) -> str:
        """The answer in a sentence."""
        title = self.scoring.criterion().title
        if self.proven:
            return f"The best model by {title} is {mention(self.best)}."
        return f"The best model found by {title}, not proven best, is {mention(self.best)}."

    def ranking(self) -> Outline:
        """The main table as it is printed."""
        frame = self._tabulate(self.models[:_MOST_PRINTED]).rename(index=lambda row: row + 1).rename_axis("#")
        best = self.best.label if len(self.best.label) <= 300 else "the best, whose terms are listed below"
        frame["terms"] = [best, *map(self._label, self.models[1:_MOST_PRINTED])]
        title = f"{count(len(self.models), 'model')}, {'proven best' if self.proven else 'the best found so far'}"
        return [
            self._grid(frame[["terms", self.criterion, "delta", "n_coefs", self._fit, "adj_r2"]], title),
            *self._rest(),
        ]

    def verdicts(self) -> Grid:
        """Each criterion's winner."""
        rows = [(name, self._label(m), m.n_coefs, m.deviance, m.score(name)) for name, m in self.winners.items()]
        return Grid(
            pd.DataFrame(rows, columns=["criterion", "terms", "k", self.scoring.family.headings[self._fit], "score"]),
            "The best model by each criterion",
            {"score": "#.7g"},
        )

    def outline(self) -> Outline:
        return [
            self.headline(),
            describe_data(self.scoring),
            *self.ranking(),
            *([self.verdicts()] if self.others else []),
            coefficient_grid(self.best),
            *self._closing(),
        ]

    def sections(self) -> tuple[str, dict[str, Outline]]:
        return self.headline(), self._opening() | {
            "Ranking": [*self.ranking(), _KEY, describe_scores(self.scoring)],
            "Where criteria disagree": [*self._disagreement(), self._test_line()],
            "The best model": self.best.outline(),
        }

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "lower_bound": self.lower_bound,
            "max_size": self.max_size,
            "proven_size": self.proven_size,
            "models": [model.to_dict() for model in self.models],
            "winners": {name: model.to_dict() for name, model in self.winners.items()},
        }

    def _tabulate(self, models: tuple[Model, ...]) -> pd.DataFrame:
        measures = {"size": "size", "n_coefs": "n_coefs", self._fit: "deviance", "r2": "r2", "adj_r2": "adj_r2"}
        frame = pd.DataFrame({"terms": [model.label for model in models]})
        frame = frame.assign(**{name: [getattr(model, own) for model in models] for name, own in measures.items()})
        frame = frame.assign(**{name: [model.score(name) for model in models] for name in self.scoring.criteria})
        return frame.assign(delta=frame[self.criterion] - self.best.score())

    def _grid(self, frame: pd.DataFrame, title: str) -> Grid:
        shown = frame.rename(columns={**_HEADINGS, **self.scoring.family.headings})
        return Grid(shown, title, {self.scoring.family.headings["adj_r2"]: ".4f"}, ranked=(self.criterion, "behind"))

    def _disagreement(self) -> Outline:
        """The criteria, grouped by the model that they choose."""
        winners, scope = self.winners, ""
        if unasked := [name for name in self.scoring.family.criteria if name not in self.scoring.criteria]:
            models, complete = self.survey
            among = "the best fits of each size" if complete else "only the models that were found"
            scope = f" Those that had no search of their own chose among {among}."
            for name in unasked:
                if (place := self._choice(models, name)) is not None:
                    winners[name] = models[place]
        rows = [
            (self._label(model), model.n_coefs, ", ".join(name for name in winners if winners[name] == model))
            for model in dict.fromkeys(winners.values())
        ]
        verdict = "The criteria all agree." if len(rows) == 1 else f"The criteria choose {len(rows)} different models."
        return [verdict + scope, Grid(pd.DataFrame(rows, columns=["terms", "k", "chosen by"]))]

    def _choice(self, models: tuple[Model, ...], name: str) -> int | None:
        """The place of a criterion's choice among models, by the rule of the search."""
        deviances, k = np.array([(model.deviance, model.n_coefs) for model in models]).T
        scores = ranked(
            np.array([model.score(name) for model in models]),
            deviances,
            k,
            self.scoring.family.criteria[name],
            self.scoring.sample,
        )
        return None if np.isnan(scores).all() else int(np.nanargmin(scores))

    def _rest(self) -> Outline:
        rest = len(self.models) - _MOST_PRINTED
        return [f"... and {rest:,} more, which table(), --csv and --json give."] if rest > 0 else []

    def _cautions(self) -> Iterator[str]:
        scoring, winners = self.scoring, self.winners
        if self.stopped_by:
            bound = f" No model scores under {self.lower_bound:.7g}." if math.isfinite(self.lower_bound) else ""
            yield f"The search was stopped by {self.stopped_by}, so a better model may exist.{bound}"
        if not self.proven and self.proven_size is not None:
            yield f"It is proven that no model up to size {self.proven_size} scores less than the best one found."
        if self.best.deviance == 0 and scoring.sample.unbounded:
            yield (
                "The best model is a perfect fit: the response is an exact function of its terms. "
                "The smallest exact model wins, and scores that need a positive RSS are undefined."
            )
        if unscored := [name for name in scoring.criteria if name not in winners]:
            yield f"No model that was found has a score by {listing(unscored)}, which is left out of the winners."
        capped = [name for name, model in winners.items() if model.size == self.max_size and model.deviance > 0]
        if capped and self._largest < scoring.sample.full_rank:
            yield (
                f"The best model by {listing(capped)} has the largest size allowed, "
                f"{option('max_size', self.max_size)}. A larger one may be better."
            )
        if self._sawa_falls():
            yield (
                "The sample is too small for the expansion behind Sawa's criterion: it is not monotone in RSS here, so "
                "it can prefer the worse fit of two models of one size. Consider criterion='aicc'."
            )
        if not scoring.design.layout.intercept and not all(
            estimates_of(m).measures.centred for m in self.models[:_MOST_PRINTED]
        ):
            yield "R² is uncentred for models that have no constant."

    @property
    def _fit(self) -> str:
        """The name of the column that holds the deviance."""
        return self.scoring.family.deviance_name

    def _label(self, model: Model) -> str:
        return beside(model, self.best, "the best")

    @property
    def _largest(self) -> int:
        """The most coefficients that a model may have."""
        limit = math.inf if self.max_size is None else self.scoring.sample.base_rank + self.max_size
        return int(min(limit, self.scoring.sample.full_rank))

    def _sawa_falls(self) -> bool:
        """Whether a compared model may lie where Sawa's score falls as RSS rises."""
        scoring, sawa = self.scoring, self.scoring.criteria.get("sawa")
        if not isinstance(sawa, Sawa):
            return False
        sizes = np.arange(scoring.sample.base_rank + self.min_size, min(self._largest + 1, scoring.sample.full_rank))
        return bool((sawa.turning_points(sizes, scoring.sample)[1] > scoring.sample.full_deviance).any())


@dataclass(frozen=True, eq=False, repr=False)
class Subsets(Selection):
    """The best fits of each size."""

    @cached_property
    def survey(self) -> tuple[tuple[Model, ...], bool]:
        return self.models, self.proven

    def table(self) -> pd.DataFrame:
        """A row for each model, with its rank among those of its size."""
        frame = self._tabulate(self.models)
        return frame.set_index((frame.groupby("size").cumcount() + 1).rename("rank"))

    def headline(self) -> str:
        return f"Of the best fits of each size, {self.scoring.criterion().title} chooses {mention(self.best)}."

    def ranking(self) -> Outline:
        frame = self._tabulate(self.models[:_MOST_PRINTED]).set_index("size")
        pairs = pairwise(self.models[:_MOST_PRINTED])
        frame["terms"] = [self.models[0].label, *(beside(model, above, "as above") for above, model in pairs)]
        title = f"The least RSS at each size, {'proven best' if self.proven else 'not proven'}"
        return [self._grid(frame[["terms", self._fit, self.criterion, "delta", "adj_r2"]], title), *self._rest()]
