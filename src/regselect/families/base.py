"""What a family is."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from regselect.criteria import Criterion, Sample
from regselect.criteria.catalog import BY_NAME
from regselect.criteria.custom import Function
from regselect.design import Design, Rows
from regselect.errors import RegselectError, option
from regselect.families.links import Link
from regselect.layout import Layout
from regselect.likelihood import Fit, Likelihood
from regselect.theory import CriticalValue
from regselect.wording import count, listing, sentences


class Working(NamedTuple):
    """A fit at some rows, as the weighted least squares that it amounts to. A row's score is x × weight × residual."""

    x: np.ndarray  # all columns of X, less any absorbed effects
    eta: np.ndarray  # the linear predictor, offset included
    residuals: np.ndarray  # (y − μ) dη/dμ
    weights: np.ndarray  # the row's expected information at unit dispersion
    observed_weights: np.ndarray | None = None  # its observed information, where that differs


@dataclass(frozen=True)
class Family(ABC):
    """A distribution for the response, with a link. It turns a design into a likelihood."""

    link: Link

    name: ClassVar[str]
    links: ClassVar[tuple[Link, ...]]  # the default first
    criteria: ClassVar[Mapping[str, Criterion]]  # the built-in ones that have a meaning for it
    deviance_name: ClassVar[str]  # in tables and JSON
    headings: ClassVar[Mapping[str, str]]  # what readers call the deviance, `r2` and `adj_r2`
    check_plot: ClassVar[str]  # the kind of plot that shows how well a model fits
    continuous: ClassVar[bool] = False  # whether its likelihood is a density, and not a probability
    precision_weights: ClassVar[bool] = False  # whether a weight divides a row's variance, or multiplies its loglik
    least_squares: ClassVar[bool] = False  # whether its deviance is the residual sum of squares
    absorbs: ClassVar[bool] = False  # whether it can have absorbed effects

    @property
    @abstractmethod
    def title(self) -> str:
        """Its kind of model in a sentence, such as "logistic regression"."""

    @property
    def ratio_name(self) -> str | None:
        """What the exponential of a coefficient is, such as "odds ratio"; None if it has no meaning."""
        return None

    @abstractmethod
    def likelihood(self, design: Design) -> Likelihood:
        """The likelihood of a design. A response outside the family's range is refused."""

    @abstractmethod
    def likelihood_of(self, rows: Rows, layout: Layout, counts: np.ndarray | None = None) -> Likelihood:
        """The likelihood of rows in memory, each taken once or `counts` times."""

    def sample(
        self, likelihood: Likelihood, sizes: Mapping[str, Any], variance: str | float, fits: Iterable[Any] = ()
    ) -> Sample:
        """What criteria need to know. `sizes` has the ranks and the full deviance, as fields of a `Sample`.

        The variance "smallest" also weighs the (k, deviance) of `fits`.
        """
        sample = replace(likelihood.sample(), **sizes)
        return replace(sample, variance=self._shared_variance(likelihood, sample, variance, fits))

    @abstractmethod
    def _shared_variance(
        self, likelihood: Likelihood, sample: Sample, choice: str | float, fits: Iterable[Any]
    ) -> float:
        """The dispersion that all models are scored with, or NaN where there is no estimate."""

    @abstractmethod
    def automatic(
        self, design: Design, likelihood: Likelihood, sample: Sample, variance: str | float = "unbiased"
    ) -> tuple[Criterion, str | None]:
        """The criterion that `auto` stands for, and a sentence on why, if it is not the usual one."""

    def is_table(self, design: Design, sample: Sample) -> bool:
        """Whether the data look wide only because each row is a cell of a table, and stands for many observations."""
        return False

    @abstractmethod
    def require_options(self, variance: str | float, convention: str) -> None:
        """Refuse a choice of these options that has no meaning for it."""

    @abstractmethod
    def advice(
        self, design: Design, likelihood: Likelihood, sample: Sample, criterion: Criterion, named: str | None
    ) -> list[str]:
        """Notes on how well it suits the data. `named` is the family that the user asked for, if any."""

    def weight_notes(self, design: Design, robust: bool) -> list[str]:
        """A note on what the weights were taken for, where their scale changes the answer."""
        return []

    def search_notes(self, design: Design, likelihood: Likelihood, sample: Sample) -> list[str]:
        """Notes on the models that a search leaves out."""
        return []

    def permitted(self, criterion: Criterion) -> Criterion:
        """The criterion, unless it is a built-in one that has no meaning for this family."""
        if criterion.name in BY_NAME and criterion.name not in self.criteria and not isinstance(criterion, Function):
            raise RegselectError(
                f"The criterion {criterion.name!r} has no meaning for {self.title}. "
                f"Choose from {listing(map(repr, self.criteria))}, or give a penalty per coefficient."
            )
        return criterion

    @abstractmethod
    def implied_test(self, criterion: Criterion, sample: Sample, deviance: float, k: int) -> CriticalValue | None:
        """The test that a criterion applies to the last coefficient of a model; None where it is undefined."""

    @abstractmethod
    def require_estimate(self, fit: Fit, design: Design, likelihood: Likelihood) -> None:
        """Refuse a named model that has no estimate."""

    def total_deviance(self, fit: Fit, design: Design) -> float:
        """The deviance of the constant alone, without the absorbed effects. Only a family that `absorbs` has it."""
        raise NotImplementedError

    def effects(self, fit: Fit, design: Design) -> list[np.ndarray]:
        """The effects of each absorbed factor in a fit. Only a family that `absorbs` has them."""
        raise NotImplementedError

    def require_likelihood(self, design: Design) -> None:  # noqa: B027 (most families have nothing to refuse)
        """Refuse a response that has only a quasi-likelihood, as a count that is not whole has."""

    def deviance(self, scored: float, fit: Callable[[], Fit]) -> float:
        """A model's deviance as R reports it, given the one that criteria score it by."""
        return scored

    def null_deviance(self, sample: Sample, fit: Callable[[], Fit]) -> float:
        """That of the intercept alone, to set beside a model's `deviance`."""
        return sample.null_deviance

    @abstractmethod
    def dispersion(self, fit: Fit, n_obs: int, quasi: float | None) -> tuple[float, float]:
        """What scales a fit's covariance, and its degrees of freedom. `quasi` is the dispersion that QAIC used."""

    @abstractmethod
    def working(self, fit: Fit, rows: Rows) -> Working:
        """A fit's residuals and weights at rows that it was fitted to."""

    def all_working(self, fit: Fit, design: Design) -> tuple[Rows, Working]:
        """The same at all the rows of a design, which may have absorbed effects; and those rows."""
        rows = design.all_rows()
        return rows, self.working(fit, rows)

    def observed(self, rows: Rows) -> np.ndarray:
        """The response on the scale of its mean."""
        return rows.y if rows.trials is None else rows.y / rows.trials

    @abstractmethod
    def observation_bounds(
        self, eta: np.ndarray, eta_variance: np.ndarray, dispersion: float, theta: float, quantile: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Bounds for a new response of unit weight, as far into each tail as this quantile of the normal is."""

    @abstractmethod
    def to_statsmodels(self, fit: Fit, x: pd.DataFrame, y: pd.Series, rows: Rows) -> Any:
        """The same model as fitted statsmodels results."""


def estimated_dispersion(pearson: float, spare: int) -> tuple[float, float]:
    """Pearson's statistic over its degrees of freedom, and those; NaN if there are none."""
    return (pearson / spare, spare) if spare > 0 else (math.nan, math.nan)


def refuse_trials(design: Design, advice: str = "") -> None:
    """For a family other than the binomial."""
    if design.has_trials:
        raise RegselectError(sentences(f"Successes out of trials need {option('family', 'binomial')}.", advice))


def why_extended(sample: Sample) -> str:
    """Why `auto` is the extended BIC where the candidates are nearly as many as the rows."""
    return (
        f"The extended BIC is used: with {count(sample.n_free, 'candidate column')} for {count(sample.n_obs, 'row')}, "
        "laxer criteria would fit noise."
    )
