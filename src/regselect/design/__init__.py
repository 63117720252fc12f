"""From a formula and a table, or X and y, to a Design: candidate terms, one set of rows, and their triangle.

    design = build_design("mpg ~ wt * qsec", cars, Specification(weights="carb"))
    design.triangle                                       # all that least squares needs of the rows
    for rows in design.rows(): ...                        # another pass over the rows used
    for batch in design.encoder.only([0]).batches(new):   # X of one model, for new rows
        ...

`build` is the way in. `scanning` reads the data once, `encoding` turns columns into X, `absorbing` removes fixed
effects, and `assembly` makes designs of the result.
"""

from regselect.design.build import Rivals, build_design, build_rivals
from regselect.design.design import Design, PortableDesign
from regselect.design.encoding.encoder import Batch, Encoder
from regselect.design.rows import Rows
from regselect.design.specification import Specification

__all__ = [
    "Batch",
    "Design",
    "Encoder",
    "PortableDesign",
    "Rivals",
    "Rows",
    "Specification",
    "build_design",
    "build_rivals",
]
