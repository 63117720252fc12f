"""Which spellings are one level of a factor."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

from regselect.data.cells.numerals import numeral
from regselect.data.cells.text import MISSING, fold, tidy
from regselect.data.schema import ColumnType

_CASE_MATTERS = re.compile(r"(?i:(?:([a-z])[/|]?\1)+)|[a-z][A-Z][A-Za-z]?")  # genotypes (Aa, AaBb) and units (mW)
_CODE = re.compile(r"[A-Z]{2,5}")
_IGNORED_ENDING = re.compile(r"(?<=\d)[.,]0$|(?<=[^\W\d]{2})\.$")  # as in "4.0" and "North."
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}


def sort_levels(levels: Iterable[Hashable]) -> list[Any]:
    """Levels in the order that a factor read from text has: by value if all are numbers, or else by spelling."""
    ordered = sorted(levels, key=str)
    values = {}
    for level in ordered:
        if not (found := numeral(level)):
            return ordered
        values[level] = found.either
    return sorted(ordered, key=values.__getitem__)


def merge_spellings(counts: Mapping[Hashable, int], declared: bool) -> tuple[list[str], dict[str, str]]:
    """The levels of a column of text, and for each spelling in doubt the level that it may be ("" for missing).

    Spellings that differ only in case take the commonest one. Declaring the column categorical settles every doubt
    in favour of distinct levels.
    """
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for cell, count in counts.items():
        if (text := tidy(cell)) not in MISSING:
            groups[_key(text)][text] += count
    levels, doubts = [], {}
    for key, spellings in groups.items():
        level, *others = (text for text, _ in spellings.most_common()) if len(spellings) > 1 else spellings
        levels.append(level)
        is_letters = key.isalpha() and len(key) <= (2 if len(groups) == 1 else declared)
        if others and (is_letters or _may_differ(spellings)):
            doubts.update(dict.fromkeys(others, level))
    if any(tidy(cell) == "NA" for cell in counts) and _are_codes(levels):
        doubts["NA"] = ""
    return ([*levels, *doubts], {}) if declared else (levels, doubts)


class LevelIndex:
    """Finds the level of a factor that a cell spells in another way, or gives by its code."""

    def __init__(self, type_: ColumnType, by_code: bool) -> None:
        self._type, self._by_code = type_, by_code
        self._levels = set(type_.levels)

    def find(self, cell: Hashable) -> str | None:
        """The level that the cell stands for. Failing that, None if it is missing, or else its own text."""
        text, value = tidy(cell), numeral(cell) if self._by_code else None
        coded = self._alike.get(value.value(self._type.decimal or ".") or value.either, []) if value else []
        if len(coded) == 1 and not isinstance(cell, str):
            return coded[0]
        if text in self._levels:
            return text
        if text in MISSING:
            return None
        alike = self._alike.get(_key(text), coded)
        return alike[0] if len(alike) == 1 and not _may_differ({text, tidy(alike[0])}) else text

    @cached_property
    def _alike(self) -> dict[Hashable, list[str]]:
        alike: dict[Hashable, list[str]] = defaultdict(list)
        for level in self._type.levels:
            alike[_key(level)].append(level)
            if self._by_code:
                alike[self._type.code(level)].append(level)
        return alike


def _key(cell: Hashable) -> str:
    """What the spellings of one level have in common, whatever their case, spaces or width of letters."""
    return _IGNORED_ENDING.sub("", fold(cell).translate(_NARROW))


def _may_differ(spellings: Collection[str]) -> bool:
    return len(spellings) > 1 and any(map(_CASE_MATTERS.fullmatch, spellings))


def _are_codes(levels: list[str]) -> bool:
    """Whether the levels look like US, DE, FR or like EMEA, APAC; not like YES, NO or LOW, HIGH."""
    if not all(map(_CODE.fullmatch, levels)):
        return False
    return 2 * sum(len(level) == 2 for level in levels) > len(levels) or not {"EU", "EMEA", "APAC"}.isdisjoint(levels)
