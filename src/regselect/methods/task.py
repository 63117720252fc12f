"""The set-up that every public function shares: from a user's arguments to a problem that a search can take."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from regselect.criteria import CRITERIA, Criterion, Sample
from regselect.criteria.variance import estimate_variance
from regselect.design import Design, build_design
from regselect.errors import RegselectError
from regselect.layout import Subset
from regselect.linear.problem import LinearProblem
from regselect.methods.choosing import WAY_OUT, requested, settle
from regselect.methods.options import Options
from regselect.methods.progress import ProgressDisplay
from regselect.qr import Triangle
from regselect.results.model import Model
from regselect.results.scoring import Scoring
from regselect.search import Problem, Resources, best_by_criteria


@dataclass(frozen=True, eq=False)
class Task:
    """A design, its search problem, and the criteria with `auto` and `"all"` settled."""

    options: Options
    design: Design
    problem: Problem
    sample: Sample
    criteria: tuple[Criterion, ...]  # the first ranks the models
    scoring: Scoring  # has the notes; a result keeps `scoring.recorded(...)`, as `models` does
    started: float  # by `time.perf_counter`; the time limit runs from here
    variance_proven: bool  # False if the search for the smallest variance was cut short

    @classmethod
    def prepare(cls, formula: Any, data: Any, options: Options, *, several: bool = False, labels: Any = None) -> "Task":
        """Read the data. `several` admits a list of criteria, or `"all"`; `labels` name the rows' clusters."""
        started = time.perf_counter()
        requested(options.criterion, several)  # refuse a wrong name before a long read
        return cls.of(design_of(formula, data, options, labels), options, several=several, started=started)

    @classmethod
    def of(cls, design: Design, options: Options, *, several: bool = False, started: float | None = None) -> "Task":
        """Start from a design that is already built."""
        started = time.perf_counter() if started is None else started
        problem = LinearProblem.of(design.triangle, design.layout)
        half = options.time_limit and options.time_limit / 2  # in case the variance needs a search of its own
        with ProgressDisplay(options.progress) as display:
            resources = Resources(half, options.threads, options.executor, display.listener, started=started)
            sample, proven = sample_of(problem, design.triangle, design.layout.intercept, options.variance, resources)
        notes = [] if proven else ["The search for the smallest variance was cut short, so a smaller one may exist."]
        requests = requested(options.criterion, several)
        criteria = settle(requests, problem, sample, options.min_size or 0, notes)
        settings = options.convention, options.variance, problem.full_rank, problem.full_deviance
        auto = requests[0].criterion is None
        scoring = Scoring(design, sample, criteria, *settings, automatic=auto, remarks=tuple(notes))
        return cls(options, design, problem, sample, tuple(criteria.values()), scoring, started, proven)

    @property
    def sizes(self) -> dict[str, Any]:
        """The size limits, as keywords of a search."""
        return {"min_size": self.options.min_size or 0, "max_size": self.options.max_size}

    def models(self, subsets: Iterable[Subset]) -> tuple[Model, ...]:
        """Subsets as models that share one `Scoring`. Give the best first."""
        subsets = tuple(subsets)
        scoring = self.scoring.recorded(subsets)
        return tuple([Model(scoring, subset.terms, subset.n_coefs, subset.deviance) for subset in subsets])

    @contextmanager
    def resources(self) -> Iterator[Resources]:
        """The `Resources` for a search, with its progress on display."""
        options = self.options
        with ProgressDisplay(options.progress, self.reported) as display:
            yield Resources(
                options.time_limit, options.threads, options.executor, display.listener, started=self.started
            )

    def reported(self, score: float) -> float:
        """A search's score by the first criterion, on the user's convention."""
        return float(self.criteria[0].reported(score, self.sample, self.options.convention))

    def no_model(self, *, stopped: bool = False) -> RegselectError:
        """The error for a search that ends with nothing."""
        if stopped:
            return RegselectError("The search was stopped before it found a model within the limits. Give it longer.")
        if self.criteria[0].needs_variance and math.isnan(self.sample.variance):
            return RegselectError(f"The full model fits perfectly, so it leaves no variance estimate. {WAY_OUT}")
        limits = " and ".join(f"{name}={size}" for name, size in self.sizes.items() if size)
        within = f" within {limits}" if limits else ""
        return RegselectError(
            f"There is no model{within} that {self.criteria[0].title} can score. "
            "Widen the size limits, remembering that a factor enters whole, or choose another criterion."
        )


def design_of(formula: Any, data: Any, options: Options, labels: Any = None) -> Design:
    """The design that the options ask for."""
    return build_design(
        formula,
        data,
        response=options.response,
        keep=options.keep,
        requires=options.requires,
        weights=options.weights,
        intercept=options.intercept,
        read=options.read,
        labels=labels,
    )


def sample_of(
    problem: Problem, triangle: Triangle, intercept: bool, variance: str | float, resources: Resources
) -> tuple[Sample, bool]:
    """What the criteria need to know of a problem, and whether any search for its variance finished."""
    n, y = triangle.n_obs, triangle.r[int(intercept) :, -1]
    value = estimate_variance(variance, n, problem.full_rank, problem.full_deviance)
    sample = Sample(
        n,
        value,
        triangle.log_weights,
        float(y @ y),
        problem.base_rank,
        problem.n_free,
        problem.full_rank,
        problem.full_deviance,
    )
    if variance != "smallest" or math.isnan(value):
        return sample, True
    outcome = best_by_criteria(problem, [CRITERIA["theil"]], sample, top=1, resources=resources)
    found = [(subset.n_coefs, subset.deviance) for subset in outcome.subsets]
    smallest = estimate_variance(variance, n, problem.full_rank, problem.full_deviance, found)
    return replace(sample, variance=smallest), outcome.proven
