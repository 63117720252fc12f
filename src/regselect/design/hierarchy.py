"""Which terms every model keeps, and which enter only with others."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from regselect.data import as_names
from regselect.design.specification import Specification
from regselect.errors import RegselectError, unknown


class Constraints:
    """The caller's `keep` and `requires`."""

    def __init__(self, spec: Specification) -> None:
        if spec.requires is not None and not isinstance(spec.requires, Mapping):
            raise RegselectError("requires must map a term to the terms that it needs, as in {'lag2': ['lag1']}.")
        self.keep = as_names(spec.keep)
        self.requires = {str(name): as_names(wanted) for name, wanted in (spec.requires or {}).items()}

    @property
    def names(self) -> set[str]:
        return {*self.keep, *self.requires, *(name for wanted in self.requires.values() for name in wanted)}

    def resolve(
        self, terms: Sequence[str], needs: Mapping[int, set[int]], respelt: Callable[[str], list[int]]
    ) -> tuple[tuple[int, ...], dict[int, tuple[int, ...]]]:
        """A layout's `kept` and `requires`, given what the formula's terms need. `respelt` finds other spellings."""

        def find(names: Iterable[str]) -> list[int]:
            found = []
            for name in names:
                if not (numbers := [terms.index(name)] if name in terms else respelt(name)):
                    raise unknown("term", name, terms)
                found += numbers
            return found

        needs = dict(needs)
        for name, wanted in self.requires.items():
            for term in find([name]):
                needs[term] = needs.get(term, set()).union(find(wanted))
        requires = {term: tuple(sorted(others)) for term in needs if (others := needs[term] - {term})}
        return tuple(sorted(_closure(find(self.keep), needs))), requires


def _closure(terms: Iterable[int], needs: Mapping[int, set[int]]) -> set[int]:
    """These terms and all that they need."""
    reached = set(terms)
    pending = list(reached)
    while pending:
        new = needs.get(pending.pop(), set()) - reached
        reached |= new
        pending += new
    return reached
