"""Score the models that a user names."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Unpack

from regselect.criteria import CRITERIA, Criterion, Sample
from regselect.criteria.variance import estimate_variance
from regselect.design import Rivals
from regselect.errors import RegselectError
from regselect.families import family_named
from regselect.keywords import CompareKeywords
from regselect.layout import Subset
from regselect.limits import MAX_COMPARED
from regselect.methods.choosing import requested, scoring_for, without_variance
from regselect.methods.options import Options
from regselect.methods.public import public, source_of
from regselect.methods.rivals import gather
from regselect.qr import least_squares
from regselect.results.comparison import Comparison
from regselect.results.estimates import Fresh
from regselect.results.model import Model
from regselect.results.nesting import choice, spanned_columns
from regselect.wording import count


@public
def compare(models: Any, data: Any = None, **options: Unpack[CompareKeywords]) -> Comparison:
    """Compare two or more models, nested or not, by every criterion.

    The models share one set of rows, and the error variance comes from the union of their columns.

    Parameters
    ----------
    models : list
        Formulas, fitted statsmodels OLS or WLS results, or models from another result, in any mixture.
    data : table, dict or path
        The data for the formulas. A row that any of them cannot use is dropped from all.
    **options
        See `regselect.Options`. `criterion`, or the first of a list, picks `best`, and `weights` applies to the
        formulas. There is no search, so the options that steer one have no effect.

    Examples
    --------
    >>> import regselect as rs
    >>> rs.compare(["mpg ~ wt", "mpg ~ wt + hp"], rs.datasets.mtcars()).best.terms
    ('wt', 'hp')
    """
    settings = Options.of(options)
    requested(settings.criterion, several=True)
    rivals, terms = gather(_listed(models), data, settings)
    fits = [design.fit(own) for design, own in zip(rivals.designs, terms, strict=True)]
    subsets = [Subset(own, fit.rank, fit.rss) for own, fit in zip(terms, fits, strict=True)]
    base_rank = int(all(fit.centred for fit in fits))
    sample, union = _sample(rivals, subsets, base_rank, settings.variance)
    family, design = family_named("gaussian"), rivals.designs[0]
    shared = scoring_for(
        design, family, family.likelihood(design), sample, settings, searched=False, source=source_of(data)
    )
    first: Any = shared.criteria[shared.first]
    shared = replace(shared, criteria={**shared.criteria, **CRITERIA}).recorded(subsets)
    pairs = zip(rivals.designs, subsets, strict=True)
    scored = tuple(Model(Fresh(replace(shared, design=design, _likelihood=None), subset)) for design, subset in pairs)
    if (place := choice(shared, scored, first.name)) is None:
        raise _undefined(first, sample, union)
    return Comparison(
        scored,
        best=scored[place],
        proven=True,
        rivals=rivals,
        subsets=tuple(subsets),
        scoring=shared,
        _best=subsets[place],
    )


def _listed(models: Any) -> list[Any]:
    listed = list(models) if isinstance(models, Iterable) and not isinstance(models, str | Mapping) else []
    if not 2 <= len(listed) <= MAX_COMPARED:
        raise RegselectError(f"compare takes a list of 2 to {MAX_COMPARED} models, as in ['y ~ a', 'y ~ a + b'].")
    return listed


def _sample(rivals: Rivals, subsets: list[Subset], base_rank: int, variance: str | float) -> tuple[Sample, Subset]:
    """What the criteria need to know, and the union of the models."""
    triangle, n = rivals.triangle, rivals.triangle.n_obs
    fit = least_squares(triangle, *spanned_columns(rivals, dict(enumerate(subset.terms for subset in subsets))))
    union = Subset((), fit.rank, fit.rss)
    value = estimate_variance(variance, n, fit.rank, fit.rss, [(each.n_coefs, each.deviance) for each in subsets])
    y = triangle.r[base_rank:, -1]
    return Sample(
        n,
        value,
        triangle.log_weights,
        float(y @ y),
        base_rank,
        union.n_coefs - base_rank,
        union.n_coefs,
        union.deviance,
    ), union


def _undefined(criterion: Criterion, sample: Sample, union: Subset) -> RegselectError:
    if criterion.needs_variance and math.isnan(sample.variance):
        return RegselectError(
            f"The criterion {criterion.name!r} is undefined: the union of the models leaves no variance estimate, as "
            f"its {count(union.n_coefs, 'coefficient')} fit the {count(sample.n_obs, 'row')} exactly. "
            f"{without_variance()}"
        )
    return RegselectError(
        f"The criterion {criterion.name!r} can score none of these models on {count(sample.n_obs, 'row')}. "
        "Compare smaller models, or choose another criterion."
    )
