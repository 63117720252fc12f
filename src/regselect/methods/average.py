"""Model averaging."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from numbers import Real
from typing import Any, Unpack

import numpy as np
from scipy.special import betaln

from regselect.criteria import CRITERIA
from regselect.errors import RegselectError
from regselect.keywords import SubsetKeywords
from regselect.limits import MAX_DRAWS, MAX_TOP
from regselect.linear.all_models.averaging import Summation
from regselect.linear.all_models.enumeration import Regressors
from regselect.linear.all_models.pooling import Weighting
from regselect.linear.all_models.sampling import PRECISION, Estimate, sample_models
from regselect.methods.options import Options, call_users, require_whole
from regselect.methods.progress import ProgressDisplay
from regselect.methods.public import public_and_seeded
from regselect.methods.task import Task
from regselect.results.average import Average
from regselect.search.goals import Ranking
from regselect.search.resources import Clock
from regselect.theory.checks import generator
from regselect.wording import listing

_EXACT_SECONDS = 60.0  # on one core, by estimate: about 32 terms
_BRIEF_SECONDS = 0.2  # a sum this short is finished whatever the time limit, as sampling would be no quicker

Prior = float | str | Callable[[int], float] | None


@public_and_seeded
def average(
    formula: Any = None,
    data: Any = None,
    *,
    prior: Prior = None,
    draws: int | None = None,
    top: int = 10,
    **options: Unpack[SubsetKeywords],
) -> Average:
    """Average over all the models that `select` would consider, with weights exp(−Δ/2).

    The sum is exact up to about 32 terms. Beyond that, or if `time_limit` is too short for it, models are sampled, and
    the result has Monte Carlo errors.

    Parameters
    ----------
    formula, data
        As for `select`.
    prior : float, "beta-binomial" or callable, optional
        A prior on the number of free terms, which leaves out the kept ones. A number is each term's probability of
        being in the model; `"beta-binomial"` makes every number of terms equally likely; a function of that number
        gives the relative probability of one such model. By default all models are equally likely.
    draws : int, optional
        Sample this many models, even if all could be summed. By default sampling goes on until the inclusion weights
        are within 0.01 with room to spare.
    top : int
        How many of the best models to name, with their weights.
    **options
        See `regselect.Options`. The criterion must be on the scale of the likelihood.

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
    task = Task.prepare(formula, data, Options.of(options))
    rng = generator(task.options.seed)
    weighting = _weighting(task, prior, int(top))
    with task.resources() as resources, Clock(resources) as clock, ProgressDisplay(task.options.progress) as display:
        way = None
        if not (draws and task.problem.max_rank):
            way = Summation.quickest(weighting, min(_EXACT_SECONDS, max(clock.remaining, _BRIEF_SECONDS)))
        pool, exact = None, False
        if way:
            patient = Clock(replace(resources, time_limit=None)) if way.seconds < _BRIEF_SECONDS else clock
            pool, exact = way.run(patient, lambda share: display.show(f"Summing over all models: {share:.0%}."))
        if exact:
            estimate = Estimate(pool, np.zeros_like(pool.inclusion), np.zeros_like(pool.coef)) if pool else None
        else:  # part of a sum would be biased
            line = "Sampling models: Monte Carlo error {:.4f}."
            estimate = sample_models(weighting, draws, rng, clock, lambda error: display.show(line.format(error)))
    if estimate is None:
        raise task.no_model()
    return _average(task, estimate, exact, prior is None, tuple(_remarks(estimate, clock)))


def _weighting(task: Task, prior: Prior, top: int) -> Weighting:
    criterion, design, sizes = task.criteria[0], task.design, task.sizes
    if criterion.deviance_scale(task.sample) is None:
        suitable = (name for name, other in CRITERIA.items() if other.deviance_scale(task.sample))
        raise RegselectError(
            f"Weights exp(−Δ/2) need a criterion on the scale of the likelihood, which {criterion.name!r} is not. "
            f"Choose from {listing(suitable)}, or give a penalty per coefficient."
        )
    goal = Ranking(task.problem, task.criteria, task.sample, top, (sizes["min_size"], sizes["max_size"]))
    regressors = Regressors.of(design.triangle, design.layout, task.problem)
    return Weighting(goal, regressors, _log_prior(prior, len(task.problem.free)))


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


def _average(task: Task, estimate: Estimate, exact: bool, flat_prior: bool, remarks: tuple[str, ...]) -> Average:
    problem, pool = task.problem, estimate.pool
    inclusion, inclusion_error = np.ones(len(task.design.terms)), np.zeros(len(task.design.terms))
    inclusion[problem.free], inclusion_error[problem.free] = np.minimum(pool.inclusion, 1), estimate.inclusion_error
    leaders = [members for members in pool.leaders if pool.shares[members] > 0]
    subsets = [problem.subset_of(problem.free[np.frombuffer(members, dtype=bool)]) for members in leaders]
    scoring, models = task.models(subsets)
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
        draws=None if exact else round(pool.mass),
        mean_n_coefs=problem.base_rank + float(pool.rank),
        _inclusion=inclusion,
        _coef=pool.coef,
        _variance=np.maximum(pool.variance, 0),
        _inclusion_error=inclusion_error,
        _coef_error=estimate.coef_error,
    )


def _remarks(estimate: Estimate, clock: Clock) -> Iterator[str]:
    if max(estimate.pool.leaders.values()) > 1e200:
        yield "The response is an exact function of some terms. The smallest exact models take all the weight."
    error = estimate.inclusion_error.max(initial=0)
    doubt = f"Inclusion weights may be off by {3 * error:.2g}, which is three Monte Carlo errors."
    if error and not clock.remaining:
        yield f"Sampling was stopped early by {clock.stopped_by}. {doubt}"
    elif error > 2 * PRECISION:
        yield f"{doubt} More draws would narrow that."
