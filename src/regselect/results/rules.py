"""What `regselect rules` prints: every rule for choosing between two nested models, as an F test."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from regselect.results.base import Grid, Outline, Result
from regselect.wording import count

_COLUMNS = ["f", "t", "level", "keeps_smaller", "leans"]
_HEADINGS = {"f": "critical F", "t": "critical |t|", "keeps_smaller": "P(smaller)", "leans": "leans to"}


@dataclass(frozen=True, eq=False, repr=False)
class Rules(Result):
    """The critical points of the rules at one (n, p, q)."""

    n: int
    p: int
    q: int
    variance: str | float
    rows: Mapping[str, tuple[Any, ...]]  # by rule; empty where it has no critical point
    notes: tuple[str, ...]  # why each empty row is

    def table(self) -> pd.DataFrame:
        """A row for each rule. `keeps_smaller` is how often it does so when the models are equally good."""
        rows = [row or (math.nan,) * len(_COLUMNS) for row in self.rows.values()]
        return pd.DataFrame(rows, index=pd.Index(list(self.rows), name="rule"), columns=_COLUMNS)

    def outline(self) -> Outline:
        shown = self.table().drop(columns=[] if self.q == 1 else ["t"]).rename(columns=_HEADINGS)
        with_variance = [name for name in ("sawa", "cp") if name in self.rows]
        return [
            f"Adding {count(self.q, 'coefficient')} to a model with {self.p:,}, on {count(self.n, 'row')}. Each rule "
            f"keeps the smaller model while F({self.q}, {self.n - self.p - self.q}) is under its critical point.",
            Grid(shown, "", {"level": ".4f", "P(smaller)": ".4f"}),
            "P(smaller) is a rule's bias: how often it keeps the smaller model when both are equally good. It is 0.5 "
            "for an unbiased rule.",
            f"The variance in {' and '.join(with_variance)} is {self.variance!r}." if with_variance else "",
            *(f"Note: {note}" for note in self.notes),
        ]

    def to_dict(self) -> dict[str, Any]:
        sizes = {"n": self.n, "p": self.p, "q": self.q, "variance": self.variance}
        return sizes | {"rules": self.table().to_dict("index"), "notes": self.notes}
