"""The out-of-sample error of the whole selection."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from regselect.design import Design, build_design
from regselect.errors import RegselectError, option
from regselect.families import family_for
from regselect.families.distributions import distribution_of
from regselect.inference.folds import Fold, folds_of, nested_factors
from regselect.keywords import SearchKeywords
from regselect.likelihood import Fit
from regselect.methods.choosing import requested
from regselect.methods.options import Options, require_whole
from regselect.methods.progress import ProgressDisplay
from regselect.methods.public import public_and_seeded, source_of
from regselect.methods.repetition import goal_of, search_once, unproven_remarks
from regselect.methods.task import Task
from regselect.results.validation import EMPTY, FULL, Validation
from regselect.search import Resources
from regselect.search.resources import Clock
from regselect.theory.checks import generator
from regselect.wording import count, listing

_STEPS = 50  # of each fold's search in wide data
_FOLD = "fold"


@public_and_seeded
def validate(
    formula: Any = None,
    data: Any = None,
    *,
    folds: int = 10,
    rolling: bool | None = None,
    **options: Unpack[SearchKeywords],
) -> Validation:
    """Estimate how well `select` predicts new rows, by running all of it on some rows and scoring it on the others.

    Whatever is learned from data is learned again for each fold: transforms, `auto`, the variance and the model.

    Parameters
    ----------
    formula, data
        As for `select`.
    folds : int
        Into how many parts the rows are split at random; or whole clusters, if `cluster` is given.
    rolling : bool, optional
        Split the later half of the periods into `folds` runs, and predict each from all that came before. This is the
        default if `time` is given or the formula has lags. Without `time`, the rows are taken to be in time order.
    **options
        See `regselect.Options`. `criterion` may be a list or `"all"`. After `time_limit` or Ctrl-C the result rests on
        the folds that were finished.

    Returns
    -------
    Validation

    Examples
    --------
    >>> import regselect as rs
    >>> checked = rs.validate("mpg ~ wt + hp + qsec", rs.datasets.mtcars(), criterion=["aic", "schwarz"], seed=1)
    >>> checked.table().index.tolist(), checked.table()["error"].idxmax()
    (['aic', 'schwarz', 'full', 'empty'], 'empty')
    """
    settings, started = Options.of(options), time.perf_counter()
    require_whole("folds", folds, 2)
    if not isinstance(rolling, bool | np.bool_ | None):
        raise RegselectError(f"rolling must be True or False, not {rolling!r}.")
    requests = requested(settings.criterion, several=True)
    design = build_design(formula, data, settings.specification)
    family = family_for(design, settings.family, settings.link)
    if rolling is None:
        rolling = settings.time is not None or any(v.across_rows for v in design.encoder.parsed.variables)
    fold_of, scheme = _assign(design, int(folds), bool(rolling), settings)
    whole = Task.of(design, settings, started=started, source=source_of(data))  # it refuses what `select` would

    needs_rows = settings.errors.robust or "wald" in requests
    n_folds = int(fold_of.max()) + 1 - bool(rolling)
    parts = folds_of(design, family, fold_of, rolling=bool(rolling), needs_rows=needs_rows)
    scores, stopped_by = _run(parts, n_folds, settings, started)
    tested = {number: fold for number, fold in enumerate(scores, 1) if fold.n_tested}
    if len(tested) < 2:
        raise _too_few(stopped_by)
    names = _names(list(tested.values()), automatic="auto" in requests or "all" in requests)
    records = pd.DataFrame(
        [(name, number, *fold.rows[name]) for name in names for number, fold in tested.items()],
        columns=["criterion", "fold", "error", "size", "terms"],
    )
    return Validation(
        scheme=scheme,
        measure=distribution_of(family).loss_name,
        n_obs=design.n_obs,
        n_tested=sum(fold.n_tested for fold in scores),
        proven=all(fold.proven for fold in scores),
        notes=(
            *design.notes,
            *family.search_notes(design, whole.scoring.likelihood, whole.sample),
            *_nesting_remarks(design, fold_of),
            *_remarks(scores, names, n_folds, stopped_by),
        ),
        _scoring=replace(whole.scoring, criteria={}),
        _records=records.set_index(["criterion", "fold"]),
        _weights=np.array([fold.weight for fold in tested.values()]),
        _folds=(fold_of + 1 - bool(rolling)).astype(np.min_scalar_type(n_folds)),
    )


class _Scores(NamedTuple):
    """Of one fold."""

    rows: dict[str, tuple[float, int, tuple[str, ...]]]  # by procedure: its mean loss, and its model's size and terms
    automatic: str
    weight: float
    n_tested: int
    n_unseen: int
    separated: bool
    proven: bool
    cap: int | None


def _assign(design: Design, folds: int, rolling: bool, options: Options) -> tuple[np.ndarray, str]:
    """Each row's fold, from 0; and the scheme in words."""
    n, way = design.n_obs, f"{option('folds', folds)} is too many for"
    if rolling:
        times = design.all_rows().times if options.time else None
        periods, period_of = (np.arange(n),) * 2 if times is None else np.unique(times, return_inverse=True)
        if (n_later := len(periods) // 2) < 2:
            raise RegselectError(f"Rolling forward needs at least 4 periods, and there are {len(periods)}.")
        folds, first = min(folds, n_later), len(periods) - n_later
        fold_of = np.where(period_of < first, 0, 1 + (period_of - first) * folds // n_later)
        return fold_of, f"{folds} folds, rolling forward over the last {n_later:,} of {count(len(periods), 'period')}"
    rng = generator(options.seed)
    if not options.clusters:
        if folds > n:
            raise RegselectError(f"{way} {count(n, 'row')}. Ask for {n:,} at most, which leaves out one at a time.")
        return rng.permutation(n) % folds, f"{folds:,} random folds"
    if len(options.clusters) > 1:
        raise RegselectError(f"Folds can hold whole clusters of one kind only. Name one column in {option('cluster')}.")
    cluster_of, clusters = pd.factorize(design.all_rows().clusters[0])
    folds = min(folds, len(clusters))
    return (rng.permutation(len(clusters)) % folds)[cluster_of], f"{folds:,} folds of {len(clusters):,} whole clusters"


def _run(folds: Iterator[Fold], n_folds: int, options: Options, started: float) -> tuple[list[_Scores], str | None]:
    """The folds in turn, each search on all the workers; and what stopped them, if anything did."""
    scores: list[_Scores] = []
    clock = Clock(Resources(options.time_limit, started=started))
    with ProgressDisplay(options.progress) as display:
        try:
            for fold in folds:
                if not clock.remaining:
                    return scores, clock.stopped_by
                if isinstance(found := _score(fold, options, started), str):
                    return scores, found
                scores.append(found)
                display.show(f"Validating: {len(scores):,} of {n_folds:,} folds.")
        except KeyboardInterrupt:
            return scores, "Ctrl-C"
        except RegselectError as error:
            raise RegselectError(f"On the training rows of fold {len(scores) + 1:,} of {n_folds:,}: {error}") from None
    return scores, None


def _score(fold: Fold, options: Options, started: float) -> _Scores | str:
    """A fold's scores, or what stopped one of its searches."""
    if not fold.n_tested:
        return _Scores({}, "", 0.0, 0, fold.n_unseen, False, True, None)
    task = Task.of(fold.training, options, started=started)
    if not task.sample.null_deviance:
        raise RegselectError("The response does not vary. It has too few events to hold some out.")
    chosen: dict[str, tuple[int, ...]] = {}
    proven = True
    with task.resources() as resources:
        for criteria in task.criteria_by_likelihood():
            outcome = search_once(goal_of(task, criteria), _STEPS if task.capped else None, resources)
            if outcome.stopped_by or not task.variance_proven:
                return outcome.stopped_by or "the time limit"
            proven &= outcome.proven
            chosen |= {each.name: won.terms for each, won in zip(criteria, outcome.winners, strict=True) if won}
    if task.criteria[0].name not in chosen:
        raise task.no_model()

    design, sample = task.design, task.sample
    winners = set(chosen.values())
    chosen |= {FULL: tuple(range(len(design.terms))), EMPTY: design.layout.kept}
    fits = {terms: task.scoring.fit(terms) for terms in set(chosen.values())}
    usable = {terms: fit for terms, fit in fits.items() if terms in winners or _can_predict(fit, sample.n_obs)}
    losses = {terms: fold.loss(fit) / fold.weight for terms, fit in usable.items()}
    rows = {
        name: (losses.get(terms, math.nan), fits[terms].rank - sample.base_rank, tuple(design.terms[t] for t in terms))
        for name, terms in chosen.items()
    }
    separated, cap = any(fit.infinite for fit in usable.values()), task.max_size if task.capped else None
    return _Scores(rows, task.scoring.automatic.name, fold.weight, fold.n_tested, fold.n_unseen, separated, proven, cap)


def _can_predict(fit: Fit, n_obs: int) -> bool:
    """With as many coefficients as rows, or with every row separated, its predictions would be arbitrary."""
    return fit.rank < n_obs and not fit.separates_all


def _names(folds: list[_Scores], automatic: bool) -> list[str]:
    """The procedures that every fold has. Where `auto` stood for different criteria, it gets a row of its own."""
    differs = automatic and len({fold.automatic for fold in folds}) > 1
    for fold in folds if differs else ():
        fold.rows["auto"] = fold.rows[fold.automatic]
    shared = [name for name in folds[0].rows if all(name in fold.rows for fold in folds)]
    return sorted(shared, key=lambda name: name != "auto")


def _too_few(stopped_by: str | None) -> RegselectError:
    if stopped_by:
        return RegselectError(
            f"Validation was stopped by {stopped_by} before it had two folds. Give it longer, or make each search "
            f"easier with {option('max_size')} or fewer terms."
        )
    return RegselectError(
        "The held-out rows have levels of a factor that their training rows lack, so they cannot be predicted. That "
        "happens when the clusters or periods that make the folds are also a term. Leave that factor out, name it in "
        f"{option('absorb')}, or split the rows at random: no {option('cluster')}, and {option('rolling', False)}."
    )


def _nesting_remarks(design: Design, fold_of: np.ndarray) -> Iterator[str]:
    if design.absorbed and (nested := nested_factors(design, fold_of)):
        names = listing(design.absorbed.names[factor] for factor in nested)
        yield (
            f"No held-out level of {names} is among the training rows, so its effect is fitted to its own rows. The "
            "errors are those within levels: they compare the models, but understate the error for a new level."
        )


def _remarks(scores: list[_Scores], names: list[str], n_folds: int, stopped_by: str | None) -> Iterator[str]:
    folds = [fold for fold in scores if fold.n_tested]
    if stopped_by:
        yield f"Validation was stopped by {stopped_by} after {len(scores):,} of {n_folds:,} folds."
    if n_unseen := sum(fold.n_unseen for fold in scores):
        yield (
            f"Left out of every error: {count(n_unseen, 'held-out row')} with a level that the training rows lacked, "
            "so that a model with that factor could not predict them."
        )
    if "auto" in names:
        choices = Counter(fold.automatic for fold in folds).most_common()
        yield f"The default criterion was {listing(f'{name} in {count(times, _FOLD)}' for name, times in choices)}."
    elif partly := {name: None for fold in folds for name in fold.rows if name not in names}:
        yield f"Left out, as some fold has no model by them: {listing(partly)}."
    if caps := [fold.cap for fold in folds if fold.cap is not None]:
        yield (
            f"With so many columns, large models can fit noise, so only those up to size {max(caps)} were considered. "
            f"Set {option('max_size')} to change that."
        )
    yield from unproven_remarks(sum(not fold.proven for fold in folds), len(folds), _FOLD)
    if any(math.isnan(fold.rows[FULL][0]) for fold in folds):
        yield "The full model has no error, as in some fold it fits every training row perfectly."
    if separated := sum(fold.separated for fold in folds):
        yield (
            f"In {count(separated, _FOLD)} a model predicted some training rows perfectly (separation). A held-out row "
            "that contradicts it is scored as if its mean were 1e-10 from the end of the range."
        )
