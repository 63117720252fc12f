"""Intervals that keep their level whichever terms a search or an average leaves out.

None that does so can be much shorter than the full model's (Leeb and Pötscher 2005; Kabaila and Leeb 2006). So they are
the full model's, by the larger of its usual and its robust standard errors, and widened to hold the estimate.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from regselect.design import Design, Rows
from regselect.families import Family, Working
from regselect.inference.covariance import Covariance, Errors, covariance
from regselect.likelihood import Fit, Likelihood
from regselect.qr.aliasing import Relation, relations
from regselect.wording import count

_MOST_INFLATION = 1.5  # of HC3 over HC2. Without a limit, few rows for each column would make the intervals very wide


class NoIntervals(Exception):
    """The full model has no estimate, or no standard errors. The message says why."""


@dataclass(frozen=True, eq=False)
class FullModel:
    """The model with every term. It holds no rows. Its vectors have an entry for any constant and each column of X."""

    coef: np.ndarray
    covariances: tuple[Covariance, ...]  # the usual one first
    dispersion: float
    theta: float
    aliases: np.ndarray  # rows: the changes of `coef` that leave the fit as it is
    unknown: np.ndarray  # a mask of the coefficients that the data do not determine
    allows_for: str  # the errors that the intervals hold under, in words

    @classmethod
    def of(
        cls, design: Design, family: Family, likelihood: Likelihood, errors: Errors, block: int, quasi: float | None
    ) -> Self:
        """`block` is 1, or the number of consecutive rows whose errors may be related."""
        layout, n = design.layout, design.n_obs
        if likelihood.problem.full_rank >= n:
            raise NoIntervals(f"the model with every term has too many coefficients for {count(n, 'row')}")
        fit = likelihood.full_fit
        if fit.separates_all:
            raise NoIntervals("the model with every term predicts the response perfectly (separation)")
        found = [covariance(design, family, fit, Errors(), quasi)]
        if errors.robust:
            found.append(covariance(design, family, fit, errors))
        sandwich, allows_for = _sandwich(design, family, fit, errors, block)

        width, first = len(layout.term_of) + 1, 1 - layout.intercept
        places = np.r_[: int(layout.intercept), fit.columns + 1]

        def spread(values: np.ndarray) -> np.ndarray:
            wide = np.zeros((width, *values.shape[1:]))
            wide[places] = values
            return wide[first:]

        unknown = np.ones(width, dtype=bool)
        unknown[places] = np.isin(np.arange(len(places)), fit.infinite)
        related = relations(design.triangle, layout.intercept) if len(places) < width - first else []
        aliases = np.zeros((len(related), width))
        for alias, relation in zip(aliases, related, strict=True):
            alias[0], alias[relation.others + 1], alias[relation.column + 1] = relation.constant, relation.weights, -1
            if not _aliased_in_every_model(design, relation):
                unknown |= alias != 0
        covariances = tuple(Covariance(spread(each.root), each.df) for each in (*found, sandwich))
        dispersion = family.dispersion(fit, n, quasi)[0]
        return cls(
            spread(fit.beta), covariances, dispersion, fit.theta, aliases[:, first:], unknown[first:], allows_for
        )

    def coefficient_bounds(self, forms: np.ndarray | None, level: float) -> np.ndarray:
        """Two columns of bounds for the coefficients, or for these combinations of them."""
        if forms is None:
            margins = np.max([each.quantile(level) * each.std_errors for each in self.covariances], axis=0)
            middle = np.where(self.unknown, np.nan, self.coef)
        else:
            margins, absent = self.margins(forms, level), ~self.covariances[0].root.any(axis=1) & (self.coef == 0)
            unknown = self.unknown | (forms != 0) @ (self.unknown & ~absent)
            middle = np.where(unknown, np.nan, forms @ self.coef)
        return middle[:, None] + np.outer(margins, [-1, 1])

    def margins(self, x: np.ndarray, level: float) -> np.ndarray:
        """How far an interval for x'β reaches each way, for each row."""
        return np.max([each.quantile(level) * np.sqrt(each.variances(x)) for each in self.covariances], axis=0)

    def linear_predictor(self, x: np.ndarray) -> np.ndarray:
        """NaN for a row that breaks a relation which all the fitting rows have."""
        return np.where(breaks(x, self.aliases).any(axis=1), np.nan, x @ self.coef)


def breaks(x: np.ndarray, relations: np.ndarray) -> np.ndarray:
    """By row and relation: whether that combination of the row's entries is more than rounding."""
    return abs(x @ relations.T) > 1e-6 * (abs(x) @ abs(relations.T))


def holding(bounds: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    """Bounds that are widened to hold the estimates."""
    return np.column_stack([np.minimum(bounds[:, 0], estimates), np.maximum(bounds[:, 1], estimates)])


def _aliased_in_every_model(design: Design, relation: Relation) -> bool:
    """As with an empty cell of an interaction. The other coefficients then mean the same in all models."""
    layout = design.layout
    term = int(layout.term_of[relation.column])
    beside = {term, *layout.kept, *layout.requires.get(term, ())}
    return beside.issuperset(layout.term_of[relation.others].tolist())


def _sandwich(design: Design, family: Family, fit: Fit, errors: Errors, block: int) -> tuple[Covariance, str]:
    """A robust covariance that makes up for leverage, as the jackknife does. HC1 is too small in small samples."""
    n, inverse = design.n_obs, np.linalg.inv(fit.r)
    in_time = block > 1 or errors.kind == "hac"
    if not (errors.clusters or in_time):
        passes = ((rows, family.working(fit, rows)) for rows in design.rows())
        parts = [family.all_working(fit, design)] if design.absorbed else passes
        meat = sum(_meat(fit, working, inverse, None) for _, working in parts) * n / (n - fit.absorbed_rank)
        df, allows_for = n - fit.rank, "unequal variances"
    else:
        rows, working = family.all_working(fit, design)
        ways = [np.unique(codes, return_inverse=True)[1] for codes in rows.clusters] or [_periods(rows, block)]
        groups = min(ways, key=np.max)
        meat, df = _meat(fit, working, inverse, groups), int(groups.max())
        allows_for = "unequal variances and " + ("autocorrelation" if in_time else "correlation within clusters")
    values, vectors = np.linalg.eigh(meat)
    return Covariance(inverse @ (vectors * np.sqrt(np.maximum(values, 0))), df), allows_for


def _periods(rows: Rows, block: int) -> np.ndarray:
    """Runs of rows that are long enough to be nearly independent: at most 0.4 T^⅔ (Lazarus et al. 2018)."""
    times = np.arange(len(rows.y)) if rows.times is None or block > 1 else rows.times
    distinct, places = np.unique(times, return_inverse=True)
    if rows.units is not None and block == 1 and len(np.unique(rows.units)) > 0.4 * len(distinct) ** (2 / 3) + 2:
        return np.unique(rows.units, return_inverse=True)[1]  # the series of a panel are better runs than those
    n_runs = min(max(min(math.ceil(0.4 * len(distinct) ** (2 / 3)), len(distinct) // block), 5), len(distinct))
    return places * n_runs // len(distinct)


def _meat(fit: Fit, working: Working, inverse: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """The sum of the squared scores of rows or of groups, for the orthonormal columns X R⁻¹."""
    root_weights = np.sqrt(working.weights)
    z = fit.regressors(working.x) @ inverse * root_weights[:, None]
    residuals = root_weights * working.residuals
    if groups is None:
        scores, leverage = z * residuals[:, None], np.einsum("ij,ij->i", z, z)
    else:  # a group's leverage is taken in the direction of its score
        scores = sparse.csr_array((residuals, (groups, np.arange(len(z))))) @ z
        along = np.bincount(groups, np.einsum("ij,ij->i", z, scores[groups]) ** 2)
        leverage = along / np.maximum(np.einsum("ij,ij->i", scores, scores), np.finfo(float).tiny)
    inflation = 1 / np.where(leverage < 1 - 1e-9, 1 - leverage, np.inf)  # a row that fixes its own fit has no residual
    scores *= np.sqrt(inflation * np.minimum(inflation, _MOST_INFLATION))[:, None]
    return scores.T @ scores
