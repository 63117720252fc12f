"""The levels of the absorbed factors, by which new rows find their effects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from regselect.design.encoding.values import Values
from regselect.errors import RegselectError
from regselect.formula import Term, Variable, label


@dataclass(frozen=True, eq=False)
class AbsorbedLevels:
    """A factor is a term: the levels of `state:year` are the pairs that occur."""

    terms: tuple[Term, ...] = ()
    levels: tuple[pd.Index, ...] = ()  # of each factor, in the order of their codes
    sets: tuple[tuple[int, int, np.ndarray, np.ndarray], ...] = ()  # two factors, and their levels' connected sets

    @classmethod
    def of(cls, terms: tuple[Term, ...], values: Values) -> tuple[Self, tuple[np.ndarray, ...]]:
        """The levels that the used rows have, and the rows' codes."""
        coded = [_factorised([_cells(variable, values) for variable in term]) for term in terms]
        return cls(terms, tuple(levels for _, levels in coded)), tuple(codes for codes, _ in coded)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(":".join(variable.name for variable in term) for term in self.terms)

    def codes(self, values: Values) -> list[np.ndarray]:
        """The codes of a chunk of new rows, with -1 in a row that is not used."""
        found = []
        for term, name, known in zip(self.terms, self.names, self.levels, strict=True):
            own, levels = _factorised([_cells(variable, values) for variable in term])
            codes = np.full(len(values.chunk), -1)
            codes[values.used] = known.get_indexer(_typed_like(levels, known))[own]
            if (unseen := codes[values.used] < 0).any():
                level = ":".join(map(label, np.atleast_1d(np.array(levels[own[unseen.argmax()]], dtype=object))))
                raise RegselectError(
                    f"{name!r} has the level {level!r}, which the fitting data lacks, so its effect is not known. "
                    "Remove those rows."
                )
            found.append(codes)
        for a, b, of_a, of_b in self.sets:
            values.refuse(
                of_a[found[a]] != of_b[found[b]],
                f"No chain of rows in the fitting data connects the levels of {self.names[a]!r} and {self.names[b]!r} "
                "in {}, so the sum of their effects is not known. Remove that row.",
            )
        return found

    def to_json(self) -> dict[str, Any]:
        return {
            "levels": [[own.get_level_values(at).tolist() for at in range(own.nlevels)] for own in self.levels],
            "connected_sets": [[a, b, of_a.tolist(), of_b.tolist()] for a, b, of_a, of_b in self.sets],
        }

    @classmethod
    def from_json(cls, terms: tuple[Term, ...], saved: Any) -> Self:
        levels = []
        for term, parts in zip(terms, saved["levels"], strict=True):
            if len(parts) != len(term) or not all({*map(type, part)} in ({str}, {float}, {int}) for part in parts):
                raise ValueError("the levels of an absorbed factor are not all text or all numbers")
            levels.append(pd.Index(list(parts[0])) if len(parts) == 1 else pd.MultiIndex.from_arrays(parts))
            if not levels[-1].is_unique:
                raise ValueError("an absorbed factor has a level twice")
        sets = tuple((a, b, np.array(of_a), np.array(of_b)) for a, b, of_a, of_b in saved["connected_sets"])
        for a, b, of_a, of_b in sets:
            if any(own.shape != levels[at].shape or own.dtype.kind != "i" for at, own in ((a, of_a), (b, of_b))):
                raise ValueError("the connected sets do not match the absorbed levels")
        return cls(terms, tuple(levels), sets)


def _cells(variable: Variable, values: Values) -> Any:
    is_factor = variable in values.factors
    return (values.factors[variable] if is_factor else values.column(variable, "absorbed factor"))[values.used]


def _factorised(columns: Sequence[Any]) -> tuple[np.ndarray, pd.Index]:
    """Each row's code, and the combinations of values that occur, in order."""
    parts = [pd.factorize(column, sort=True) for column in columns]
    levels = [pd.Index(np.asarray(distinct)) for _, distinct in parts]
    codes = parts[0][0]
    if len(parts) == 1:
        return codes, levels[0]
    for own, distinct in parts[1:]:
        codes = pd.factorize(codes * len(distinct) + own, sort=True)[0]
    examples = np.empty(codes.max(initial=-1) + 1, dtype=np.intp)
    examples[codes] = np.arange(len(codes))
    return codes, pd.MultiIndex(levels, [own[examples] for own, _ in parts])


def _typed_like(levels: pd.Index, known: pd.Index) -> pd.Index:
    """Labels such as 41007 and 4108S are text, but a batch that has only the first kind reads as numbers."""
    parts = []
    for at in range(known.nlevels):
        part, numeric = levels.get_level_values(at), known.get_level_values(at).dtype.kind in "fiu"
        if numeric != (part.dtype.kind in "fiu"):
            part = pd.to_numeric(part, errors="coerce") if numeric else part.map(label)
        parts.append(part)
    return parts[0] if len(parts) == 1 else pd.MultiIndex.from_arrays(parts)
