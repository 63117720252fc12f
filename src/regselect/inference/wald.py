"""A criterion for errors that are unequal or dependent: the robust Wald statistic of the left-out columns, plus 2k.

With β and V the full model's estimate and robust covariance, that statistic is the RSS of a least-squares problem
whose cross-product matrix is V⁻¹. So the linear search ranks by it exactly, for any family.
"""

import math
from dataclasses import dataclass

import numpy as np

from regselect.criteria import Criterion, Sample
from regselect.criteria.sample import Values
from regselect.design import Design
from regselect.errors import RegselectError, option
from regselect.families import Family
from regselect.inference.covariance import Errors, cluster_counts, covariance, is_singular
from regselect.layout import Subset
from regselect.likelihood import Likelihood
from regselect.linear.least_squares import LeastSquares
from regselect.qr import Triangle
from regselect.qr.aliasing import echelon
from regselect.qr.reduction import r_factor
from regselect.theory import CriticalValue
from regselect.wording import count


class Undefined(RegselectError):
    """The data do not allow the Wald criterion. The message says why."""


@dataclass(frozen=True, eq=False)
class Wald(Criterion):
    """It scores the RSS of its own `likelihood`, which is `unit` × (1 + the Wald statistic)."""

    likelihood: LeastSquares
    unit: float
    df: float  # of the t statistics
    n_clusters: int | None  # of the kind that has fewest

    name, title = "wald", "the robust Wald criterion"

    def deviance_of(self, subset: Subset) -> float:
        layout = self.likelihood.layout
        return self.likelihood.fit(layout.columns(subset.terms), layout.intercept).deviance

    def score(self, deviance: Values, k: Values, sample: Sample) -> Values:
        return (deviance / self.unit - 1) * self._shrinkage(k, sample) + 2 * self._defined(k, sample)

    def ceiling(self, score: float, k: np.ndarray, sample: Sample) -> np.ndarray:
        return self.unit * (1 + (score - 2 * self._defined(k, sample)) / self._shrinkage(k, sample))

    def deviance_scale(self, sample: Sample) -> float:
        return 1.0

    def implied_test(self, sample: Sample) -> CriticalValue:
        """The robust t test that it applies to the last coefficient of the full model."""
        return CriticalValue.at(2 / float(self._shrinkage(sample.full_rank - 1, sample)), 1, int(min(self.df, 1e9)))

    def _shrinkage(self, k: Values, sample: Sample) -> Values:
        """From G clusters the statistic for q columns is Hotelling's T². This brings its mean back to q."""
        if self.n_clusters is None:
            return 1.0
        return (self.n_clusters - (sample.full_rank - k) - 2) / (self.n_clusters - 1)


def wald_criterion(design: Design, family: Family, likelihood: Likelihood, errors: Errors, *, by_default: bool) -> Wald:
    """The criterion for a design, or `Undefined`. As the default it needs more clusters than when it is asked for."""
    layout, triangle = design.layout, design.triangle
    kept = layout.columns(layout.kept)
    base = np.r_[: int(layout.intercept), kept + 1]
    picks = np.r_[base, np.setdiff1d(np.arange(len(layout.term_of)), kept) + 1]
    rotated, independent = echelon(triangle.r[:, picks], triangle.units(layout.intercept)[picks])
    rank, base_rank = len(independent), int(np.count_nonzero(independent < len(base)))
    n_clusters = min(cluster_counts(design.all_rows())) if errors.clusters else None
    _require_enough(rank - base_rank, n_clusters, by_default)

    columns = np.sort(picks[independent][int(layout.intercept) :] - 1)
    full = likelihood.fit(columns, layout.intercept)
    places = np.searchsorted(columns, picks[independent[base_rank:]] - 1) + layout.intercept
    if full.rank >= design.n_obs or full.deviance == 0 or np.isin(full.infinite, places).any() or len(full.beta) < rank:
        raise Undefined("the full model fits some or all rows perfectly, so it has no robust covariance.")
    robust = covariance(design, family, full, errors)

    # What the intercept and the kept terms leave of the free columns, whitened by the covariance of their coefficients.
    free = rotated[base_rank:rank]
    basis = free[:, independent[base_rank:]]
    directions, spreads, _ = np.linalg.svd(basis @ robust.root[places], full_matrices=False)
    if len(spreads) and is_singular(spreads):
        raise Undefined(
            "the full model's robust covariance is singular, as when a candidate marks out a single row or cluster. "
            f"Leave such terms out, or name them in {option('keep')} or {option('absorb')}."
        )
    scale = float(np.median(spreads)) if len(spreads) else 1.0
    whitening = directions.T * (scale / spreads)[:, None]
    rows = np.zeros((rank + 2, triangle.r.shape[1]), order="F")
    rows[:rank, picks] = np.vstack([rotated[:base_rank], whitening @ free])
    rows[base_rank:rank, -1] = whitening @ basis @ full.beta[places]
    rows[-2, 0], rows[-1, -1] = not layout.intercept, scale  # a triangle starts with the constant, used or not
    return Wald(LeastSquares(Triangle(r_factor(rows), design.n_obs), layout), scale**2, robust.df, n_clusters)


def _require_enough(n_candidates: int, n_clusters: int | None, by_default: bool) -> None:
    needed = math.ceil(1.5 * n_candidates) + 5 if by_default else n_candidates + 3
    if n_clusters is not None and n_clusters < needed:
        raise Undefined(
            f"{count(n_candidates, 'candidate coefficient')} need at least {needed} clusters, and there are "
            f"{n_clusters}. Offer fewer candidates, or name some in {option('keep')}."
        )
