"""The exact search: from a triangular factor to the best subsets of terms."""

from regselect.linear.problem import Problem, Subset
from regselect.linear.walk import Walk
from regselect.search.driver import Outcome, best_by_criteria, best_of_each_size
from regselect.search.effort import Effort, Progress

__all__ = ["Effort", "Outcome", "Problem", "Progress", "Subset", "Walk", "best_by_criteria", "best_of_each_size"]
