"""The answer of `stepwise`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from regselect.results.base import Outline
from regselect.results.descriptions import mention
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
        sizes = range(self.min_size, self._largest - self.scoring.sample.base_rank + 1)
        return (self.best, *(step.model for step in self.path if step.model.size in sizes)), False

    def steps(self) -> pd.DataFrame:
        """The path as a table."""
        rows = [(step.action, step.term, step.model.n_coefs, step.model.deviance, step.score) for step in self.path]
        return pd.DataFrame(rows, columns=["action", "term", "n_coefs", self._fit, self.criterion]).rename_axis("step")

    def headline(self) -> str:
        return f"Stepwise search by {self.scoring.criterion().title} ends at {mention(self.best)}."

    def ranking(self) -> Outline:
        return [self._grid(self.steps(), "The path. Its end is not proven best: select finds the best model")]

    def to_dict(self) -> dict[str, Any]:
        steps = self.steps().rename(columns={self.criterion: "score"})
        return super().to_dict() | {"path": steps.to_dict("records")}
