"""The answer of `average`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from regselect.errors import require_choice
from regselect.inference.covariance import tail_probability
from regselect.results.base import Outline
from regselect.results.descriptions import answer, subject
from regselect.results.uncertainty import Uncertainty
from regselect.wording import count, percent


@dataclass(frozen=True, eq=False, repr=False)
class Average(Uncertainty):
    """The weighted average of all models. `shares` are the weights of the best few.

    Attributes
    ----------
    best : Model
        The model with the most weight.
    proven : bool
        Whether that is proven to have the least score: it is if all models were summed, with no prior.
    n_models : int or None
        How many models were summed, if all were.
    draws : int or None
        How many were sampled otherwise.
    mean_n_coefs : float
        The weighted mean of k.
    """

    n_models: int | None
    draws: int | None
    mean_n_coefs: float
    _variance: np.ndarray
    _inclusion_error: np.ndarray
    _coef_error: np.ndarray

    share_name = "weight"

    @property
    def exact(self) -> bool:
        """Whether every model was summed, so that there is no Monte Carlo error."""
        return self.draws is None

    @property
    def std_errors(self) -> pd.Series:
        """Unconditional standard errors: √Σ w (se² + (b − b̄)²), which adds the spread between the models.

        Under Zellner's prior they are the posterior standard deviations.
        """
        return self._by_column(np.sqrt(self._variance), "std_error")

    @property
    def inclusion_error(self) -> pd.Series:
        """The Monte Carlo standard error of `inclusion`; zero if the sum is exact."""
        return self._by_term(self._inclusion_error, "inclusion_error")

    @property
    def coef_error(self) -> pd.Series:
        """The Monte Carlo standard error of `coef`; zero if the sum is exact."""
        return self._by_column(self._coef_error, "coef_error")

    def intervals(self, level: float = 0.95, *, method: str = "full") -> pd.DataFrame:
        """Bounds for each coefficient.

        Parameters
        ----------
        level : float
        method : {"full", "unconditional"}
            The default is the robust interval of the model with every term, widened to hold the estimate. It keeps its
            level whatever the true coefficients are. `"unconditional"` is the estimate ± t × `std_errors`, on
            n − `mean_n_coefs` degrees of freedom; it covers weak or confounded effects far less often than it claims.

        Returns
        -------
        DataFrame
            `lower` and `upper`. They are NaN where no valid interval exists, and `notes` says why.
        """
        require_choice("method", method, ("full", "unconditional"))
        if method == "full":
            return self._full_intervals(level)
        quantile = -stdtrit(self.n_obs - self.mean_n_coefs, tail_probability(level))
        return self._bounds_frame(self._coef[:, None] + np.outer(np.sqrt(self._variance), [-quantile, quantile]))

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "exact": self.exact,
            "n_models": self.n_models,
            "draws": self.draws,
            "mean_n_coefs": self.mean_n_coefs,
            "inclusion_error": self.inclusion_error.to_dict(),
            "coef_error": self.coef_error.to_dict(),
        }

    def _answer(self) -> Outline:
        models, leader, doubt = f"all {count(self.n_models or 0, 'model')}", "The model with the most weight", ""
        if not self.exact:
            models, leader = f"{self.draws:,} sampled models", "Of those seen, the one with the most weight"
            doubt = (
                "It is not proven best, as not every model was seen. The Monte Carlo standard error of an inclusion "
                f"weight is at most {self._inclusion_error.max():.2g}."
            )
        average = f"This is the average of {models} for {subject(self.scoring)}"
        introduction = (
            f"{average}, weighted by {self.scoring.criterion().title}. {leader}, {percent(self.shares[0])}, is"
        )
        return [*answer(introduction, self.best), doubt]

    def _describe_estimates(self) -> str:
        within = "its robust error" if self._errors.robust else "its error"
        return (
            "Inclusion is the weight of the models that have the term. An estimate is the weighted mean over all "
            f"models, with 0 where it is left out; its standard error adds their spread to {within} in each."
        )
