"""The data and the settings that the models of one result share."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from regselect.criteria import CRITERIA, Criterion, Sample, automatic, resolve
from regselect.criteria.custom import Function
from regselect.criteria.variance import VARIANCES
from regselect.results.wording import count, listing
from regselect.theory import CriticalValue, implied_test

if TYPE_CHECKING:
    from regselect.design import Design
    from regselect.layout import Subset

_CONVENTIONS = {"r": "R", "statsmodels": "statsmodels and Stata", "sas": "SAS"}


@dataclass(frozen=True, eq=False)
class Scoring:
    """Scores models of one design, by the criteria that were asked for or by any other name."""

    design: "Design"
    sample: Sample
    criteria: Mapping[str, "Criterion | Recorded"]  # by name; the first ranks the models
    convention: str
    variance: str | float  # the user's choice; `sample.variance` is its value
    full_rank: int
    full_deviance: float
    automatic: bool = False  # whether `auto` chose the first criterion
    remarks: tuple[str, ...] = ()  # on the criteria and the variance

    @property
    def first(self) -> str:
        """The name of the criterion that ranks the models."""
        return next(iter(self.criteria))

    @property
    def notes(self) -> tuple[str, ...]:
        """The notes on the data and on the criteria, which every result carries."""
        return (*self.design.notes, *self.cautions)

    @property
    def cautions(self) -> tuple[str, ...]:
        """The notes on the criteria."""
        if (
            not self.automatic
            or self.first != "aicc"
            or not (self.full_deviance > 0 or self.full_rank >= self.sample.n_obs)
        ):
            return self.remarks
        reason = "the full model leaves no variance estimate"
        if test := implied_test(CRITERIA["sawa"], self.sample, rss=self.full_deviance, k=self.full_rank):
            reason = (
                f"with {count(self.full_rank, 'coefficient')} for {count(self.sample.n_obs, 'row')}, it would turn "
                f"down a last coefficient with |t| as large as {test.t:.3g}"
            )
        return (f"AICc is used in place of Sawa's criterion: {reason}.", *self.remarks)

    def criterion(self, name: str | None = None) -> "Criterion | Recorded":
        """A criterion that was asked for, by default the first, or any built-in one."""
        if name is None or (name == "auto" and self.automatic):
            name = self.first
        if name == "auto":
            return automatic(self.sample, self.full_rank, self.full_deviance)
        return self.criteria[name] if isinstance(name, str) and name in self.criteria else resolve(name)

    def score(self, name: str | None, rss: Any, n_coefs: Any) -> Any:
        """Scores with the constants of the chosen convention; NaN where they are undefined."""
        criterion = self.criterion(name)
        if isinstance(criterion, Recorded):
            return np.vectorize(lambda *fit: criterion.scores.get(fit, math.nan), otypes=[float])(rss, n_coefs)
        return criterion.reported(criterion.score(rss, n_coefs, self.sample), self.sample, self.convention)

    def implied_test(self, rss: float, n_coefs: int) -> tuple[CriticalValue, str] | None:
        """The t test that the first criterion amounts to, and the model whose last coefficient it is applied to.

        That is the full model where the criterion is defined for it, and otherwise the best one, whose fit is given.
        """
        criterion = self.criteria[self.first]
        if isinstance(criterion, Recorded):
            return criterion.test
        places = {"full": (self.full_deviance, self.full_rank), "best": (rss, n_coefs)}
        if criterion.name == "ebic":  # its penalty is capped in the full model
            places = {"best": (rss, max(n_coefs, self.sample.base_rank + 1))}
        for model, (fit, k) in places.items():
            if test := implied_test(criterion, self.sample, rss=fit, k=k):
                return test, model
        return None

    def recorded(self, subsets: Iterable["Subset"]) -> "Scoring":
        """The same, with each user's function replaced by what it says now of these subsets, the best first."""
        if not any(isinstance(criterion, Function) for criterion in self.criteria.values()):
            return self
        fits = [(subset.deviance, subset.n_coefs) for subset in subsets]
        criteria = dict(self.criteria)
        for name, criterion in self.criteria.items():
            if isinstance(criterion, Function):
                scores = {fit: float(self.score(name, *fit)) for fit in fits}
                test = self.implied_test(*fits[0]) if name == self.first else None
                criteria[name] = Recorded(name, criterion.title, scores, test)
        return replace(self, criteria=criteria)

    def describe_data(self) -> str:
        """A line on the rows and terms in use."""
        design = self.design
        line = f"Response {design.response}; {design.n_obs:,} rows used; {count(len(design.terms), 'term')}"
        if design.layout.kept:
            line += f", keeping {listing(design.terms[term] for term in design.layout.kept)}"
        return line + (f". Factors: {listing(design.factors)}." if design.factors else ".")

    def describe_test(self, rss: float, n_coefs: int) -> str:
        """A line on `implied_test`."""
        title = self.criterion().title
        if not (implied := self.implied_test(rss, n_coefs)):
            return f"No critical |t| follows from {title} on these data."
        test, model = implied
        asks = f"|t| > {test.t:.3g} (level {test.level:.2g})"
        return f"Here {title} keeps the last coefficient of the {model} model if {asks}."

    def describe_scores(self) -> str:
        """A line on the convention and the variance."""
        line = f"Scores use the constants of {_CONVENTIONS[self.convention]}."
        if not self.sample.variance > 0:
            return f"{line} The full model leaves no variance estimate."
        source = VARIANCES[self.variance] if isinstance(self.variance, str) else "as supplied"
        return f"{line} Error variance in sawa and cp: {self.sample.variance:.6g} ({source})."


@dataclass(frozen=True)
class Recorded:
    """A user's function, as its answers. The function itself may not pickle, and may answer differently later."""

    name: str
    title: str
    scores: Mapping[tuple[Any, ...], float]  # by (RSS, k)
    test: tuple[CriticalValue, str] | None
