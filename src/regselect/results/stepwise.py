"""The answer of `stepwise`."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from regselect.results.base import Outline
from regselect.results.descriptions import searches
from regselect.results.model import Model
from regselect.results.selection import Selection


@dataclass(frozen=True)
class Step:
    """One move of a stepwise search.

    Attributes
    ----------
    action : {"start", "add", "drop"}
    term : str or None
        The term that moved. Terms that require each other move together, and are listed between commas.
    model : Model
        The model after the move.
    """

    action: str
    term: str | None
    model: Model

    @property
    def score(self) -> float:
        """The score after the move."""
        return self.model.score()


@dataclass(frozen=True, eq=False, repr=False)
class Stepwise(Selection):
    """A stepwise search. Its `models` are the best of those that it visited.

    Attributes
    ----------
    path : tuple of Step
        Where it started, and each move.
    """

    path: tuple[Step, ...] = ()

    @cached_property
    def survey(self) -> tuple[tuple[Model, ...], bool]:
        largest = math.inf if self.max_size is None else self.max_size
        return (self.best, *(step.model for step in self.path if self.min_size <= step.model.size <= largest)), False

    def steps(self) -> pd.DataFrame:
        """The path as a table."""
        rows = [(step.action, step.term, step.model.n_coefs, step.model.deviance, step.score) for step in self.path]
        columns = ["action", "term", "n_coefs", self.scoring.family.deviance_name, self.criterion]
        return pd.DataFrame(rows, columns=columns).rename_axis("step")

    def to_dict(self) -> dict[str, Any]:
        steps = self.steps().rename(columns={self.criterion: "score"})
        return super().to_dict() | {"path": steps.to_dict("records")}

    def _opening_and_ranking(self) -> tuple[Outline, Outline]:
        return searches.opening_of_path(self), searches.ranking_of_path(self)
