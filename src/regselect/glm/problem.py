"""The search problem of a generalised linear model."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from regselect.errors import RegselectError
from regselect.glm.basis import Basis
from regselect.glm.explorer import GlmExplorer
from regselect.glm.fitter import Fitter
from regselect.glm.local_search import GlmWalk, LocalSearch
from regselect.glm.negative_binomial import NegativeBinomial
from regselect.glm.observations import Estimate, Observations, at_the_limit
from regselect.glm.theta_search import ThetaExplorer
from regselect.layout import Layout
from regselect.linear.problem import LinearProblem
from regselect.linear.twins import find_circuits
from regselect.qr import Triangle
from regselect.search.explorer import Explorer
from regselect.search.goals import Goal
from regselect.search.problem import Problem, Terms
from regselect.search.resources import Clock

MAX_GLM_COLUMNS = 2_000
"""Candidate columns of a search among generalised linear models, whose every step factorises a matrix of them."""

_REMEMBERED = 1_000  # fits
_FEW_TERMS = 40  # that separate the rows, for each to be left out in turn


@dataclass(frozen=True, eq=False)
class GlmProblem(Problem):
    """Ranks and twins are those of least squares on the same columns."""

    basis: Basis
    observations: Observations
    linear: LinearProblem
    null: Estimate
    full: Estimate
    _fits: dict[bytes, Estimate] = field(default_factory=dict)

    @classmethod
    def of(cls, x: np.ndarray, observations: Observations, triangle: Triangle, layout: Layout) -> Self:
        if x.shape[1] > MAX_GLM_COLUMNS:
            raise RegselectError(
                f"There are {x.shape[1]:,} columns, and a search in this family takes at most {MAX_GLM_COLUMNS:,}. "
                "Leave some out, or expand the formula less far."
            )
        linear = LinearProblem.of(triangle, layout)
        basis = Basis.of(x, observations.source_rows, triangle, layout, linear.free, linear.terms.needs)
        n_terms, response = len(linear.free), observations.response

        start = np.zeros(len(basis.term_of))
        start[: basis.n_base] = response.rough_scores() @ basis.matrix(np.arange(basis.n_base), response.n) / response.n
        null = Fitter(basis, observations, start).fit(np.zeros(n_terms), start)
        full = Estimate(math.inf, null.beta, math.inf)
        if linear.full_rank < len(x):
            full = Fitter(basis, observations, null.beta).fit(np.ones(n_terms), null.beta)
        return cls(
            Terms.of(basis.term_of[basis.n_base :], linear.terms.needs, n_terms),
            linear.free,
            layout.kept,
            len(x),
            linear.n_free,
            linear.base_rank,
            linear.full_rank,
            at_the_limit(null.deviance),
            at_the_limit(full.deviance),
            observations.exact_deviance,
            basis,
            observations,
            linear,
            null,
            full,
        )

    @property
    def rows_per_fit(self) -> int:
        return 3 * self.n_obs

    @property
    def root_seconds(self) -> float:
        p = len(self.basis.term_of)
        return 2e-10 * p * p * (self.n_obs + 4 * p)

    @property
    def twins(self) -> dict[int, list[int]]:
        return self.linear.twins

    @cached_property
    def circuits(self) -> list[list[int]]:
        return find_circuits(self.linear)

    @property
    def aliased(self) -> bool:
        """Whether some columns are combinations of others."""
        return self.max_rank < len(self.terms.of_column)

    def explorer(self, goal: Goal) -> Explorer:
        return ThetaExplorer(goal) if isinstance(self.observations, NegativeBinomial) else GlmExplorer(goal)

    def heuristic(self, goal: Goal, clock: Clock) -> LocalSearch:
        return LocalSearch(self, goal, clock)

    def walk(self) -> GlmWalk:
        return GlmWalk(self)

    def fitter(self) -> Fitter:
        return Fitter(self.basis, self.observations, self.null.beta)

    def estimate(self, fitter: Fitter, members: np.ndarray, start: np.ndarray) -> Estimate:
        """Fit a model, unless that was done lately."""
        key = members.astype(np.int8, copy=False).tobytes()
        if (known := self._fits.get(key)) is None:
            if len(self._fits) >= _REMEMBERED:
                self._fits.clear()
            known = self._fits[key] = fitter.fit(members, start)
        return known

    def refit(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fitter, start, deviances = self.fitter(), self.null.beta, np.empty(len(members))
        for i, model in enumerate(members):
            deviances[i], beta, _ = self.estimate(fitter, model, start)
            start = beta if deviances[i] < math.inf else start
        return deviances, self.ranks(members)

    def ranks(self, members: np.ndarray) -> np.ndarray:
        return self.linear.ranks(members) if self.aliased else members @ np.diff(self.basis.starts)

    def separating_terms(self) -> tuple[int, ...] | None:
        """A set of terms that separates all the rows, as small as a few dozen fits make it. None if no set does."""
        if self.full.deviance < math.inf or not self.observations.response.sides.all():
            return None
        fitter, members, needs = self.fitter(), np.ones(len(self.free), dtype=np.int8), self.terms.needs
        if self.null.deviance == math.inf:
            return self.kept
        # The terms that do least alone are the first to go, so a column that leaks the answer is the last.
        closures = needs.astype(np.int8) if len(needs) else np.eye(len(members), dtype=np.int8)
        alone = np.array([fitter.fit(closure, self.null.beta).deviance for closure in closures])
        if (alone == math.inf).any():
            members = min(closures[alone == math.inf], key=np.sum)
        beta = self.estimate(fitter, members, self.null.beta).beta if members.sum() <= _FEW_TERMS else self.full.beta
        while members.sum() > _FEW_TERMS:  # halve them, by the size of their coefficients
            sizes = np.bincount(self.terms.of_column, beta[self.basis.n_base :] ** 2, len(members))
            smaller = closures[np.argsort(-sizes * members)[: members.sum() // 2]].max(axis=0)
            if (smaller == members).all() or (fit := fitter.fit(smaller, beta)).deviance < math.inf:
                return self.subset(members, 0, 0.0).terms
            members, beta = smaller, fit.beta
        for term in np.argsort(-np.where(alone == math.inf, 0.0, alone), kind="stable"):
            smaller = members & ~closures[:, term]
            if members[term] and (fit := fitter.fit(smaller, beta)).deviance == math.inf:
                members, beta = smaller, fit.beta
        return self.subset(members, 0, 0.0).terms
