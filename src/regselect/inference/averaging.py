"""Averaging for any likelihood. Each model is fitted in turn, whether they are listed or sampled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regselect.design import Design
from regselect.families import Family
from regselect.families.fast_paths import compiled_averager
from regselect.families.fits import Fits
from regselect.families.links import IDENTITY
from regselect.inference.centring import Centring
from regselect.inference.covariance import Errors
from regselect.inference.estimator import Estimator
from regselect.inference.proposal import proposal_for
from regselect.likelihood import Likelihood
from regselect.linear.all_models.averaging import LinearAverager
from regselect.search.averaging import Averager, Pool, Summation, Weighting
from regselect.search.averaging.metropolis import Chains
from regselect.search.averaging.weights import Components, mixture
from regselect.search.enumeration import count_models, distinct

_CELLS_AT_ONCE = 1 << 19  # of the covariances of a batch of models
_THINNING = 20  # sweeps of a proposal's chain for each model that is fitted


def averager_for(
    weighting: Weighting,
    design: Design,
    family: Family,
    likelihoods: tuple[Likelihood, Likelihood],
    centring: Centring,
    errors: Errors,
    quasi: float | None,
) -> Averager:
    """The quickest way to average. The first likelihood gives the weights, and the second the coefficients."""
    weighed, fitted = likelihoods
    if weighed is fitted and not errors.robust and (compiled := compiled_averager(weighting, fitted, centring.to_raw)):
        return compiled
    estimator = Estimator.of(design, family, fitted, centring, errors, quasi)
    shared = weighting, estimator, weighed is fitted, family.link is not IDENTITY
    if proposal := proposal_for(weighting, design, family, weighed):
        return _ImportanceAverager(*shared, proposal)
    return _MetropolisAverager(*shared, _affinity(design, weighting.goal.problem.free))


@dataclass(frozen=True, eq=False)
class _FitAverager(Averager):
    estimator: Estimator
    weighs_own_fits: bool  # whether the weights go by the deviances that the estimator gives
    nonlinear: bool  # whether a prediction needs each model's coefficients, and not just their mean

    fewest_draws = 1600

    @property
    def most_seconds(self) -> float:
        return max(12.0, 1.5 * self.fewest_draws * self.seconds_per_model)  # sampling would fit as many

    def summation(self, seconds: float) -> Summation | None:
        terms = np.arange(len(self.weighting.goal.problem.free))
        n_models = count_models(self.weighting.goal, terms, seconds / self.seconds_per_model)
        return _FitSummation(self.weighting, n_models, self) if n_models * self.seconds_per_model < seconds else None

    @property
    def seconds_per_model(self) -> float:
        """For its weight and its estimates."""
        estimator = self.estimator
        return 2e-8 * estimator.width**2 + estimator.fitter.seconds + self._seconds_per_fit(estimator.rows_per_fit)

    def pools(self, members: np.ndarray, ranks: np.ndarray, sampled: "_Sampled | None" = None) -> list[Pool]:
        """These models, as one pool or none. If they were sampled, the pool names them all."""
        size = max(_CELLS_AT_ONCE // max(self.estimator.width, 1) ** 2, 1)
        found = [
            self._pool(members[at], ranks[at], sampled and _Sampled(sampled.log_factors[at], sampled.reweigh))
            for at in (slice(start, start + size) for start in range(0, len(members), size))
        ]
        pools = [pool for pool in found if pool]
        return [Pool.of(pools, len(members) if sampled else self.weighting.goal.top)] if pools else []

    def _seconds_per_fit(self, rows: int) -> float:
        goal = self.weighting.goal
        k = self.estimator.width - goal.problem.n_free + min(goal.last, goal.problem.max_rank / 2)
        return 1e-9 * rows * (30 + k * k / 6)

    def _pool(self, members: np.ndarray, ranks: np.ndarray, sampled: "_Sampled | None") -> Pool | None:
        weighting, fits = self.weighting, self.estimator.fitter.fit_each(members)
        deviance = fits.deviance if self.weighs_own_fits else weighting.goal.problem.refit(members)[0]
        in_pool = log_weights = weighting.log_weights(members, deviance, ranks)
        if not (possible := log_weights > -np.inf).any():
            return None
        if sampled:
            in_pool = sampled.log_factors + log_weights if sampled.reweigh else sampled.log_factors
        members, ranks, log_weights, in_pool = (each[possible] for each in (members, ranks, log_weights, in_pool))
        fits, scale = Fits(*(values[possible] for values in fits)), float(in_pool.max())
        mass = float((weights := np.exp(in_pool - scale)).sum())
        weights /= mass
        dispersions = weighting.error_variance(fits.pearson, ranks)
        coef, variance = mixture(weights, *self.estimator.estimates(fits, dispersions))
        named = np.argsort(-log_weights, kind="stable")[: None if sampled else weighting.goal.top]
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
class _Sampled:
    """How much each of some sampled models counts: so much, or if `reweigh`, so many times its own weight."""

    log_factors: np.ndarray
    reweigh: bool


@dataclass(frozen=True, eq=False)
class _FitSummation(Summation):
    averager: _FitAverager

    @property
    def seconds_each(self) -> float:
        return self.averager.seconds_per_model

    def add_up(self, members: np.ndarray, ranks: np.ndarray) -> tuple[list[Pool], int]:
        return self.averager.pools(members, ranks), 0


@dataclass(frozen=True, eq=False)
class _ImportanceAverager(_FitAverager):
    """Samples by the proposal's weights, and counts each draw by its true weight over that one."""

    proposal: LinearAverager

    @property
    def seconds_per_sweep(self) -> float:
        return _THINNING * self.proposal.seconds_per_sweep + self.seconds_per_model

    def advance(
        self, members: np.ndarray, rngs: Sequence[np.random.Generator], sweeps: int
    ) -> tuple[np.ndarray, list[list[Pool]]]:
        draws, proposal = self.proposal.draw(members[0], rngs[0], _THINNING * sweeps), self.proposal
        models, counts = distinct(draws[_THINNING - 1 :: _THINNING])
        rss, ranks = proposal.problem.refit(models)
        proposed = np.nan_to_num(proposal.weighting.log_weights(models, rss, ranks), nan=np.inf, neginf=np.inf)
        pools = self.pools(models, ranks, _Sampled(np.log(counts) - proposed, reweigh=True))
        # The fitted draws need only tell how far the proposal is off, as the whole chain tells what it gives itself.
        better = draws.mean(axis=0) - counts @ models / sweeps
        return draws[-1:], [[replace(pool, inclusion=pool.inclusion + better, n_models=sweeps) for pool in pools]]


@dataclass(frozen=True, eq=False)
class _MetropolisAverager(_FitAverager):
    affinity: np.ndarray  # as `Chains` takes it

    chains_per_task = 4  # they step together, and so share what Python costs
    least_burn_in = 10

    @property
    def seconds_per_sweep(self) -> float:
        problem = self.weighting.goal.problem
        n_fits = 1.5 * min(len(problem.free), 2.0 ** (len(problem.free) - 9))  # each model is fitted once
        return 4e-5 * (len(problem.free) + 2) + n_fits * (1e-4 + self._seconds_per_fit(problem.rows_per_fit))

    def advance(
        self, members: np.ndarray, rngs: Sequence[np.random.Generator], sweeps: int
    ) -> tuple[np.ndarray, list[list[Pool]]]:
        chains = Chains(self.weighting, members.copy(), self.affinity, rngs[0])
        draws, chances, counted = map(np.array, zip(*(chains.sweep() for _ in range(sweeps)), strict=True))
        leaders, pools = chains.leaders(), list[list[Pool]]([] for _ in members)
        for chain in np.flatnonzero(counted.any(axis=0)):
            models, counts = distinct(draws[counted[:, chain], chain])
            ranks, inclusion = self.weighting.goal.problem.ranks(models), chances[counted[:, chain], chain].mean(axis=0)
            for pool in self.pools(models, ranks, _Sampled(np.log(counts), reweigh=False)):
                shares = {model: pool.shares.get(model, 0.0) for model in leaders}
                pools[chain] = [
                    replace(pool, n_models=counts.sum(), inclusion=inclusion, leaders=leaders, shares=shares)
                ]
        return chains.members, pools


def _affinity(design: Design, free: np.ndarray) -> np.ndarray:
    """The chance of an exchange goes by the squared correlation of the terms, and is never zero."""
    columns = design.triangle.r[1:, 1:-1]
    columns = columns / np.maximum(np.linalg.norm(columns, axis=0), np.finfo(float).tiny)
    belongs = (free[:, None] == design.layout.term_of).astype(float)
    chances = belongs @ np.square(columns.T @ columns) @ belongs.T
    np.fill_diagonal(chances, 0)
    chances = np.cumsum(chances**2 + 0.1 / max(len(free), 1), axis=1)
    return chances / chances[:, -1:]
