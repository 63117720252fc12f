"""A table and a specification, with every name resolved."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from regselect.data import Chunk, Reinterpreted, open_table
from regselect.design.encoding.chunks import ChunkReader
from regselect.design.encoding.values import Values
from regselect.design.inputs import as_vector, fresh_name, name_of
from regselect.design.scanning.plan import Plan
from regselect.design.specification import Specification
from regselect.errors import RegselectError, option
from regselect.formula import (
    Formula,
    Term,
    Variable,
    check_row_order,
    parse_absorbed,
    parse_formula,
    parse_terms,
    require_time_order,
)

_WIDE = 50  # levels of a kept factor, past which absorbing it is quicker than coding it
_WIDE_IN_CHUNKS = 500  # the same for data in several chunks, which absorbing has to gather in memory
_FACTOR_OF_COLUMN = re.compile(r"(?:C|factor|as\.factor)\(\s*(?:`[^`]*`|[\w.]+)\s*(?:,.*)?\)")


class Request:
    """Arrays that go with the rows, such as weights, get names too, as if they were columns of the table."""

    def __init__(self, data: Any, spec: Specification) -> None:
        self.data, self.spec = data, spec
        self.table = open_table(data, spec.read, threads=spec.threads)
        self.arrays: dict[str, np.ndarray] = {}
        self.roles: dict[str, str] = {}  # what each column that `.` skips holds
        self.weights = self._column(spec.weights, "weights", "the weights")
        self.offset = self._column(spec.offset, "offset", "the offset")
        self.trials = self._column(spec.trials, "trials", "the trials")
        self.clusters = tuple(filter(None, [self._column(c, "cluster", "the clusters", False) for c in spec.cluster]))
        self.unit = self._column(spec.unit, "unit", "the units", numeric=False)
        self.time = self._column(spec.time, "time", "the times", numeric=False)
        self.absorbed = parse_absorbed(spec.absorb, self.table) if spec.absorb else ()
        self.roles |= {name: "an absorbed factor" for term in self.absorbed for v in term for name in v.columns}

    def _column(self, given: Any, name: str, role: str, numeric: bool = True) -> str | None:
        if given is None:
            return None
        if not isinstance(given, str):
            return self.attach(given, name, numeric)
        self.roles[column := self.table.resolve(given)] = role
        return column

    def attach(self, values: Any, name: str, numeric: bool = True, factor: bool = False) -> str:
        """Add an array with a value for each row, and return the name that it goes by."""
        fresh = fresh_name(name, {*self.table.columns, *self.arrays})
        self.arrays[fresh] = as_vector(values, name, self.data, numeric=numeric, factor=factor)
        return fresh

    def parse(self, text: str) -> Formula:
        formula = parse_formula(text, self.table, self._candidates(), unit=self.unit, time=self.time)
        check_row_order(formula, self.table)
        return self._completed(formula)

    def all_columns(self, y: Any = None) -> Formula:
        """`response ~ .`, where the response is an array or else the column that the specification names."""
        response = self.table.resolve(str(self.spec.response)) if y is None else self.attach(y, name_of(y), factor=True)
        return self._completed(Formula.of_columns(response, self._candidates(response), True))

    def _candidates(self, response: str | None = None) -> list[str]:
        return [name for name in self.table.columns if name != response and name not in self.roles]

    def _completed(self, formula: Formula) -> Formula:
        """The formula with what the specification adds to it."""
        if self.spec.ordered and self.time is None:
            require_time_order("Newey-West errors", self.table, self.unit)
        absorbed = tuple(dict.fromkeys(formula.absorbed + self.absorbed))
        named = {v.name for text in self.spec.named_terms for term in self._terms(text) for v in term}
        formula = replace(
            formula,
            intercept=bool(absorbed or (formula.intercept and self.spec.intercept)),  # effects span the constant
            implied=formula.implied - named,
            offsets=formula.offsets if self.offset is None else (*formula.offsets, Variable.column(self.offset)),
            absorbed=absorbed,
        )
        if self.spec.absorb_kept and (wide := self._wide_kept_factors(formula)):
            formula = replace(formula, intercept=True, absorbed=(*formula.absorbed, *wide))
        if self.trials is None:
            return formula
        if formula.failures is not None:
            raise RegselectError(f"cbind() gives the trials already. Leave out {option('trials')}.")
        return formula.with_trials(self.trials)

    def _wide_kept_factors(self, formula: Formula) -> list[Term]:
        """The kept factors that have many levels and no term built on them. The first chunk decides."""
        if not self.spec.keep:
            return []
        uses = Counter(variable for term in formula.terms for variable in term)
        kept = {n for text in self.spec.keep for n in self.find(text, formula.terms, formula.variables)}
        terms = [formula.terms[number] for number in sorted(kept)]
        variables = [term[0] for term in terms if len(term) == uses[term[0]] == 1 and term not in formula.absorbed]
        names = list(dict.fromkeys(name for variable in variables for name in variable.columns))
        chunks: list[Chunk] = []
        while names and not chunks:
            with suppress(Reinterpreted):
                chunks = list(islice(ChunkReader(self.table, names), 2))
        if not chunks or len(chunks[0]) <= _WIDE:
            return []
        most = _WIDE_IN_CHUNKS if chunks[1:] else _WIDE
        factors = Values(chunks[0], [v for v in variables if v.row_wise], {}, fitting=True).factors
        return [(variable,) for variable, factor in factors.items() if len(pd.unique(factor.codes)) > most]

    def plan(self, formulas: Sequence[Formula]) -> Plan:
        return Plan(tuple(formulas), self.weights, self.clusters, self.unit, self.time)

    def positional(self, formula: Formula) -> tuple[str, ...]:
        """What the columns of a bare array of new rows are: those of the data, less the response."""
        names = map(str, self.data.columns.tolist()) if isinstance(self.data, pd.DataFrame) else self.table.columns
        return tuple(name for name in names if name not in formula.response.columns)

    def find(self, text: str, terms: Sequence[Term], factors: Collection[Variable]) -> list[int]:
        """The terms that some text means, however it spells them: b:a for a:b, or `cyl` for the factor C(cyl)."""
        exact = {frozenset(term): number for number, term in enumerate(terms)}
        loose = {
            frozenset(_column_of(v) if v in factors else v for v in term): number for number, term in enumerate(terms)
        }
        columns_of_factors = set(map(_column_of, factors))
        found = []
        for term in self._terms(text):
            plain = frozenset(_column_of(v) if _column_of(v) in columns_of_factors else v for v in term)
            if (number := exact.get(term, loose.get(plain))) is None:
                return []
            found.append(number)
        return found

    def _terms(self, text: str) -> list[frozenset[Variable]]:
        """The terms in some text, or none if it means nothing."""
        with suppress(RegselectError):
            return parse_terms(text, self.table, unit=self.unit, time=self.time)
        return []


def _column_of(variable: Variable) -> Variable:
    """The column of C(column), or else the variable itself."""
    is_factor = len(variable.columns) == 1 and _FACTOR_OF_COLUMN.fullmatch(variable.text)
    return Variable.column(variable.columns[0]) if is_factor else variable
