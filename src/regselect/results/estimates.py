"""What a model knows. One that is fresh from the data works it out on demand, and a stored one has it written down."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regselect.criteria.catalog import ALIASES
from regselect.design import Encoder
from regselect.errors import unknown
from regselect.families import Family
from regselect.inference.covariance import Covariance
from regselect.layout import Subset
from regselect.likelihood import Fit
from regselect.results.scoring import Scoring


class Coefficients(NamedTuple):
    columns: np.ndarray  # those of the encoder's X that have one; a column that earlier ones span has none
    values: np.ndarray  # the intercept's first, if there is one
    infinite: tuple[int, ...]  # the places of values that only stand in for the infinite ones of separated data


class EffectErrors(NamedTuple):
    """To a good approximation, an absorbed effect errs as a mean of its level's rows does, at the centre of X."""

    information: tuple[np.ndarray, ...] = ()  # for each factor, the total working weight of each level
    centre: np.ndarray = np.zeros(0)  # the mean of each column that has a coefficient


class Measures(NamedTuple):
    """Each is NaN where it does not apply."""

    null_deviance: float  # of the constant if `centred`, and otherwise of no coefficient at all
    centred: bool
    loglik: float
    dispersion: float
    theta: float
    within_r2: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Stored:
    """All that is saved or pickled of a model. It holds no rows."""

    family: Family
    encoder: Encoder
    terms: tuple[str, ...]
    n_obs: int
    n_coefs: int
    size: int
    deviance: float
    coefficients: Coefficients
    effects: tuple[np.ndarray, ...]  # of each absorbed factor, by level
    effect_errors: EffectErrors
    covariance: Covariance
    measures: Measures
    scores: Mapping[str, float]  # by criterion; the first ranked the model
    automatic: str  # the criterion that `auto` stood for
    searched: bool
    notes: tuple[str, ...]

    @classmethod
    def of(cls, estimates: "Estimates") -> "Stored":
        return cls(**{each.name: getattr(estimates, each.name) for each in fields(cls)})

    @property
    def baseline(self) -> tuple[float, bool]:
        """The null deviance, and whether that is centred."""
        return self.measures.null_deviance, self.measures.centred

    def score(self, name: str | None) -> float:
        if name is None:
            return next(iter(self.scores.values()))
        key = str(name) if str(name) in self.scores else str(name).casefold()
        if (key := {"auto": self.automatic, **ALIASES}.get(key, key)) not in self.scores:
            raise unknown("criterion", name, self.scores)
        return self.scores[key]


@dataclass(frozen=True, eq=False)
class Fresh:
    """A subset of a design's terms. It has the members of `Stored`, and can also reach the rows."""

    scoring: Scoring
    subset: Subset
    known_fit: Fit | None = None
    known_covariance: Covariance | None = None

    @property
    def family(self) -> Family:
        return self.scoring.family

    @cached_property
    def encoder(self) -> Encoder:
        return self.scoring.design.encoder.only(self.subset.terms)

    @property
    def terms(self) -> tuple[str, ...]:
        names = self.scoring.design.terms
        return tuple([names[term] for term in self.subset.terms])

    @property
    def n_obs(self) -> int:
        return self.scoring.sample.n_obs

    @property
    def n_coefs(self) -> int:
        return self.subset.n_coefs

    @property
    def size(self) -> int:
        return self.n_coefs - self.scoring.sample.base_rank

    @property
    def deviance(self) -> float:
        return self.family.deviance(self.subset.deviance, lambda: self.fit)

    @property
    def baseline(self) -> tuple[float, bool]:
        """With an intercept it is known from the search, so that a ranking is shown with no further fit."""
        design = self.scoring.design
        if design.absorbed is not None:
            return self.family.total_deviance(self.fit, design), True
        if design.layout.intercept and self.known_fit is None:
            return self.family.null_deviance(self.scoring.sample, lambda: self.fit), True
        return self.fit.null_deviance, self.fit.centred

    @cached_property
    def fit(self) -> Fit:
        return self.known_fit or self.scoring.fit(self.subset.terms)

    @cached_property
    def coefficients(self) -> Coefficients:
        own = self.scoring.design.layout.columns(self.subset.terms)
        return Coefficients(np.searchsorted(own, self.fit.columns), self.fit.beta, self.fit.infinite)

    @cached_property
    def effects(self) -> tuple[np.ndarray, ...]:
        design = self.scoring.design
        return () if design.absorbed is None else tuple(self.family.effects(self.fit, design))

    @cached_property
    def effect_errors(self) -> EffectErrors:
        design = self.scoring.design
        if (absorbed := design.absorbed) is None:
            return EffectErrors()
        weights, counts = self.family.all_working(self.fit, design)[1].weights, list(map(np.bincount, absorbed.codes))

        def mean(columns: list[int]) -> float:
            """Of y less these columns."""
            return sum(map(np.dot, absorbed.effects(columns, np.ones(len(columns))), counts)) / self.n_obs

        centre = mean([]) - np.array([mean([column]) for column in self.fit.columns.tolist()])
        return EffectErrors(tuple(np.bincount(codes, weights) for codes in absorbed.codes), centre)

    @cached_property
    def covariance(self) -> Covariance:
        return self.known_covariance or self.scoring.covariance(self.fit)

    @cached_property
    def measures(self) -> Measures:
        fit, absorbed = self.fit, self.scoring.design.absorbed
        quasi = self.scoring.sample.variance if self.scoring.overdispersed else None
        dispersion, _ = self.family.dispersion(fit, self.n_obs, quasi)
        within_r2 = math.nan
        if absorbed is not None and fit.null_deviance:
            within_r2 = max(1 - fit.deviance / fit.null_deviance, 0.0)
        return Measures(*self.baseline, fit.loglik, dispersion, fit.theta, within_r2)

    @property
    def scores(self) -> dict[str, float]:
        return {name: self.score(name) for name in {**self.scoring.criteria, **self.family.criteria}}

    @property
    def automatic(self) -> str:
        return self.scoring.automatic.name

    @property
    def searched(self) -> bool:
        return self.scoring.searched

    @property
    def notes(self) -> tuple[str, ...]:
        return self.scoring.notes

    def score(self, name: str | None) -> float:
        return float(self.scoring.scores(name, [self.subset])[0])


Estimates = Fresh | Stored
