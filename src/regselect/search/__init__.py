"""The exact search for the best subsets of terms. It knows a likelihood only as a `Problem`."""

from regselect.search.driver import Outcome, best_by_criteria, best_of_each_size
from regselect.search.problem import Problem
from regselect.search.resources import Progress, Resources

__all__ = ["Outcome", "Problem", "Progress", "Resources", "best_by_criteria", "best_of_each_size"]
