"""The answer of `bootstrap`."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import ndtri

from regselect.errors import require_choice
from regselect.inference.covariance import tail_probability
from regselect.inference.intervals import breaks
from regselect.keywords import NewDataKeywords, new_data_options
from regselect.results import prediction
from regselect.results.base import Outline
from regselect.results.descriptions import answer, subject
from regselect.results.uncertainty import Uncertainty
from regselect.wording import count, percent, sentences

METHODS = ("full", "percentile", "normal", "basic")
_CELLS_AT_ONCE = 1 << 22
_HUGE = 1e300  # stands for infinity where quantiles are interpolated


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Uncertainty):
    """The selection, repeated on resamples. `models` are all that were chosen, and `shares` say how often.

    Attributes
    ----------
    best : Model
        The choice on the data themselves. `coef` and `predict` are its own.
    proven_size : int or None
        For wide data, where `best` may not be proven: the size up to which no model beats it.
    """

    proven_size: int | None
    scheme: str  # what was resampled, in words
    _draws: np.ndarray  # each resample's coefficients, not centred; NaN where it has lost the column
    _blind: tuple[tuple[int, np.ndarray], ...]  # a resample, and a change of coefficients that its rows cannot see
    _infinite: tuple[tuple[int, int], ...]  # the places in `_draws` of values that stand in for infinite ones
    _residuals: np.ndarray | None  # if errors add to the mean: one for each resample, as that of a new observation

    share_name = "frequency"

    @property
    def draws(self) -> int:
        """The number of resamples that the results rest on."""
        return len(self._draws)

    @property
    def coef_draws(self) -> pd.DataFrame:
        """Each resample's coefficients: zero if not chosen, NaN if it lost their level, and infinite if separated."""
        unknown, infinite = np.isnan(self._draws), np.zeros(self._draws.shape, dtype=bool)
        for draw, direction in self._blind:
            unknown[draw] |= direction != 0
        for place in self._infinite:
            infinite[place] = True
        values = np.array(self._centring.centred(np.nan_to_num(self._draws).T))
        values = np.where(self._centring.reached(infinite.T), np.copysign(np.inf, values), values)
        values[self._centring.reached(unknown.T)] = np.nan
        return pd.DataFrame(values.T, columns=self.coef.index).rename_axis("resample")

    @property
    def std_errors(self) -> pd.Series:
        """The standard deviation of each coefficient over the resamples; NaN if it is infinite in any."""
        with np.errstate(invalid="ignore"):
            return self.coef_draws.std().rename("std_error")

    def intervals(self, level: float = 0.95, *, method: str = "full") -> pd.DataFrame:
        """Bounds for each coefficient.

        Parameters
        ----------
        level : float
        method : {"full", "percentile", "normal", "basic"}
            The default is the robust interval of the model with every term, widened to hold the estimate. It keeps its
            level whatever the true coefficients are. The others can cover far less often than they claim: quantiles of
            the resampled values; the estimate ± z × their standard deviation; the quantiles reflected about it.

        Returns
        -------
        DataFrame
            `lower` and `upper`. They are NaN where no valid interval exists, and `notes` says why.
        """
        require_choice("method", method, METHODS)
        if method == "full":
            return self._full_intervals(level)
        return self._bounds_frame(_bounds(self._coef, self.coef_draws.to_numpy(), level, method))

    def predict_intervals(
        self,
        data: Any,
        level: float = 0.95,
        observation: bool = False,
        *,
        method: str = "full",
        **reading: Unpack[NewDataKeywords],
    ) -> pd.DataFrame:
        """The predictions of `best`, with bounds that allow for the search.

        Parameters
        ----------
        data, **reading
            As for `Model.predict`. By default the rows need the columns of every candidate term.
        level, method
            As for `intervals`.
        observation : bool
            Bound a new response of unit weight, and not its mean.

        Returns
        -------
        DataFrame
            `prediction`, `lower` and `upper` for each row. A row with a missing value gives NaN.
        """
        require_choice("method", method, METHODS)
        if method == "full":
            return super().predict_intervals(data, level, observation, **reading)
        interval = prediction.interval_for(observation)
        prediction.require_possible(interval, "response", absorbed=self.scoring.design.absorbed is not None)
        terms = sorted({*np.flatnonzero(self._inclusion).tolist(), *self._best.terms})
        bounds = partial(self._resampled_bounds, level, method, observation)
        return pd.concat(self._predictions(data, terms, "response", bounds, **new_data_options(reading)))

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"draws": self.draws, "scheme": self.scheme}

    def _resampled_bounds(self, level: float, method: str, observation: bool, x: np.ndarray, offset: Any) -> np.ndarray:
        family, eta = self.scoring.family, x @ self._mixture.coefs[0]
        lost, coefs, parts = np.isnan(self._draws).astype(float), np.nan_to_num(self._draws), []
        errors = self._residuals[:, None] if observation and self._residuals is not None else 0.0
        for rows in np.array_split(np.arange(len(x)), 1 + len(x) * self.draws // _CELLS_AT_ONCE):
            values = coefs @ x[rows].T + errors
            values[lost @ abs(x[rows].T) > 0] = np.nan
            for draw, direction in self._blind:
                values[draw, breaks(x[rows], direction[None])[:, 0]] = np.nan
            parts.append(_bounds(eta[rows], values, level, method))
        lower, upper = np.vstack(parts).T + offset
        if not observation or self._residuals is not None:
            return family.link.mean(np.column_stack([lower, upper]))
        z = float(-ndtri(tail_probability(level)))
        middle, variance = (lower + upper) / 2, np.square((upper - lower) / (2 * z))
        return np.column_stack(family.observation_bounds(middle, variance, self.best.variance, self.best.theta, z))

    def _answer(self) -> Outline:
        best, proof = "The best model", ""
        if not self.proven:
            best, proof = "The best model found", "It is not proven best."
            if self.proven_size is not None:
                proof = f"It is not proven best, but no model of up to size {self.proven_size} does better."
        share = sum(s for model, s in zip(self.models, self.shares, strict=True) if model.terms == self.best.terms)
        again = (
            f"It is chosen again in {percent(share) if share else 'none'} of {count(self.draws, 'resample')} of "
            f"{self.scheme}. Between them they choose {count(len(self.models), 'model')}."
        )
        introduction = f"{best} for {subject(self.scoring)}, by {self.scoring.criterion().title}, is"
        return [*answer(introduction, self.best), sentences(proof, again)]

    def _describe_estimates(self) -> str:
        return (
            "Inclusion is the share of the resamples that choose the term. The estimates are those of the model above, "
            "with 0 for what it leaves out; the standard errors are their spread over the resamples."
        )


def _bounds(estimates: np.ndarray, values: np.ndarray, level: float, method: str) -> np.ndarray:
    """A row of two bounds for each estimate, from its column of resampled values."""
    tail = tail_probability(level)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a column of NaN gives NaN
        if method == "normal":
            return estimates[:, None] + np.outer(np.nanstd(values, axis=0, ddof=1), ndtri([tail, 1 - tail]))
        quantile: Any = np.nanquantile if np.isnan(values).any() else np.quantile
        bounds = quantile(values.clip(-_HUGE, _HUGE), [tail, 1 - tail], axis=0, method="weibull").T
    bounds = np.where(abs(bounds) > 1e-10 * _HUGE, np.copysign(np.inf, bounds), bounds)
    return bounds if method == "percentile" else 2 * estimates[:, None] - bounds[:, ::-1]
