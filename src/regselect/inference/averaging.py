"""Averaging for any likelihood: each model is fitted in turn, and sampled by a chain that needs only deviances."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from regselect.design import Design
from regselect.families import Family
from regselect.families.fast_paths import compiled_averager
from regselect.families.fits import Fits, Fitter, fitter_for
from regselect.families.links import IDENTITY
from regselect.inference.centring import Centring
from regselect.inference.covariance import Errors, covariance
from regselect.likelihood import Likelihood
from regselect.search.averaging import Averager, Pool, Summation, Weighting
from regselect.search.averaging.weights import Components, mixture
from regselect.search.enumeration import count_models, distinct, is_aliased, permitted

_CELLS_AT_ONCE = 1 << 19  # of the covariances of a batch of models


def averager_for(
    weighting: Weighting,
    design: Design,
    family: Family,
    likelihood: Likelihood,
    centring: Centring,
    errors: Errors,
    quasi: float | None,
) -> Averager:
    """The quickest way to average the coefficients of `likelihood`. The weights may come from another."""
    same = weighting.goal.problem is likelihood.problem
    if same and not errors.robust and (compiled := compiled_averager(weighting, likelihood, centring.to_raw)):
        return compiled
    estimator = _Estimator.of(design, family, likelihood, centring, errors, quasi)
    affinity = _affinity(design, weighting.goal.problem.free)
    return _FitAverager(weighting, estimator, same, family.link is not IDENTITY, affinity)


@dataclass(frozen=True, eq=False)
class _Estimator:
    """The coefficients of any model, with variances of the kind that was asked for."""

    fitter: Fitter
    rows_per_fit: int
    width: int
    centring: Centring
    dispersion: float | None  # None if each model estimates its own
    score_root: np.ndarray | None  # a root of the robust covariance of X'W(y − μ), from the full model

    @classmethod
    def of(
        cls,
        design: Design,
        family: Family,
        likelihood: Likelihood,
        centring: Centring,
        errors: Errors,
        quasi: float | None,
    ) -> Self:
        layout, score_root = design.layout, None
        dispersion, df = family.dispersion(likelihood.fit(np.arange(0), layout.intercept), design.n_obs, quasi)
        if errors.robust:
            full = likelihood.full_fit
            working = family.all_working(full, design)[1]
            moved = full.regressors(working.x) @ covariance(design, family, full, errors).root
            moved *= working.weights[:, None]
            score_root = np.vstack([moved.sum(axis=0), working.x.T @ moved])[1 - layout.intercept :]
        shared = quasi or (dispersion if df == math.inf else None)
        width = layout.intercept + len(layout.term_of)
        return cls(
            fitter_for(family, design, likelihood), likelihood.problem.rows_per_fit, width, centring, shared, score_root
        )

    def estimates(self, fits: Fits, own_dispersions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each model's centred coefficients, and their variances."""
        roots = self.centring.centred(fits.roots)
        if self.score_root is None:
            variances = np.einsum("mij,mij->mi", roots, roots) * (self.dispersion or own_dispersions[:, None])
        else:
            variances = np.square(roots @ (fits.roots.mT @ self.score_root)).sum(axis=2)
        return self.centring.centred(fits.coef.T).T, variances


@dataclass(frozen=True, eq=False)
class _FitAverager(Averager):
    estimator: _Estimator
    weighs_own_fits: bool  # whether the weights go by the deviances that the estimator gives
    nonlinear: bool  # whether a prediction needs each model's coefficients, and not just their mean
    affinity: np.ndarray  # for each term, the cumulative chances of the others to be offered in exchange

    most_seconds = 15.0
    chains_per_task = 4  # they step together, and so share what Python costs
    least_burn_in = 15
    fewest_draws = 1600

    def summation(self, seconds: float) -> Summation | None:
        way = _FitSummation(self.weighting, math.nan, self)
        n_models = count_models(self.weighting.goal, way.listed_terms, seconds / way.seconds_each)
        return _FitSummation(self.weighting, n_models, self) if n_models * way.seconds_each < seconds else None

    def seconds_per_fit(self, rows: int) -> float:
        goal = self.weighting.goal
        k = self.estimator.width - goal.problem.n_free + min(goal.last, goal.problem.max_rank / 2)
        return 1e-9 * rows * (10 + k * k / 10)

    @property
    def seconds_per_sweep(self) -> float:
        problem = self.weighting.goal.problem
        offers = 1.5 * (len(problem.free) + 2) * (4e-5 + self.seconds_per_fit(problem.rows_per_fit))
        return offers + self.estimator.fitter.seconds

    def advance(
        self, members: np.ndarray, rngs: Sequence[np.random.Generator], sweeps: int
    ) -> tuple[np.ndarray, list[list[Pool]]]:
        chains = _Chains(self.weighting, members.copy(), self.affinity, rngs[0])
        draws, chances, counted = map(np.array, zip(*(chains.sweep() for _ in range(sweeps)), strict=True))
        leaders = dict(sorted(chains.known.items(), key=lambda item: -item[1])[: self.weighting.goal.top])
        leaders = {model: log_weight for model, log_weight in leaders.items() if log_weight > -math.inf}
        pools: list[list[Pool]] = [[] for _ in members]
        for chain in np.flatnonzero(counted.any(axis=0)):
            models, counts = distinct(draws[counted[:, chain], chain])
            pool = Pool.of(self.pools(models, self.weighting.goal.problem.ranks(models), counts), len(models))
            shares = {model: pool.shares.get(model, 0.0) for model in leaders}
            inclusion = chances[counted[:, chain], chain].mean(axis=0)
            pools[chain] = [replace(pool, inclusion=inclusion, leaders=leaders, shares=shares)]
        return chains.members, pools

    def pools(self, members: np.ndarray, ranks: np.ndarray, counts: np.ndarray | None = None) -> list[Pool]:
        """These models, a batch to a pool. `counts` of sampled models replace their weights."""
        size = max(_CELLS_AT_ONCE // max(self.estimator.width, 1) ** 2, 1)
        batches = (slice(start, start + size) for start in range(0, len(members), size))
        found = (self._pool(members[at], ranks[at], None if counts is None else counts[at]) for at in batches)
        return [pool for pool in found if pool]

    def _pool(self, members: np.ndarray, ranks: np.ndarray, counts: np.ndarray | None) -> Pool | None:
        weighting, fits = self.weighting, self.estimator.fitter.fit_each(members)
        deviance = fits.deviance if self.weighs_own_fits else weighting.goal.problem.refit(members)[0]
        log_weights = weighting.log_likelihood(deviance, ranks) + weighting.log_prior[members.sum(axis=1)]
        if not (possible := log_weights > -np.inf).any():
            return None
        members, ranks, log_weights = members[possible], ranks[possible], log_weights[possible]
        fits = Fits(*(values[possible] for values in fits))
        in_pool = log_weights if counts is None else np.log(counts[possible])
        scale = float(in_pool.max()) if counts is None else 0.0
        mass = float((weights := np.exp(in_pool - scale)).sum())
        weights /= mass
        dispersions = weighting.error_variance(fits.pearson, ranks)
        coef, variance = mixture(weights, *self.estimator.estimates(fits, dispersions))
        named = np.argsort(-log_weights, kind="stable")[: weighting.goal.top if counts is None else None]
        return Pool(
            scale=scale,
            mass=mass,
            n_models=len(members),
            inclusion=weights @ members,
            coef=coef,
            variance=variance,
            rank=weights @ ranks,
            dispersion=weights @ dispersions,
            leaders={bytes(members[i]): log_weights[i] for i in named},
            shares={bytes(members[i]): weights[i] for i in named},
            infinite=weights @ fits.infinite,
            components=(Components(in_pool, fits.coef),) if self.nonlinear else (),
        )


@dataclass(frozen=True, eq=False)
class _FitSummation(Summation):
    averager: _FitAverager

    @property
    def seconds_each(self) -> float:
        estimator = self.averager.estimator
        return (
            2e-8 * estimator.width**2 + estimator.fitter.seconds + self.averager.seconds_per_fit(estimator.rows_per_fit)
        )

    def add_up(self, members: np.ndarray, ranks: np.ndarray) -> tuple[list[Pool], int]:
        pools = self.averager.pools(members, ranks)
        return [Pool.of(pools, self.weighting.goal.top)] if pools else [], 0


class _Chains:
    """Metropolis chains that step together. A sweep offers to flip each term, to exchange some, and a few jumps."""

    def __init__(self, weighting: Weighting, members: np.ndarray, affinity: np.ndarray, rng: np.random.Generator):
        self.weighting, self.members, self.affinity, self.rng = weighting, members, affinity, rng
        self.known: dict[bytes, float] = {}  # the log weight of each model that was offered
        self.current = self._weigh(members)

    def sweep(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each chain: its model afterwards, each term's chance given the others, and whether the sweep counts.

        The mean of those chances estimates inclusion far more closely than the share of the draws does.
        """
        problem, n_terms = self.weighting.goal.problem, self.members.shape[1]
        counted, gains = self.current > -np.inf, np.empty(self.members.shape)
        for term in range(n_terms):
            sign = 1 - 2 * self.members[:, term]
            gains[:, term] = sign * self._offer(np.arange(n_terms) == term)
        for _ in range(1 + n_terms // 2):
            self._offer(self._exchange())
        for _ in range((1 + n_terms // 8) * (4 if problem.terms.tied else 1)):
            self._offer(self._jump())
        return self.members.copy(), expit(gains), counted

    def _exchange(self) -> np.ndarray:
        """Two terms that are alike, if the model has just one of them."""
        chains, n_terms = np.arange(len(self.members)), self.members.shape[1]
        first = self.rng.integers(n_terms, size=len(chains))
        second = (self.affinity[first] < self.rng.random((len(chains), 1))).sum(axis=1).clip(max=n_terms - 1)
        flips = np.zeros(self.members.shape, dtype=bool)
        flips[chains, first] = flips[chains, second] = self.members[chains, first] != self.members[chains, second]
        return flips

    def _jump(self) -> np.ndarray:
        """A few terms, and some that they require. Any number may come up, so every model is in reach."""
        shape, needs = self.members.shape, self.weighting.goal.problem.terms.needs
        flips = self.rng.random(shape) < min(2.5 / shape[1], 0.5)
        return flips | (flips @ needs & (self.rng.random(shape) < 0.5)) if len(needs) else flips

    def _offer(self, flips: np.ndarray) -> np.ndarray:
        """Return the gain in log weight. A chain that has found no model with any weight yet takes every offer."""
        offered = self.members ^ flips
        new = self._weigh(offered)
        gains = new - np.maximum(self.current, -1e308)
        taken = (gains > -self.rng.standard_exponential(len(new))) | (self.current == -np.inf)
        self.members[taken], self.current[taken] = offered[taken], new[taken]
        return gains

    def _weigh(self, members: np.ndarray) -> np.ndarray:
        keys = list(map(bytes, members))
        if unknown := {key: at for at, key in enumerate(keys) if key not in self.known}:
            self.known.update(zip(unknown, self._log_weights(members[list(unknown.values())]).tolist(), strict=True))
        return np.array([self.known[key] for key in keys])

    def _log_weights(self, members: np.ndarray) -> np.ndarray:
        weighting, problem = self.weighting, self.weighting.goal.problem
        ranks, log_weights = problem.ranks(members), np.full(len(members), -np.inf)
        wanted = permitted(problem, members) & (weighting.goal.first <= ranks) & (ranks <= weighting.goal.last)
        if is_aliased(problem):
            wanted[wanted] = ~problem.redundant(members[wanted], ranks[wanted])
        if wanted.any():
            found = weighting.log_likelihood(*problem.refit(members[wanted]))
            log_weights[wanted] = np.fmax(found + weighting.log_prior[members[wanted].sum(axis=1)], -np.inf)
        return log_weights


def _affinity(design: Design, free: np.ndarray) -> np.ndarray:
    """The chance of an exchange goes by the squared correlation of the terms, and is never zero."""
    columns = design.triangle.r[1:, 1:-1]
    columns = columns / np.maximum(np.linalg.norm(columns, axis=0), np.finfo(float).tiny)
    belongs = (free[:, None] == design.layout.term_of).astype(float)
    chances = belongs @ np.square(columns.T @ columns) @ belongs.T
    np.fill_diagonal(chances, 0)
    chances = np.cumsum(chances**2 + 0.1 / max(len(free), 1), axis=1)
    return chances / chances[:, -1:]
