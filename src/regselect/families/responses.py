"""Responses that are simulated around a true mean, and how well the models chosen for them do."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from regselect.design import Design, PortableDesign, Rows
from regselect.errors import RegselectError, option
from regselect.families.base import Family
from regselect.families.distributions import distribution_of
from regselect.likelihood import Likelihood
from regselect.linear.all_models.responses import Errors, LinearResponses
from regselect.search.goals import Ranking
from regselect.search.repetition import Picks


class Assessor(Protocol):
    @property
    def batch_size(self) -> int:
        """How many responses it takes at once."""

    def __call__(self, batch: Any, search: Callable[[Likelihood], Picks]) -> tuple[Picks, np.ndarray, np.ndarray]:
        """The picks for a batch of responses, with the Kullback-Leibler loss and the prediction error of each."""


class Responses(Protocol):
    def pilot(self, rng: np.random.Generator) -> Design:
        """The design with a response like any other, on which the criteria are settled."""

    def draw(self, rng: np.random.Generator, count: int) -> Any:
        """A batch of responses, in the form that the assessor takes."""

    def assessor(self, goal: Ranking, variance: str | float) -> Assessor:
        """What workers need to choose and measure models."""


def responses_for(family: Family, design: Design, mean: np.ndarray, sd: float, errors: Errors | None) -> Responses:
    """`errors` is None for the family's own distribution."""
    if distribution_of(family).additive:
        return LinearResponses.of(design.take(np.arange(len(mean)), mean), sd, errors)
    if errors:
        raise RegselectError(f"In {family.title} the family gives the distribution. Leave out {option('errors')}.")
    return _FamilyResponses(family, PortableDesign(design), mean, sd)


@dataclass(frozen=True, eq=False)
class _FamilyResponses:
    """Draws from the family itself, a response at a time. It is its own assessor."""

    family: Family
    design: PortableDesign
    mean: np.ndarray
    sd: float
    batch_size: int = 1

    @property
    def rows(self) -> Rows:
        return self.design.rows

    def pilot(self, rng: np.random.Generator) -> Design:
        return self._with(self.draw(rng, 1))

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return distribution_of(self.family).draw(rng, self.mean, self.rows, self.sd)

    def assessor(self, goal: Ranking, variance: str | float) -> Assessor:
        return self

    def __call__(self, batch: Any, search: Callable[[Likelihood], Picks]) -> tuple[Picks, np.ndarray, np.ndarray]:
        family, distribution, design = self.family, distribution_of(self.family), self._with(batch)
        likelihood, layout = family.likelihood(design), design.layout
        picks, weights = search(likelihood), self.rows.weights
        if np.isnan(picks.scores).any():  # as when the response is constant
            return picks, picks.scores, picks.scores
        noise, theta = distribution.variance(self.mean, self.rows, self.sd), self.sd**-2 if self.sd else math.inf
        models, model_of = np.unique(picks.members[:, 0], axis=0, return_inverse=True)
        measures = np.empty((len(models), 2))
        for members, measure in zip(models, measures, strict=True):
            fit = likelihood.fit(
                layout.columns([*layout.kept, *likelihood.problem.free[members == 1]]), layout.intercept
            )
            fitted = family.link.mean(family.all_working(fit, design)[1].eta)
            measure[0] = np.average(distribution.deviance(self.mean, fitted, self.rows, theta), weights=weights)
            measure[1] = np.average(noise + (self.mean - fitted) ** 2, weights=weights)
        loss, prediction_error = measures[model_of.ravel()].T[:, :, None]
        return picks, loss, prediction_error

    def _with(self, y: np.ndarray) -> Design:
        return self.design.take(np.arange(len(y)), y)
