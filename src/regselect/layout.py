"""How the columns of X group into terms, and which terms go together."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Layout:
    """Terms are numbered in the order given. A model spans the columns of its terms, and the constant if it has one."""

    term_of: np.ndarray  # the term of each column of X, as int64; never falls
    n_terms: int
    intercept: bool = True
    kept: tuple[int, ...] = ()  # the terms of every model, with all that they require
    requires: Mapping[int, tuple[int, ...]] = field(default_factory=dict)  # term: the terms it enters only with
