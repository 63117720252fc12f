"""Which criterion to use on a design: the whole selection, repeated on simulated responses."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self, Unpack

import numpy as np

from regselect.criteria import CRITERIA
from regselect.errors import RegselectError
from regselect.keywords import SubsetKeywords
from regselect.layout import Subset
from regselect.limits import MAX_DRAWS
from regselect.linear.all_models.enumeration import Regressors
from regselect.linear.all_models.simulation import Picks, Responses, Roster, fit_responses
from regselect.linear.problem import LinearProblem
from regselect.methods.options import Options, require_whole
from regselect.methods.public import public_and_seeded
from regselect.methods.repetition import Leash, Selector, repeat, require_room
from regselect.methods.task import Task
from regselect.methods.truth import Errors, Truth, sampler
from regselect.qr import Triangle, least_squares
from regselect.results.simulation import VERDICTS, Simulation
from regselect.search import best_by_criteria
from regselect.search.goals import Ranking
from regselect.theory.checks import generator
from regselect.wording import count

_BATCH_DRAWS, _BATCH_CELLS = 500, 1 << 21


@public_and_seeded
def simulate(
    formula: Any = None,
    data: Any = None,
    *,
    truth: Any = None,
    sd: float | None = None,
    errors: str | Errors = "normal",
    draws: int = 1000,
    criterion: Any = "all",
    **options: Unpack[SubsetKeywords],
) -> Simulation:
    """Repeat the exact selection on responses simulated around a true mean, and see how each criterion fares.

    Parameters
    ----------
    formula, data
        The candidates, as for `select`. Without `truth`, the response (or y) is the true mean itself. Or pass only a
        fitted model, which is then the truth: a `Model` among the candidates that it was chosen from, or statsmodels
        results among their own terms.
    truth : Model, str, statsmodels results or array_like, optional
        A fitted model, a formula to fit to the data, or the mean of each row. It may lie outside the candidates.
    sd : float, optional
        The standard deviation of the errors, at unit weight. A fitted truth supplies its own estimate.
    errors : {"normal", "t5", "laplace", "uniform", "exponential"} or callable
        Their shape. A function of `(rng, (draws, rows))` must draw errors with mean 0 and variance 1.
    draws : int
        How many responses.
    criterion : str, float, callable or list, default "all"
    **options
        See `regselect.Options`. After `time_limit` or Ctrl-C the result rests on the draws that were finished.

    Examples
    --------
    >>> import regselect as rs
    >>> cars = rs.datasets.mtcars()
    >>> study = rs.simulate("mpg ~ .", cars, truth="mpg ~ wt + qsec", criterion=["aic", "schwarz"], seed=1)
    >>> study.true_terms, study.table()["true"].idxmax()
    (('wt', 'qsec'), 'schwarz')
    """
    started = time.perf_counter()
    require_whole("draws", draws, 2, MAX_DRAWS)
    settings = Options.of({**options, "criterion": criterion})
    rng, draw_errors = generator(settings.seed), sampler(errors)
    world = Truth.of(formula, data, truth, sd, settings)
    responses = Responses.of(world.rows.x, world.rows.y, world.rows.weights)
    n, design = responses.n_obs, world.design

    # The criteria are settled on a response like any other, as the true mean itself may be fitted perfectly.
    pilot = responses.triangle(responses.draw_normal(rng, world.sd, 1)[0][0])
    task = Task.of(replace(design, triangle=pilot), settings, started=started)
    if task.problem.full_deviance == 0 and task.problem.full_rank < n:
        raise RegselectError(f"Errors with sd={world.sd:g} are lost in the rounding of the true mean. Raise sd.")
    require_room(5 * draws * len(task.criteria), "The outcomes", "Ask for fewer draws or criteria.")
    judge = _Judge.of(task, responses, world.sd)
    cells = len(responses.r) if errors == "normal" else n
    size = 1 if judge.roster is None else max(min(_BATCH_DRAWS, _BATCH_CELLS // (cells + len(judge.roster.ranks))), 1)

    def batches() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for done in range(0, draws, size):
            if errors == "normal":
                yield responses.draw_normal(rng, world.sd, min(size, draws - done))
            else:
                yield responses.draw(world.sd * draw_errors(rng, (min(size, draws - done), n)))

    found, stopped_by = repeat(task, judge, batches(), math.ceil(draws / size), "Simulating")
    done = min(len(found) * size, draws)
    if done < 2:
        raise _too_short()
    outcomes = {name: np.hstack([batch[name] for batch in found]) for name in found[0]}
    if np.isnan(outcomes["score"]).any():
        raise task.no_model()
    stop = [f"The simulation was stopped by {stopped_by} after {count(done, 'draw')}."] if stopped_by else []
    return Simulation(
        criteria=tuple(task.scoring.criteria),
        true_terms=tuple(design.terms[term] for term in judge.closest.terms),
        attainable=bool(judge.least_miss <= judge.tolerance),
        sd=world.sd,
        errors="the given" if callable(errors) else errors,
        n_obs=n,
        notes=(*design.notes, *task.scoring.remarks, *stop),
        _outcomes=outcomes,
    )


@dataclass(frozen=True, eq=False)
class _Judge:
    """Selects a model for each response by each criterion, and measures it against the truth."""

    selector: Selector
    convention: str
    goal: Ranking
    roster: Roster | None  # every model, if they are few enough to fit them all
    regressors: Regressors
    truth: Triangle  # with the true mean as the response
    sd: float
    closest: Subset
    least_miss: float  # the squared distance from the true mean to that model
    tolerance: float  # a squared distance that counts as none

    @classmethod
    def of(cls, task: Task, responses: Responses, sd: float) -> Self:
        layout, sizes, truth = task.design.layout, task.sizes, responses.triangle(responses.mean)
        goal = Ranking(task.problem, task.criteria, task.sample, 1, (sizes["min_size"], sizes["max_size"]))
        regressors = Regressors.of(truth, layout, task.problem)
        roster = None if task.options.variance == "smallest" else Roster.of(goal, regressors)
        if roster and not len(roster.ranks):
            raise task.no_model()
        tolerance = max(1e-10 * sd**2, 1e4 * truth.exact_rss(layout.intercept))
        closest = _closest(task, truth, tolerance)
        miss = least_squares(truth, task.design.columns(closest.terms), layout.intercept).rss
        selection = Selector.of(task), task.options.convention, goal, roster
        return cls(*selection, regressors, truth, sd, closest, miss, tolerance + 1e-12 * miss)

    def __call__(self, batch: tuple[np.ndarray, np.ndarray], leash: Leash) -> dict[str, np.ndarray]:
        (y, noise), problem, n = batch, self.goal.problem, self.truth.n_obs
        picks = self._enumerate(y, leash) if self.roster else self._search(y[0], leash)
        shape, members = picks.ranks.shape, picks.members.reshape(picks.ranks.size, -1)
        parts = np.stack(np.broadcast_arrays(self.truth.r[:, -1], np.tile(noise, (shape[0], 1))), axis=1)
        miss, unfitted = fit_responses(self.regressors, members, parts).T.reshape(2, *shape)

        target, true_rank = np.isin(problem.free, self.closest.terms), self.closest.n_coefs - problem.base_rank
        covers = miss <= self.least_miss + self.tolerance
        within = problem.refit(members | target)[1].reshape(shape) == true_rank
        tests = {"true": covers & (picks.ranks <= true_rank), "too_large": covers, "too_small": within, "other": True}
        prediction_error = self.sd**2 + (miss + np.square(noise).sum(axis=1) - unfitted) / n
        variance = picks.rss / n
        return {
            "verdict": np.select([tests[name] for name in VERDICTS], range(len(VERDICTS))),
            "size": picks.ranks,
            "score": self._reported(picks.scores, y),
            "loss": np.log(2 * np.pi * variance) + prediction_error / variance - self.truth.log_weights / n,
            "prediction_error": prediction_error,
        }

    def _reported(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        sample = replace(
            self.goal.sample, null_deviance=np.square(y[:, int(self.selector.layout.intercept) :]).sum(axis=1)
        )
        rows = zip(self.selector.criteria, scores, strict=True)
        return np.array([criterion.reported(row, sample, self.convention) for criterion, row in rows])

    def _enumerate(self, y: np.ndarray, leash: Leash) -> Picks:
        assert self.roster
        leash.check()
        problem, variances = self.goal.problem, np.full(len(y), self.goal.sample.variance)
        if (
            isinstance(self.selector.variance, str) and problem.full_deviance
        ):  # it is in proportion to the full model's RSS
            everything = np.ones((1, len(problem.free)), dtype=np.int8)
            variances *= fit_responses(self.regressors, everything, y[None])[0] / problem.full_deviance
        return self.roster.choose(y, variances)

    def _search(self, y: np.ndarray, leash: Leash) -> Picks:
        triangle, problem = replace(self.truth, r=np.column_stack([self.truth.r[:, :-1], y])), self.goal.problem
        winners, sample = self.selector.choose(triangle, leash)
        subsets = [winner or Subset((), problem.base_rank, math.nan) for winner in winners]
        fields = [
            (np.isin(problem.free, terms).astype(np.int8), k - problem.base_rank, rss, criterion.score(rss, k, sample))
            for criterion, (terms, k, rss) in zip(self.selector.criteria, subsets, strict=True)
        ]
        return Picks(*(np.array(values)[:, None] for values in zip(*fields, strict=True)))


def _closest(task: Task, truth: Triangle, tolerance: float) -> Subset:
    """The smallest of the candidates nearest the true mean: Cp's choice, were the errors as small as the tolerance."""
    layout = task.design.layout
    full = least_squares(truth, np.arange(len(layout.term_of)), layout.intercept)
    within_reach = truth.r[:, np.r_[: int(layout.intercept), full.columns + 1]] @ full.beta
    problem = LinearProblem.of(replace(truth, r=np.column_stack([truth.r[:, :-1], within_reach])), layout)
    sample = replace(task.sample, variance=tolerance)
    with task.resources() as resources:
        outcome = best_by_criteria(problem, [CRITERIA["cp"]], sample, top=1, resources=resources, **task.sizes)
    if not outcome.proven:
        raise _too_short()
    if outcome.winners[0] is None:
        raise task.no_model()
    return outcome.winners[0]


def _too_short() -> RegselectError:
    return RegselectError(
        "The simulation was stopped before it had two draws. Give it longer, or make each search easier with max_size, "
        "fewer terms or fewer criteria."
    )
