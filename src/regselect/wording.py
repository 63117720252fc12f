"""Numbers and names in sentences."""

import math
from collections.abc import Iterable


def count(n: int, noun: str) -> str:
    """`1 term`, `2 terms`."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names between commas, cut short if there are very many."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def shown(value: float, spec: str) -> str:
    """A number, or the word for NaN."""
    return "undefined" if math.isnan(value) else format(value, spec)


def percent(share: float) -> str:
    """A share to two digits, as in `0.54%` and `16%`."""
    return f"{100 * share:.2g}%" if 1e-6 <= share < 0.995 else f"{share:.0%}" if share > 0.5 else f"{share:.1e}"


def capitalised(text: str) -> str:
    """The text with its first letter in upper case, and the rest as it is."""
    return text[:1].upper() + text[1:]


def sentences(*parts: str) -> str:
    """A paragraph of the sentences that are not empty."""
    return " ".join(filter(None, parts))


def number(value: float) -> str:
    """Four digits, or all those before the point, as in `0.07289`, `2.459` and `29,650`."""
    return f"{value:,.0f}" if 999.95 <= abs(value) < 1e10 else f"{value:#.4g}"
