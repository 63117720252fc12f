"""What was made of the columns, for the reader of a result."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from regselect.data.cells.column import Column
from regselect.data.cells.text import listed, shown


def column_notes(columns: Iterable[Column]) -> list[str]:
    """One sentence for each kind of liberty taken, naming its columns."""
    names = defaultdict(list)
    for column in columns:
        for sentence in _sentences(column):
            names[sentence].append(column.name)
    return [sentence.replace("{}", listed(map(repr, concerned)), 1) for sentence, concerned in names.items()]


def _sentences(column: Column) -> Iterator[str]:
    if column.reading is None:
        return
    if column.typed and column.units and any(isinstance(cell, str) for cell in column.counts):
        yield "Read {} as numbers, not text."
    for unit in filter(None, column.units):
        yield f"Read {{}} without the sign {unit}, so that 12{unit} is 12."
    if column.zero_led:
        yield "Read {} as numbers despite leading zeros. Use --categorical for codes."
    if merged := [(text, level) for text, level in column.reading.levels.items() if text != level]:
        yield f"Merged spellings of one level in {{}}, such as {shown(merged[0][0])} with {shown(merged[0][1])}."
