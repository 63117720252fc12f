"""Which columns of a source are offered, and under what names."""

import re
from collections import defaultdict
from collections.abc import Iterable

from regselect.data.cells.text import fold, listed
from regselect.data.sources.base import Source
from regselect.errors import RegselectError, option, unknown

_ROW_LABELS = re.compile(r"Unnamed: 0(?:\.\d+)?|\.\.\.1|[Rr]ow\.?names|__index_level_\d+__|__null_dask_index__")


class Names:
    """A source's columns but for row labels, nameless and unusable ones, and those that the user drops."""

    def __init__(self, source: Source, drop: Iterable[str]) -> None:
        self._source = source
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(source.names):
            if name:
                self._positions[name].append(position)
        self._dropped: set[str] = set()
        self._dropped = {self._match(name) for name in drop}
        reasons = dict.fromkeys(_row_labels(source), "row names or numbers")
        reasons |= {source.names[position]: held for position, held in source.unusable.items()}
        self.usable = tuple(name for name in self._positions if name not in self._dropped and name not in reasons)
        self.notes = [f"Left out {name!r}: it holds {held}." for name, held in reasons.items()]
        nameless = [str(at + 1) for at, name in enumerate(source.names) if not name and at not in source.empty_columns]
        if nameless == ["1"]:
            self.notes.append("Left out column 1 for having no name, like the row names that R and pandas write.")
        elif nameless:
            self.notes.append(f"Left out column{'s' if nameless[1:] else ''} {listed(nameless)} for having no name.")

    def resolve(self, name: str) -> str:
        if (name := self._match(str(name))) in self._dropped:
            raise RegselectError(f"Column {name!r} is both dropped and in use. Take it out of {option('drop')}.")
        return name

    def position(self, name: str) -> int:
        """Where a column is that is to be read."""
        first, *others = self._positions[name := self.resolve(name)]
        if others:
            raise RegselectError(
                f"The header repeats the name {name!r}, in columns {first + 1} and {others[0] + 1}. "
                f"Rename one, or leave both out with {option('drop', name)}.{self._source.layout_advice()}"
            )
        if held := self._source.unusable.get(first):
            raise RegselectError(f"Column {name!r} holds {held}. Compute a column of numbers from it, or leave it out.")
        return first

    def _match(self, name: str) -> str:
        matches = [name] if name in self._positions else [x for x in self._positions if fold(x) == fold(name)]
        if len(matches) > 1:
            raise RegselectError(f"Column {name!r} could be {matches[0]!r} or {matches[1]!r}. Spell it exactly.")
        if not matches:
            error = unknown("column", name, [known for known in self._positions if known not in self._dropped])
            raise RegselectError(f"{error}{self._source.layout_advice(name)}")
        return matches[0]


def _row_labels(source: Source) -> list[str]:
    labels = [name for at, name in enumerate(source.names) if at in source.row_labels or _ROW_LABELS.fullmatch(name)]
    if source.in_file and list(source.names[:1]) == ["index"]:  # as reset_index and to_stata write; or a price index
        first = next(source.read([0])).cells[0]
        if first.dtype.kind in "fiu" and first.min() in (0, 1) and first.is_unique and (first % 1 == 0).all():
            labels.append("index")
    return labels
