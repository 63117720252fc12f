"""Terms that can take each other's place, so that the search tries one choice and the others are listed at the end.

Twins are one column in different units, such as a weight in pounds and in kilograms. A circuit is a larger set with one
linear relation, such as all the indicators of a factor. Whichever one of it is left out, the rest fit alike.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import solve_triangular

from regselect.limits import ALIAS_TOLERANCE
from regselect.qr.aliasing import echelon
from regselect.search.problem import Terms

if TYPE_CHECKING:
    from regselect.linear.problem import LinearProblem


def find_twins(problem: "LinearProblem") -> dict[int, list[int]]:
    """The later twins of each term that has some, among those that stand alone."""
    terms = problem.terms
    if problem.max_rank == len(terms.of_column):
        return {}
    vectors = problem.columns.vectors[:-1]
    lengths = np.linalg.norm(vectors, axis=1)
    columns = np.flatnonzero(_stands_alone(terms)[terms.of_column] & (lengths > ALIAS_TOLERANCE))
    directions = vectors[columns] / lengths[columns, None]
    projections = directions @ np.cos(np.arange(vectors.shape[1]) ** 2)  # proportional columns project alike
    directions *= np.sign(projections)[:, None]
    order = np.argsort(abs(projections))
    differs = np.linalg.norm(np.diff(directions[order], axis=0), axis=1) > ALIAS_TOLERANCE / 1000
    families = (
        sorted(family.tolist()) for family in np.split(terms.of_column[columns[order]], np.flatnonzero(differs) + 1)
    )
    return {family[0]: family[1:] for family in families if len(family) > 1}


def find_circuits(problem: "LinearProblem") -> list[list[int]]:
    """Circuits that share no term, among the terms that stand alone and have no twin."""
    terms = problem.terms
    if problem.max_rank == len(terms.of_column):
        return []
    usable = _stands_alone(terms)
    usable[[term for first, later in problem.twins.items() for term in (first, *later)]] = False
    columns = np.flatnonzero(usable[terms.of_column])
    vectors = problem.columns.vectors[columns].T
    rotated, independent = echelon(vectors, np.ones(len(columns)))
    spanned, circuits = np.setdiff1d(np.arange(len(columns)), independent), []
    if not (len(spanned) and len(independent)):
        return []
    rotated = rotated[: len(independent)]
    for j, multiples in zip(spanned, solve_triangular(rotated[:, independent], rotated[:, spanned]).T, strict=True):
        takes_part = (abs(multiples) > 1e-3) & (abs(multiples) < 1e3)
        remainder = vectors[:, j] - vectors[:, independent[takes_part]] @ multiples[takes_part]
        circuit = np.sort(terms.of_column[columns[[*independent[takes_part], j]]])
        if len(circuit) > 2 and usable[circuit].all() and np.linalg.norm(remainder) < ALIAS_TOLERANCE / 1000:
            circuits.append(circuit.tolist())
            usable[circuit] = False
    return circuits


def _stands_alone(terms: Terms) -> np.ndarray:
    """Whether each term is one column that neither requires a term nor is required."""
    return ~terms.joint & (terms.needs.sum(axis=1) == 1 if len(terms.needs) else True)
