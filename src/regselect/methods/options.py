"""The keywords that the public functions share: defined, checked and documented once."""

import math
import pickle
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from regselect.criteria import CONVENTIONS, CriterionLike
from regselect.criteria.variance import require_variance
from regselect.data import ReadOptions
from regselect.errors import RegselectError, unknown


@dataclass(frozen=True)
class Options:
    """The keywords that the public functions share.

    Attributes
    ----------
    response : str, optional
        In place of a formula: the column to explain by all the others.
    criterion : str, float or callable, default "auto"
        A name, a penalty per coefficient, or a function of (RSS, k) that rises in both. `select` also takes a list or
        `"all"`.
    keep : str or list of str
        Terms that every model contains.
    requires : dict
        `{term: terms}`: a term enters only with these.
    min_size, max_size : int, optional
        Limits on the rank that a model adds to the intercept and the kept terms.
    weights : str or array, optional
        Precision weights, or their column. A zero removes the row.
    intercept : bool, default True
        Whether every model has an intercept. A formula says `- 1`.
    variance : {"unbiased", "ml", "smallest"} or float
        The error variance in `sawa` and `cp`.
    convention : {"r", "statsmodels", "sas"}
        Whose constants the reported scores have. It never changes a ranking.
    time_limit : float, optional
        Seconds, after which the best answer so far is returned.
    threads : int, optional
        The default is all cores.
    executor : dask.distributed.Client or concurrent.futures.Executor, optional
        Where to run the work.
    progress : bool, optional
        Whether a long run shows its progress. By default it does in a terminal or notebook.
    seed : int or numpy.random.Generator, optional
        One seed gives one result, on any threads or executor. The searches draw nothing, and need none.
    sep, decimal, encoding, sheet, na, categorical, drop
        How to read the data, where that is not plain from the data itself.
    """

    response: str | None = None
    criterion: CriterionLike | Sequence[CriterionLike] = "auto"
    keep: str | Sequence[str] = ()
    requires: Mapping[str, str | Sequence[str]] | None = None
    min_size: int | None = None
    max_size: int | None = None
    weights: Any = None
    intercept: bool = True
    variance: str | float = "unbiased"
    convention: str = "r"
    time_limit: float | None = None
    threads: int | None = None
    executor: Any = None
    progress: bool | None = None
    seed: int | np.random.Generator | None = None
    read: ReadOptions = ReadOptions()  # noqa: RUF009 (it is frozen)

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "Options":
        """From the keywords of a public function, among which are those of the reader."""
        own = {name: value for name, value in keywords.items() if name not in READ_OPTIONS}
        if len(own) < len(keywords):
            own["read"] = ReadOptions(**{name: keywords[name] for name in keywords.keys() & READ_OPTIONS})
        return cls(**own)

    def __post_init__(self) -> None:
        for name, least in ("min_size", 0), ("max_size", 0), ("threads", 1):
            if getattr(self, name) is not None:
                require_whole(name, getattr(self, name), least)
        if self.max_size is not None and (self.min_size or 0) > self.max_size:
            raise RegselectError(f"No model meets min_size={self.min_size} and max_size={self.max_size}.")
        if self.time_limit is not None and not (_is_number(self.time_limit) and self.time_limit >= 0):
            raise RegselectError(f"time_limit must be a number of seconds, not {self.time_limit!r}.")
        require_variance(self.variance)
        require_choice("convention", self.convention, CONVENTIONS)
        for name, value in ("intercept", self.intercept), ("progress", self.progress or False):
            if not isinstance(value, bool | np.bool_):
                raise RegselectError(f"{name} must be True or False, not {value!r}.")
        if self.requires is not None and not isinstance(self.requires, Mapping):
            raise RegselectError("requires must map a term to the terms that it needs, as in {'lag2': 'lag1'}.")
        if self.executor is not None and not hasattr(self.executor, "submit"):
            raise RegselectError(
                f"executor must be a Dask client or a concurrent.futures.Executor, not {self.executor!r}."
            )
        if isinstance(self.executor, ProcessPoolExecutor):
            _require_portable(self.criterion)


READ_OPTIONS = {field.name for field in fields(ReadOptions)}


def require_whole(name: str, value: Any, least: int, most: float = math.inf) -> None:
    """Refuse an option that is not a whole number in its range."""
    if not (isinstance(value, Integral) and _is_number(value) and least <= int(value) <= most):
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise RegselectError(f"{name} must be a whole number {span}, not {value!r}.")


def require_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Refuse an option that is not one of its choices."""
    if not (isinstance(value, str) and value in choices):
        raise unknown(name, value, choices)


def call_users(name: str, function: Callable[..., Any], **arguments: Any) -> Any:
    """Call a user's function with these arguments in order, or say what it should take."""
    try:
        return function(*arguments.values())
    except TypeError as error:
        raise RegselectError(f"{name} must be a function of ({', '.join(arguments)}), but: {error}") from error


def _require_portable(criterion: Any) -> None:
    try:
        pickle.dumps(criterion)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise RegselectError(
            "This criterion cannot be sent to other processes. Define it with def at the top of a module, or use "
            "threads or a Dask client."
        ) from error


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
