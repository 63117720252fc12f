"""Variables, the terms that multiply them, and how both are written."""

import keyword
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from math import comb
from typing import Self


@dataclass(frozen=True, slots=True)
class Variable:
    """A column, or an expression in columns."""

    columns: tuple[str, ...]
    code: str | None  # Python, with Q("name") for each column; None for a bare column
    name: str = field(compare=False)  # as the user wrote it
    base: "Variable | None" = field(default=None, compare=False)  # of a power
    row_wise: bool = field(default=True, compare=False)  # whether each row's value depends on that row alone

    @classmethod
    def column(cls, name: str) -> Self:
        return cls((name,), None, name)

    @property
    def text(self) -> str:
        """As a formula must have it."""
        return quote(self.name) if self.code is None else self.name


Term = tuple[Variable, ...]


@dataclass(frozen=True, eq=False)
class Formula:
    """A formula with its operators expanded."""

    response: Variable
    terms: tuple[Term, ...]
    intercept: bool
    implied: frozenset[str] = frozenset()  # the columns that only `.` brought in

    @classmethod
    def of_columns(cls, response: str, names: Sequence[str], intercept: bool) -> Self:
        """The formula `response ~ .`, with no name passing through formula text."""
        terms = tuple((Variable.column(name),) for name in names)
        return cls(Variable.column(response), terms, intercept, frozenset(names))

    def without(self, names: Collection[str]) -> Self:
        """The formula less every term that holds one of these columns."""
        if not names:
            return self
        gone = set(map(Variable.column, names))
        return replace(self, terms=tuple(term for term in self.terms if gone.isdisjoint(term)))

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """Those on the right-hand side."""
        return tuple(dict.fromkeys(variable for term in self.terms for variable in term))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """A name for each term. A column called `a:b` is quoted only if the interaction is there too."""
        names = [":".join([variable.name for variable in term]) for term in self.terms]
        if len(set(names)) == len(names):
            return tuple(names)
        return tuple(":".join(variable.text for variable in term) for term in self.terms)

    @cached_property
    def parents(self) -> dict[int, list[int]]:
        """For each interaction, the terms made of some of its variables."""
        if all(len(term) == 1 for term in self.terms):
            return {}
        code = {variable: at for at, variable in enumerate(self.variables)}
        keys = [tuple(sorted(map(code.__getitem__, term))) for term in self.terms]
        by_size: dict[int, dict[tuple[int, ...], int]] = defaultdict(dict)
        for number, key in enumerate(keys):
            by_size[len(key)][key] = number

        def within(key: tuple[int, ...], size: int) -> list[int]:
            terms = by_size[size]  # try the subsets or try the terms, whichever are fewer
            few = comb(len(key), size) < len(terms)
            tried = combinations(key, size) if few else filter(set(key).issuperset, terms)
            return [terms[other] for other in tried if other in terms]

        return {
            number: [parent for size in by_size if size < len(key) for parent in within(key, size)]
            for number, key in enumerate(keys)
            if len(key) > 1
        }


def quote(name: str) -> str:
    """A column's name as formula text that can only look that column up."""
    if re.fullmatch(r"[^\W\d]\w*", name) and not keyword.iskeyword(name):
        return name
    if name.isprintable() and re.fullmatch(r"[^`\\]+", name):
        return f"`{name}`"
    escaped = re.sub(r"[^\w ]", lambda match: _escape(ord(match[0])), name)
    return f"Q('{escaped}')"


def _escape(code: int) -> str:
    return f"\\x{code:02x}" if code < 256 else f"\\U{code:08x}"


def spell(response: str, terms: Sequence[str], intercept: bool) -> str:
    """Formula text from the text of its parts."""
    if not terms:
        return f"{response} ~ {int(intercept)}"
    return f"{response} ~ {' + '.join(terms)}{'' if intercept else ' - 1'}"
