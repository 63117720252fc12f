"""How the columns of X group into terms, and which terms go together."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True, eq=False)
class Layout:
    """Terms are numbered in the order given. A model spans the columns of its terms, and the constant if it has one."""

    term_of: np.ndarray  # the term of each column of X, as int64; never falls
    n_terms: int
    intercept: bool = True
    kept: tuple[int, ...] = ()  # the terms of every model, with all that they require
    requires: Mapping[int, tuple[int, ...]] = field(default_factory=dict)  # term: the terms it enters only with
    absorbed_rank: int = 0  # of effects that were partialled out of the rows; every model is charged for them

    def columns(self, terms: Iterable[int]) -> np.ndarray:
        """The columns of X that belong to these terms."""
        chosen = np.zeros(self.n_terms, dtype=bool)
        chosen[list(terms)] = True
        return np.flatnonzero(chosen[self.term_of])


class Subset(NamedTuple):
    """A model, as a criterion knows it."""

    terms: tuple[int, ...]  # numbered as in the layout, the kept ones included
    n_coefs: int
    deviance: float  # exactly 0 for a perfect fit


def coefficient_names(column_names: Sequence[str], columns: Iterable[int], intercept: bool) -> list[str]:
    """The names of some columns of X, after that of any constant: `Intercept`, in brackets if a column is so named."""
    names, constant = [column_names[column] for column in columns], "Intercept"
    while constant in column_names:
        constant = f"({constant})"
    return [constant, *names] if intercept else names
