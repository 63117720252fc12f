"""Results in words and small tables, for a reader who knows regression but not this tool."""

from regselect.results.descriptions.models import (
    answer,
    beside,
    describe_errors,
    describe_references,
    details,
    outline,
    separation_notes,
    summary,
    without_wide_terms,
)
from regselect.results.descriptions.settings import describe_data, describe_scores, describe_test, subject

__all__ = [
    "answer",
    "beside",
    "describe_data",
    "describe_errors",
    "describe_references",
    "describe_scores",
    "describe_test",
    "details",
    "outline",
    "separation_notes",
    "subject",
    "summary",
    "without_wide_terms",
]
