"""Numbers and names in sentences."""

import math
from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    """`1 term`, `2 terms`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names between commas, cut short if there are very many."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def shown(value: float, spec: str) -> str:
    """A number, or the word for NaN."""
    return "undefined" if math.isnan(value) else format(value, spec)
