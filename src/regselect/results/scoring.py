"""The data and the settings that the models of one result share."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from regselect.criteria import Criterion, Sample, resolve
from regselect.criteria.custom import Function
from regselect.design import Design
from regselect.families import Family
from regselect.inference.covariance import Covariance, Errors, covariance
from regselect.inference.wald import Wald
from regselect.layout import Subset
from regselect.likelihood import Fit, Likelihood
from regselect.theory import CriticalValue


@dataclass(frozen=True, eq=False, kw_only=True)
class Scoring:
    """Fits and scores the models of one design, by the criteria that were asked for or by any other name."""

    design: Design
    family: Family
    sample: Sample
    criteria: Mapping[str, "Criterion | Recorded"]  # by name; the first ranks the models
    automatic: Criterion  # what `auto` stands for on these data
    convention: str
    variance: str | float  # the user's choice; `sample.variance` is its value
    errors: Errors = Errors()  # noqa: RUF009 (it is frozen)
    searched: bool = True  # whether the data chose the models, so that their usual p-values do not hold
    overdispersed: bool = False  # whether `sample.variance` is a dispersion that new responses will have too
    capped: bool = False  # whether the limit on size is the default for wide data, and not the user's
    source: Path | None = None  # the file or folder that was read
    remarks: tuple[str, ...] = ()  # on the family, the criteria and the variance
    _likelihood: Likelihood | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        """A likelihood can hold the rows, and a pickle must not."""
        return vars(self) | {"_likelihood": None}

    @property
    def likelihood(self) -> Likelihood:
        return self._likelihood or self.family.likelihood(self.design)

    @property
    def first(self) -> str:
        """The name of the criterion that ranks the models."""
        return next(iter(self.criteria))

    @property
    def notes(self) -> tuple[str, ...]:
        """The notes on the data and on the criteria, which every result carries."""
        return (*self.design.notes, *self.remarks)

    def fit(self, terms: Iterable[int]) -> Fit:
        """The model with these terms of the design."""
        layout = self.design.layout
        return self.likelihood.fit(layout.columns(terms), layout.intercept)

    @property
    def quasi_dispersion(self) -> float | None:
        """The dispersion by which standard errors are to grow, if the models were ranked by QAIC."""
        return self.sample.variance if self.first == "qaic" else None

    def covariance(self, fit: Fit) -> Covariance:
        """The covariance of a fit's coefficients, of the kind that was asked for."""
        return covariance(self.design, self.family, fit, self.errors, self.quasi_dispersion)

    def criterion(self, name: str | None = None) -> "Criterion | Recorded":
        """A criterion that was asked for, by default the first, or any built-in one that suits the family."""
        if name is None:
            name = self.first
        if isinstance(name, str) and name in self.criteria:
            return self.criteria[name]
        if name == "auto":
            return self.criteria.get(self.automatic.name, self.automatic)
        return self.family.permitted(resolve(name))

    def scores(self, name: str | None, subsets: Iterable[Subset]) -> np.ndarray:
        """Scores with the constants of the chosen convention; NaN where they are undefined."""
        criterion, subsets = self.criterion(name), list(subsets)
        if isinstance(criterion, Recorded):
            return np.array([criterion.scores.get(subset, math.nan) for subset in subsets])
        deviances = np.array([criterion.deviance_of(subset) for subset in subsets])
        scores = criterion.score(deviances, np.array([subset.n_coefs for subset in subsets]), self.sample)
        return criterion.reported(scores, self.sample, self.convention)

    def implied_test(self, best: Subset) -> tuple[CriticalValue, str] | None:
        """The t test that the first criterion amounts to, and the model whose last coefficient it is applied to.

        That is the full model where the criterion is defined for it, and otherwise the best one.
        """
        criterion, sample = self.criteria[self.first], self.sample
        if isinstance(criterion, Recorded):
            return criterion.test
        if isinstance(criterion, Wald):
            return criterion.implied_test(sample), "full"
        places = {"full": (sample.full_deviance, sample.full_rank), "best": (best.deviance, best.n_coefs)}
        if criterion.name == "ebic":  # its penalty is capped in the full model
            places = {"best": (best.deviance, max(best.n_coefs, sample.base_rank + 1))}
        for model, (deviance, k) in places.items():
            if test := self.family.implied_test(criterion, sample, deviance, k):
                return test, model
        return None

    def recorded(self, subsets: Iterable[Subset]) -> "Scoring":
        """The same, with each user's function replaced by what it says now of these subsets, the best first."""
        if not any(isinstance(criterion, Function) for criterion in self.criteria.values()):
            return self
        subsets, criteria = list(subsets), dict(self.criteria)
        for name, criterion in self.criteria.items():
            if isinstance(criterion, Function):
                scores = dict(zip(subsets, self.scores(name, subsets).tolist(), strict=True))
                test = self.implied_test(subsets[0]) if name == self.first else None
                criteria[name] = Recorded(name, criterion.title, scores, test)
        return replace(self, criteria=criteria)


@dataclass(frozen=True)
class Recorded:
    """A user's function, as its answers. The function itself may not pickle, and may answer differently later."""

    name: str
    title: str
    scores: Mapping[Subset, float]
    test: tuple[CriticalValue, str] | None
