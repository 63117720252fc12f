"""Which spellings are one level of a factor."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping

from regselect.data.cells.numerals import numeral
from regselect.data.cells.text import MISSING, fold, shown, tidy

_CASE_MATTERS = re.compile(r"(?i:(?:([a-z])[/|]?\1)+)|[a-z][A-Z][A-Za-z]?")  # genotypes (Aa, AaBb) and units (mW)
_CODE = re.compile(r"[A-Z]{2,5}")
_ZERO_DECIMALS = re.compile(r"(?<=\d)[.,]0$")


def sort_levels(levels: Iterable[Hashable]) -> list[Hashable]:
    """Levels in the order that a factor read from text has: by value if all are numbers, or else by spelling."""
    ordered = sorted(levels, key=str)
    values = {}
    for level in ordered:
        if not (found := numeral(level)):
            return ordered
        values[level] = found.either
    return sorted(ordered, key=values.__getitem__)


def merge_spellings(counts: Mapping[Hashable, int], declared: bool) -> tuple[dict[str, str], dict[str, str]]:
    """Return the level for each spelling that needs one, and the reason for each spelling that is in doubt.

    Spellings that differ only in case take the commonest one. Declaring the column categorical settles every doubt
    in favour of distinct levels.
    """
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for cell, count in counts.items():
        if (text := tidy(cell)) not in MISSING:
            groups[_key(text)][text] += count
    merged, doubts = {}, {}
    for key, spellings in groups.items():
        if len(spellings) == 1:
            continue
        level, *others = (text for text, _ in spellings.most_common())
        in_doubt = _may_differ(spellings) or (len(groups) == 1 and key.isalpha() and len(key) <= 2)
        if declared and (in_doubt or (len(key) == 1 and key.isalpha())):
            continue
        if in_doubt:
            reason = (
                f"which may or may not be the same level as {shown(level)}. "
                "Name the column in --categorical to keep the spellings apart, or make them agree"
            )
            doubts.update(dict.fromkeys(others, reason))
        else:
            merged.update(dict.fromkeys(others, level))
    if any(tidy(cell) == "NA" for cell in counts) and _are_codes([next(iter(group)) for group in groups.values()]):
        if declared:
            merged["NA"] = "NA"
        else:
            doubts["NA"] = (
                "which among such codes may be a level, like Namibia or North America. "
                "Pass --na NA if it is a missing value, or name the column in --categorical if it is a level"
            )
    return merged, doubts


def match_levels(cells: Iterable[Hashable], known: Collection[Hashable]) -> dict[Hashable, Hashable]:
    """The known level that each cell spells, for the cells that spell exactly one."""
    exact = {str(level): level for level in known}
    alike = defaultdict(list)
    for level in known:
        alike[_loose_key(level)].append(level)
    matched = {}
    for cell in cells:
        text, options = tidy(cell), alike.get(_loose_key(cell), [])
        if str(cell) in exact or text in exact:
            matched[cell] = exact.get(str(cell), exact.get(text))
        elif len(options) == 1 and text not in MISSING and not _may_differ({text, tidy(options[0])}):
            matched[cell] = options[0]
    return matched


def _key(cell: Hashable) -> str:
    return _ZERO_DECIMALS.sub("", fold(cell))


def _loose_key(cell: Hashable) -> Hashable:
    """As `_key`, but numbers go by value: other programs drop the zero of 01234."""
    found = numeral(str(cell))
    return _key(cell) if found is None else found.either


def _may_differ(spellings: Collection[str]) -> bool:
    return len(spellings) > 1 and any(map(_CASE_MATTERS.fullmatch, spellings))


def _are_codes(levels: list[str]) -> bool:
    """Whether the levels look like US, DE, FR or like EMEA, APAC; not like YES, NO or LOW, HIGH."""
    if not all(map(_CODE.fullmatch, levels)):
        return False
    return 2 * sum(len(level) == 2 for level in levels) > len(levels) or not {"EU", "EMEA", "APAC"}.isdisjoint(levels)
