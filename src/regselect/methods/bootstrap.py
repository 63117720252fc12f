"""The bootstrap of the whole selection."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Unpack

import numpy as np

from regselect.design import build_design
from regselect.errors import RegselectError, option, require_choice
from regselect.families.distributions import distribution_of
from regselect.families.fast_paths import Resamples, batched_resamples
from regselect.inference.centring import Centring
from regselect.inference.covariance import Errors
from regselect.inference.resampling import (
    Clusters,
    Estimates,
    Resample,
    Resampler,
    Scheme,
    choose_at_once,
    scaled_residuals,
    scheme_for,
    spread,
)
from regselect.keywords import SubsetKeywords
from regselect.layout import Subset
from regselect.limits import MAX_DRAWS, MAX_TOP
from regselect.methods import wide
from regselect.methods.choosing import requested
from regselect.methods.options import Options, require_whole
from regselect.methods.public import public_and_seeded, source_of
from regselect.methods.repetition import (
    Selector,
    default_draws,
    goal_of,
    repeat,
    require_room,
    subsets_of,
    unproven_remarks,
)
from regselect.methods.task import Task
from regselect.results.bootstrap import Bootstrap
from regselect.results.mixture import Mixture
from regselect.search.driver import search_for
from regselect.search.repetition import Deadline
from regselect.theory.checks import generator
from regselect.wording import count

_FEWEST_CLUSTERS = 20


@public_and_seeded
def bootstrap(
    formula: Any = None,
    data: Any = None,
    *,
    draws: int | None = None,
    resample: str = "rows",
    cluster: Any = None,
    block: int | None = None,
    top: int = 10,
    **options: Unpack[SubsetKeywords],
) -> Bootstrap:
    """Repeat the whole exact selection on resamples, to see how stable it is.

    Parameters
    ----------
    formula, data
        As for `select`.
    draws : int, optional
        How many resamples. The default is 1,000, or for wide data as many as take a few seconds.
    resample : {"rows", "residuals"}
        Draw whole rows; or, for least squares with errors of one variance, the full model's residuals.
    cluster : str or array, optional
        Draw whole clusters, named by this column or these labels. `.` in a formula skips the column.
    block : int, optional
        Draw runs of this many consecutive rows, for data in time order.
    top : int
        How many models to print. The result has all that were chosen.
    **options
        See `regselect.Options`. After `time_limit` or Ctrl-C the result rests on the resamples that were finished.

    Returns
    -------
    Bootstrap

    Examples
    --------
    >>> import regselect as rs
    >>> resampled = rs.bootstrap("mpg ~ wt + qsec + drat", rs.datasets.mtcars(), draws=200, seed=1)
    >>> resampled.best.terms, resampled.inclusion.idxmax()
    (('wt', 'qsec'), 'wt')
    """
    if draws is not None:
        require_whole("draws", draws, 2, MAX_DRAWS)
    require_whole("top", top, 1, MAX_TOP)
    require_choice("resample", resample, ("rows", "residuals"))
    settings, started = Options.of(options), time.perf_counter()
    requested(settings.criterion, several=False)
    clustered = replace(settings, cluster=cluster)  # the task is not told, as the choice of model is not to change
    task = Task.of(
        build_design(formula, data, clustered.specification), settings, started=started, source=source_of(data)
    )
    design, rng, selector = task.design, generator(settings.seed), Selector.of(task)
    if block is not None:
        require_whole("block", block, 1, max(design.n_obs // 2, 1))
    draws = int(draws or default_draws(task))
    require_room(draws * len(design.column_names), "The resampled coefficients", "Ask for fewer draws.")
    scheme = scheme_for(design, task.family, task.likelihood, resample, block and int(block))
    best, proven, proven_size = _choice_on_the_data(task)

    shortcut = batched_resamples(goal_of(task), settings.variance, design, task.likelihood)
    job = _Resampling(scheme, Resampler.of(design, task.family), selector, shortcut, int(rng.integers(2**63)))
    size = shortcut.batch_size if shortcut else 1
    starts = range(0, draws, size)
    batches, stopped_by = repeat(
        task, job, (range(at, min(at + size, draws)) for at in starts), len(starts), "Resampling"
    )
    outcomes = [outcome for batch in batches for outcome in batch]
    found = [outcome for outcome in outcomes if outcome is not None]
    if len(found) < 2:
        raise _too_few(len(outcomes), stopped_by)

    tally = Counter(draw.members for draw in found).most_common()
    members = np.array([np.frombuffer(model, dtype=np.int8) for model, _ in tally])
    shares, inclusion = np.array([times for _, times in tally]) / len(found), np.ones(len(design.terms))
    inclusion[task.problem.free] = [times for _, times in tally] @ members.astype(np.int64) / len(found)
    scoring, (first, *models) = task.models([best, *subsets_of(task, [model for model, _ in tally])])
    fit, centring = scoring.fit(best.terms), Centring.of(design)
    coef, infinite = spread(fit, design.layout), spread(replace(fit, beta=first.coef.to_numpy()), design.layout)
    additive = distribution_of(task.family).additive
    return Bootstrap(
        models=tuple(models),
        shares=tuple(shares.tolist()),
        top=int(top),
        remarks=tuple(_remarks(scheme, found, len(outcomes), draws, stopped_by)),
        best=first,
        scoring=scoring,
        _best=best,
        proven=proven,
        proven_size=proven_size,
        scheme=scheme.description,
        _inclusion=inclusion,
        _coef=np.where(centring.reached(np.isnan(infinite)), np.nan, centring.centred(coef)),
        _centring=centring,
        _mixture=Mixture.of(scoring, best.terms, np.ones(1), coef[None]),
        _errors=clustered.errors if isinstance(scheme, Clusters) else Errors(),
        _block=int(block or 1),
        _draws=np.array([draw.estimates.coef for draw in found]),
        _blind=tuple((at, direction) for at, draw in enumerate(found) for direction in draw.estimates.blind),
        _infinite=tuple((at, place) for at, draw in enumerate(found) for place in draw.estimates.infinite),
        _residuals=rng.choice(scaled_residuals(design, task.family, fit), len(found)) if additive else None,
    )


class _Draw(NamedTuple):
    members: bytes
    estimates: Estimates
    perfect: bool = False
    proven: bool = True


@dataclass(frozen=True, eq=False)
class _Resampling:
    """Draws resamples by their numbers, and selects a model for each."""

    scheme: Scheme
    resampler: Resampler
    selector: Selector
    shortcut: Resamples | None
    entropy: int

    def __call__(self, numbers: range, deadline: Deadline) -> list[_Draw | None]:
        resamples = [self.scheme.draw(np.random.default_rng([self.entropy, number])) for number in numbers]
        if self.shortcut is None:
            return [self._search(resample, deadline) for resample in resamples]
        picks, coefs = choose_at_once(self.shortcut, resamples)
        settled = picks.proven[0] & ~np.isnan(picks.scores[0])
        return [
            _Draw(bytes(members), Estimates(coef)) if sure else self._search(resample, deadline)
            for resample, members, coef, sure in zip(resamples, picks.members[0], coefs, settled, strict=True)
        ]

    def _search(self, resample: Resample, deadline: Deadline) -> _Draw | None:
        likelihood = self.resampler.likelihood(resample)
        picks = self.selector(likelihood, deadline)
        members, _, deviance, score, _, proven = (values[0, 0] for values in picks)
        if np.isnan(score):
            return None
        estimates = self.resampler.estimates(resample, likelihood, likelihood.problem.subset(members, 0, 0.0).terms)
        return _Draw(bytes(members), estimates, deviance == 0, proven)


def _choice_on_the_data(task: Task) -> tuple[Subset, bool, int | None]:
    """The winner; whether it is proven; and for wide data, up to which size. Only there need it not be proven."""
    with task.resources() as resources:
        if task.capped:
            limit = wide.SECONDS if resources.time_limit is None else min(resources.time_limit / 3, wide.SECONDS)
            outcome, proven_size = wide.search_by_size(goal_of(task), replace(resources, time_limit=limit))
        else:
            outcome, proven_size = search_for(goal_of(task), resources), None
    if not (task.variance_proven and (outcome.proven or (task.capped and outcome.stopped_by != "Ctrl-C"))):
        raise _too_few(0, outcome.stopped_by or "the time limit")
    if outcome.winners[0] is None:
        raise task.no_model(stopped=not outcome.proven)
    return outcome.winners[0], outcome.proven, proven_size


def _too_few(n_finished: int, stopped_by: str | None) -> RegselectError:
    if stopped_by:
        return RegselectError(
            f"The bootstrap was stopped by {stopped_by} after {count(n_finished, 'resample')}, too few to use. "
            f"Give it longer, or make each search easier with {option('max_size')} or fewer terms."
        )
    return RegselectError(
        "The resamples have no model that the criterion can score, as when too few distinct rows are left to estimate "
        f"the variance. Choose another {option('criterion')}, or widen the size limits."
    )


def _remarks(scheme: Scheme, found: list[_Draw], n_finished: int, draws: int, stopped_by: str | None) -> Iterator[str]:
    if stopped_by:
        yield f"The bootstrap was stopped by {stopped_by} after {n_finished:,} of {draws:,} resamples."
    yield from unproven_remarks(sum(not draw.proven for draw in found), len(found), "resample")
    if n_finished > len(found):
        yield f"Left out: {count(n_finished - len(found), 'resample')} with no model that the criterion could score."
    estimates = [draw.estimates for draw in found]
    if lost := sum(bool(each.blind) or math.isnan(each.coef.sum()) for each in estimates):
        yield (
            f"{count(lost, 'resample')} lost a factor level, or otherwise could not estimate some "
            "coefficient. Each standard error uses the resamples that could."
        )
    if separated := sum(bool(each.infinite) for each in estimates):
        yield (
            f"In {count(separated, 'resample')} the chosen model predicted some rows perfectly (separation). A "
            "coefficient that was ever infinite has no bootstrap standard error."
        )
    if perfect := sum(draw.perfect for draw in found):
        yield (
            f"In {count(perfect, 'resample')} a model fitted perfectly. If that is for want of distinct rows, large "
            f"models are chosen too often: consider {option('max_size')} or {option('resample', 'residuals')}."
        )
    if isinstance(scheme, Clusters) and scheme.n_clusters < _FEWEST_CLUSTERS:
        yield f"With only {scheme.n_clusters} clusters, the standard errors are likely to be too small."
