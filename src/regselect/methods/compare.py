"""Score the models that a user names."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from regselect.criteria import CRITERIA, Criterion, LikelihoodCriterion, Sample
from regselect.criteria.catalog import is_crowded
from regselect.criteria.custom import Function
from regselect.criteria.ranking import ranked
from regselect.design.union import Union
from regselect.errors import RegselectError, option
from regselect.inference.wald import Wald
from regselect.keywords import CompareKeywords
from regselect.layout import Subset
from regselect.limits import MAX_COMPARED
from regselect.methods.choosing import cluster_remarks, requested, scoring_for, without_variance, without_wald
from regselect.methods.options import Options
from regselect.methods.pairs import Pairs
from regselect.methods.public import public, source_of
from regselect.methods.rivals import Rival, gather
from regselect.methods.scales import log_jacobians
from regselect.results.comparison import Comparison
from regselect.results.estimates import Fresh
from regselect.results.model import Model
from regselect.results.scoring import Recorded, Scoring
from regselect.search.models import TIE
from regselect.wording import count, listing


@public
def compare(models: Any, data: Any = None, **options: Unpack[CompareKeywords]) -> Comparison:
    """Compare two or more models, nested or not, by every criterion, and test them against each other.

    The models share one set of rows. Their union stands in for the full model of a search.

    Parameters
    ----------
    models : list
        Formulas, models from another result, or fitted statsmodels results, in any mixture.
    data : table, dict or path
        The data for the formulas. A row that any of them cannot use is dropped from all.
    **options
        See `regselect.Options`. `criterion`, or the first of a list, picks `best`. `family`, `weights` and the like
        apply to the formulas, and `vcov` and `cluster` to every model.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import regselect as rs
    >>> rs.compare(["mpg ~ wt", "mpg ~ wt + hp"], rs.datasets.mtcars()).best.terms
    ('wt', 'hp')
    """
    settings = Options.of(options)
    requested(settings.criterion, several=True)  # refuse a wrong name before a long read
    rivals, union = gather(_listed(models), data, settings)
    jacobians = log_jacobians(rivals, union)
    kinds = [(rival.family, span.response) for rival, span in zip(rivals, union.spans, strict=True)]
    if len(set(kinds)) == 1:
        shared = _scoring_by_union(rivals, union, settings)
        samples = [shared.sample] * len(rivals)
    else:
        sizes = _sizes(rivals, union)
        samples = [replace(rival.likelihood.sample(), **sizes) for rival in rivals]
        shared = _scoring_by_likelihood(rivals, union, samples[0], settings)
    shared = replace(shared, source=source_of(data), searched=False)

    subsets = [rival.subset._replace(terms=span.columns) for rival, span in zip(rivals, union.spans, strict=True)]
    scored = [_scored(*each, shared) for each in zip(rivals, subsets, samples, jacobians, strict=True)]
    ranks = pd.DataFrame([scored[place][1] for place in _first_alike(kinds, subsets)])
    if ranks[shared.first].isna().all():
        raise _undefined(shared, rivals)
    best = int(ranks[shared.first].argmin())
    nested, encompassing = Pairs(rivals, union, shared).tests(best)
    return Comparison(
        tuple(model for model, _ in scored),
        best=scored[best][0],
        proven=True,
        scoring=shared.recorded([subsets[best]]),
        _best=subsets[best],
        _ranks=ranks,
        _subsets=tuple(subsets),
        _samples=tuple(samples),
        _log_jacobians=tuple(jacobians),
        _nested=nested,
        _encompassing=encompassing,
        _notes=(*dict.fromkeys(note for rival in rivals for note in rival.design.notes),),
        _separated=tuple(place for place, rival in enumerate(rivals) if not rival.has_estimate),
    )


def _listed(models: Any) -> list[Any]:
    listed = list(models) if isinstance(models, Iterable) and not isinstance(models, str | Mapping) else []
    if not 2 <= len(listed) <= MAX_COMPARED:
        raise RegselectError(f"compare takes a list of 2 to {MAX_COMPARED} models, as in ['y ~ a', 'y ~ a + b'].")
    return listed


def _sizes(rivals: Sequence[Rival], union: Union) -> dict[str, Any]:
    """The fields of a `Sample` that make the union the full model, and all its columns the candidates."""
    has_constant = union.whole.intercept or union.whole.factors
    base_rank = union.shared_absorbed_rank or int(bool(has_constant) and all(rival.fit.centred for rival in rivals))
    return {"base_rank": base_rank, "n_free": union.n_columns - base_rank, "full_rank": union.rank(union.whole)}


def _scoring_by_union(rivals: Sequence[Rival], union: Union, options: Options) -> Scoring:
    """For models of one family and response: the criteria as a search over their union would settle them."""
    family, design = rivals[0].family, union.design(union.whole)
    if robust := next((rival for rival in rivals if rival.errors.robust), None):
        errors = robust.errors  # they may have come with a fitted model, and not from the options
        design = design.grouped_like(robust.design.all_rows())
        options = replace(options, vcov="iid" if errors.clusters else errors.kind, cluster=errors.clusters or None)
    likelihood = family.likelihood(design)
    sizes = _sizes(rivals, union) | {"full_deviance": likelihood.deviance(likelihood.full_fit)}
    fits = [(rival.subset.n_coefs, rival.subset.deviance) for rival in rivals]
    sample = family.sample(likelihood, sizes, options.variance, fits)

    requests, remarks = requested(options.criterion, several=True), []
    if not _differ_in_columns_alone(rivals, union):
        cause = "the models differ in their intercept, offset or absorbed effects."
        if "wald" in requests:
            raise RegselectError(f"The criterion 'wald' is undefined: {cause} Choose another criterion.")
        if robust and ("auto" in requests or "all" in requests):
            remarks.append(without_wald(cause))
            usual, _ = family.automatic(design, likelihood, sample, options.variance)
            options = replace(options, criterion=[usual if each in ("auto", "all") else each for each in requests])
    scoring = scoring_for(design, family, likelihood, sample, options, searched=True)
    criteria = {**scoring.criteria, **family.criteria}
    if math.isnan(sample.variance) and "qaic" not in scoring.criteria:  # as for a response that is 0 or 1
        criteria.pop("qaic", None)
    return replace(scoring, criteria=criteria, remarks=(*scoring.remarks, *remarks))


def _differ_in_columns_alone(rivals: Sequence[Rival], union: Union) -> bool:
    """Whether each model is the union with some coefficients at zero, which is what the Wald criterion can score."""
    whole = union.whole
    same_constant = not whole.intercept or all(rival.fit.centred for rival in rivals)
    return same_constant and not whole.other_offsets and all(span.factors == whole.factors for span in union.spans)


def _scoring_by_likelihood(rivals: Sequence[Rival], union: Union, sample: Sample, options: Options) -> Scoring:
    """For models that differ in their family, link or response: the criteria that go by the likelihood alone."""
    families = dict.fromkeys(rival.family for rival in rivals)
    for rival in rivals:
        rival.family.require_options(options.variance, options.convention)
        rival.family.require_likelihood(rival.design)
    offered = {
        name: criterion
        for name, criterion in rivals[0].family.criteria.items()
        if isinstance(criterion, LikelihoodCriterion) and all(name in family.criteria for family in families)
    }
    automatic = CRITERIA["ebic" if is_crowded(sample, sample.full_rank) else "aicc"]
    criteria: dict[str, Criterion] = {}
    for request in requested(options.criterion, several=True):
        criterion = automatic if request in ("auto", "all") else request
        if not isinstance(criterion, LikelihoodCriterion) or (criterion.name in CRITERIA.keys() - offered.keys()):
            raise RegselectError(
                f"The criterion {getattr(criterion, 'name', criterion)!r} cannot compare models that differ in their "
                f"family, link or response. Choose from {listing(map(repr, offered))}, or give a penalty per "
                "coefficient."
            )
        criteria[criterion.name] = criterion
    first = next((rival for rival in rivals if rival.errors.robust), rivals[0])
    remarks = cluster_remarks(first.design, first.errors)
    if first.errors.robust:
        remarks.append("The choice of model goes by the likelihood, which assumes independent errors.")
    return Scoring(
        design=union.design(union.whole),
        family=rivals[0].family,
        sample=sample,
        criteria=criteria | offered,
        automatic=automatic,
        convention=options.convention,
        variance=options.variance,
        errors=first.errors,
        remarks=tuple(remarks),
    )


def _scored(
    rival: Rival, in_union: Subset, sample: Sample, log_jacobian: float, shared: Scoring
) -> tuple[Model, dict[str, float]]:
    """A model with its scores, and what each criterion ranks it by."""
    criteria: dict[str, Criterion | Recorded] = {}
    ranks, k = {}, np.array([in_union.n_coefs])
    for name, criterion in shared.criteria.items():
        assert isinstance(criterion, Criterion)
        deviance = np.array([criterion.deviance_of(in_union) if rival.has_estimate else math.nan])
        score = criterion.score(deviance, k, sample) - 2 * log_jacobian / (criterion.deviance_scale(sample) or 1)
        ranks[name] = float(ranked(score, deviance, k, criterion, sample)[0])
        if log_jacobian or not rival.has_estimate or isinstance(criterion, Function | Wald):  # not its own design's
            reported = float(criterion.reported(score, sample, shared.convention)[0])
            criteria[name] = Recorded(name, criterion.title, {rival.subset: reported}, None)
        else:
            criteria[name] = criterion
    scoring = replace(
        shared,
        design=rival.design,
        family=rival.family,
        sample=sample,
        criteria=criteria,
        errors=rival.errors,
        searched=rival.searched,
        _likelihood=rival.likelihood,
    )
    return Model(Fresh(scoring, rival.subset, rival.fit, rival.robust_covariance)), ranks


def _first_alike(kinds: Sequence[Any], subsets: Sequence[Subset]) -> list[int]:
    """For each model, the first that every criterion scores the same but for rounding. So the first of equals wins."""

    def alike(a: int, b: int) -> bool:
        same_size = (kinds[a], subsets[a].n_coefs) == (kinds[b], subsets[b].n_coefs)
        return a == b or (same_size and math.isclose(subsets[a].deviance, subsets[b].deviance, rel_tol=TIE))

    return [next(first for first in range(place + 1) if alike(first, place)) for place in range(len(subsets))]


def _undefined(scoring: Scoring, rivals: Sequence[Rival]) -> RegselectError:
    criterion, sample = scoring.criterion(), scoring.sample
    if not any(rival.has_estimate for rival in rivals):
        return RegselectError(
            "Each of these models predicts every row perfectly (complete separation), so none has an estimate or a "
            "score. Look for a column that gives the response away, or compare smaller models."
        )
    if isinstance(criterion, Criterion) and criterion.needs_variance and math.isnan(sample.variance):
        return RegselectError(
            f"The criterion {criterion.name!r} is undefined: the union of the models fits perfectly, so it leaves no "
            f"variance estimate. {without_variance()}"
        )
    return RegselectError(
        f"The criterion {criterion.name!r} can score none of these models on {count(sample.n_obs, 'row')}. "
        f"Compare smaller models, or choose another {option('criterion')}."
    )
