"""The model that counts as true in a simulation, and how a chosen one stands to it. Both go by the linear predictor."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from regselect.criteria import CRITERIA
from regselect.design import Design
from regselect.layout import Subset
from regselect.linear.least_squares import LeastSquares
from regselect.search import Outcome, Problem
from regselect.search.goals import Ranking

VERDICTS = ("true", "too_large", "too_small", "other")


@dataclass(frozen=True, eq=False)
class TrueModel:
    """The smallest of the candidates that come nearest the true linear predictor."""

    problem: Problem  # a model's deviance in it is the squared distance from that predictor
    subset: Subset
    tolerance: float  # a squared distance that counts as none
    proven: bool

    @classmethod
    def of(
        cls,
        design: Design,
        eta: np.ndarray,
        scale: float,
        sizes: tuple[int, int | None],
        search: Callable[[Ranking], Outcome],
    ) -> tuple[Self | None, str | None]:
        """It is Cp's choice, were the errors far smaller than `scale`. Also return what stopped the search, if any."""
        layout, triangle = design.layout, design.take(np.arange(len(eta)), eta).triangle
        truth, tolerance = (
            LeastSquares(triangle, layout),
            max(1e-10 * scale**2, 1e4 * triangle.exact_rss(layout.intercept)),
        )
        full = truth.full_fit
        within_reach = triangle.r[:, np.r_[: int(layout.intercept), full.columns + 1]] @ full.beta
        reachable = LeastSquares(replace(triangle, r=np.column_stack([triangle.r[:, :-1], within_reach])), layout)
        ranks = {name: getattr(reachable.problem, name) for name in ("base_rank", "n_free", "full_rank")}
        sample = replace(reachable.sample(), variance=tolerance, **ranks)
        outcome = search(Ranking(reachable.problem, [CRITERIA["cp"]], sample, 1, sizes))
        if outcome.winners[0] is None:
            return None, outcome.stopped_by
        subset = truth.problem.subset_of(outcome.winners[0].terms)
        proven = outcome.proven or subset.deviance <= tolerance
        return cls(truth.problem, subset, tolerance + 1e-12 * subset.deviance, proven), outcome.stopped_by

    @property
    def attainable(self) -> bool:
        return bool(self.subset.deviance <= self.tolerance)

    def verdicts(self, members: np.ndarray) -> np.ndarray:
        """Each model's place in `VERDICTS`. Models are compared by what they span, so a twin of a true term is true."""
        problem, flat = self.problem, members.reshape(np.prod(members.shape[:-1]), -1)
        numbers: dict[bytes, int] = {}
        model_of = np.array([numbers.setdefault(model, len(numbers)) for model in map(bytes, flat)])
        models = flat[np.unique(model_of, return_index=True)[1]]
        (distances, ranks), true_rank = problem.refit(models), self.subset.n_coefs - problem.base_rank
        covers = distances <= self.subset.deviance + self.tolerance
        within = problem.ranks(models | np.isin(problem.free, self.subset.terms)) == true_rank
        verdicts = np.select([covers & (ranks <= true_rank), covers, within], range(3), 3)
        return verdicts[model_of].reshape(members.shape[:-1])
