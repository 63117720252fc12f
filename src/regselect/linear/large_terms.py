"""A few terms that hold most of the columns, such as factors of hundreds of levels.

Keeping such a term column by column costs more than a whole fit. So each choice among them is a case of its own, in
which those that are kept are partialled out once, and only the small terms are left to search.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from regselect.search.explorer import DROPPED, FREE, KEPT, OpenNode
from regselect.search.problem import Terms

LEAST_COLUMNS = 64
MOST_TERMS = 4


def find_large_terms(terms: Terms) -> np.ndarray:
    """The largest terms, if they have at least half of all columns."""
    if not terms.tied:
        return np.empty(0, dtype=np.int64)
    widths = np.bincount(terms.of_column, minlength=len(terms.joint))
    largest = np.argsort(-widths, kind="stable")[:MOST_TERMS]
    largest = np.sort(largest[widths[largest] >= LEAST_COLUMNS])
    return largest if 2 * widths[largest].sum() >= widths.sum() else largest[:0]


def linked_terms(terms: Terms, term: int, verdict: int) -> np.ndarray:
    """A term and all that it needs, if it is kept; or all that need it, if it is dropped."""
    if not len(terms.needs):
        return np.array([term])
    return np.flatnonzero(terms.needs[term] if verdict == KEPT else terms.needs[:, term])


def cases(node: OpenNode, terms: Terms, large: np.ndarray) -> Iterator[OpenNode]:
    """Divide a node by every permitted choice among its free large terms."""
    undecided = large[node.status[large] == FREE].tolist()
    for verdicts in product((DROPPED, KEPT), repeat=len(undecided)):
        status = node.status.copy()
        for term, verdict in zip(undecided, verdicts, strict=True):
            linked = linked_terms(terms, term, verdict)
            if (status[linked] == -verdict).any():
                break
            status[linked] = verdict
        else:
            yield node._replace(status=status)
