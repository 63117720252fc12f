"""What an average and a bootstrap share: the support for each term and model, and coefficients that allow for it."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from regselect.layout import coefficient_names
from regselect.results.base import Grid, Outline
from regselect.results.descriptions import beside, describe_data, describe_scores
from regselect.results.scored import ScoredModels

_HEADINGS = {"coef": "estimate", "std_error": "std. error", "n_coefs": "k"}


@dataclass(frozen=True, eq=False, repr=False)
class Uncertainty(ScoredModels):
    """Support spread over many models.

    Attributes
    ----------
    models : tuple of Model
        Those with the most support, best first.
    shares : tuple of float
        The support for each of `models`. Over all models it sums to 1.
    """

    shares: tuple[float, ...]
    top: int  # how many models are printed
    remarks: tuple[str, ...]
    _inclusion: np.ndarray  # by term
    _coef: np.ndarray  # by column of X, after the constant if there is one

    share_name: ClassVar[str]

    @property
    def inclusion(self) -> pd.Series:
        """For each term, the support for the models that have it. A kept term has 1."""
        return self._by_term(self._inclusion, "inclusion")

    @property
    def coef(self) -> pd.Series:
        """The estimates, by column. A model that lacks a column counts it as zero."""
        return self._by_column(self._coef, "coef")

    @property
    @abstractmethod
    def std_errors(self) -> pd.Series:
        """Standard errors that allow for the choice of model."""

    @abstractmethod
    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """`lower` and `upper` bounds for each coefficient."""

    @abstractmethod
    def headline(self) -> str:
        """The answer in a sentence."""

    @abstractmethod
    def describe_estimates(self) -> str:
        """A line on what the coefficients and their intervals are."""

    def table(self) -> pd.DataFrame:
        """A row for each coefficient: its term, that term's inclusion, and its estimate, error and 95% interval."""
        design = self.scoring.design
        constant = [self.coef.index[0]] if design.layout.intercept else []
        frame = pd.DataFrame(
            {
                "term": [*constant, *(design.terms[term] for term in design.layout.term_of)],
                "inclusion": [*(1.0 for _ in constant), *self._inclusion[design.layout.term_of]],
                "coef": self.coef,
                "std_error": self.std_errors,
            }
        )
        return frame.assign(**self.intervals())

    def model_table(self) -> pd.DataFrame:
        """A row for each of `models`, with its support and its score on the data."""
        rows = [
            (model.label, model.n_coefs, model.score(), share)
            for model, share in zip(self.models, self.shares, strict=True)
        ]
        index = pd.RangeIndex(1, len(rows) + 1, name="rank")
        return pd.DataFrame(rows, index, ["terms", "n_coefs", self.criterion, self.share_name])

    def outline(self) -> Outline:
        return [self.headline(), describe_data(self.scoring), self._estimates(), self._ranking(), *self._closing()]

    def sections(self) -> tuple[str, dict[str, Outline]]:
        return self.headline(), self._opening() | {
            "Coefficients": [self._estimates()],
            "Ranking": [self._ranking(), self._test_line(), describe_scores(self.scoring)],
        }

    def to_dict(self) -> dict[str, Any]:
        named = zip(self.models[: self.top], self.shares, strict=False)
        return super().to_dict() | {
            "inclusion": self.inclusion.to_dict(),
            "coef": self.coef.to_dict(),
            "std_errors": self.std_errors.to_dict(),
            "intervals": self.intervals().to_dict("index"),
            "models": [model.to_dict() | {self.share_name: share} for model, share in named],
        }

    def _cautions(self) -> tuple[str, ...]:
        return self.remarks

    def _estimates(self) -> Grid:
        frame = self.table().drop(columns="term").rename(columns=_HEADINGS)
        return Grid(frame, self.describe_estimates(), {"inclusion": ".3f"}, alike=("estimate", "lower", "upper"))

    def _ranking(self) -> Grid:
        first, *rest = self.models[: self.top]
        frame = self.model_table().head(self.top).rename(columns=_HEADINGS).rename_axis("#")
        frame["terms"] = [first.label, *(beside(model, first, "the first") for model in rest)]
        title = f"The models with the highest {self.share_name}"
        return Grid(frame, title, {self.share_name: ".4f"}, ranked=(self.criterion,))

    def _terms_in_use(self) -> list[int]:
        return np.flatnonzero(self._inclusion).tolist()

    def _regressors(self, data: Any) -> tuple[pd.Index, np.ndarray]:
        """New rows, with the columns that go with `coef`. Only terms with some support are read."""
        design = self.scoring.design
        index, x = design.matrix(data, self._terms_in_use())
        return index, np.column_stack([np.ones(len(x)), x]) if design.layout.intercept else x

    def _by_term(self, values: np.ndarray, name: str) -> pd.Series:
        return pd.Series(values, pd.Index(self.scoring.design.terms, name="term"), name=name, copy=True)

    def _by_column(self, values: np.ndarray, name: str) -> pd.Series:
        design = self.scoring.design
        names = coefficient_names(
            design.column_names, range(len(values) - design.layout.intercept), design.layout.intercept
        )
        return pd.Series(values, pd.Index(names, name="coefficient"), name=name, copy=True)
