"""Which of the columns that `.` brings in cannot be regressors, and which of them look like identifiers."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regselect.limits import MAX_LEVELS

EMPTY = "no values"
CONSTANT = "the same value in every row, which the intercept covers"
IDENTIFIER = "a different text in every row or nearly so, like an identifier"
DATES = "dates. To fit one, make a number or a factor of it"

_ID_WORD = re.compile(r"(?i:(?<![^\W_])(?:id|identifier)(?![^\W_]))|(?<=[a-z])I[Dd]$")
_NUMBER_WORD = re.compile(r"(?i)(?:(?<![^\W_])(?:no|nr|number|code|key)|(?<![aeiou])id|#)\W*$")
_REGRESSOR_WORD = re.compile(r"(?i)year|month|week|day|hour|time|period|quarter|trend|^[tx]\d*$")
_SAMPLED_ROWS = 2000


@dataclass(frozen=True, slots=True)
class Profile:
    """Just enough about a column's cells to judge it. The profiles of chunks add up."""

    values: frozenset[Hashable]  # its levels, up to the limit, or enough of its numbers to show that they vary
    n_texts: int = 0
    n_repeats: int = 0  # of a text in an earlier row
    dates: bool = False

    @classmethod
    def of(cls, cells: Any) -> "Profile":
        if isinstance(cells, np.ndarray):
            ends = cells[:1].tolist() + cells[-1:].tolist()
            if len(ends) and not abs(ends[0] - ends[1]) > 0:
                ends = [np.fmin.reduce(cells), np.fmax.reduce(cells)]
            if np.inf in map(abs, ends):
                ends.append(0.0)  # so that a column of infinities is refused later, not left out as constant
            return cls(frozenset(end for end in ends if end == end))
        if not isinstance(cells, pd.Categorical):
            return cls(frozenset(), dates=not cells.isna().all())
        counts = np.bincount(cells.codes.astype(np.intp) + 1)[1:]
        seen, n_texts = np.flatnonzero(counts), int(counts.sum())
        return cls(frozenset(cells.categories.array[seen[:MAX_LEVELS]].tolist()), n_texts, n_texts - len(seen))

    def __add__(self, other: "Profile") -> "Profile":
        n_texts = self.n_texts + other.n_texts
        n_repeats = self.n_repeats + other.n_repeats + len(self.values & other.values)
        enough = len(self.values) >= (MAX_LEVELS if n_texts else 2)
        values = self.values if enough else self.values | other.values
        return Profile(values, n_texts, n_repeats, self.dates or other.dates)

    def fault(self, intercept: bool) -> str | None:
        """Why the column cannot be a regressor, or None if it can."""
        if self.dates:
            return DATES
        if len(self.values) > 1:
            return IDENTIFIER if 10 * self.n_repeats < self.n_texts else None
        if not self.values:
            return EMPTY
        return CONSTANT if intercept else None


def faults(profiles: Mapping[str, Profile], intercept: bool) -> dict[str, str]:
    """The columns to leave out, each with the reason."""
    return {name: fault for name, profile in profiles.items() if (fault := profile.fault(intercept))}


def count_range(y: np.ndarray) -> tuple[float, float]:
    """The least and the greatest of these numbers if all are whole, and otherwise the whole line."""
    whole = float(y[0]).is_integer() and (y == np.rint(y)).all()
    return (float(y.min()), float(y.max())) if whole else (-np.inf, np.inf)


def response_kind(least: float, greatest: float) -> str:
    """From `count_range`. A count reaches down to 0 or 1, as prices and ages in whole numbers do not."""
    if least not in (0, 1):
        return "number"
    return "binary" if greatest == 1 else "count"


def looks_like_identifier(name: str, cells: Any) -> bool:
    """Whether a column holds whole numbers that, by its name or by their running on, label rows and measure nothing."""
    if not isinstance(cells, np.ndarray) or len(cells) < 10 or cells[0] % 1 > 0:
        return False
    cells = cells[:_SAMPLED_ROWS]
    if _ID_WORD.search(name):
        return not (cells % 1 > 0).any() and len(pd.unique(cells)) > 2
    if not _NUMBER_WORD.search(name):
        is_year = 1500 < cells.min() and cells.max() < 2200 and cells[0] % 100 != 1  # noqa: SIM300
        if np.ptp(cells) != len(cells) - 1 or is_year or _REGRESSOR_WORD.search(name):
            return False
    return not (cells % 1 > 0).any() and len(pd.unique(cells)) == len(cells)
