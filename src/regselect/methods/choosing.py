"""From the `criterion` keyword to the criteria that a function goes by."""

import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from regselect.criteria import Criterion, Sample, resolve
from regselect.criteria.catalog import BY_NAME
from regselect.criteria.custom import Function
from regselect.design import Design
from regselect.errors import RegselectError, option, require_choice
from regselect.families import Family
from regselect.inference.covariance import Errors, cluster_counts
from regselect.inference.wald import Undefined, wald_criterion
from regselect.likelihood import Likelihood
from regselect.methods.options import Options
from regselect.results.scoring import Scoring
from regselect.wording import count

CriterionRequest = Criterion | str  # a text is one of `_WORDS`, whose meaning depends on the data
_WORDS = ("auto", "all", "wald")
_HEADINGS = "terms term formula action size k n_coefs rss RSS deviance r2 adj_r2 delta chosen_by weight frequency"
_ROWS = "full empty error"
_TAKEN = {*BY_NAME, *_WORDS, *_HEADINGS.split(), *_ROWS.split()}  # names that a user's function must not hide
_FEWEST_CLUSTERS = 20


def requested(criterion: Any, several: bool) -> list[CriterionRequest]:
    """What `criterion=` names. `several` admits a list, or `"all"`."""
    items = [criterion] if isinstance(criterion, str) or not isinstance(criterion, Collection) else list(criterion)
    requests: list[CriterionRequest] = []
    for item in items:
        word = item.casefold() if isinstance(item, str) else None
        if word is not None and word != "bic":
            require_choice("criterion", word, (*_WORDS, *BY_NAME))
        requests.append(word if word in _WORDS else resolve(item))
    if not requests:
        raise RegselectError("The list of criteria is empty. Name one, or leave the option out.")
    if (len(requests) > 1 or "all" in requests) and not several:
        raise RegselectError("This takes one criterion, not a list or 'all'.")
    return requests


def scoring_for(
    design: Design,
    family: Family,
    likelihood: Likelihood,
    sample: Sample,
    options: Options,
    *,
    searched: bool,
    source: Path | None = None,
) -> Scoring:
    """Settle the criteria, each once and under a name of its own. For a search, each must be able to score a model."""
    family.require_options(options.variance, options.convention)
    requests, errors = requested(options.criterion, several=True), options.errors
    if not errors.robust and BY_NAME["qaic"] not in requests:
        family.require_likelihood(design)
    automatic, reason = family.automatic(design, likelihood, sample, options.variance)
    overdispersed = automatic.name == "qaic"
    remarks = cluster_remarks(design, errors)
    if searched and errors.robust and ("auto" in requests or "all" in requests):
        try:
            automatic, reason = wald_criterion(design, family, likelihood, errors, by_default=True), None
        except Undefined as cause:
            remarks.append(without_wald(str(cause)))
    if searched and reason and requests[0] in ("auto", "all"):
        remarks.append(reason)

    criteria: dict[str, Criterion] = {}
    for request in requests:
        if request == "all":
            remarks += _admit_all([automatic, *family.criteria.values()], criteria, sample, options, searched)
            continue
        if request == "wald":
            criterion: Criterion = _asked_for_wald(design, family, likelihood, options)
        else:
            criterion = automatic if isinstance(request, str) else family.permitted(request)
        if searched:
            _require_usable(criterion, sample, options.min_size or 0)
        _admit(criterion, criteria)
    if not criteria:
        raise RegselectError(f"No criterion is defined on {count(sample.n_obs, 'row')}. Allow a smaller model.")
    return Scoring(
        design=design,
        family=family,
        sample=sample,
        criteria=criteria,
        automatic=automatic,
        convention=options.convention,
        variance=options.variance,
        errors=errors,
        searched=searched,
        overdispersed=overdispersed or next(iter(criteria)) == "qaic",
        source=source,
        remarks=(
            *family.weight_notes(design, errors.robust),
            *_coding_remarks(design),
            *family.advice(design, likelihood, sample, next(iter(criteria.values())), options.family),
            *remarks,
        ),
        _likelihood=likelihood,
    )


def without_variance() -> str:
    """The way out where a criterion needs a variance and the data leave no estimate."""
    return f"Give a number as {option('variance')}, or choose another criterion, such as 'aicc'."


def without_wald(cause: str) -> str:
    """The note for robust errors where `auto` cannot be the Wald criterion."""
    return f"The choice of model assumes independent errors, as 'wald' cannot be used: {cause}"


def _coding_remarks(design: Design) -> list[str]:
    """Which level counts as 1, if the response is a factor."""
    if not (levels := design.response_levels):
        return []
    return [f"The model is of the probability that {design.response} is {levels[1]!r}, not {levels[0]!r}."]


def _asked_for_wald(design: Design, family: Family, likelihood: Likelihood, options: Options) -> Criterion:
    try:
        return wald_criterion(design, family, likelihood, options.errors, by_default=False)
    except Undefined as cause:
        raise RegselectError(f"The criterion 'wald' is undefined: {cause}") from None


def cluster_remarks(design: Design, errors: Errors) -> list[str]:
    """Refuse a single cluster, and warn of few."""
    remarks = []
    if names := errors.clusters:
        for name, size in zip(names, cluster_counts(design.all_rows()), strict=True):
            if size < 2:
                raise RegselectError(
                    f"All rows are in one cluster of {name}, and clustered errors need many. "
                    f"Name another column in {option('cluster')}, or use {option('vcov', 'hc1')}."
                )
            if size < _FEWEST_CLUSTERS:
                remarks.append(f"With only {size} clusters of {name}, the standard errors are likely to be too small.")
    return remarks


def _admit_all(
    offered: list[Criterion], criteria: dict[str, Criterion], sample: Sample, options: Options, searched: bool
) -> list[str]:
    """Add those that are defined, and return a note on each of the others."""
    notes = {}
    for criterion in offered:
        if searched and (obstacle := _obstacle(criterion, sample, options.min_size or 0)):
            notes[criterion.name] = f"The criterion {criterion.name!r} is left out: {obstacle}"
        else:
            _admit(criterion, criteria)
    return list(notes.values())


def _admit(criterion: Criterion, criteria: dict[str, Criterion]) -> None:
    """Add a criterion under its name. A user's function is renamed if that name is in use."""
    while isinstance(criterion, Function) and (criterion.name in criteria or criterion.name in _TAKEN):
        criterion.name += "_"
    criteria.setdefault(criterion.name, criterion)


def _require_usable(criterion: Criterion, sample: Sample, min_size: int) -> None:
    if obstacle := _obstacle(criterion, sample, min_size):
        raise RegselectError(f"The criterion {criterion.name!r} is undefined: {obstacle}")
    if isinstance(criterion, Function):
        deviances = np.geomspace(sample.full_deviance or 1e-12 * sample.null_deviance, 1.001 * sample.null_deviance, 25)
        sizes = np.unique(np.linspace(sample.base_rank, sample.full_rank, 100).round())
        criterion.require_rising(deviances, sizes, sample)


def _obstacle(criterion: Criterion, sample: Sample, min_size: int) -> str | None:
    """Why a criterion can score no model at all."""
    n, needed = sample.n_obs, sample.base_rank + min_size + criterion.spare_rows(sample)
    if criterion.needs_variance and math.isnan(sample.variance) and n <= sample.full_rank:
        return (
            f"the full model leaves no variance estimate, as it has {count(sample.full_rank, 'coefficient')} for "
            f"{count(n, 'row')}. {without_variance()}"
        )
    if criterion.needs_variance and math.isnan(sample.variance) and not sample.unbounded:
        return f"these data leave no estimate of the dispersion, as a 0/1 response never does. {without_variance()}"
    if n < needed:
        return (
            f"it needs {count(needed, 'row')} for the smallest model allowed, and there are {n}. "
            "Allow a smaller model, or choose another criterion."
        )
    return None
