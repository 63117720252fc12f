"""What an average and a bootstrap share: the support for each term and model, intervals, and predictions."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from regselect.data import ReadOptions
from regselect.design import Batch
from regselect.errors import RegselectError
from regselect.inference.centring import Centring
from regselect.inference.covariance import Errors, tail_probability
from regselect.inference.intervals import FullModel, NoIntervals, holding
from regselect.keywords import NewDataKeywords, new_data_options
from regselect.layout import coefficient_names
from regselect.results import prediction
from regselect.results.base import Outline
from regselect.results.descriptions import pooled
from regselect.results.mixture import Mixture
from regselect.results.scored import ScoredModels

# From new rows of the constant and all of X, and their offsets: two columns of bounds on the scale of the response.
Bounds = Callable[[np.ndarray, np.ndarray | float], np.ndarray]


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
    _coef: np.ndarray  # centred; by column of X, after the constant if there is one
    _centring: Centring
    _mixture: Mixture
    _errors: Errors  # what the intervals are to allow for
    _block: int = field(default=1, kw_only=True)  # and how many consecutive rows may be related

    share_name: ClassVar[str]

    @property
    def inclusion(self) -> pd.Series:
        """For each term, the support for the models that have it. A kept term has 1."""
        return self._by_term(self._inclusion, "inclusion")

    @property
    def coef(self) -> pd.Series:
        """The estimates, by column. A model that lacks a column counts it as zero.

        Where only some models have an interaction, its main effects are those at the means of their partners.
        """
        return self._by_column(self._coef, "coef")

    @property
    @abstractmethod
    def std_errors(self) -> pd.Series:
        """How much the estimates vary, the choice of model included."""

    @abstractmethod
    def intervals(self, level: float = 0.95, *, method: str = "full") -> pd.DataFrame:
        """`lower` and `upper` bounds for each coefficient."""

    def predict(self, data: Any, scale: str = "response", **reading: Unpack[NewDataKeywords]) -> pd.Series:
        """Predict the mean response for new rows, as `Model.predict` does. An average is taken on the given scale."""
        frame = pd.concat(self.predict_batches(data, scale=scale, **new_data_options(reading)))
        return frame["prediction"].rename(self.scoring.design.response)

    def predict_intervals(
        self, data: Any, level: float = 0.95, observation: bool = False, **reading: Unpack[NewDataKeywords]
    ) -> pd.DataFrame:
        """`prediction`, `lower` and `upper` for each new row, which must have the columns of every candidate term.

        They bound the mean response, or with `observation` a new response of unit weight, as `intervals` does.
        """
        interval = prediction.interval_for(observation)
        return pd.concat(self.predict_batches(data, interval=interval, level=level, **new_data_options(reading)))

    def predict_batches(
        self,
        data: Any,
        *,
        interval: str | None = None,
        level: float = 0.95,
        scale: str = "response",
        verbatim: Sequence[str] = (),
        read: ReadOptions | None = None,
        threads: int | None = None,
    ) -> Iterator[pd.DataFrame]:
        """Predict a file of any length in flat memory, as `Model.predict_batches` does."""
        prediction.require_possible(interval, scale, absorbed=self.scoring.design.absorbed is not None)
        bounds = partial(self._full_bounds, level, interval, scale) if interval else None
        if interval and isinstance(self._full, str):
            raise RegselectError(f"No valid interval exists, as {self._full}. Offer fewer candidate terms.")
        terms = range(len(self._inclusion)) if interval else self._mixture.terms
        for frame in self._predictions(data, terms, scale, bounds, read=read, verbatim=verbatim, threads=threads):
            if interval:
                lower, upper, middle = (frame.iloc[:, place].to_numpy() for place in (-2, -1, -3))
                frame.iloc[:, -2:] = holding(np.column_stack([lower, upper]), middle)
            yield frame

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
        return pooled.outline(self, self._answer(), self._describe_estimates())

    def sections(self) -> tuple[Outline, dict[str, Outline]]:
        return self._answer(), self._opening() | pooled.sections(self, self._describe_estimates())

    def to_dict(self) -> dict[str, Any]:
        named = zip(self.models[: self.top], self.shares, strict=False)
        return super().to_dict() | {
            "inclusion": self.inclusion.to_dict(),
            "coef": self.coef.to_dict(),
            "std_errors": self.std_errors.to_dict(),
            "intervals": self.intervals().to_dict("index"),
            "models": [model.to_dict() | {self.share_name: share} for model, share in named],
        }

    def __getstate__(self) -> dict[str, Any]:
        """The intervals need the rows, which a pickle does not hold."""
        full = self._full
        return vars(self) | {"_full": full}

    @abstractmethod
    def _answer(self) -> Outline:
        """The opening lines."""

    @abstractmethod
    def _describe_estimates(self) -> str:
        """What the estimates and their standard errors are."""

    def _cautions(self) -> tuple[str, ...]:
        return (*self.remarks, *pooled.cautions(self))

    @cached_property
    def _full(self) -> FullModel | str:
        """The model behind the intervals, or why there is none. It takes a pass over the rows."""
        scoring = self.scoring
        try:
            return FullModel.of(
                scoring.design, scoring.family, scoring.likelihood, self._errors, self._block, scoring.quasi_dispersion
            )
        except NoIntervals as cause:
            return str(cause)

    def _full_intervals(self, level: float) -> pd.DataFrame:
        tail_probability(level)
        if isinstance(self._full, str):
            return self._bounds_frame(np.full((len(self._coef), 2), np.nan))
        return self._bounds_frame(holding(self._full.coefficient_bounds(self._centring.to_centred, level), self._coef))

    def _full_bounds(self, level: float, interval: str, scale: str, x: np.ndarray, offset: Any) -> np.ndarray:
        full, family = self._full, self.scoring.family
        assert isinstance(full, FullModel)
        eta, margins = full.linear_predictor(x) + offset, full.margins(x, level)
        if interval == "mean":
            bounds = eta[:, None] + np.outer(margins, [-1, 1])
            return family.link.mean(bounds) if scale == "response" else bounds
        quantile = full.covariances[0].quantile(level)
        variance = np.square(margins / quantile)
        return np.column_stack(family.observation_bounds(eta, variance, full.dispersion, full.theta, quantile))

    def _predictions(
        self, data: Any, terms: Sequence[int], scale: str, bounds: Bounds | None, **reading: Any
    ) -> Iterator[pd.DataFrame]:
        """Only the columns of these terms are read."""
        design = self.scoring.design
        intercept, link = design.layout.intercept, self.scoring.family.link
        places = np.r_[: int(intercept), design.layout.columns(terms) + intercept]
        for batch in design.encoder.only(terms).batches(data, **reading):
            x = np.column_stack([np.ones(len(batch.x)), batch.x]) if intercept else batch.x
            columns = {
                "prediction": self._mixture.predict(x, places, batch, link.mean if scale == "response" else np.asarray)
            }
            if bounds:
                all_columns = np.zeros((len(x), len(self._coef)))
                all_columns[:, places] = x
                columns["lower"], columns["upper"] = bounds(
                    all_columns, 0.0 if batch.offset is None else batch.offset
                ).T
            yield _beside_verbatim(pd.DataFrame(columns, batch.index), batch)

    def _bounds_frame(self, bounds: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(bounds, self.coef.index, ["lower", "upper"])

    def _by_term(self, values: np.ndarray, name: str) -> pd.Series:
        return pd.Series(values, pd.Index(self.scoring.design.terms, name="term"), name=name, copy=True)

    def _by_column(self, values: np.ndarray, name: str) -> pd.Series:
        design = self.scoring.design
        names = coefficient_names(design.column_names, range(len(design.column_names)), design.layout.intercept)
        return pd.Series(values, pd.Index(names, name="coefficient"), name=name, copy=True)


def _beside_verbatim(frame: pd.DataFrame, batch: Batch) -> pd.DataFrame:
    return frame if batch.verbatim is None else pd.concat([batch.verbatim.set_axis(frame.index), frame], axis=1)
