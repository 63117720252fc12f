"""One fitted model."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from regselect.criteria import CRITERIA
from regselect.errors import RegselectError, require
from regselect.qr import Fit
from regselect.results.base import Displayed, Grid, Outline, Printout
from regselect.results.scoring import Scoring
from regselect.results.wording import count, shown


@dataclass(frozen=True, eq=False, repr=False)
class Model(Displayed):
    """A subset of the terms, fitted by least squares. It works out all but these attributes on demand.

    Attributes
    ----------
    n_coefs : int
        k, the rank of the model, the intercept included.
    rss : float
        The residual sum of squares, weighted if the rows are.
    """

    scoring: Scoring
    indices: tuple[int, ...]  # of its terms in the design
    n_coefs: int
    rss: float

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of its terms, as they were written and in that order."""
        names = self.scoring.design.terms
        return tuple(names[index] for index in self.indices)

    @property
    def label(self) -> str:
        """Its terms in one line."""
        return ", ".join(self.terms) or ("(intercept only)" if self.n_coefs else "(no terms)")

    @property
    def mention(self) -> str:
        """How a sentence names it."""
        return (
            self.formula if len(self.formula) <= 160 else f"the one with {count(len(self.terms), 'term')} shown below"
        )

    @property
    def size(self) -> int:
        """The rank that it adds to the intercept and the kept terms."""
        return self.n_coefs - self.scoring.sample.base_rank

    @property
    def formula(self) -> str:
        """A formula that refits to the same model."""
        return self.scoring.design.formula(self.indices)

    @property
    def coef(self) -> pd.Series:
        """The coefficients, by column. A column that earlier ones span has none."""
        return self.fit.coef.copy()

    @property
    def std_errors(self) -> pd.Series:
        """The usual standard errors. They are conditional on this model, and so too small after a search."""
        errors = np.sqrt(self.variance * np.diag(self.fit.covariance))
        return pd.Series(errors, index=self.fit.coef.index, name="std_error")

    @property
    def variance(self) -> float:
        """Its own unbiased estimate of the error variance, RSS/(n − k)."""
        spare = self.scoring.sample.n_obs - self.n_coefs
        return self.rss / spare if spare > 0 else math.nan

    @property
    def r2(self) -> float:
        """R². It is uncentred if the model does not span the constant."""
        return max(1 - self.fit.rss / self.fit.tss, 0.0)

    @property
    def adj_r2(self) -> float:
        """R², adjusted for the degrees of freedom."""
        n = self.scoring.sample.n_obs
        return 1 - (1 - self.r2) * (n - self.fit.centred) / (n - self.n_coefs) if n > self.n_coefs else math.nan

    @cached_property
    def press(self) -> float:
        """The sum of squared leave-one-out errors; NaN if some row alone fixes a coefficient. Reads the rows again."""
        total = 0.0
        for rows in self.scoring.design.rows():
            room = 1 - self.fit.leverage(rows.x, rows.weights)
            errors = (rows.y - self.fit.predict(rows.x)) / np.where(room > 1e-9, room, np.nan)
            total += np.sum(errors**2 * (1.0 if rows.weights is None else rows.weights))
        return float(total)

    @property
    def predicted_r2(self) -> float:
        """R² with PRESS in place of RSS."""
        return 1 - self.press / self.fit.tss

    @cached_property
    def fit(self) -> Fit:
        """The least-squares fit behind the other members."""
        return self.scoring.design.fit(self.indices)

    def score(self, name: str | None = None) -> float:
        """The score by a criterion, or NaN where that is undefined. The default is the one that ranked the models."""
        return float(self.scoring.score(name, self.rss, self.n_coefs))

    def predict(self, data: Any) -> pd.Series:
        """The fitted response for each row of a table, file or array. A row with a missing value gives NaN."""
        index, x = self.scoring.design.matrix(data, self.indices)
        return pd.Series(self.fit.predict(x), index=index, name=self.scoring.design.response)

    def summary(self) -> Printout:
        """Coefficients, standard errors and measures of fit. There are no p-values, as selection invalidates them."""
        scores = (f"{name} {shown(self.score(name), '.7g')}" for name in self.scoring.criteria)
        measures = (
            f"Residual standard error {shown(math.sqrt(self.variance), '.5g')}; "
            f"PRESS {shown(self.press, '.7g')}; predicted R² {shown(self.predicted_r2, '.4f')}"
        )
        return Printout.of([*self.outline(), measures, f"Scores: {'; '.join(scores)}", self.scoring.describe_scores()])

    def to_statsmodels(self) -> Any:
        """The same model as fitted statsmodels results: OLS or WLS, on the same rows and weights."""
        models = require("statsmodels.regression.linear_model", extra="statsmodels")
        if not self.n_coefs:
            raise RegselectError("statsmodels cannot fit a model that has no coefficients.")
        design, names = self.scoring.design, self.fit.coef.index
        x, y, weights = [], [], []
        for rows in design.rows():
            x.append(pd.DataFrame(self.fit.regressors(rows.x), index=rows.index, columns=names))
            y.append(pd.Series(rows.y, index=rows.index, name=design.response))
            if rows.weights is not None:
                weights.append(rows.weights)
        arguments = {"endog": pd.concat(y), "exog": pd.concat(x), "hasconst": self.fit.centred}
        model = models.WLS(**arguments, weights=np.hstack(weights)) if weights else models.OLS(**arguments)
        # Its own estimate of the rank depends on the columns' units.
        model.df_model, model.df_resid = self.n_coefs - self.fit.centred, design.n_obs - self.n_coefs
        return model.fit(method="qr")

    def beside(self, other: "Model", name: str) -> str:
        """Its label, or how it differs from a long model that goes by `name`, if that is shorter."""
        ours, theirs = dict.fromkeys(self.terms), dict.fromkeys(other.terms)
        changes = [f"+ {term}" for term in ours if term not in theirs] + [
            f"- {term}" for term in theirs if term not in ours
        ]
        brief = " ".join([name, *changes])
        return brief if len(other.label) > 50 and len(brief) < len(self.label) else self.label

    def coefficient_grid(self) -> Grid:
        """The coefficients as they are printed: without those of kept terms, if they are as many as fixed effects."""
        design, title = self.scoring.design, "Coefficients, with standard errors conditional on the chosen model"
        frame = pd.DataFrame({"estimate": self.coef, "std. error": self.std_errors}).rename_axis("coefficient")
        kept = frame.index.isin([design.column_names[column] for column in design.columns(design.layout.kept)])
        if kept.sum() > 50:
            return Grid(frame[~kept], f"{title}. The {kept.sum():,} of kept terms are not shown")
        return Grid(frame, title)

    def outline(self) -> Outline:
        kind = "" if self.fit.centred else " (uncentred)"
        fit = f"RSS {self.rss:.7g}; R²{kind} {self.r2:.4f}; adjusted R² {shown(self.adj_r2, '.4f')}"
        sizes = f"{count(self.scoring.sample.n_obs, 'row')}; {count(self.n_coefs, 'coefficient')}"
        return [self.formula, f"{sizes}; {fit}", self.coefficient_grid()]

    def to_dict(self) -> dict[str, Any]:
        """The model as plain values."""
        return {
            "terms": self.terms,
            "formula": self.formula,
            "size": self.size,
            "n_coefs": self.n_coefs,
            "rss": self.rss,
            "r2": self.r2,
            "r2_centred": self.fit.centred,
            "adj_r2": self.adj_r2,
            "scores": {name: self.score(name) for name in {**self.scoring.criteria, **CRITERIA}},
            "coef": self.fit.coef.to_dict(),
        }

    def __str__(self) -> str:
        return super().__repr__()

    def __repr__(self) -> str:
        return f"Model(terms={self.terms!r}, n_coefs={self.n_coefs}, rss={self.rss:.7g})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[Any, ...]:
        return self.terms, self.n_coefs, self.rss
