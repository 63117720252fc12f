"""The set-up that every search shares: from a user's arguments to a problem and the criteria to rank it by."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from regselect.criteria import CRITERIA, Criterion, Sample
from regselect.design import Design, build_design
from regselect.errors import RegselectError, option
from regselect.families import Family, family_for
from regselect.inference.wald import Wald
from regselect.layout import Subset
from regselect.likelihood import Likelihood
from regselect.methods.choosing import requested, scoring_for, without_variance
from regselect.methods.options import Options
from regselect.methods.progress import ProgressDisplay
from regselect.methods.public import source_of
from regselect.methods.wide import default_cap
from regselect.results.estimates import Fresh
from regselect.results.model import Model
from regselect.results.scoring import Scoring
from regselect.search import Problem, Resources, best_by_criteria
from regselect.wording import listing


@dataclass(frozen=True, eq=False)
class Task:
    """A design and its likelihood, with `auto`, `"all"` and the limits on size settled."""

    options: Options
    scoring: Scoring
    criteria: tuple[Criterion, ...]  # the first ranks the models
    min_size: int
    max_size: int | None
    started: float  # by `time.perf_counter`; the time limit runs from here
    variance_proven: bool  # False if the search for the smallest variance was cut short

    @classmethod
    def prepare(cls, formula: Any, data: Any, options: Options, *, several: bool = False) -> "Task":
        """Read the data. `several` admits a list of criteria, or `"all"`."""
        started = time.perf_counter()
        requested(options.criterion, several)  # refuse a wrong name before a long read
        design = build_design(formula, data, options.specification)
        return cls.of(design, options, started=started, source=source_of(data))

    @classmethod
    def of(
        cls,
        design: Design,
        options: Options,
        *,
        likelihood: Likelihood | None = None,
        started: float | None = None,
        source: Path | None = None,
    ) -> "Task":
        """Start from a design that is already built, and by default from its own likelihood."""
        started = time.perf_counter() if started is None else started
        family = family_for(design, options.family, options.link)
        likelihood = likelihood or family.likelihood(design)
        half = options.time_limit and options.time_limit / 2  # in case the variance needs a search of its own
        with ProgressDisplay(options.progress) as display:
            resources = display.watching(Resources(half, options.threads, options.executor, started=started))
            family.require_options(options.variance, options.convention)
            sample, proven = sample_of(family, likelihood, options.variance, resources)
        min_size, max_size = options.min_size or 0, options.max_size
        if min_size > (largest := sample.full_rank - sample.base_rank):
            raise RegselectError(f"No model meets {option('min_size', min_size)}: the largest has size {largest}.")
        scoring = scoring_for(design, family, likelihood, sample, options, searched=True, source=source)

        remarks, cap = [*scoring.remarks, *family.search_notes(design, likelihood, sample)], None
        if not proven:
            remarks.append("The search for the smallest variance was cut short, so a smaller one may exist.")
        if max_size is None:
            automatic = requested(options.criterion, several=True)[0] in ("auto", "all")
            automatic = automatic and not family.is_table(design, sample)
            max_size = cap = default_cap(likelihood.problem, sample, min_size, automatic)
        if cap is not None:
            remarks.append(_why_capped(sample, cap, "are considered"))
        criteria = tuple(each for each in scoring.criteria.values() if isinstance(each, Criterion))
        scoring = replace(scoring, remarks=tuple(remarks), capped=cap is not None)
        return cls(options, scoring, criteria, min_size, max_size, started, proven)

    def with_cap_on_winner_alone(self) -> "Task":
        """The same task without its default cap on size, for a caller that applies it to the winner."""
        remarks = (*self.scoring.remarks[:-1], _why_capped(self.sample, self.max_size or 0, "can be chosen"))
        return replace(self, max_size=None, scoring=replace(self.scoring, remarks=remarks))

    @property
    def design(self) -> Design:
        return self.scoring.design

    @property
    def family(self) -> Family:
        return self.scoring.family

    @property
    def sample(self) -> Sample:
        return self.scoring.sample

    @property
    def capped(self) -> bool:
        return self.scoring.capped

    @property
    def likelihood(self) -> Likelihood:
        """The one whose deviance the first criterion scores."""
        return self.likelihood_for(self.criteria[0])

    @property
    def problem(self) -> Problem:
        """The search problem of the first criterion."""
        return self.likelihood.problem

    @property
    def sizes(self) -> dict[str, Any]:
        """The size limits, as keywords of a search."""
        return {"min_size": self.min_size, "max_size": self.max_size}

    def likelihood_for(self, criterion: Criterion) -> Likelihood:
        """The design's likelihood; but the Wald criterion has one of its own."""
        return criterion.likelihood if isinstance(criterion, Wald) else self.scoring.likelihood

    def criteria_by_likelihood(self) -> list[list[Criterion]]:
        """The criteria in groups that can share a search, that of the first criterion first."""
        groups: dict[int, list[Criterion]] = {}
        for criterion in self.criteria:
            groups.setdefault(id(self.likelihood_for(criterion)), []).append(criterion)
        return list(groups.values())

    def on_own_scale(self, subset: Subset, criterion: Criterion | None = None) -> Subset:
        """A subset that a search by a criterion found, by default the first, with the family's own deviance."""
        likelihood = self.scoring.likelihood
        if self.likelihood_for(criterion or self.criteria[0]) is likelihood:
            return subset
        return subset._replace(deviance=likelihood.deviance(self.scoring.fit(subset.terms)))

    def models(self, subsets: Iterable[Subset]) -> tuple[Scoring, tuple[Model, ...]]:
        """Subsets as models, and the `Scoring` that they share. Give the best first, each `on_own_scale`."""
        subsets = tuple(subsets)
        scoring = self.scoring.recorded(subsets)
        return scoring, tuple([Model(Fresh(scoring, subset)) for subset in subsets])

    @contextmanager
    def resources(self) -> Iterator[Resources]:
        """What a search may use, with its progress on display."""
        options = self.options
        with ProgressDisplay(options.progress, self.reported) as display:
            yield display.watching(
                Resources(options.time_limit, options.threads, options.executor, started=self.started)
            )

    def reported(self, score: float) -> float:
        """A search's score by the first criterion, on the user's convention."""
        return float(self.criteria[0].reported(score, self.sample, self.options.convention))

    def no_model(self, *, stopped: bool = False) -> RegselectError:
        """The error for a search that ends with nothing."""
        if stopped:
            return RegselectError("The search was stopped before it found a model within the limits. Give it longer.")
        if self.criteria[0].needs_variance and math.isnan(self.sample.variance):
            return RegselectError(
                f"The full model fits perfectly, so it leaves no variance estimate. {without_variance()}"
            )
        if self.problem.null_deviance == 0 and not self.sample.unbounded:
            kept = listing(self.design.terms[term] for term in self.design.layout.kept)
            return RegselectError(
                f"No model has an estimate, as every row is predicted perfectly by {kept or 'the intercept alone'} "
                "(complete separation). The response must vary, and no kept term may give it away."
            )
        limits = " and ".join(option(name, size) for name, size in self.sizes.items() if size)
        within = f" within {limits}" if limits else ""
        return RegselectError(
            f"There is no model{within} that {self.criteria[0].title} can score. "
            "Widen the size limits, remembering that a factor enters whole, or choose another criterion."
        )


def sample_of(
    family: Family, likelihood: Likelihood, variance: str | float, resources: Resources
) -> tuple[Sample, bool]:
    """What the criteria need to know of a likelihood, and whether any search for its variance finished."""
    problem = likelihood.problem
    sizes = {name: getattr(problem, name) for name in ("base_rank", "n_free", "full_rank", "full_deviance")}
    sample = family.sample(likelihood, sizes, variance)
    if variance != "smallest" or math.isnan(sample.variance):
        return sample, True
    outcome = best_by_criteria(problem, [CRITERIA["theil"]], sample, top=1, resources=resources)
    fits = [(subset.n_coefs, subset.deviance) for subset in outcome.subsets]
    return family.sample(likelihood, sizes, variance, fits), outcome.proven


def _why_capped(sample: Sample, cap: int, what: str) -> str:
    return (
        f"With so many columns for {sample.n_obs:,} rows, large models can fit noise, so only those up to size {cap} "
        f"{what}. Set {option('max_size')} to change that."
    )
