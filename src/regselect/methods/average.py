"""Model averaging."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from numbers import Real
from typing import Any, Unpack

import numpy as np
from scipy.special import betaln, softmax

from regselect.design import build_design
from regselect.errors import RegselectError, option
from regselect.families import family_for
from regselect.families.links import IDENTITY
from regselect.inference.averaging import averager_for
from regselect.inference.centring import Centring
from regselect.inference.zellner import Zellner, ZellnerWeighting
from regselect.keywords import SearchKeywords
from regselect.limits import MAX_DRAWS, MAX_TOP
from regselect.methods import wide
from regselect.methods.options import Options, call_users, require_whole
from regselect.methods.progress import ProgressDisplay
from regselect.methods.public import public_and_seeded, source_of
from regselect.methods.repetition import subsets_of
from regselect.methods.task import Task
from regselect.results.average import Average
from regselect.results.mixture import Mixture
from regselect.search.averaging import PRECISION, Averager, Estimate, Pool, Weighting, sample_models
from regselect.search.goals import Ranking
from regselect.search.resources import Clock
from regselect.theory.checks import generator
from regselect.wording import listing

_BRIEF_SECONDS = 0.2  # a sum this short is finished whatever the time limit, as sampling would be no quicker
_NEGLIGIBLE = 1e-9  # a share of the weight

Prior = float | str | Callable[[int], float] | None


@public_and_seeded
def average(
    formula: Any = None,
    data: Any = None,
    *,
    prior: Prior = None,
    g: float | str | None = None,
    draws: int | None = None,
    top: int = 10,
    **options: Unpack[SearchKeywords],
) -> Average:
    """Average over all the models that `select` would consider, with weights exp(−Δ/2).

    The sum is exact up to about 32 terms for least squares, and about 16 otherwise. Beyond that, or if `time_limit` is
    too short for it, models are sampled, and the result has Monte Carlo errors.

    Parameters
    ----------
    formula, data
        As for `select`.
    prior : float, "beta-binomial" or callable, optional
        A prior on the number of free terms, which leaves out the kept ones. A number is each term's probability of
        being in the model; `"beta-binomial"` makes every number of terms equally likely; a function of that number
        gives the relative probability of one such model. By default all models are equally likely.
    g : float, "uip" or "bric", optional
        For least squares, and in place of a criterion: Zellner's prior on the coefficients. `"uip"` is the number of
        rows, and `"bric"` the larger of that and the square of the number of columns.
    draws : int, optional
        Sample this many models, even if all could be summed. By default sampling goes on until the inclusion weights
        are within 0.01 with room to spare.
    top : int
        How many of the best models to name, with their weights.
    **options
        See `regselect.Options`. The criterion must be on the scale of the likelihood.

    Returns
    -------
    Average

    Examples
    --------
    >>> import regselect as rs
    >>> averaged = rs.average("y ~ .", rs.datasets.hald(), criterion="aicc")
    >>> averaged.n_models, averaged.inclusion.round(2).tolist()
    (16, [0.99, 0.81, 0.21, 0.32])
    """
    require_whole("top", top, 1, MAX_TOP)
    if draws is not None:
        require_whole("draws", draws, 1, MAX_DRAWS)
    settings = Options.of(options)
    task = Task.prepare(formula, data, settings) if g is None else _under_zellner(formula, data, g, settings)
    scoring, criterion, centring = task.scoring, task.criteria[0], Centring.of(task.design)
    averager = averager_for(
        _weighting(task, prior, int(top)),
        task.design,
        task.family,
        (task.likelihood, scoring.likelihood),
        centring,
        scoring.errors,
        scoring.quasi_dispersion,
    )
    with task.resources() as resources, Clock(resources) as clock:
        estimate, exact = _estimate(task, averager, draws, clock)
    if isinstance(criterion, Zellner):
        estimate = criterion.posterior(estimate, scoring.likelihood)
    return _average(task, estimate, centring, exact, prior is None, tuple(_remarks(estimate, clock)))


def _under_zellner(formula: Any, data: Any, g: Any, options: Options) -> Task:
    started = time.perf_counter()
    if options.criterion != "auto" or options.errors.robust:
        raise RegselectError(
            f"{option('g')} gives weights of its own, for independent errors of one variance. "
            f"Leave out either it or {option('criterion')}, {option('vcov')} and {option('cluster')}."
        )
    design = build_design(formula, data, replace(options.specification, absorb_kept=False))
    if (family := family_for(design, options.family, options.link)).link is not IDENTITY:
        raise RegselectError(
            f"Zellner's prior is for least squares, not {family.title}. "
            f"In place of {option('g')}, {option('criterion', 'schwarz')} comes close to a prior of unit information."
        )
    return Task.of(design, replace(options, criterion=Zellner.of(g, design)), started=started, source=source_of(data))


def _weighting(task: Task, prior: Prior, top: int) -> Weighting:
    criterion = task.criteria[0]
    if criterion.deviance_scale(task.sample) is None:
        suitable = (name for name, other in task.family.criteria.items() if other.deviance_scale(task.sample))
        raise RegselectError(
            f"Weights exp(−Δ/2) need a criterion on the scale of the likelihood, which {criterion.name!r} is not. "
            f"Choose from {listing(suitable)}, or give a penalty per coefficient."
        )
    goal = Ranking(task.problem, task.criteria, task.sample, top, (task.min_size, task.max_size))
    log_prior = _log_prior(prior, len(task.problem.free))
    return (
        ZellnerWeighting(goal, log_prior, criterion) if isinstance(criterion, Zellner) else Weighting(goal, log_prior)
    )


def _log_prior(prior: Any, n_terms: int) -> np.ndarray:
    """Of one model with each number of free terms, up to a constant."""
    size = np.arange(n_terms + 1)
    if prior is None:
        return np.zeros(n_terms + 1)
    if isinstance(prior, str) and prior == "beta-binomial":
        return betaln(size + 1, n_terms - size + 1)
    if isinstance(prior, Real) and 0 < float(prior) < 1:
        return size * math.log(float(prior) / (1 - float(prior)))
    if not callable(prior):
        raise RegselectError(
            "prior must be a term's probability of inclusion, between 0 and 1; 'beta-binomial'; or a function of the "
            f"number of free terms. It is {prior!r}."
        )
    odds = [call_users("prior", prior, n_terms=terms) for terms in size.tolist()]
    if not (all(isinstance(value, Real) and 0 <= float(value) < math.inf for value in odds) and any(odds)):
        raise RegselectError(f"The prior must give a number, 0 or more and not always 0, for 0 to {n_terms} terms.")
    return np.array([math.log(value) if value else -math.inf for value in odds])


def _estimate(task: Task, averager: Averager, draws: int | None, clock: Clock) -> tuple[Estimate, bool]:
    """The sum over all models if there is time for it, and otherwise a sample; and which it is."""
    rng, options = generator(task.options.seed), task.options
    seconds = wide.SECONDS if task.capped and options.time_limit is None else averager.most_seconds
    summation, pool, exact = None, None, False
    with ProgressDisplay(options.progress) as display:
        if not (draws and task.problem.max_rank):
            summation = averager.summation(min(seconds, max(clock.remaining, _BRIEF_SECONDS)))
        if summation:
            patient = Clock(replace(clock.resources, time_limit=None)) if summation.seconds < _BRIEF_SECONDS else clock
            pool, exact = summation.run(patient, lambda share: display.show(f"Summing over all models: {share:.0%}."))
        if exact:
            estimate = Estimate(pool, np.zeros_like(pool.inclusion), np.zeros_like(pool.coef)) if pool else None
        else:  # part of a sum would be biased
            line = "Sampling models: Monte Carlo error {:.4f}."
            estimate = sample_models(averager, draws, seconds, rng, clock, lambda e: display.show(line.format(e)))
    if estimate is None:
        raise task.no_model()
    return estimate, exact


def _average(
    task: Task, estimate: Estimate, centring: Centring, exact: bool, flat_prior: bool, remarks: tuple[str, ...]
) -> Average:
    problem, pool = task.problem, estimate.pool
    inclusion, inclusion_error = np.ones(len(task.design.terms)), np.zeros(len(task.design.terms))
    inclusion[problem.free], inclusion_error[problem.free] = pool.inclusion.clip(0, 1), estimate.inclusion_error
    leaders = [members for members in pool.leaders if pool.shares[members] > 0] or list(pool.leaders)[:1]
    subsets = subsets_of(task, leaders)
    scoring, models = task.models(subsets)
    infinite = centring.reached(np.broadcast_to(pool.infinite, pool.coef.shape) > _NEGLIGIBLE)
    weights, coefs = _components(pool, centring)
    layout = task.design.layout
    in_use = np.union1d(
        layout.term_of[coefs[:, int(layout.intercept) :].any(axis=0)], np.flatnonzero(inclusion)
    ).tolist()
    return Average(
        models=models,
        best=models[0],
        scoring=scoring,
        _best=subsets[0],
        shares=tuple(float(pool.shares[members]) for members in leaders),
        top=len(leaders),
        remarks=remarks,
        proven=exact and flat_prior and task.variance_proven,
        n_models=pool.n_models if exact else None,
        draws=None if exact else int(pool.n_models),
        mean_n_coefs=problem.base_rank + float(pool.rank),
        _inclusion=inclusion,
        _coef=np.where(infinite, np.nan, pool.coef),
        _centring=centring,
        _mixture=Mixture.of(scoring, in_use, weights, coefs),
        _errors=scoring.errors,
        _variance=np.where(infinite, np.nan, np.maximum(pool.variance, 0)),
        _inclusion_error=inclusion_error,
        _coef_error=np.where(infinite, np.nan, estimate.coef_error),
    )


def _components(pool: Pool, centring: Centring) -> tuple[np.ndarray, np.ndarray]:
    """The weights and the coefficients that predictions are made from."""
    if not pool.components:
        return np.ones(1), centring.raw(pool.coef)[None]
    log_weights, coefs = map(np.concatenate, zip(*pool.components, strict=True))
    order = np.argsort(log_weights, kind="stable")
    heavy = order[np.cumsum(softmax(log_weights[order])) > _NEGLIGIBLE]
    return softmax(log_weights[heavy]), coefs[heavy]


def _remarks(estimate: Estimate, clock: Clock) -> Iterator[str]:
    if max(estimate.pool.leaders.values()) > 1e200:
        yield "The response is an exact function of some terms. The smallest exact models take all the weight."
    error = estimate.inclusion_error.max(initial=0)
    doubt = f"Inclusion weights may be off by {3 * error:.2g}, which is three Monte Carlo errors."
    if error and not clock.remaining:
        yield f"Sampling was stopped early by {clock.stopped_by}. {doubt}"
    elif error > 2 * PRECISION:
        yield f"{doubt} A larger {option('draws')} would narrow that."
