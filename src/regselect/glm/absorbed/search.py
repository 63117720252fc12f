"""The exact search, with least squares as a filter.

Let Q be what a model adds to the quadratic approximation of the deviance at the full fit, and h the largest leverage
x'H⁻¹x of any row there. The model's weighted least-squares fit gives a point of the dual problem, and so

    its deviance ≥ the full model's + 2(ρ − 1 + exp(−ρ))/h,  with ρ = √(hQ).

That rises with Q, so the linear search lists every model that could matter. The same dual point, summed row by row,
gives a much closer bound for each of those, and only the few that pass it are fitted.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self, cast

import numpy as np
from scipy.special import xlog1py

from regselect.layout import Layout
from regselect.linear.explorer import LinearExplorer
from regselect.linear.least_squares import LeastSquares
from regselect.linear.problem import LinearProblem
from regselect.qr import Triangle
from regselect.qr.reduction import r_factor
from regselect.search.explorer import Explorer, OpenNode
from regselect.search.goals import Goal
from regselect.search.models import Models
from regselect.search.problem import Heuristic, Problem
from regselect.search.resources import Clock

if TYPE_CHECKING:
    from regselect.glm.absorbed.likelihood import AbsorbedPoisson


@dataclass(frozen=True, eq=False)
class Expansion:
    """The RSS of `quadratic` is `floor` + Q."""

    x: np.ndarray  # what the effects leave of X under the weights
    weights: np.ndarray
    beta: np.ndarray  # of the full model
    quadratic: LeastSquares
    floor: float
    least: float  # the full model's deviance, less a margin for rounding and for its last Newton step
    leverage: float

    @classmethod
    def of(
        cls, x: np.ndarray, weights: np.ndarray, beta: np.ndarray, deviance: float, ridge: np.ndarray, layout: Layout
    ) -> Self:
        floor, r = max(deviance, 1.0), np.vstack([r_factor(x * np.sqrt(weights)[:, None]), ridge])
        rows = np.zeros((len(r) + 2, x.shape[1] + 2), order="F")
        rows[0, 0], rows[1:-1, 1:-1], rows[1:-1, -1], rows[-1, -1] = 1.0, r, r @ beta, floor**0.5
        quadratic = LeastSquares(Triangle(r_factor(rows), len(x)), layout)
        leverage = quadratic.full_fit.leverage(x)[weights > 0].max(initial=1e-300)
        margin = 1e-6 + 1e-9 * deviance + 10 * float(np.square(ridge @ beta).sum())
        return cls(x, weights, beta, quadratic, floor, deviance - margin, 1.001 * max(leverage, 1e-12))

    def bound(self, rss: np.ndarray | float) -> np.ndarray:
        """The least deviance of any model with this RSS or more."""
        rho = np.sqrt(self.leverage * np.maximum(rss - self.floor, 0))
        return np.maximum(self.least + 2 * (rho + np.expm1(-rho)) / self.leverage, 0)

    def rss_at(self, deviance: np.ndarray) -> np.ndarray:
        """The inverse of `bound`, or a little more; infinities stay as they are."""
        target = self.leverage / 2 * np.nan_to_num(deviance - self.least, posinf=1.0).clip(1e-30)
        rho = target + np.sqrt(2 * target)  # too large, and Newton's method keeps it so
        for _ in range(6):
            rho -= (rho + np.expm1(-rho) - target) / -np.expm1(-rho)
        rss = np.where(deviance < self.least, -np.inf, self.floor + rho**2 / self.leverage * (1 + 1e-6))
        return np.where(np.isinf(deviance), deviance, rss)

    def close_bound(self, columns: np.ndarray) -> float:
        """The least deviance of the model with these columns, from its dual point row by row."""
        fit, change = self.quadratic.fit(columns, False), -self.beta
        change[fit.columns] += fit.beta
        move = (self.x @ change) * (self.weights > 0)
        shortened = move / max(-move.min() / 0.99, 1.0)  # so that the dual means stay positive
        divergence = xlog1py(1 + shortened, shortened) - shortened
        return self.least + 2 * (1 - 1e-9) * float(self.weights @ (shortened * move - divergence))


@dataclass(frozen=True, eq=False)
class AbsorbedProblem(Problem):
    likelihood: "AbsorbedPoisson"
    linear: LinearProblem  # of the same columns, for ranks and twins
    expansion: Expansion
    _deviances: dict[bytes, float] = field(default_factory=dict)

    @classmethod
    def of(cls, likelihood: "AbsorbedPoisson", linear: LinearProblem, expansion: Expansion) -> Self:
        layout = likelihood.layout
        null, full = (
            likelihood.least_deviance(layout.columns(terms)) for terms in (layout.kept, range(layout.n_terms))
        )
        sizes = linear.n_obs, linear.n_free, linear.base_rank, linear.full_rank
        return cls(linear.terms, linear.free, linear.kept, *sizes, null, full, 0.0, likelihood, linear, expansion)

    @property
    def rows_per_fit(self) -> int:
        return 50 * self.n_obs

    @property
    def root_seconds(self) -> float:
        return self.linear.root_seconds

    @property
    def twins(self) -> dict[int, list[int]]:
        return self.linear.twins

    def explorer(self, goal: Goal) -> Explorer:
        return FilteredExplorer(goal)

    def heuristic(self, goal: Goal, clock: Clock) -> Heuristic:
        return self.expansion.quadratic.problem.heuristic(_Approximate(goal), clock)

    def walk(self) -> "_RefittingWalk":
        return _RefittingWalk(self)

    def ranks(self, members: np.ndarray) -> np.ndarray:
        return self.linear.ranks(members)

    def refit(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        for model in members:
            if model.tobytes() not in self._deviances:
                self._deviances[model.tobytes()] = self.likelihood.least_deviance(self.columns(model))
        return np.array([self._deviances[model.tobytes()] for model in members]), self.ranks(members)

    def columns(self, members: np.ndarray) -> np.ndarray:
        return self.likelihood.layout.columns([*self.kept, *self.free[members > 0]])


class _Approximate(Goal):
    """A goal as a search of the quadratic approximation sees it. What is offered to it goes to the real one."""

    def __init__(self, goal: Goal) -> None:
        self.real, self.expansion = goal, cast(AbsorbedProblem, goal.problem).expansion
        super().__init__(
            self.expansion.quadratic.problem, goal.criteria, goal.sample, goal.top, (goal.first, goal.last)
        )
        self.follow(goal)

    def follow(self, goal: Goal) -> None:
        """Take on the models and the ceilings of the real goal."""
        self.real, self.pool = goal, goal.pool
        self.ceilings = self._ceilings()

    def offer(self, candidates: Models, clock: Clock | None = None) -> bool:
        joined = self.real.offer(candidates, clock)
        self.follow(self.real)
        return joined

    def leaders(self) -> Models:
        return self.real.leaders()

    def shapes(self) -> Iterator[np.ndarray]:
        return self.real.shapes()

    def _listed(self, deviance: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        return self.real._listed(deviance, ranks)

    def _ceilings(self) -> np.ndarray:
        return self.real.ceilings


class _Filter(_Approximate):
    """Its ceilings are raised so that they lose no model, and what it passes on comes with a bound on its deviance."""

    def offer(self, candidates: Models, clock: Clock | None = None) -> bool:
        problem, before = cast(AbsorbedProblem, self.real.problem), self.pool
        candidates = candidates.take(self.pool.lacking(candidates.members))
        for at in np.argsort(candidates.deviance - self.ceilings[candidates.ranks].clip(0, 1e300)).tolist():
            members, rss, rank = one = candidates.take(np.array([at]))
            if rss[0] < self.ceilings[rank[0]]:
                bound = self.expansion.close_bound(problem.columns(members[0]))
                super().offer(one._replace(deviance=np.array([bound])))
        return self.pool is not before

    def _ceilings(self) -> np.ndarray:
        return self.expansion.rss_at(self.real.ceilings)


class FilteredExplorer(Explorer):
    """The linear explorer, on the quadratic approximation."""

    def __init__(self, goal: Goal, waiting: list[OpenNode] | None = None, linear: Explorer | None = None) -> None:
        super().__init__(goal, waiting)
        self._expansion = cast(AbsorbedProblem, goal.problem).expansion
        nodes = [node._replace(least_deviance=self._expansion.floor) for node in self.waiting]
        self._linear = linear or LinearExplorer(_Filter(goal), nodes)

    @property
    def done(self) -> bool:
        return self._linear.done

    def advance(self) -> None:
        self._linear.goal = _Filter(self.goal)
        self._linear.advance()

    def open_nodes(self) -> list[OpenNode]:
        nodes, bound = self._linear.open_nodes(), self._expansion.bound
        return [node._replace(least_deviance=float(bound(node.least_deviance))) for node in nodes]

    def split(self) -> Explorer | None:
        other = self._linear.split()
        return other and FilteredExplorer(self.goal, [], other)


class _RefittingWalk:
    """Every permitted move is fitted."""

    def __init__(self, problem: AbsorbedProblem) -> None:
        self._problem, self._linear = problem, problem.linear.walk()
        self._members = np.zeros(len(problem.free), dtype=np.int8)

    def moves(self) -> tuple[np.ndarray, np.ndarray]:
        deviances, n_coefs = self._linear.moves()
        permitted = np.flatnonzero(~np.isnan(deviances))
        flipped = self._members ^ (permitted[:, None] == np.arange(len(self._members)))
        deviances[permitted] = self._problem.refit(flipped)[0]
        return deviances, n_coefs

    def flip(self, term: int) -> None:
        self._members[term] ^= 1
        self._linear.flip(term)
