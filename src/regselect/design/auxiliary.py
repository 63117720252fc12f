"""An auxiliary regression: one column of a design on the others."""

from dataclasses import replace

from regselect.design.design import Design
from regselect.design.rows import HeldRows, Rows
from regselect.qr import Triangle


def auxiliary_design(design: Design, rows: Rows, column: int) -> Design:
    """The design that explains a column of X in these rows. Its own term stays, with columns of zeros."""
    x = rows.x.copy(order="F")
    x[:, design.layout.term_of == design.layout.term_of[column]] = 0
    rows = replace(rows, x=x, y=rows.x[:, column], offset=None, trials=None)
    return replace(
        design,
        response=design.column_names[column],
        triangle=Triangle.of(rows.x, rows.y, rows.weights),
        response_levels=None,
        has_trials=False,
        _source=HeldRows(rows),
    )
