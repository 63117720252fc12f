"""The bootstrap of the whole selection."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Unpack

import numpy as np
from scipy.linalg.lapack import dgels

from regselect.design import build_design
from regselect.errors import RegselectError, require_choice
from regselect.keywords import SubsetKeywords
from regselect.layout import Subset
from regselect.limits import MAX_DRAWS, MAX_TOP
from regselect.methods.choosing import requested
from regselect.methods.options import Options, require_whole
from regselect.methods.public import public_and_seeded, source_of
from regselect.methods.repetition import Leash, Selector, repeat, require_room
from regselect.methods.resampling import Clusters, Scheme, scaled_residuals, scheme_for
from regselect.methods.task import Task
from regselect.qr import Fit, Triangle, least_squares
from regselect.results.bootstrap import Bootstrap
from regselect.search import best_by_criteria
from regselect.theory.checks import generator
from regselect.wording import count

_FEWEST_CLUSTERS = 20


@public_and_seeded
def bootstrap(
    formula: Any = None,
    data: Any = None,
    *,
    draws: int = 1000,
    resample: str = "rows",
    cluster: Any = None,
    block: int | None = None,
    top: int = 10,
    **options: Unpack[SubsetKeywords],
) -> Bootstrap:
    """Repeat the whole exact selection on resamples, to see how stable it is and to get intervals that allow for it.

    Parameters
    ----------
    formula, data
        As for `select`.
    draws : int
        How many resamples.
    resample : {"rows", "residuals"}
        Draw whole rows; or keep the regressors and draw the full model's residuals, which needs errors of one variance.
    cluster : str or array, optional
        Draw whole clusters, named by this column or these labels. `.` in a formula skips the column.
    block : int, optional
        Draw runs of this many consecutive rows, for data in time order.
    top : int
        How many models to print. The result has all that were chosen.
    **options
        See `regselect.Options`. After `time_limit` or Ctrl-C the result rests on the resamples that were finished.

    Examples
    --------
    >>> import regselect as rs
    >>> resampled = rs.bootstrap("mpg ~ wt + qsec + drat", rs.datasets.mtcars(), draws=200, seed=1)
    >>> resampled.best.terms, resampled.inclusion.idxmax()
    (('wt', 'qsec'), 'wt')
    """
    require_whole("draws", draws, 2, MAX_DRAWS)
    require_whole("top", top, 1, MAX_TOP)
    require_choice("resample", resample, ("rows", "residuals"))
    settings, started = Options.of(options), time.perf_counter()
    requested(settings.criterion, several=False)
    design = build_design(formula, data, replace(settings, cluster=cluster).specification)
    task = Task.of(design, settings, started=started, source=source_of(data))
    design, rng = task.design, generator(task.options.seed)
    require_room(draws * len(design.column_names), "The resampled coefficients", "Ask for fewer draws.")
    rows = design.all_rows()
    scheme = scheme_for(design, rows, resample, block)
    best = _choice_on_the_data(task)

    repetition = _Repetition(scheme, Selector.of(task), design.triangle, int(rng.integers(2**63)))
    outcomes, stopped_by = repeat(task, repetition, range(draws), draws, "Resampling")
    found = [outcome for outcome in outcomes if outcome is not None]
    if len(found) < 2:
        raise _too_few(len(outcomes), stopped_by)

    tally = Counter(draw.terms for draw in found).most_common()
    inclusion = np.bincount([term for draw in found for term in draw.terms], minlength=len(design.terms)) / len(found)
    scoring, (first, *models) = task.models([best, *(task.problem.subset_of(terms) for terms, _ in tally)])
    fitted = design.fit(best.terms)
    return Bootstrap(
        models=tuple(models),
        shares=tuple(times / len(found) for _, times in tally),
        top=int(top),
        remarks=tuple(_remarks(scheme, found, len(outcomes), draws, stopped_by)),
        best=first,
        scoring=scoring,
        _best=best,
        proven=True,
        scheme=scheme.description,
        _inclusion=inclusion,
        _coef=_spread(fitted, fitted.beta, design.triangle),
        _draws=np.array([draw.coef for draw in found]),
        _blind=tuple((number, direction) for number, draw in enumerate(found) for direction in draw.blind),
        _errors=rng.choice(scaled_residuals(fitted, rows), len(found)),
    )


class _Draw(NamedTuple):
    terms: tuple[int, ...]
    coef: np.ndarray  # NaN for a column that is all zeros in this resample
    blind: list[np.ndarray]  # changes of the coefficients that the data can see and this resample cannot
    perfect: bool


@dataclass(frozen=True, eq=False)
class _Repetition:
    """Draws a resample by its number, and selects a model for it."""

    scheme: Scheme
    selector: Selector
    original: Triangle
    entropy: int

    def __call__(self, number: int, leash: Leash) -> _Draw | None:
        triangle, layout = self.scheme.draw(np.random.default_rng([self.entropy, number])), self.selector.layout
        (chosen,), _ = self.selector.choose(triangle, leash)
        if chosen is None:
            return None
        inside = np.zeros(layout.n_terms, dtype=bool)
        inside[list(chosen.terms)] = True
        vanished = self.present & ~triangle.r[:, 1:-1].any(axis=0)  # such as the dummy of a lost level
        coef, blind = self._fit(triangle, (inside[layout.term_of] & ~vanished).nonzero()[0], chosen.n_coefs)
        coef[int(layout.intercept) :][vanished] = np.nan
        return _Draw(chosen.terms, coef, blind, chosen.deviance == 0)

    @cached_property
    def present(self) -> Any:
        return self.original.r[:, 1:-1].any(axis=0)

    def _fit(self, triangle: Triangle, columns: np.ndarray, rank: int) -> tuple[np.ndarray, list[np.ndarray]]:
        intercept = self.selector.layout.intercept
        if 0 < rank == len(columns) + intercept:  # nothing is aliased, as in most resamples
            picks, coef = np.append([0] * intercept, columns + 1).astype(int), np.zeros(triangle.r.shape[1] - 1)
            coef[picks] = dgels(triangle.r[:, picks], triangle.r[:, -1])[1][: len(picks)]
            return coef[1 - intercept :], []
        columns = least_squares(self.original, columns, intercept).columns
        fit = least_squares(triangle, columns, intercept)
        blind = [_blind_direction(triangle, fit, lost) for lost in np.setdiff1d(columns, fit.columns)]
        return _spread(fit, fit.beta, triangle), blind


def _spread(fit: Fit, values: np.ndarray, triangle: Triangle) -> np.ndarray:
    """A value for each coefficient of the fit, among zeros for the other columns."""
    spread = np.zeros(triangle.r.shape[1] - 2 + fit.intercept)
    spread[: int(fit.intercept)] = values[: int(fit.intercept)]
    spread[fit.columns + fit.intercept] = values[int(fit.intercept) :]
    return spread


def _blind_direction(triangle: Triangle, fit: Fit, lost: int) -> np.ndarray:
    """The combination of columns that is zero in this resample, as one of them is spanned by those of the fit."""
    column = triangle.r[:, lost + 1]
    relation = least_squares(Triangle(np.column_stack([triangle.r[:, :-1], column]), 0), fit.columns, fit.intercept)
    direction = _spread(relation, relation.beta, triangle)
    lengths = np.linalg.norm(triangle.r[:, 1 - fit.intercept : -1], axis=0)
    direction[abs(direction) * lengths <= 1e-7 * np.linalg.norm(column)] = 0.0
    direction[lost + fit.intercept] = -1.0
    return direction


def _choice_on_the_data(task: Task) -> Subset:
    with task.resources() as resources:
        outcome = best_by_criteria(task.problem, task.criteria, task.sample, top=1, resources=resources, **task.sizes)
    if not (outcome.proven and task.variance_proven):
        raise _too_few(0, outcome.stopped_by)
    if outcome.winners[0] is None:
        raise task.no_model()
    return outcome.winners[0]


def _too_few(n_finished: int, stopped_by: str | None) -> RegselectError:
    if stopped_by:
        return RegselectError(
            f"The bootstrap was stopped by {stopped_by} after {count(n_finished, 'resample')}, too few to use. "
            "Give it longer, or make each search easier with max_size or fewer terms."
        )
    return RegselectError("The resamples have no model that the criterion can score. Widen the size limits.")


def _remarks(scheme: Scheme, found: list[_Draw], n_finished: int, draws: int, stopped_by: str | None) -> Iterator[str]:
    if stopped_by:
        yield f"The bootstrap was stopped by {stopped_by} after {n_finished:,} of {draws:,} resamples."
    if n_finished > len(found):
        yield f"Left out: {count(n_finished - len(found), 'resample')} with no model that the criterion could score."
    if blind := sum(bool(draw.blind or np.isnan(draw.coef).any()) for draw in found):
        yield (
            f"{count(blind, 'resample')} lost a factor level, or otherwise could not estimate some coefficient. "
            "Each interval uses the resamples that could estimate its quantity."
        )
    if perfect := sum(draw.perfect for draw in found):
        yield (
            f"In {count(perfect, 'resample')} a model fitted perfectly. If that is for want of distinct rows, "
            "large models are chosen too often: consider max_size, or resample='residuals'."
        )
    if isinstance(scheme, Clusters) and scheme.n_clusters < _FEWEST_CLUSTERS:
        yield f"With only {scheme.n_clusters} clusters the intervals are likely to be too narrow."
