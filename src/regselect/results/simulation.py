"""The answer of `simulate`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regselect.families.distributions import distribution_of
from regselect.inference.true_model import VERDICTS
from regselect.results.base import Grid, Outline, Result
from regselect.results.descriptions import describe_data, subject
from regselect.results.scoring import Scoring
from regselect.wording import capitalised, count, listing, sentences

_MEASURES = (*VERDICTS, "size", "loss", "prediction_error")


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Result):
    """How the criteria fared on simulated responses.

    Attributes
    ----------
    criteria : tuple of str
    true_terms : tuple of str
        The smallest of the candidates that come closest to the true mean.
    attainable : bool
        Whether that model contains the true mean.
    family : str
    sd : float
        The standard deviation of the errors, or what `simulate` takes for it in other families; NaN if there is none.
    """

    criteria: tuple[str, ...]
    true_terms: tuple[str, ...]
    attainable: bool
    family: str
    sd: float
    errors: str
    n_obs: int
    notes: tuple[str, ...]
    _scoring: Scoring
    _outcomes: Mapping[str, np.ndarray]  # each by criterion and draw; a verdict is its place in VERDICTS

    @property
    def draws(self) -> int:
        """The number of simulated responses."""
        return self._outcomes["loss"].shape[1]

    def table(self) -> pd.DataFrame:
        """A row for each criterion: means over the draws, each with its Monte Carlo standard error as `..._se`.

        `true`, `too_large`, `too_small` and `other` are shares: of picks that span the true model exactly; that span it
        and more; that lie within it; and that both lack some of it and have more. `loss` is the Kullback-Leibler
        loss per row, and `prediction_error` the mean squared error on new responses at the same rows.
        """
        columns = {}
        for name in _MEASURES:
            values = self._outcomes["verdict"] == VERDICTS.index(name) if name in VERDICTS else self._outcomes[name]
            columns[name], columns[f"{name}_se"] = values.mean(axis=1), self._standard_error(values)
        return pd.DataFrame(columns, pd.Index(self.criteria, name="criterion"))

    def records(self) -> pd.DataFrame:
        """A row for each criterion and draw: the pick's `verdict`, `size`, `score`, `loss` and `prediction_error`."""
        index = pd.MultiIndex.from_product([self.criteria, range(self.draws)], names=["criterion", "draw"])
        frame = pd.DataFrame({name: values.ravel() for name, values in self._outcomes.items()}, index, copy=True)
        return frame.assign(verdict=pd.Categorical.from_codes(frame["verdict"], VERDICTS))

    def headline(self) -> str:
        """The answer in a sentence."""
        table = self.table()
        finder, predictor = table["true"].idxmax(), table["prediction_error"].idxmin()
        gaps = self._outcomes["prediction_error"] - self._outcomes["prediction_error"][self.criteria.index(predictor)]
        close = table.index[(gaps.mean(axis=1) <= 2 * self._standard_error(gaps)) & (table.index != predictor)]
        model, share = "true" if self.attainable else "closest", table["true"].max()
        start = f"In {count(self.draws, 'simulation')} of {subject(self._scoring)}, {finder} picks the {model} model"
        if len(self.criteria) == 1:
            return f"{start} {share:.1%} of the time."
        rivals = f" (within Monte Carlo error of it: {listing(close)})" if len(close) else ""
        return f"{start} most often ({share:.1%}), and {predictor} predicts best{rivals}."

    def outline(self) -> Outline:
        table, terms = self.table(), listing(self.true_terms, 40) or "no term"
        truth = f"The true model has {terms}."
        if not self.attainable:
            truth = f"No candidate contains the true mean. The closest, which counts as true here, has {terms}."
        headings = {"loss_se": "s.e.", "prediction_error": "MSEP", "prediction_error_se": "s.e. "}
        shown = table[[*VERDICTS, "size", "loss", *headings]].rename(columns=headings)
        shown = shown.rename(columns={"too_large": "large", "too_small": "small"})
        formats = dict.fromkeys(shown.columns[:4], ".3f") | {"size": ".2f", "loss": ".4f", "MSEP": "#.5g"}
        worst = table[[f"{name}_se" for name in VERDICTS]].max(axis=None)
        return [
            self.headline(),
            sentences(describe_data(self._scoring), self._describe_spread(), truth),
            Grid(shown, "", formats | dict.fromkeys(("s.e.", "s.e. "), "#.2g")),
            "The first four columns are shares of picks: the true model, too large a one, too small a one, or any "
            f"other. Their Monte Carlo standard errors are at most {worst:.2g}. Loss is the mean Kullback-Leibler loss "
            "per row, and MSEP the mean squared error of prediction.",
            *(f"Note: {note}" for note in self.notes),
        ]

    def to_dict(self) -> dict[str, Any]:
        names = ("n_obs", "draws", "true_terms", "attainable", "family", "sd", "errors", "notes")
        return {name: getattr(self, name) for name in names} | {"criteria": self.table().to_dict("index")}

    def _describe_spread(self) -> str:
        distribution = distribution_of(self._scoring.family)
        if distribution.additive:
            return f"The errors are {self.errors}, with standard deviation {self.sd:.4g}."
        return f"{capitalised(distribution.sd_meaning)} is {self.sd:.4g}." if distribution.sd_meaning else ""

    def _standard_error(self, values: np.ndarray) -> np.ndarray:
        return values.std(axis=1, ddof=1) / np.sqrt(self.draws)
