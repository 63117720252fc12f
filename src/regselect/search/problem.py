"""What a search needs of a likelihood: the deviance of any subset of the free terms, and ways to move among them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from regselect.errors import RegselectError
from regselect.layout import Layout, Subset
from regselect.limits import MAX_SEARCH_COLUMNS

if TYPE_CHECKING:
    from regselect.search.explorer import Explorer
    from regselect.search.goals import Goal
    from regselect.search.resources import Clock


class Terms(NamedTuple):
    """How the free terms hang together."""

    of_column: np.ndarray
    needs: np.ndarray  # needs[t, s]: t enters only with s, directly or not, or is s. Empty if no term needs another.
    joint: np.ndarray  # whether dropping a term drops more than one column
    tied: bool  # whether any does

    @classmethod
    def of(cls, term_of: np.ndarray, needs: np.ndarray, n_terms: int) -> "Terms":
        joint = np.bincount(term_of, minlength=n_terms) != 1
        if len(needs):
            joint |= needs.sum(axis=0) > 1
        return cls(np.ascontiguousarray(term_of, dtype=np.int64), needs, joint, bool(joint.any()))


class Walk(Protocol):
    """A current model, at first the one with no free term, and the models that are one term away from it."""

    def moves(self) -> tuple[np.ndarray, np.ndarray]:
        """The deviance and the number of coefficients after flipping each term. NaN where that is not permitted."""

    def flip(self, term: int) -> None:
        """Add the term, or drop it if it is in the model."""


class Heuristic(Protocol):
    """Offers a goal good models early, so that its ceilings start low and a search that is cut short ends well."""

    seconds: float  # spent in `roam`
    seconds_at_success: float  # and how many of them had gone when it last found a better model

    def start(self) -> None:
        """Make a first, short search."""

    def roam(self) -> bool:
        """Search a little more, near one of the best models. False if there is nothing more to try."""


@dataclass(frozen=True, eq=False)
class Problem(ABC):
    """Within it a model is a row of `members`, 1 for each of its free terms, and its rank is what those add."""

    terms: Terms
    free: np.ndarray  # the layout's number for each free term
    kept: tuple[int, ...]
    n_obs: int
    n_free: int  # the free terms' columns, as the layout counts them
    base_rank: int  # of the intercept, the absorbed effects and the kept terms
    full_rank: int
    null_deviance: float  # with no free term
    full_deviance: float  # no model has less
    exact_deviance: float  # at or under this, a deviance is zero but for rounding

    @abstractmethod
    def refit(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The deviance and the rank of each model. The deviance is infinite for a model that has no estimate."""

    @abstractmethod
    def explorer(self, goal: "Goal") -> "Explorer":
        """An exact search of all models for a goal."""

    @abstractmethod
    def heuristic(self, goal: "Goal", clock: "Clock") -> Heuristic:
        """A quick search that proves nothing."""

    @abstractmethod
    def walk(self) -> Walk:
        """Moves of one term at a time."""

    @property
    @abstractmethod
    def rows_per_fit(self) -> int:
        """What one refit costs: about this many operations for each pair of its coefficients."""

    @property
    @abstractmethod
    def root_seconds(self) -> float:
        """About how long an explorer's first step takes. It cannot be interrupted."""

    @property
    def twins(self) -> dict[int, list[int]]:
        """For each term that has some, the later terms that are the same column in other units."""
        return {}

    @property
    def circuits(self) -> list[list[int]]:
        """Sets of terms of which any one is spanned by the others. The search need only leave out one of each."""
        return []

    @property
    def max_rank(self) -> int:
        """The most that free terms can add."""
        return self.full_rank - self.base_rank

    def ranks(self, members: np.ndarray) -> np.ndarray:
        """The rank of each model."""
        return self.refit(members)[1]

    def redundant(self, members: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """Whether each model has a term that adds no rank to the others, and that none of them requires."""
        answer = np.zeros(len(members), dtype=bool)
        widths = np.bincount(self.terms.of_column, minlength=len(self.free))
        for model in np.flatnonzero(members @ np.maximum(widths, 1) > ranks):
            inside = np.flatnonzero(members[model])
            if len(self.terms.needs):
                inside = inside[self.terms.needs[np.ix_(inside, inside)].sum(axis=0) == 1]
            smaller = np.repeat(members[model : model + 1], len(inside), axis=0)
            smaller[np.arange(len(inside)), inside] = 0
            answer[model] = (self.ranks(smaller) >= ranks[model]).any()
        return answer

    def subset(self, members: np.ndarray, rank: int, deviance: float) -> Subset:
        """A model in the layout's own numbering."""
        terms = self.free[members.view(bool)].tolist()
        return Subset(tuple(sorted([*self.kept, *terms]) if self.kept else terms), self.base_rank + rank, deviance)

    def subset_of(self, terms: Iterable[int]) -> Subset:
        """The model with these terms of the layout and the kept ones. They must include all that they require."""
        members = np.isin(self.free, list(terms)).astype(np.int8)
        deviances, ranks = self.refit(members[None])
        return self.subset(members, int(ranks[0]), float(deviances[0]))


def needs_among(layout: Layout, free: np.ndarray) -> np.ndarray:
    """The transitive closure of `requires` among the free terms; empty if there is none."""
    if not any(layout.requires.values()):
        return np.zeros((0, 0), dtype=bool)
    require_searchable(layout.n_terms)
    needs = np.eye(layout.n_terms, dtype=bool)
    for term, required in layout.requires.items():
        needs[term, list(required)] = True
    for through in layout.requires:
        needs[needs[:, through]] |= needs[through]
    return np.ascontiguousarray(needs[np.ix_(free, free)])


def require_searchable(n_columns: int) -> None:
    """Refuse a problem whose square matrices would take too much memory."""
    if n_columns > MAX_SEARCH_COLUMNS:
        raise RegselectError(
            f"There are {n_columns:,} candidate columns, and a search takes at most {MAX_SEARCH_COLUMNS:,}. "
            "Leave some out, or expand the formula less far."
        )
