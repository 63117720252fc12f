"""What a caller says about a design, beyond its formula."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from regselect.data import ReadOptions, as_names
from regselect.errors import RegselectError, option, unknown

Names = str | Iterable[str]


@dataclass(frozen=True, eq=False, kw_only=True)
class Specification:
    """Weights, offset, trials and each cluster are a column's name or an array. `.` skips every column named here."""

    response: str | None = None  # with no formula, it means `response ~ .`
    keep: Names = ()
    requires: Mapping[str, Names] = field(default_factory=dict)
    weights: Any = None
    intercept: bool = True
    read: ReadOptions = ReadOptions()  # noqa: RUF009 (it is frozen)
    threads: int | None = None  # for reading
    offset: Any = None
    trials: Any = None
    cluster: tuple[Any, ...] = ()
    absorb: Names = ()
    unit: str | None = None
    time: str | None = None
    ordered: bool = False  # whether something besides a lag goes by the order of the rows, unless there is a time
    absorb_kept: bool = False  # whether a wide factor in `keep` may be absorbed

    def __post_init__(self) -> None:
        if len(self.cluster) > 2:
            raise RegselectError(f"{option('cluster')} takes one or two columns, not {len(self.cluster)}.")
        absorb = as_names(self.absorb) if self.absorb is None or isinstance(self.absorb, str) else self.absorb
        is_names = isinstance(absorb, list | tuple | set | pd.Index) and all(isinstance(name, str) for name in absorb)
        if not is_names or not all(isinstance(name, str | None) for name in (self.unit, self.time)):
            raise RegselectError(
                f"{option('absorb')}, {option('unit')} and {option('time')} take the names of columns, since new rows "
                "need them too. Put the values in a data frame with the rest."
            )
        if not isinstance(self.requires, Mapping | None):
            raise RegselectError("requires must map a term to the terms that it needs, as in {'lag2': ['lag1']}.")
        requires = {str(name): as_names(wanted) for name, wanted in (self.requires or {}).items()}
        for name, value in {"absorb": tuple(absorb), "keep": as_names(self.keep), "requires": requires}.items():
            object.__setattr__(self, name, value)

    @property
    def named_terms(self) -> set[str]:
        """The terms in `keep` and `requires`, as they were written."""
        return {*self.keep, *self.requires, *(name for wanted in self.requires.values() for name in wanted)}

    def constraints(
        self, terms: Sequence[str], needs: Mapping[int, set[int]], respelt: Callable[[str], list[int]]
    ) -> tuple[tuple[int, ...], dict[int, tuple[int, ...]]]:
        """A layout's `kept` and `requires`, given what the formula's terms need. `respelt` finds other spellings."""

        def find(names: Iterable[str]) -> set[int]:
            found: set[int] = set()
            for name in names:
                if not (numbers := [terms.index(name)] if name in terms else respelt(name)):
                    raise unknown("term", name, terms)
                found.update(numbers)
            return found

        needs = dict(needs)
        for name, wanted in self.requires.items():
            for term in sorted(find([name])):
                needs[term] = needs.get(term, set()) | find(wanted)
        requires = {term: tuple(sorted(others)) for term in needs if (others := needs[term] - {term})}
        kept = find(self.keep)
        newest = set(kept)
        while newest := {other for term in newest for other in requires.get(term, ())} - kept:
            kept |= newest
        return tuple(sorted(kept)), requires
