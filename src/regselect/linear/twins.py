"""Terms that are one column in different units, such as a weight in pounds and in kilograms.

Twins fit alike, so the search takes only the first of each family, and the others are put in its place at the end.
"""

from typing import TYPE_CHECKING

import numpy as np

from regselect.limits import ALIAS_TOLERANCE

if TYPE_CHECKING:
    from regselect.linear.problem import LinearProblem


def find_twins(problem: "LinearProblem") -> dict[int, list[int]]:
    """The later twins of each term that has some, among those that neither require a term nor are required."""
    terms = problem.terms
    if problem.max_rank == len(terms.of_column):
        return {}
    simple = ~terms.joint & (terms.needs.sum(axis=1) == 1 if len(terms.needs) else True)
    vectors = problem.columns.vectors[:-1]
    lengths = np.linalg.norm(vectors, axis=1)
    columns = np.flatnonzero(simple[terms.of_column] & (lengths > ALIAS_TOLERANCE))
    directions = vectors[columns] / lengths[columns, None]
    projections = directions @ np.cos(np.arange(vectors.shape[1]) ** 2)  # proportional columns project alike
    directions *= np.sign(projections)[:, None]
    order = np.argsort(abs(projections))
    differs = np.linalg.norm(np.diff(directions[order], axis=0), axis=1) > ALIAS_TOLERANCE / 1000
    families = (
        sorted(family.tolist()) for family in np.split(terms.of_column[columns[order]], np.flatnonzero(differs) + 1)
    )
    return {family[0]: family[1:] for family in families if len(family) > 1}
