"""One fitted model."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from regselect import files
from regselect.data import ReadOptions
from regselect.errors import RegselectError
from regselect.keywords import NewDataKeywords, new_data_options
from regselect.layout import coefficient_names
from regselect.results import descriptions, diagnostics, saving
from regselect.results.base import Outline, Printout, Result
from regselect.results.estimates import Estimates, Fresh, Stored
from regselect.results.forecast import forecast
from regselect.results.prediction import interval_for, predictions


@dataclass(frozen=True, eq=False, repr=False)
class Model(Result):
    """A fitted model. It predicts, and is saved, without the rows that it was fitted to.

    `press`, `predicted_r2`, `to_statsmodels` and the plot of residuals do need those rows. They work on a model that
    is fresh from the data, but not on one that was loaded or unpickled.
    """

    _estimates: Estimates

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of its terms, as they were written and in that order."""
        return self._estimates.terms

    @property
    def label(self) -> str:
        """Its terms in one line."""
        return ", ".join(self.terms) or ("(intercept only)" if self.n_coefs else "(no terms)")

    @property
    def formula(self) -> str:
        """A formula that refits to the same model."""
        return self._estimates.encoder.formula

    @property
    def family(self) -> str:
        """The name of the response's distribution."""
        return self._estimates.family.name

    @property
    def link(self) -> str:
        """The name of the link."""
        return self._estimates.family.link.name

    @property
    def n_obs(self) -> int:
        """The number of rows that it was fitted to."""
        return self._estimates.n_obs

    @property
    def n_coefs(self) -> int:
        """k, its rank, with the intercept and any absorbed effects."""
        return self._estimates.n_coefs

    @property
    def size(self) -> int:
        """The rank that it adds to the intercept, the absorbed effects and the kept terms."""
        return self._estimates.size

    @property
    def notes(self) -> tuple[str, ...]:
        """What was dropped or aliased, and anything else to know before trusting it."""
        return (*self._estimates.notes, *descriptions.separation_notes(self))

    @property
    def coef(self) -> pd.Series:
        """The coefficients, by column. A column that earlier ones span has none, and separation can make one NaN."""
        return self._by_coefficient(self._estimates.coefficients.values, "coef")

    @property
    def std_errors(self) -> pd.Series:
        """Of the kind that `vcov` or `cluster` asked for. After a search they are too small, as they ignore it."""
        return self._by_coefficient(self._estimates.covariance.std_errors, "std_error")

    @property
    def cov(self) -> pd.DataFrame:
        """The covariance of the coefficients, of which `std_errors` is the root of the diagonal."""
        matrix, infinite = self._estimates.covariance.matrix, list(self._estimates.coefficients.infinite)
        matrix[infinite] = matrix[:, infinite] = np.nan
        return pd.DataFrame(matrix, self._names, self._names)

    @property
    def effects(self) -> dict[str, pd.Series]:
        """For each absorbed factor, the effect of each level. The constant is in them; only their sums are unique."""
        absorbed = self._estimates.encoder.absorbed
        factors = zip(absorbed.names, absorbed.levels, self._estimates.effects, strict=True)
        return {name: pd.Series(effects, levels, name=name, copy=True) for name, levels, effects in factors}

    @property
    def deviance(self) -> float:
        """The residual deviance, as R reports it. For least squares it is the RSS."""
        return self._estimates.deviance

    @property
    def rss(self) -> float:
        """The residual sum of squares, weighted if the rows are; NaN but for least squares."""
        return self.deviance if self._estimates.family.least_squares else math.nan

    @property
    def loglik(self) -> float:
        """The maximised log likelihood, as R reports it."""
        return self._estimates.measures.loglik

    @property
    def variance(self) -> float:
        """Its own unbiased estimate of the error variance, RSS/(n − k); for other families, its dispersion."""
        return self._estimates.measures.dispersion

    @property
    def theta(self) -> float:
        """θ of the negative binomial, whose variance is μ + μ²/θ; NaN for other families."""
        return self._estimates.measures.theta

    @property
    def r2(self) -> float:
        """R², or the share of the deviance that it explains. It is uncentred if the model lacks the constant."""
        null_deviance, _ = self._estimates.baseline
        return max(1 - self.deviance / null_deviance, 0.0) if null_deviance else math.nan

    @property
    def adj_r2(self) -> float:
        """`r2`, adjusted for the degrees of freedom."""
        n, k, (_, centred) = self.n_obs, self.n_coefs, self._estimates.baseline
        return 1 - (1 - self.r2) * (n - centred) / (n - k) if n > k else math.nan

    @property
    def within_r2(self) -> float:
        """The share that its terms explain of what the absorbed effects leave; NaN if none are absorbed."""
        return self._estimates.measures.within_r2

    @cached_property
    def press(self) -> float:
        """The sum of squared leave-one-out errors; NaN if some row alone fixes a coefficient. Reads the rows again."""
        return diagnostics.press(fresh(self, "PRESS"))

    @property
    def predicted_r2(self) -> float:
        """R² with PRESS in place of RSS."""
        return 1 - self.press / self._estimates.measures.null_deviance

    def score(self, name: str | None = None) -> float:
        """The score by a criterion, or NaN where that is undefined. The default is the one that ranked the models."""
        return self._estimates.score(name)

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """`lower` and `upper`: each coefficient ± t × its standard error. They do not allow for a search."""
        margin = self._estimates.covariance.quantile(level) * self.std_errors
        return pd.DataFrame({"lower": self.coef - margin, "upper": self.coef + margin})

    def table(self) -> pd.DataFrame:
        """A row for each coefficient: `estimate`, `std_error`, 95% bounds and, if no search chose it, `p_value`."""
        frame = pd.DataFrame({"estimate": self.coef, "std_error": self.std_errors, **self.intervals()})
        if not self._estimates.searched:
            frame["p_value"] = self._estimates.covariance.p_values(self.coef.to_numpy())
        return frame.rename_axis("coefficient")

    def predict(self, data: Any, scale: str = "response", **reading: Unpack[NewDataKeywords]) -> pd.Series:
        """Predict the mean response for new rows.

        Parameters
        ----------
        data : table, dict, path or array_like
            Its columns mean what they did in the fitting data.
        scale : {"response", "link"}
            The mean itself, such as a probability, or the linear predictor.
        **reading
            How to read this file, as in `regselect.Options`: `sep`, `decimal`, `encoding`, `sheet`, `header`, ...

        Returns
        -------
        Series
            Aligned with the rows. A row with a missing value gives NaN.
        """
        return self._predict(data, reading, scale=scale)["prediction"].rename(self._estimates.encoder.response)

    def predict_intervals(
        self, data: Any, level: float = 0.95, observation: bool = False, **reading: Unpack[NewDataKeywords]
    ) -> pd.DataFrame:
        """Predict with bounds. They take the model as given, and so do not allow for a search.

        Parameters
        ----------
        data, **reading
            As for `predict`.
        level : float
        observation : bool
            Bound a new response of unit weight, and not its mean.

        Returns
        -------
        DataFrame
            `prediction`, `lower` and `upper` for each row.
        """
        return self._predict(data, reading, interval=interval_for(observation), level=level)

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
        """Predict a file of any length in flat memory, as `regselect predict` does.

        Yields
        ------
        DataFrame
            For some rows: the `verbatim` columns as they were typed, `prediction`, and `lower` and `upper` if
            `interval` is `"mean"` or `"observation"`.
        """
        options: dict[str, Any] = {"interval": interval, "level": level, "scale": scale, "threads": threads}
        for frame, carried in predictions(self._estimates, data, verbatim=verbatim, read=read, **options):
            yield frame if carried is None else pd.concat([carried.set_axis(frame.index), frame], axis=1)

    def forecast(self, future: Any, level: float = 0.95, **reading: Unpack[NewDataKeywords]) -> pd.DataFrame:
        """Forecast the periods after the fitting data, each from the forecasts before it.

        Parameters
        ----------
        future : table, dict, path or int
            A row for each period and unit, with the other regressors; any response in it is not used.
            If the model needs no column but the response, the number of periods will do.
        level : float
        **reading
            As for `predict`.

        Returns
        -------
        DataFrame
            `prediction`, and `lower` and `upper` bounds for the response, in each row.
        """
        return forecast(self._estimates, future, level, **new_data_options(reading))

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the model as JSON, whole or not at all, for `regselect.load`. Return the path."""
        source = self._estimates.scoring.source if isinstance(self._estimates, Fresh) else None
        return files.write(path, saving.dumps(self._estimates), ".json", [source] if source else [])

    def summary(self) -> Printout:
        """Coefficients, standard errors and measures of fit. After a search there are no p-values, as none hold."""
        return Printout.of(descriptions.summary(self))

    def to_statsmodels(self) -> Any:
        """The same model as fitted statsmodels results, on the same rows and weights."""
        return diagnostics.to_statsmodels(fresh(self, "to_statsmodels"), self._names)

    def outline(self) -> Outline:
        return descriptions.outline(self)

    def to_dict(self) -> dict[str, Any]:
        """The model as plain values."""
        estimates = self._estimates
        optional = {"theta": self.theta, "within_r2": self.within_r2}
        return {
            "terms": self.terms,
            "formula": self.formula,
            "size": self.size,
            "n_coefs": self.n_coefs,
            estimates.family.deviance_name: self.deviance,
            "loglik": self.loglik,
            "r2": self.r2,
            "r2_centred": estimates.measures.centred,
            "adj_r2": self.adj_r2,
            **{name: value for name, value in optional.items() if not math.isnan(value)},
            "scores": dict(estimates.scores),
            "coef": self.coef.to_dict(),
            "std_errors": self.std_errors.to_dict(),
        }

    def __str__(self) -> str:
        return super().__repr__()

    def __repr__(self) -> str:
        fit = f"{self._estimates.family.deviance_name}={self.deviance:.7g}"
        return f"Model(terms={self.terms!r}, n_coefs={self.n_coefs}, {fit})"

    def __eq__(self, other: object) -> bool:
        """Whether they have the same formula, family and coefficients, from as many rows."""
        if not isinstance(other, Model) or self._key != other._key:
            return False
        ours, theirs = self._estimates.coefficients.values, other._estimates.coefficients.values
        return self.formula == other.formula and np.array_equal(ours, theirs)

    def __hash__(self) -> int:
        return hash(self._key)

    def __getstate__(self) -> dict[str, Any]:
        return {"_estimates": Stored.of(self._estimates), "call": self.call}

    def __deepcopy__(self, memo: Any) -> "Model":
        return self  # it never changes, and a copy by way of its pickled state would lose the way to the rows

    @property
    def _key(self) -> tuple[Any, ...]:
        return self.terms, self.n_obs, self.n_coefs, self._estimates.family

    @property
    def _names(self) -> list[str]:
        encoder = self._estimates.encoder
        return coefficient_names(encoder.column_names, self._estimates.coefficients.columns, encoder.intercept)

    def _by_coefficient(self, values: np.ndarray, name: str) -> pd.Series:
        values = values.copy()
        values[list(self._estimates.coefficients.infinite)] = np.nan
        return pd.Series(values, self._names, name=name)

    def _predict(self, data: Any, reading: Any, **options: Any) -> pd.DataFrame:
        batches = predictions(self._estimates, data, **new_data_options(reading), **options)
        first, *rest = frames = [frame for frame, _ in batches]
        return pd.concat(frames) if rest else first


def load(path: str | PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. Loading runs no code from the file.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Model
        It predicts exactly as the saved one did.
    """
    return Model(saving.read(path))


def estimates_of(model: Model) -> Estimates:
    """What lies behind a model, for the rest of the package."""
    return model._estimates


def fresh(model: Model, purpose: str) -> Fresh:
    """The same, for a purpose that needs the rows."""
    if not isinstance(model._estimates, Fresh):
        raise RegselectError(
            f"{purpose} needs the rows that the model was fitted to, and a loaded or unpickled model has none. "
            "Fit it again, with fit(model.formula, data)."
        )
    return model._estimates
