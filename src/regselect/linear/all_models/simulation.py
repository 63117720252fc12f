"""Choose a model for each of many responses on the same regressors, by fitting every model to all of them."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from regselect.compiling.simd import padded
from regselect.linear.all_models.enumeration import Regressors, count_models, models
from regselect.linear.kernels.responses import residual_sums
from regselect.qr import Triangle
from regselect.search.goals import Ranking

_MOST_WORK = 6e6  # models × coefficients × rows of the factor, beyond which a search for each response is quicker


@dataclass(frozen=True, eq=False)
class Responses:
    """Turns the true mean plus errors into a last column for the factor of [1 X]."""

    q: np.ndarray
    r: np.ndarray  # of the weighted [1 X μ]
    log_weights: float

    @classmethod
    def of(cls, x: np.ndarray, mean: np.ndarray, weights: np.ndarray | None) -> Self:
        weights = np.ones(len(x)) if weights is None else weights
        rows = np.column_stack([np.ones(len(x)), x, mean])
        origin = np.r_[0.0, np.average(rows[:, 1:], axis=0, weights=weights)]
        q, r = np.linalg.qr((rows - origin) * np.sqrt(weights)[:, None])
        r[0] += r[0, 0] * origin
        return cls(q, r, float(np.log(weights).sum()))

    @property
    def n_obs(self) -> int:
        return len(self.q)

    @property
    def mean(self) -> np.ndarray:
        return self.r[:, -1]

    def draw(self, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row of errors, as at unit weight: the column of the response, and that of the errors alone."""
        noise = errors @ self.q
        return self._columns(noise, np.maximum(np.square(errors).sum(axis=1) - np.square(noise).sum(axis=1), 0))

    def draw_normal(self, rng: np.random.Generator, sd: float, count: int) -> tuple[np.ndarray, np.ndarray]:
        """As `draw`, without the rows: normal errors are normal on any axes, and what lies off them is chi-squared."""
        outside = 2 * rng.standard_gamma((self.n_obs - len(self.r)) / 2, count)
        return self._columns(sd * rng.standard_normal((count, len(self.r))), sd**2 * outside)

    def _columns(self, noise: np.ndarray, outside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        y = self.mean + noise
        if self.n_obs > len(self.r):  # the last entry is the length of all that lies outside [1 X]
            for columns in y, noise:
                columns[:, -1] = np.sqrt(columns[:, -1] ** 2 + outside)
        return y, noise

    def triangle(self, response: np.ndarray) -> Triangle:
        return Triangle(np.column_stack([self.r[:, :-1], response]), self.n_obs, self.log_weights)


class Picks(NamedTuple):
    """By criterion and response."""

    members: np.ndarray
    ranks: np.ndarray
    rss: np.ndarray
    scores: np.ndarray


def fit_responses(regressors: Regressors, members: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """The RSS of each model on each response, as `residual_sums`. Responses are columns for the factor."""
    rss, work = np.empty((len(members), responses.shape[1])), regressors.work_area(responses.shape[1])
    packed = np.zeros((*responses.shape[:2], padded(responses.shape[2])))
    packed[:, :, : responses.shape[2]] = responses
    residual_sums(regressors.columns, regressors.term_of, regressors.status(members), packed, work, rss)
    return rss


@dataclass(frozen=True, eq=False)
class Roster:
    """Every model that a search would consider, by rank."""

    goal: Ranking
    regressors: Regressors
    members: np.ndarray
    ranks: np.ndarray

    @classmethod
    def of(cls, goal: Ranking, regressors: Regressors) -> Self | None:
        """None if there are too many."""
        terms, problem = np.arange(len(goal.problem.free)), goal.problem
        k = problem.base_rank + min(goal.last, problem.max_rank / 2)
        most = _MOST_WORK / (max(k, 1) * regressors.columns.vectors.shape[1])
        if count_models(goal, terms, most) > most:
            return None
        members, ranks = map(np.concatenate, zip(*models(goal, terms), strict=True))
        order = np.lexsort((*-members.T[::-1], ranks))
        order = order[ranks[order] >= goal.first]
        return cls(goal, regressors, members[order], ranks[order])

    def choose(self, responses: np.ndarray, variances: np.ndarray) -> Picks:
        """The best model by each criterion, given each response's estimate of the error variance."""
        rss, columns = fit_responses(self.regressors, self.members, responses[None]), np.arange(len(responses))
        ranks, starts = np.unique(self.ranks, return_index=True)
        parts = zip(starts, np.split(rss, starts[1:]), strict=True)
        best_fits = np.array([start + part.argmin(axis=0) for start, part in parts])
        least, k = rss[best_fits, columns], self.goal.k[ranks, None]
        sample, picks, scores = replace(self.goal.sample, variance=variances), [], []  # type: ignore[arg-type]
        for criterion in self.goal.criteria:
            score, rivals = criterion.score(least, k, sample), best_fits
            if (criterion.least_score(least, k, sample) < score).any():  # a worse fit of some rank may score better
                score = criterion.score(rss, self.goal.k[self.ranks, None], sample)
                rivals = np.broadcast_to(np.arange(len(rss))[:, None], rss.shape)
            winners = np.where(np.isnan(score), np.inf, score).argmin(axis=0)
            picks.append(rivals[winners, columns])
            scores.append(score[winners, columns])
        return Picks(self.members[picks], self.ranks[picks], rss[np.array(picks), columns], np.array(scores))
