"""Ways to draw a resample. Each gives the factor of its rows."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from regselect.design import Design, Rows
from regselect.errors import RegselectError
from regselect.methods.options import require_whole
from regselect.qr import Fit, Triangle
from regselect.wording import count


class Scheme(Protocol):
    @property
    def description(self) -> str: ...

    def draw(self, rng: np.random.Generator) -> Triangle: ...


@dataclass(frozen=True, eq=False)
class Blocks:
    """Runs of consecutive rows, which wrap round at the end. Runs of one row are the plain bootstrap."""

    rows: Rows
    length: int

    @property
    def description(self) -> str:
        return "rows" if self.length == 1 else f"blocks of {self.length} rows"

    def draw(self, rng: np.random.Generator) -> Triangle:
        n = len(self.rows.y)
        starts = rng.integers(n, size=(math.ceil(n / self.length), 1))
        return _factor(self.rows, np.bincount((starts + np.arange(self.length)).ravel()[:n] % n, minlength=n))


@dataclass(frozen=True, eq=False)
class Clusters:
    """As many whole clusters as the data have."""

    rows: Rows
    cluster_of: np.ndarray
    n_clusters: int

    @property
    def description(self) -> str:
        return count(self.n_clusters, "cluster")

    def draw(self, rng: np.random.Generator) -> Triangle:
        drawn = rng.integers(self.n_clusters, size=self.n_clusters)
        return _factor(self.rows, np.bincount(drawn, minlength=self.n_clusters)[self.cluster_of])


@dataclass(frozen=True, eq=False)
class Residuals:
    """The same regressors, with the full model's fit plus its shuffled residuals as the response."""

    rows: Rows
    fitted: np.ndarray
    residuals: np.ndarray
    description = "residuals"

    def draw(self, rng: np.random.Generator) -> Triangle:
        errors, weights = rng.choice(self.residuals, len(self.fitted)), self.rows.weights
        return Triangle.of(self.rows.x, self.fitted + errors / (1 if weights is None else np.sqrt(weights)), weights)


def scheme_for(design: Design, rows: Rows, resample: str, block: Any) -> Scheme:
    """The scheme that the options ask for."""
    if bool(rows.clusters) + (block is not None) + (resample == "residuals") > 1:
        raise RegselectError("Choose one of cluster, block and resample='residuals'.")
    if resample == "residuals":
        full = design.fit(range(len(design.terms)))
        if full.rank >= design.n_obs:
            raise RegselectError("The full model leaves no residuals to resample. Use resample='rows'.")
        return Residuals(rows, full.predict(rows.x), scaled_residuals(full, rows))
    if rows.clusters:
        cluster_of, names = pd.factorize(rows.clusters[0])
        if len(names) < 2:
            raise RegselectError("All rows are in one cluster, so every resample would be the data. Check cluster.")
        return Clusters(rows, cluster_of, len(names))
    if block is not None:
        require_whole("block", block, 1, max(design.n_obs // 2, 1))
    return Blocks(rows, int(block or 1))


def scaled_residuals(fit: Fit, rows: Rows) -> np.ndarray:
    """Residuals as if of unit weight, centred, and swollen to have the unbiased variance."""
    residuals = (rows.y - fit.predict(rows.x)) * (1 if rows.weights is None else np.sqrt(rows.weights))
    return (residuals - residuals.mean()) * math.sqrt(len(residuals) / (len(residuals) - fit.rank))


def _factor(rows: Rows, counts: np.ndarray) -> Triangle:
    """Of the rows repeated so many times each. A repeat is a weight that also counts towards n."""
    drawn = counts.nonzero()[0]
    weights = counts[drawn] * (1.0 if rows.weights is None else rows.weights[drawn])
    return Triangle(Triangle.of(rows.x[drawn], rows.y[drawn], weights).r, int(counts.sum()))
