"""What the results that hold models share."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from regselect.criteria.catalog import ALIASES
from regselect.layout import Subset
from regselect.results.base import Outline, Result
from regselect.results.descriptions import describe_data, separation_notes
from regselect.results.model import Model
from regselect.results.scoring import Scoring


class Winners(dict[str, Model]):
    """Models by criterion, which may go by any of its names."""

    def __missing__(self, name: str) -> Model:
        if model := self.get(ALIASES.get(name, name)):
            return model
        raise KeyError(name)


@dataclass(frozen=True, eq=False, repr=False)
class ScoredModels(Result):
    """Models that were scored on the same rows, with the same settings.

    Attributes
    ----------
    best : Model
        The choice of the criterion.
    proven : bool
        Whether no other model can score less.
    """

    models: tuple[Model, ...]
    best: Model
    proven: bool
    scoring: Scoring = field(kw_only=True)  # the data and the settings that the models share
    _best: Subset = field(kw_only=True)

    @property
    def criterion(self) -> str:
        """The name of the criterion that ranks the models."""
        return self.scoring.first

    @property
    def implied_t(self) -> float:
        """The |t| that the criterion asks of the last coefficient of the full model, or failing that of the best."""
        implied = self.scoring.implied_test(self._best)
        return math.sqrt(implied[0].f) if implied else math.nan

    @property
    def n_obs(self) -> int:
        """The number of rows that every model was fitted to."""
        return self.scoring.sample.n_obs

    @property
    def notes(self) -> tuple[str, ...]:
        """What was dropped, aliased or left out, and anything else to know before trusting the answer."""
        return (*self.scoring.notes, *separation_notes(self.best), *self._cautions())

    def to_dict(self) -> dict[str, Any]:
        return {
            "criterion": self.criterion,
            "implied_t": self.implied_t,
            "variance": self.scoring.sample.variance,
            "family": self.best.family,
            "link": self.best.link,
            "convention": self.scoring.convention,
            "response": self.scoring.design.response,
            "factors": self.scoring.design.factors,
            "n_obs": self.n_obs,
            "proven": self.proven,
            "lower_bound": self.best.score() if self.proven else math.nan,
            "notes": self.notes,
            "best": self.best.to_dict(),
        }

    @abstractmethod
    def _cautions(self) -> Iterable[str]:
        """The notes on the answer itself."""

    def _opening(self) -> dict[str, Outline]:
        """The sections that a report starts with."""
        return {
            "Take note": [note for note in self.notes if note not in self.scoring.design.notes],
            "The data": [describe_data(self.scoring), *self.scoring.design.notes],
        }


def model_of(result: Any) -> Model:
    """A model itself, or the best of a result."""
    return result if isinstance(result, Model) else result.best
