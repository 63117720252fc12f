"""What the reader of a result should know about its rows and columns."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from regselect.data import listed
from regselect.design.absorbing.absorbed import Absorbed
from regselect.design.scanning.passes import Scan
from regselect.design.scanning.summary import Summary
from regselect.errors import RegselectError, option
from regselect.layout import Layout
from regselect.qr import Triangle
from regselect.qr.aliasing import Relation, relations

_SPELT_OUT = 6  # columns in an equation


def scan_notes(of_table: Sequence[str], roles: Mapping[str, str], scan: Scan) -> tuple[str, ...]:
    """Which columns and rows were left out, and why. `roles` has the columns that `.` skipped."""
    summary, notes = scan.summary, list(of_table)
    by_reason = defaultdict(list)
    if summary.profiles:
        regressors = {variable.name for formula in scan.plan.formulas for variable in formula.variables}
        for name, reason in {**scan.left_out, **roles}.items():
            if name not in regressors:
                by_reason[reason].append(repr(name))
    for reason, names in by_reason.items():
        notes.append(f"Left out {listed(names)}: {'each' if names[1:] else 'it'} holds {reason}.")
    for name in summary.identifiers:
        notes.append(
            f"{name!r} looks like an identifier, but is a candidate like any other number. "
            f"If it only labels the rows, leave it out with {option('drop', name)}."
        )
    if incomplete := summary.n_rows - summary.dropped.total() - summary.n_used:
        notes.append(f"Dropped {incomplete:,} of {summary.n_rows:,} rows for missing values in {_gaps(summary)}.")
    for reason, count in summary.dropped.items():
        notes.append(f"Dropped {count:,} of {summary.n_rows:,} rows for having {reason}.")
    return tuple(notes)


def _gaps(summary: Summary) -> str:
    return listed(f"{name!r} ({count:,})" for name, count in summary.missing.most_common())


def no_rows(summary: Summary) -> RegselectError:
    if not summary.n_rows:
        return RegselectError("The data has no rows.")
    if not summary.missing:
        return RegselectError(f"No row has {'any trials' if summary.dropped['no trials'] else 'a positive weight'}.")
    return RegselectError(
        f"There are no complete rows: each of the {summary.n_rows:,} has missing values, in {_gaps(summary)}. "
        "Leave out the emptiest columns."
    )


def constant_response(name: str, scan: Scan) -> RegselectError:
    summary = scan.summary
    subject = f"The response {name!r} less the offset" if scan.plan.first.offsets else f"The response {name!r}"
    culprits = [column for column, _ in summary.missing.most_common() if column != name]
    if not culprits:
        return RegselectError(
            f"{subject} is constant in the rows used, so there is nothing to explain. Choose another."
        )
    worst = [column for column in culprits if summary.missing[column] == summary.missing[culprits[0]]]
    by_option = f" with {option('drop', worst)}" if set(worst) <= set(scan.plan.implied) else ""
    return RegselectError(
        f"{subject} is constant in the {summary.n_used:,} of {summary.n_rows:,} rows that are left once those with "
        f"missing values in {_gaps(summary)} are dropped. Leave out {listed(map(repr, worst))}{by_option}."
    )


def absorbed_notes(absorbed: Absorbed, layout: Layout, terms: Sequence[str]) -> tuple[str, ...]:
    notes = []
    if constant := [terms[term] for term in absorbed.explained_terms(layout.term_of)]:
        notes.append(f"The effects of {listed(absorbed.names)} leave nothing of {listed(constant)} to estimate.")
    if absorbed.n_singletons:
        notes.append(
            f"Rows that are alone in an absorbed level: {absorbed.n_singletons:,}. "
            "They count in n and their levels in k, but they say nothing about the coefficients."
        )
    if not absorbed.rank_is_exact:
        notes.append(
            f"The absorbed effects count as {absorbed.rank:,} coefficients. With three or more factors of so many "
            "levels that is an upper bound, so standard errors may be slightly too large."
        )
    return tuple(notes)


def alias_notes(
    triangle: Triangle,
    layout: Layout,
    terms: Sequence[str],
    column_names: Sequence[str],
    expected: Collection[int] = (),
) -> tuple[str, ...]:
    """Name each exact relation among the columns, but for the `expected` ones, which the coding itself makes."""
    term_of, by_term = layout.term_of, defaultdict(list)
    for relation in relations(triangle, layout.intercept, expected):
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
    if relation.constant:
        parts.append(f"{relation.constant:+.6g}")
    right = " ".join(f"{part[0]} {part[1:]}" if at else part.removeprefix("+") for at, part in enumerate(parts))
    return f"{names[relation.column]} = {right or 0}"
