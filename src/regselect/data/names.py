"""Which columns of a source are offered, and under what names."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

from regselect.data.cells.text import fold, listed
from regselect.data.sources.base import Source
from regselect.errors import RegselectError, unknown

Levels = Sequence[Hashable]

_ROW_LABELS = re.compile(r"Unnamed: 0(?:\.\d+)?|\.\.\.1|[Rr]ow\.?names|__index_level_\d+__|__null_dask_index__")


class Names:
    """A source's columns but for row labels, nameless ones and those that the user drops."""

    def __init__(self, source: Source, drop: Iterable[str]) -> None:
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(source.names):
            if name:
                self._positions[name].append(position)
        self._dropped: set[str] = set()
        self._dropped = {self.resolve(name) for name in drop}
        for name, positions in self._positions.items():
            if len(positions) > 1 and name not in self._dropped:
                raise RegselectError(
                    f"The header repeats the name {name!r}, in columns {positions[0] + 1} and {positions[1] + 1}. "
                    "Rename one, or leave both out with --drop."
                )
        labels = _row_labels(source)
        self.usable = tuple(name for name in self._positions if name not in self._dropped and name not in labels)
        self.notes = [f"Left out {name!r}: it holds row names or numbers." for name in labels]
        nameless = [str(at + 1) for at, name in enumerate(source.names) if not name and at not in source.empty_columns]
        if nameless:
            kind = ", like the row names that R and pandas write" * (nameless == ["1"])
            self.notes.append(
                f"Left out column{'s' * (len(nameless) > 1)} {listed(nameless)} for having no name{kind}."
            )

    def resolve(self, name: str) -> str:
        name = str(name)
        matches = (
            [name] if name in self._positions else [known for known in self._positions if fold(known) == fold(name)]
        )
        if len(matches) > 1:
            raise RegselectError(f"Column {name!r} could be {matches[0]!r} or {matches[1]!r}. Spell it exactly.")
        if not matches:
            raise unknown("column", name, [known for known in self._positions if known not in self._dropped])
        if matches[0] in self._dropped:
            raise RegselectError(f"Column {matches[0]!r} is both dropped and in use. Take it out of --drop.")
        return matches[0]

    def factors(self, categorical: Sequence[str] | Mapping[str, Levels]) -> dict[str, Levels | None]:
        """The declared factors, with their levels if known. Earlier data may have had factors that this lacks."""
        if not isinstance(categorical, Mapping):
            return dict.fromkeys(map(self.resolve, categorical))
        present = set(map(fold, self._positions)) if categorical else set()
        return {self.resolve(name): levels for name, levels in categorical.items() if fold(name) in present}

    def position(self, name: str) -> int:
        return self._positions[name][0]


def _row_labels(source: Source) -> list[str]:
    labels = [source.names[position] for position in source.row_labels] + list(
        filter(_ROW_LABELS.fullmatch, source.names)
    )
    if source.in_file and list(source.names[:1]) == ["index"]:  # as reset_index and to_stata write; or a price index
        first = next(source.read([0])).cells[0]
        if first.dtype.kind in "fiu" and first.min() in (0, 1) and first.is_unique and (first % 1 == 0).all():
            labels.append("index")
    return list(dict.fromkeys(labels))
