"""Which criterion to use on a design: the whole selection, repeated on simulated responses."""

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from regselect.criteria import Sample
from regselect.errors import RegselectError, option
from regselect.families.distributions import distribution_of
from regselect.families.responses import Assessor, responses_for
from regselect.inference.true_model import TrueModel
from regselect.keywords import SubsetKeywords
from regselect.limits import MAX_DRAWS
from regselect.methods.options import Options, require_whole
from regselect.methods.public import public_and_seeded, source_of
from regselect.methods.repetition import (
    Selector,
    default_draws,
    goal_of,
    repeat,
    require_room,
    search_once,
    unproven_remarks,
)
from regselect.methods.task import Task
from regselect.methods.truth import Errors, Truth, sampler
from regselect.results.simulation import Simulation
from regselect.search.repetition import Deadline
from regselect.theory.checks import generator
from regselect.wording import count

_STEPS = 100  # of the search for the true model in wide data


@public_and_seeded
def simulate(  # type: ignore[misc]  # `criterion` has another default here
    formula: Any = None,
    data: Any = None,
    *,
    truth: Any = None,
    sd: float | None = None,
    errors: str | Errors = "normal",
    draws: int | None = None,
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
        The standard deviation of the errors, at unit weight; for the gamma family the coefficient of variation, and
        for the negative binomial 1/√θ. A fitted truth supplies its own estimate.
    errors : {"normal", "t5", "laplace", "uniform", "exponential"} or callable
        Their shape, for least squares. A function of `(rng, (draws, rows))` must draw errors with mean 0 and
        variance 1.
    draws : int, optional
        How many responses. The default is 1,000, or for wide data as many as take a few seconds.
    criterion : str, float, callable or list, default "all"
    **options
        See `regselect.Options`. After `time_limit` or Ctrl-C the result rests on the draws that were finished.

    Returns
    -------
    Simulation

    Examples
    --------
    >>> import regselect as rs
    >>> cars = rs.datasets.mtcars()
    >>> study = rs.simulate("mpg ~ .", cars, truth="mpg ~ wt + qsec", criterion=["aic", "schwarz"], seed=1)
    >>> study.true_terms, study.table()["true"].idxmax()
    (('wt', 'qsec'), 'schwarz')
    """
    started = time.perf_counter()
    if draws is not None:
        require_whole("draws", draws, 2, MAX_DRAWS)
    settings = Options.of({**options, "criterion": criterion})
    rng, draw_errors = generator(settings.seed), sampler(errors)
    world = Truth.of(formula, data, truth, sd, settings)
    settings = replace(settings, family=world.family.name, link=world.family.link.name)
    responses = responses_for(world.family, world.design, world.mean, world.sd, draw_errors)

    # The criteria are settled on a response like any other, as the true mean itself may be fitted perfectly.
    task = Task.of(responses.pilot(rng), settings, started=started, source=source_of(data))
    draws = int(draws or default_draws(task))
    require_room(5 * draws * len(task.criteria), "The outcomes", "Ask for fewer draws or criteria.")
    selector, true_model = Selector.of(task), _true_model(task, world)
    assessor = responses.assessor(goal_of(task), settings.variance)
    starts = range(0, draws, size := assessor.batch_size)
    batches = (responses.draw(rng, min(size, draws - start)) for start in starts)
    job = _Simulating(selector, assessor, true_model, task.sample, settings.convention)
    found, stopped_by = repeat(task, job, batches, len(starts), "Simulating")

    done = min(len(found) * size, draws)
    if done < 2:
        raise _too_short()
    outcomes = {name: np.hstack([batch[name] for batch in found]) for name in found[0]}
    proven, chosen = outcomes.pop("proven").all(axis=0), ~np.isnan(outcomes["score"]).any(axis=0)
    if chosen.sum() < 2:
        raise task.no_model()
    remarks = unproven_remarks(int((~proven).sum()), done, "draw")
    if not chosen.all():
        remarks.append(
            f"Left out: {count(int((~chosen).sum()), 'draw')} with no model that every criterion could score."
        )
    if not true_model.proven:
        remarks.append("With so many columns, the model that counts as true is the closest found, and not proven so.")
    if stopped_by:
        remarks.append(f"The simulation was stopped by {stopped_by} after {count(done, 'draw')}.")
    return Simulation(
        criteria=tuple(task.scoring.criteria),
        true_terms=tuple(task.design.terms[term] for term in true_model.subset.terms),
        attainable=true_model.attainable,
        family=world.family.name,
        sd=world.sd,
        errors="as given" if callable(errors) else errors,
        n_obs=task.design.n_obs,
        notes=(*task.design.notes, *task.scoring.remarks, *remarks),
        _scoring=task.scoring.recorded([true_model.subset]),
        _outcomes={name: values[:, chosen] for name, values in outcomes.items()},
    )


@dataclass(frozen=True, eq=False)
class _Simulating:
    """Selects a model for each response by each criterion, and measures it against the truth."""

    selector: Selector
    assessor: Assessor
    true_model: TrueModel
    sample: Sample
    convention: str

    def __call__(self, batch: Any, deadline: Deadline) -> dict[str, np.ndarray]:
        picks, loss, prediction_error = self.assessor(batch, partial(self.selector, deadline=deadline))
        sample = replace(self.sample, null_deviance=picks.null_deviance[0])
        scores = zip(self.selector.criteria, picks.scores, strict=True)
        return {
            "verdict": self.true_model.verdicts(picks.members),
            "size": picks.ranks,
            "score": np.array([criterion.reported(row, sample, self.convention) for criterion, row in scores]),
            "loss": loss,
            "prediction_error": prediction_error,
            "proven": picks.proven,
        }


def _true_model(task: Task, world: Truth) -> TrueModel:
    scale = world.sd if distribution_of(world.family).additive else 1.0  # of the errors, on the scale of the link
    with task.resources() as resources:
        search = partial(search_once, steps=_STEPS if task.capped else None, resources=resources)
        eta = world.family.link.predictor(world.mean)
        found, stopped_by = TrueModel.of(world.design, eta, scale, (task.min_size, task.max_size), search)
    if stopped_by:
        raise _too_short()
    if found is None:
        raise task.no_model()
    return found


def _too_short() -> RegselectError:
    return RegselectError(
        "The simulation was stopped before it had two draws. Give it longer, or make each search easier with "
        f"{option('max_size')}, fewer terms or fewer criteria."
    )
