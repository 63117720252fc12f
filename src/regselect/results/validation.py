"""The answer of `validate`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regselect.results.base import STD_ERROR, Grid, Outline, Result
from regselect.results.descriptions import describe_data, subject
from regselect.results.scoring import Scoring
from regselect.wording import count, listing, sentences

FULL, EMPTY = "full", "empty"
_IN_WORDS = {FULL: "the full model", EMPTY: "the empty model"}


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Result):
    """How well the models that each criterion chose predicted rows that they were not chosen on.

    Attributes
    ----------
    scheme : str
        How the rows were split, in words.
    measure : str
        What `error` is: the mean squared error for least squares, and otherwise the mean deviance, or for the negative
        binomial the mean of −2 log likelihood. Rows count by their weights.
    n_obs, n_tested : int
        The rows used, and how many of them were held out and predicted.
    proven : bool
        Whether every fold's winners are proven best.
    """

    scheme: str
    measure: str
    n_obs: int
    n_tested: int
    proven: bool
    notes: tuple[str, ...]
    _scoring: Scoring
    _records: pd.DataFrame
    _weights: np.ndarray  # of each fold's tested rows
    _folds: np.ndarray

    @property
    def folds(self) -> np.ndarray:
        """For each row used, in order, the fold that held it out, from 1; or 0 if it was only trained on."""
        return self._folds.astype(np.int64)

    def table(self) -> pd.DataFrame:
        """A row for each criterion, for the `full` model and for the `empty` one, which has only what is always in.

        `error` is over all held-out rows, and `std_error` comes from how the folds differ. `excess` is the error less
        the least one. Its `excess_se` is smaller, as all rows of the table share their folds. `size` is a mean.
        """
        names = self._records.index.unique("criterion")
        errors, sizes = (self._records[name].to_numpy().reshape(len(names), -1) for name in ("error", "size"))
        error, std_error = self._mean_and_error(errors)
        with np.errstate(invalid="ignore"):
            excess, excess_se = self._mean_and_error(errors - errors[np.where(np.isnan(error), np.inf, error).argmin()])
        columns = {"error": error, "std_error": std_error, "excess": excess, "excess_se": excess_se}
        return pd.DataFrame(columns | {"size": sizes.mean(axis=1)}, names)

    def records(self) -> pd.DataFrame:
        """A row for each criterion and fold: the `error` on that fold, and the `size` and `terms` of the model."""
        return self._records.copy()

    def outline(self) -> Outline:
        table = self.table()
        winner = str(table["error"].idxmin())
        close = table.index[(table["excess"] <= 2 * table["excess_se"]) & (table.index != winner)]
        answer = (
            f"On held-out rows, {_IN_WORDS.get(winner, f'selecting by {winner}')} predicts {subject(self._scoring)} "
            f"best: its {self.measure} is {table.loc[winner, 'error']:.4g}."
        )
        rivals = "Every other choice is worse by more than two standard errors."
        if len(close):
            rivals = f"Within two standard errors of it: {listing((_IN_WORDS.get(n, n) for n in close), 20)}."
        procedure = (
            f"The whole selection was run again for each of {self.scheme}, and {count(self.n_tested, 'row')} predicted."
        )
        frame = table.rename(columns={"std_error": STD_ERROR, "excess_se": "its std. error"})
        return [
            sentences(answer, rivals),
            sentences(describe_data(self._scoring), procedure),
            Grid(frame, "", {"size": ".1f"}, alike=tuple(frame.columns[:4])),
            "The full model has every term, and the empty one no candidate. Excess is the error above the least; size "
            "is the mean number of coefficients that were chosen. The standard errors come from how the folds differ.",
            *(f"Note: {note}" for note in self.notes),
        ]

    def to_dict(self) -> dict[str, Any]:
        names = ("scheme", "measure", "n_obs", "n_tested", "proven", "notes")
        about = {"response": self._scoring.design.response, "family": self._scoring.family.name}
        return about | {name: getattr(self, name) for name in names} | {"criteria": self.table().to_dict("index")}

    def _mean_and_error(self, by_fold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shares = self._weights / self._weights.sum()
        with np.errstate(over="ignore", invalid="ignore"):
            mean = by_fold @ shares
            return mean, np.sqrt(np.square(by_fold - mean[:, None]) @ shares / (len(shares) - 1))
