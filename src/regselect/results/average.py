"""The answer of `average`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from regselect.inference.covariance import tail_probability
from regselect.results.descriptions import mention
from regselect.results.uncertainty import Uncertainty
from regselect.wording import count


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
        """Unconditional standard errors: √Σ w (se² + (b − b̄)²), which adds the spread between the models."""
        return self._by_column(np.sqrt(self._variance), "std_error")

    @property
    def inclusion_error(self) -> pd.Series:
        """The Monte Carlo standard error of `inclusion`; zero if the sum is exact."""
        return self._by_term(self._inclusion_error, "inclusion_error")

    @property
    def coef_error(self) -> pd.Series:
        """The Monte Carlo standard error of `coef`; zero if the sum is exact."""
        return self._by_column(self._coef_error, "coef_error")

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """`lower` and `upper`: each estimate ± t × its unconditional standard error, on n − `mean_n_coefs` degrees."""
        margin = -stdtrit(self.n_obs - self.mean_n_coefs, tail_probability(level)) * self.std_errors
        return pd.DataFrame({"lower": self.coef - margin, "upper": self.coef + margin})

    def predict(self, data: Any) -> pd.Series:
        """The weighted average of all models' predictions. A row with a missing value gives NaN."""
        index, x = self._regressors(data)
        return pd.Series(x @ self._coef, index, name=self.scoring.design.response)

    def headline(self) -> str:
        how = f"all {count(self.n_models or 0, 'model')}"
        if not self.exact:
            error = self._inclusion_error.max()
            how = f"{self.draws:,} sampled models (Monte Carlo standard error of inclusion at most {error:.2g})"
        return (
            f"This is the average of {how}, weighted by {self.scoring.criterion().title}. "
            f"The best, {mention(self.best)}, has {self.shares[0]:.1%} of the weight."
        )

    def describe_estimates(self) -> str:
        return "Averaged coefficients, with unconditional standard errors and 95% intervals"

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "exact": self.exact,
            "n_models": self.n_models,
            "draws": self.draws,
            "mean_n_coefs": self.mean_n_coefs,
            "inclusion_error": self.inclusion_error.to_dict(),
            "coef_error": self.coef_error.to_dict(),
        }
