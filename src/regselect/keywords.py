"""The types of the keywords that public functions share, in groups. `regselect.Options` explains each."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np

from regselect.criteria import CriterionLike
from regselect.data import ReadOptions
from regselect.errors import unknown

Names = str | Sequence[str]


class NewDataKeywords(TypedDict, total=False):
    """How to read a file whose columns already have their meanings."""

    sep: str | None
    decimal: str | None
    encoding: str | None
    sheet: str | int | None
    header: int | None
    rows: str | None
    na: Sequence[str | float]
    dayfirst: bool | None
    threads: int | None


class ModelKeywords(NewDataKeywords, total=False):
    """What every function that fits takes."""

    categorical: Names
    numeric: Names
    drop: Names
    family: str | None
    link: str | None
    weights: Any
    offset: Any
    trials: Any
    absorb: Names
    unit: str | None
    time: str | None
    criterion: CriterionLike | Sequence[CriterionLike]
    variance: str | float
    convention: str
    progress: bool | None


class ErrorKeywords(TypedDict, total=False):
    vcov: str
    cluster: Any


class RunKeywords(TypedDict, total=False):
    time_limit: float | None
    executor: Any
    seed: int | np.random.Generator | None


class ResponseKeywords(TypedDict, total=False):
    response: str | None
    intercept: bool


class SubsetKeywords(ModelKeywords, ResponseKeywords, RunKeywords, total=False):
    """What every function that chooses among subsets takes."""

    keep: Names
    requires: Mapping[str, Names] | None
    min_size: int | None
    max_size: int | None


class SearchKeywords(SubsetKeywords, ErrorKeywords, total=False):
    pass


class FitKeywords(ModelKeywords, ResponseKeywords, ErrorKeywords, total=False):
    pass


class CompareKeywords(ModelKeywords, ErrorKeywords, RunKeywords, total=False):
    pass


def new_data_options(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """From `NewDataKeywords`, the `read` and `threads` that an encoder takes."""
    for name in keywords.keys() - NewDataKeywords.__annotations__.keys():
        raise unknown("option", name, NewDataKeywords.__annotations__)
    reading = {name: value for name, value in keywords.items() if name != "threads"}
    return {"read": ReadOptions(**reading) if reading else None, "threads": keywords.get("threads")}
