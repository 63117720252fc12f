"""The exact search among negative binomial models, as a few searches at fixed values of θ.

A model's deviance at θ is a concave, rising function of θ plus `saturated(θ)`, which is convex and the same for all.
Between two values of θ it is therefore at least the lesser of its values there, less the gap between `saturated` and
its chord. So a model that is under its ceiling at any θ is within that gap of it at some point of a grid.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from regselect.glm.explorer import GlmExplorer, Slice, deviance_unit
from regselect.glm.negative_binomial import NegativeBinomial
from regselect.search.explorer import Explorer, OpenNode
from regselect.search.goals import Goal

if TYPE_CHECKING:
    from regselect.glm.problem import GlmProblem

LONGEST_STEP = 4.0  # in log θ


class ThetaExplorer(Explorer):
    """The grid is chosen at the first step, by when there are good models to centre it on."""

    def __init__(
        self, goal: Goal, waiting: list[OpenNode] | None = None, parts: list[tuple[list[OpenNode], Slice]] | None = None
    ) -> None:
        super().__init__(goal, waiting)
        self.parts = [GlmExplorer(goal, *part) for part in parts or []]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.goal, self.waiting, [(each.open_nodes(), each.part) for each in self.parts])

    @property
    def done(self) -> bool:
        return not (self.waiting or self.parts)

    def open_nodes(self) -> list[OpenNode]:
        return self.waiting + [node for each in self.parts for node in each.open_nodes()]

    def split(self) -> "ThetaExplorer | None":
        other = ThetaExplorer(self.goal, [])
        if len(self.parts) > 1:
            other.parts, self.parts = self.parts[-2::-2][::-1], self.parts[::-2][::-1]
        elif self.parts and (half := self.parts[0].split()):
            other.parts = [half]
        return other if other.parts else None

    def advance(self) -> None:
        if self.waiting:
            self.parts = [GlmExplorer(self.goal, self.waiting.copy(), part) for part in reversed(slices(self.goal))]
            self.waiting = []
            return
        self.parts[-1].goal = self.goal
        self.parts[-1].advance()
        if self.parts[-1].done:
            self.parts.pop()


def slices(goal: Goal) -> list[Slice]:
    """A grid that covers every θ at which a model could matter, with the likeliest points first."""
    problem = cast("GlmProblem", goal.problem)
    counts, unit = cast(NegativeBinomial, problem.observations), deviance_unit(goal)
    highest = min(goal.ceilings.max(), 1.001 * problem.null_deviance + 1)
    excess, centre = _excess(goal, problem, counts)
    centre = min(centre, float(counts.weights @ counts.y) / unit + 1)
    gaps, excesses = {centre: 0.0}, {centre: 0.0}
    for direction in (-1, 1):
        theta, step = centre, 0.1
        while True:
            allowed, saturated = unit / 2 + excesses[theta] / 3, float(counts.saturated(theta))
            if direction > 0 and saturated <= allowed:  # beyond here the deviance can fall by no more
                gaps[theta] = max(gaps[theta], saturated)
                break
            if direction < 0 and (saturated >= highest or theta < 1e-100):  # and below here it is no less
                break
            for _ in range(4):
                gap = chord_gap(counts, theta, following := theta * math.exp(direction * step))
                if allowed / 1.3 < gap <= allowed * 1.3 or (gap <= allowed and step == LONGEST_STEP):
                    break
                step = min(step * math.sqrt(allowed / max(gap, 1e-6 * allowed)), LONGEST_STEP)
            gaps[theta], gaps[following], excesses[following] = max(gaps[theta], gap), gap, excess(following)
            theta = following
    return [
        Slice(theta, float(counts.saturated(theta)) * (1 - 1e-12) - gaps[theta])
        for theta in sorted(gaps, key=excesses.__getitem__)
    ]


def chord_gap(counts: NegativeBinomial, one: float, other: float) -> float:
    """An upper bound on how far `saturated` lies under its chord between two values of θ."""
    thetas = min(one, other) * np.exp(abs(math.log(other / one)) * np.linspace(0, 1, 13))
    values, widths = counts.saturated(thetas), np.diff(thetas)
    gaps = np.interp(thetas, thetas[[0, -1]], values[[0, -1]]) - values
    # The gap is concave, so on each piece it lies under the extensions of its chords over the neighbouring pieces.
    slopes = np.diff(gaps) / widths
    from_left = np.r_[np.inf, gaps[1:-1] + np.maximum(slopes[:-1], 0) * widths[1:]]
    from_right = np.r_[gaps[1:-1] + np.maximum(-slopes[1:], 0) * widths[:-1], np.inf]
    return float(np.minimum(from_left, from_right).max() + 1e-12 * values[0])


def _excess(goal: Goal, problem: "GlmProblem", counts: NegativeBinomial) -> tuple[Callable[[float], float], float]:
    """About how much worse the leading models are at a θ than at their own, and the θ of one of them."""
    leaders, fitter = goal.leaders().members, problem.fitter()
    ends = leaders[[0, -1]] if len(leaders) > 1 else leaders
    fits = [problem.estimate(fitter, members, problem.null.beta) for members in ends] or [problem.null]
    low, high = min(fit.theta for fit in fits), max(fit.theta for fit in fits)
    scores = [(fit.beta @ problem.basis.tiles).ravel()[: problem.n_obs] for fit in fits]

    def excess(theta: float) -> float:
        if low <= theta <= high:
            return 0.0
        response, saturated = counts.response_at(theta), float(counts.saturated(theta))
        rises = (
            response.deviance(response.expand(own)[0]) + saturated - fit.deviance
            for own, fit in zip(scores, fits, strict=True)
        )
        return max(min(rises), 0.0)

    return excess, fits[0].theta
