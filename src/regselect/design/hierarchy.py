"""Which terms every model keeps, and which enter only with others."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from regselect.data import as_names
from regselect.errors import RegselectError, unknown
from regselect.formula.terms import Formula
from regselect.layout import Layout

Names = str | Iterable[str]


def marginality(formula: Formula) -> dict[int, set[int]]:
    """An interaction needs its parents and a power its base, where the formula has them."""
    needs = {term: set(parents) for term, parents in formula.parents.items()}
    if any(variable.base for variable in formula.variables):
        alone = {term[0]: number for number, term in enumerate(formula.terms) if len(term) == 1}
        for number, term in enumerate(formula.terms):
            needs.setdefault(number, set()).update(alone[v.base] for v in term if v.base in alone)
    return needs


class Rules:
    """The user's `keep` and `requires`."""

    def __init__(self, keep: Names | None = None, requires: Mapping[str, Names] | None = None) -> None:
        if requires is not None and not isinstance(requires, Mapping):
            raise RegselectError("requires must map a term to the terms that it needs, as in {'lag2': ['lag1']}.")
        self.keep = as_names(keep)
        self.requires = {str(name): as_names(wanted) for name, wanted in (requires or {}).items()}

    @property
    def names(self) -> set[str]:
        return {*self.keep, *self.requires, *(name for wanted in self.requires.values() for name in wanted)}

    def layout(
        self,
        terms: Sequence[str],
        term_of: np.ndarray,
        intercept: bool,
        needs: dict[int, set[int]],
        respelt: Callable[[str], list[int]] = lambda name: [],
    ) -> Layout:
        """Add these rules to the formula's own `needs`. `respelt` finds terms that are written another way."""

        def find(names: Iterable[str]) -> list[int]:
            found = []
            for name in names:
                if not (numbers := [terms.index(name)] if name in terms else respelt(name)):
                    raise unknown("term", name, terms)
                found += numbers
            return found

        for name, wanted in self.requires.items():
            for term in find([name]):
                needs.setdefault(term, set()).update(find(wanted))
        requires = {term: tuple(sorted(others)) for term in needs if (others := needs[term] - {term})}
        return Layout(term_of, len(terms), intercept, tuple(sorted(_reach(find(self.keep), needs))), requires)


def _reach(terms: Iterable[int], needs: Mapping[int, set[int]]) -> set[int]:
    """These terms and all that they need."""
    reached = set(terms)
    pending = list(reached)
    while pending:
        new = needs.get(pending.pop(), set()) - reached
        reached |= new
        pending += new
    return reached
