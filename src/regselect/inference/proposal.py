"""A least-squares problem with nearly the weights of an average, so that its compiled chain can propose models."""

from dataclasses import dataclass

import numpy as np

from regselect.design import Design
from regselect.families import Family
from regselect.likelihood import Likelihood
from regselect.linear.all_models.averaging import LinearAverager
from regselect.linear.all_models.regressors import Regressors
from regselect.linear.least_squares import LeastSquares
from regselect.qr import Triangle
from regselect.search.averaging import Weighting
from regselect.search.goals import Ranking

_OF_NO_ACCOUNT = 20.0  # a loss of log weight
_FEWEST_TERMS = 11  # with fewer, a chain soon knows every model's weight and needs no help


@dataclass(frozen=True, eq=False)
class _Quadratic(Weighting):
    """Takes a model's deviance to exceed the full model's by as much as its RSS does, at the working response."""

    exact: Weighting

    def log_likelihood(self, deviance: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        excess = np.maximum(deviance - self.goal.problem.full_deviance, 0)
        return self.exact.log_likelihood(self.exact.goal.problem.full_deviance + excess, ranks)


def proposal_for(weighting: Weighting, design: Design, family: Family, weighed: Likelihood) -> LinearAverager | None:
    """`weighed` is the likelihood behind the weights. None if it is too far from quadratic, as under separation."""
    goal, layout = weighting.goal, weighed.layout
    if isinstance(weighed, LeastSquares):
        return LinearAverager(weighting, Regressors.of(weighed.triangle, layout))
    if len(goal.problem.free) < _FEWEST_TERMS or not goal.problem.full_deviance or weighed.full_fit.infinite:
        return None
    full = weighed.full_fit
    working = family.all_working(full, design)[1]
    used = working.weights > 0
    response = (full.linear_predictor(working.x) + working.residuals)[used]
    triangle = Triangle(Triangle.of(working.x[used], response, working.weights[used]).r, design.n_obs)
    problem = LeastSquares(triangle, layout).problem
    if problem.full_rank != goal.problem.full_rank or not problem.full_deviance:
        return None
    quadratic = _Quadratic(
        Ranking(problem, goal.criteria, goal.sample, 1, (goal.first, goal.last)), weighting.log_prior, weighting
    )
    return LinearAverager(quadratic, Regressors.of(triangle, layout)) if _is_close(goal, quadratic.goal) else None


def _is_close(exact: Ranking, quadratic: Ranking) -> bool:
    """Whether they agree on what the full model loses without each term, and without all the weak ones together."""
    problem, criterion = exact.problem, exact.criteria[0]
    needs = problem.terms.needs if len(problem.terms.needs) else np.eye(len(problem.free), dtype=bool)

    def losses(members: np.ndarray) -> np.ndarray:
        """Of log likelihood, by each."""
        found = [goal.problem.refit(members)[0] - goal.problem.full_deviance for goal in (exact, quadratic)]
        scores = criterion.score(problem.full_deviance + np.array([0 * found[0], *found]), exact.k[0], exact.sample)
        return (scores[1:] - scores[0]) * (criterion.deviance_scale(exact.sample) or np.nan) / 2

    without_each = np.ascontiguousarray(~needs.T, dtype=np.int8)
    each = losses(without_each)
    together = losses(without_each[each[0] < 2].all(axis=0, keepdims=True).astype(np.int8))
    true, approximate = np.hstack([each, together])
    # A loss that is overstated is worse, as the chain may then never propose a model that has some weight.
    close = (0.6 * true - 0.5 < approximate) & (approximate < 1.15 * true + 0.5)
    return bool((close | (np.minimum(true, approximate) > _OF_NO_ACCOUNT)).all())
