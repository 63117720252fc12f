"""What the reader of a result should know about its rows and columns."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from regselect.data import listed
from regselect.design.digest import Digest
from regselect.errors import RegselectError
from regselect.qr import Triangle
from regselect.qr.aliasing import Relation, relations

_SPELT_OUT = 6  # columns in an equation


def _gaps(whole: Digest) -> str:
    return listed(f"{name!r} ({count:,})" for name, count in whole.missing.most_common())


def row_notes(whole: Digest) -> list[str]:
    """Which rows went, and to which columns."""
    notes = []
    if incomplete := whole.n_rows - whole.n_weightless - whole.reduction.n_obs:
        notes.append(f"Dropped {incomplete:,} of {whole.n_rows:,} rows for missing values in {_gaps(whole)}.")
    if whole.n_weightless:
        notes.append(f"Dropped {whole.n_weightless:,} of {whole.n_rows:,} rows for having zero weight.")
    return notes


def no_rows(whole: Digest) -> RegselectError:
    if whole.n_weightless == whole.n_rows:
        return RegselectError("No row has a positive weight." if whole.n_rows else "The data has no rows.")
    return RegselectError(
        f"There are no complete rows: each of the {whole.n_rows:,} has missing values, in {_gaps(whole)}. "
        "Leave out the emptiest columns."
    )


def left_out_notes(left_out: Mapping[str, str]) -> list[str]:
    by_reason = defaultdict(list)
    for name, reason in left_out.items():
        by_reason[reason].append(repr(name))
    return [
        f"Left out {listed(names)}: {'each' if names[1:] else 'it'} holds {reason}."
        for reason, names in by_reason.items()
    ]


def alias_notes(
    triangle: Triangle,
    intercept: bool,
    term_of: np.ndarray,
    terms: Sequence[str],
    column_names: Sequence[str],
    expected: Collection[int] = (),
) -> tuple[str, ...]:
    """Name each exact relation among the columns, but for the `expected` ones, which the coding itself makes."""
    by_term = defaultdict(list)
    for relation in relations(triangle, intercept, expected):
        by_term[term_of[relation.column]].append(relation)
    if not by_term:
        return ()
    widths = np.bincount(term_of)
    sentences = []
    for term, found in by_term.items():
        if widths[term] == 1 and len(found[0].others) <= _SPELT_OUT:
            sentences.append(_equation(found[0], column_names))
            continue
        others = sorted({term_of[other] for relation in found for other in relation.others} - {term})
        share = "" if len(found) == widths[term] else f"{len(found)} of the {widths[term]} columns of "
        verb = "adds" if len(found) in (1, widths[term]) else "add"
        sentences.append(f"{share}{terms[term]} {verb} nothing to {listed(terms[t] for t in others) or 'the rest'}")
    return (f"Aliased: {listed(sentences, '; ')}. A model is charged only for its rank.",)


def _equation(relation: Relation, names: Sequence[str]) -> str:
    """As in `total = 2·a - b + 32`."""
    parts = [f"{weight:+.6g}·{names[other]}" for other, weight in zip(relation.others, relation.weights, strict=True)]
    parts = [part[0] + part[3:] if part[1:3] == "1·" else part for part in parts]
    parts += [f"{relation.constant:+.6g}"] * bool(relation.constant)
    right = " ".join(f"{part[0]} {part[1:]}" if at else part.removeprefix("+") for at, part in enumerate(parts))
    return f"{names[relation.column]} = {right or 0}"
