"""The answer of `bootstrap`."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from regselect.errors import unknown
from regselect.inference.covariance import tail_probability
from regselect.results.descriptions import mention
from regselect.results.uncertainty import Uncertainty
from regselect.wording import count

METHODS = ("percentile", "normal", "basic")
_CELLS_AT_ONCE = 1 << 22


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Uncertainty):
    """The selection, repeated on resamples. `models` are all that were chosen, and `shares` say how often.

    Attributes
    ----------
    best : Model
        The choice on the data themselves. `coef` and `predict` are its own.
    """

    scheme: str  # what was resampled, in words
    _draws: np.ndarray  # each resample's coefficients; NaN where it has lost the column
    _blind: tuple[tuple[int, np.ndarray], ...]  # a resample, and a change of coefficients that its rows cannot see
    _errors: np.ndarray  # a residual for each resample, to stand for that of a new observation

    share_name = "frequency"

    @property
    def draws(self) -> int:
        """The number of resamples that the results rest on."""
        return len(self._draws)

    @property
    def coef_draws(self) -> pd.DataFrame:
        """Each resample's coefficients: zero if not chosen, and NaN if the resample lost the level that they need."""
        values = self._draws.copy()
        for draw, direction in self._blind:
            values[draw, direction != 0] = np.nan
        return pd.DataFrame(values, columns=self.coef.index).rename_axis("resample")

    @property
    def std_errors(self) -> pd.Series:
        """The standard deviation of each coefficient over the resamples."""
        return self.coef_draws.std().rename("std_error")

    def intervals(self, level: float = 0.95, *, method: str = "percentile") -> pd.DataFrame:
        """`lower` and `upper` bounds for each coefficient, which allow for the selection.

        Parameters
        ----------
        level : float
        method : {"percentile", "normal", "basic"}
            Quantiles of the resampled values; the estimate ± z × their standard deviation; or the quantiles reflected
            about the estimate. The last two cover weak effects far less often than they claim.
        """
        bounds = _bounds(self._coef, self.coef_draws.to_numpy(), level, method)
        return pd.DataFrame(bounds, self.coef.index, ["lower", "upper"])

    def predict(self, data: Any) -> pd.Series:
        """The predictions of `best`."""
        return self.best.predict(data)

    def predict_intervals(
        self, data: Any, level: float = 0.95, *, method: str = "percentile", observation: bool = False
    ) -> pd.DataFrame:
        """`prediction`, `lower` and `upper` for each new row. A row with a missing value gives NaN.

        Parameters
        ----------
        data : table, dict, path or array_like
        level, method
            As for `intervals`.
        observation : bool
            Bound a new response of unit weight, and not its mean.
        """
        index, x = self._regressors(data)
        prediction, bounds = x @ self._coef, []
        lost, coefs = np.isnan(self._draws).astype(float), np.nan_to_num(self._draws)
        for rows in np.array_split(np.arange(len(x)), 1 + len(x) * self.draws // _CELLS_AT_ONCE):
            values = coefs @ x[rows].T + observation * self._errors[:, None]
            values[lost @ abs(x[rows].T) > 0] = np.nan
            for draw, direction in self._blind:
                values[draw, abs(x[rows] @ direction) > 1e-6 * (abs(x[rows]) @ abs(direction))] = np.nan
            bounds.append(_bounds(prediction[rows], values, level, method))
        return pd.DataFrame(np.column_stack([prediction, np.vstack(bounds)]), index, ["prediction", "lower", "upper"])

    def headline(self) -> str:
        share = sum(s for model, s in zip(self.models, self.shares, strict=True) if model.terms == self.best.terms)
        return (
            f"The best model by {self.scoring.criterion().title}, {mention(self.best)}, is chosen again in {share:.1%} "
            f"of {count(self.draws, 'resample')} of {self.scheme}, which choose {count(len(self.models), 'model')}."
        )

    def describe_estimates(self) -> str:
        return "The best model's coefficients, with bootstrap errors and 95% intervals"

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"draws": self.draws, "scheme": self.scheme}

    def _terms_in_use(self) -> list[int]:
        return sorted({*super()._terms_in_use(), *self._best.terms})


def _bounds(estimates: np.ndarray, values: np.ndarray, level: float, method: str) -> np.ndarray:
    """A row of two bounds for each estimate, from its column of resampled values."""
    tail = tail_probability(level)
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a column of NaN gives NaN
        if method == "normal":
            return estimates[:, None] + np.outer(np.nanstd(values, axis=0, ddof=1), ndtri([tail, 1 - tail]))
        quantile: Any = np.nanquantile if np.isnan(values).any() else np.quantile
        bounds = quantile(values, [tail, 1 - tail], axis=0, method="weibull").T
    return bounds if method == "percentile" else 2 * estimates[:, None] - bounds[:, ::-1]
