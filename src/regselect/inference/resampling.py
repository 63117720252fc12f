"""Ways to draw a resample, and the coefficients that a resample can estimate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from regselect.design import Design, PortableDesign
from regselect.errors import RegselectError, option
from regselect.families import Family
from regselect.families.distributions import distribution_of
from regselect.families.fast_paths import Resamples
from regselect.layout import Layout
from regselect.likelihood import Fit, Likelihood
from regselect.linear.least_squares import LeastSquares
from regselect.qr import Triangle
from regselect.search.repetition import Picks
from regselect.wording import count


class Resample(NamedTuple):
    counts: np.ndarray  # how often each row is taken
    change: np.ndarray | None = None  # what is added to the response, if each row is taken once


class Scheme(Protocol):
    @property
    def description(self) -> str: ...

    def draw(self, rng: np.random.Generator) -> Resample: ...


@dataclass(frozen=True, eq=False)
class Blocks:
    """Runs of consecutive rows, which wrap round at the end. Runs of one row are the plain bootstrap."""

    n_rows: int
    length: int

    @property
    def description(self) -> str:
        return "rows" if self.length == 1 else f"blocks of {self.length} rows"

    def draw(self, rng: np.random.Generator) -> Resample:
        n = self.n_rows
        rows = rng.integers(n, size=math.ceil(n / self.length))
        if self.length > 1:
            rows = (rows[:, None] + np.arange(self.length)).ravel()[:n] % n
        return Resample(np.bincount(rows, minlength=n))


@dataclass(frozen=True, eq=False)
class Clusters:
    """As many whole clusters as the data have."""

    cluster_of: np.ndarray
    n_clusters: int

    @property
    def description(self) -> str:
        return count(self.n_clusters, "cluster")

    def draw(self, rng: np.random.Generator) -> Resample:
        drawn = rng.integers(self.n_clusters, size=self.n_clusters)
        return Resample(np.bincount(drawn, minlength=self.n_clusters)[self.cluster_of])


@dataclass(frozen=True, eq=False)
class Residuals:
    """The same regressors, with the full model's fit plus a sample of its residuals as the response."""

    residuals: np.ndarray
    scaled: np.ndarray
    root_weights: np.ndarray
    description = "residuals"

    def draw(self, rng: np.random.Generator) -> Resample:
        errors = rng.choice(self.scaled, len(self.scaled)) / self.root_weights
        return Resample(np.ones(len(errors), dtype=np.int64), errors - self.residuals)


def scheme_for(design: Design, family: Family, likelihood: Likelihood, resample: str, block: int | None) -> Scheme:
    """The scheme that the options ask for."""
    clusters, residuals = design.all_rows().clusters, option("resample", "residuals")
    if bool(clusters) + (block is not None) + (resample == "residuals") > 1:
        raise RegselectError(f"Choose one of {option('cluster')}, {option('block')} and {residuals}.")
    if resample == "residuals":
        if not distribution_of(family).additive:
            raise RegselectError(f"In {family.title} a residual cannot move to another row. Leave out {residuals}.")
        if likelihood.full_fit.rank >= design.n_obs:
            raise RegselectError(f"The full model leaves no residuals to resample. Leave out {residuals}.")
        working = family.all_working(likelihood.full_fit, design)[1]
        return Residuals(
            working.residuals, scaled_residuals(design, family, likelihood.full_fit), np.sqrt(working.weights)
        )
    if len(clusters) > 1:
        raise RegselectError(f"The bootstrap resamples by one kind of cluster. Name one column in {option('cluster')}.")
    if clusters:
        cluster_of, names = pd.factorize(clusters[0])
        if len(names) < 2:
            raise RegselectError(
                f"All rows are in one cluster, so every resample would be the data. Check {option('cluster')}."
            )
        return Clusters(cluster_of, len(names))
    return Blocks(design.n_obs, block or 1)


def scaled_residuals(design: Design, family: Family, fit: Fit) -> np.ndarray:
    """Residuals as if of unit weight, centred, and scaled up to have the unbiased variance."""
    working = family.all_working(fit, design)[1]
    residuals = working.residuals * np.sqrt(working.weights)
    return (residuals - residuals.mean()) * math.sqrt(len(residuals) / (len(residuals) - fit.rank))


def choose_at_once(shortcut: Resamples, resamples: Sequence[Resample]) -> tuple[Picks, np.ndarray]:
    """The picks and their coefficients, for resamples of one scheme."""
    changes = [change for _, change in resamples if change is not None]
    return shortcut.of_responses(changes) if changes else shortcut.of_rows([counts for counts, _ in resamples])


class Estimates(NamedTuple):
    """A resample's coefficients, with an entry for any constant and each column of X."""

    coef: np.ndarray  # NaN for a column that is all zeros in this resample
    blind: tuple[np.ndarray, ...] = ()  # changes of the coefficients that the data can see and this resample cannot
    infinite: tuple[int, ...] = ()  # the places of values that stand in for infinite ones


@dataclass(frozen=True, eq=False)
class Resampler:
    """Turns a resample into a likelihood, and a model of it into coefficients."""

    design: PortableDesign
    family: Family
    layout: Layout
    triangle: Triangle  # of the data

    @classmethod
    def of(cls, design: Design, family: Family) -> Self:
        return cls(PortableDesign(design), family, design.layout, design.triangle)

    def likelihood(self, resample: Resample) -> Likelihood:
        """Absorbed effects are taken out afresh, and their rank counted again."""
        if self.layout.absorbed_rank or resample.change is not None:
            return self.family.likelihood(self._taken(resample))
        return self.family.likelihood_of(self.design.rows, self.layout, resample.counts)

    def estimates(self, resample: Resample, likelihood: Likelihood, terms: Sequence[int]) -> Estimates:
        layout, columns = self.layout, self.layout.columns(terms)
        fit = likelihood.fit(columns, layout.intercept)
        if len(fit.columns) < len(columns):  # so that the same of two aliased columns has the coefficient each time
            columns = LeastSquares(self.triangle, layout).fit(columns, layout.intercept).columns
            fit = likelihood.fit(columns, layout.intercept)
        coef, places = spread(fit, layout), np.r_[: int(layout.intercept), fit.columns + layout.intercept]
        infinite, lost = tuple(places[list(fit.infinite)].tolist()), np.setdiff1d(columns, fit.columns)
        if layout.absorbed_rank or len(lost):
            triangle = self._taken(resample).triangle
            columns_drawn = triangle.r[:, 1:-1]
        else:
            columns_drawn = self.design.rows.x[resample.counts > 0]
        occurs = np.asarray(columns_drawn.any(axis=0))
        coef[int(layout.intercept) :][self.triangle.r[:, 1:-1].any(axis=0) & ~occurs] = np.nan  # as with a lost level
        return Estimates(coef, tuple(self._blind(triangle, fit, j) for j in lost[occurs[lost]]), infinite)

    def _taken(self, resample: Resample) -> Design:
        y = None if resample.change is None else self.design.rows.y + resample.change
        return self.design.take(np.repeat(np.arange(len(resample.counts)), resample.counts), y)

    def _blind(self, triangle: Triangle, fit: Fit, lost: int) -> np.ndarray:
        """The combination of columns that is zero in this resample, as one of them is spanned by those of the fit."""
        column, intercept = triangle.r[:, lost + 1], self.layout.intercept
        regression = LeastSquares(Triangle(np.column_stack([triangle.r[:, :-1], column]), triangle.n_obs), self.layout)
        direction = spread(regression.fit(fit.columns, intercept), self.layout)
        lengths = np.linalg.norm(triangle.r[:, 1 - intercept : -1], axis=0)
        direction[abs(direction) * lengths <= 1e-7 * np.linalg.norm(column)] = 0.0
        direction[lost + intercept] = -1.0
        return direction


def spread(fit: Fit, layout: Layout) -> np.ndarray:
    """A fit's coefficients, among zeros for the other columns."""
    coef = np.zeros(fit.intercept + len(layout.term_of))
    coef[np.r_[: int(fit.intercept), fit.columns + fit.intercept]] = fit.beta
    return coef
