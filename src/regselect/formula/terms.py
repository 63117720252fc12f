"""A formula with its operators expanded: a response, and terms that are products of variables."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from math import comb
from typing import Any, Self

from regselect.formula.expressions import Variable, columns_in, current_columns
from regselect.formula.functions.lags import Panel
from regselect.formula.spelling import quote
from regselect.formula.syntax import Call, Column

Term = tuple[Variable, ...]


@dataclass(frozen=True, eq=False)
class Formula:
    response: Variable
    terms: tuple[Term, ...]
    intercept: bool
    implied: frozenset[str] = frozenset()  # the columns that only `.` brought in
    offsets: tuple[Variable, ...] = ()
    failures: Variable | None = None  # the second column of cbind(successes, failures)
    absorbed: tuple[Term, ...] = ()
    previous_lag: Mapping[Variable, Variable] = field(default_factory=dict)  # within each lag(x, 0:4)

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

    def with_trials(self, column: str) -> Self:
        """The formula whose response counts successes out of the trials in a column."""
        text = f"I({quote(column)} - {self.response.text})"
        failures = Call("I", (Call("-", (Column(column), self.response.tree)),))
        return replace(self, failures=Variable.of(failures, text, text))

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """Those of the terms."""
        return tuple(dict.fromkeys(variable for term in self.terms for variable in term))

    @cached_property
    def inputs(self) -> tuple[Variable, ...]:
        """The variables that a prediction needs."""
        return tuple(dict.fromkeys([*self.variables, *self.offsets, *(v for term in self.absorbed for v in term)]))

    @property
    def panel(self) -> Panel:
        """The columns that the lags among the inputs go by."""
        return next((variable.panel for variable in self.inputs if variable.across_rows), Panel())

    @cached_property
    def current_columns(self) -> frozenset[str]:
        """The columns that a prediction needs outside any lag."""
        return frozenset().union(*(current_columns(variable.tree) for variable in self.inputs))

    @cached_property
    def lagged_columns(self) -> frozenset[str]:
        """The columns of which a prediction needs only earlier values. New rows may lack them."""
        lagged = frozenset(name for v in self.inputs if v.across_rows for name in columns_in(v.tree))
        return lagged.difference(self.panel, self.current_columns) if lagged else lagged

    @property
    def fed_back(self) -> str | None:
        """The response's first column, if its lags are among the inputs."""
        return name if (name := self.response.columns[0]) in self.lagged_columns else None

    @cached_property
    def names(self) -> tuple[str, ...]:
        """A name for each term. A column called `a:b` is quoted only if the interaction is there too."""
        names = [":".join([variable.name for variable in term]) for term in self.terms]
        return tuple(names if len(set(names)) == len(names) else map(_text, self.terms))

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

    @property
    def needs(self) -> dict[int, set[int]]:
        """An interaction needs its parents, a power its base and a lag the one before, where the formula has them."""
        needs = {term: set(parents) for term, parents in self.parents.items()}
        bases = {v: frozenset([base]) for v in self.variables if not v.is_column and (base := v.base)}
        if not bases and not self.previous_lag:
            return needs
        numbers = {frozenset(term): number for number, term in enumerate(self.terms)}
        for term, number in numbers.items():
            wanted = [bases[variable] for variable in term if variable in bases]
            for variable in term:
                earlier = self.previous_lag.get(variable)
                while earlier and term - {variable} | {earlier} not in numbers:
                    earlier = self.previous_lag.get(earlier)
                if earlier:
                    wanted.append(term - {variable} | {earlier})
            needs.setdefault(number, set()).update(numbers[other] for other in wanted if other in numbers)
        return needs

    def spell(self, terms: Sequence[str]) -> str:
        """Formula text with these terms, and with all that every model of this formula has."""
        response = f"cbind({self.response.text}, {self.failures.text})" if self.failures else self.response.text
        right = " + ".join([*terms, *(f"offset({offset.text})" for offset in self.offsets)])
        text = f"{response} ~ {right or int(self.intercept)}{' - 1' if right and not self.intercept else ''}"
        return f"{text} | {' + '.join(map(_text, self.absorbed))}" if self.absorbed else text

    def to_json(self) -> dict[str, Any]:
        return {
            "response": self.response.to_json(),
            "failures": self.failures.to_json() if self.failures else None,
            "intercept": self.intercept,
            "terms": [[variable.to_json() for variable in term] for term in self.terms],
            "offsets": [offset.to_json() for offset in self.offsets],
            "absorbed": [[variable.to_json() for variable in term] for term in self.absorbed],
        }

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        lists = [saved["terms"], saved["offsets"], saved["absorbed"], *saved["terms"], *saved["absorbed"]]
        if not (
            isinstance(saved["intercept"], bool) and all(isinstance(item, list) for item in lists) and all(lists[3:])
        ):
            raise TypeError("Terms must be lists of variables, and the intercept true or false.")
        read = Variable.from_json
        return cls(
            read(saved["response"]),
            tuple(tuple(map(read, term)) for term in saved["terms"]),
            saved["intercept"],
            offsets=tuple(map(read, saved["offsets"])),
            failures=None if saved["failures"] is None else read(saved["failures"]),
            absorbed=tuple(tuple(map(read, term)) for term in saved["absorbed"]),
        )


def _text(term: Term) -> str:
    return ":".join(variable.text for variable in term)
