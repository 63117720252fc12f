"""The keywords that the public functions share: defined, checked and documented once."""

import math
import pickle
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from regselect.criteria import CONVENTIONS, CriterionLike
from regselect.criteria.variance import require_variance
from regselect.data import ReadOptions
from regselect.design import Specification
from regselect.errors import RegselectError, option, option_name, require_choice
from regselect.families import family_named
from regselect.inference.covariance import KINDS, Errors

_MOST_NAMES = 4  # a longer list of texts is labels for the rows, not names of columns


@dataclass(frozen=True)
class Options:
    """The keywords that the public functions share.

    Attributes
    ----------
    response : str, optional
        In place of a formula: the column to explain by all the others.
    criterion : str, float or callable, default "auto"
        A name, a penalty per coefficient, or a function of (RSS or deviance, k) that rises in both. `select` also takes
        a list or `"all"`.
    keep : str or list of str
        Terms that every model contains.
    requires : dict
        `{term: terms}`: a term enters only with these.
    min_size, max_size : int, optional
        Limits on the rank that a model adds to the intercept and the kept terms.
    weights : str or array, optional
        Precision weights, or their column. A zero removes the row.
    family : {"gaussian", "binomial", "poisson", "negbin", "gamma"}, optional
        The distribution of the response. The default is `"gaussian"`, that is least squares; but a factor with two
        levels, or successes out of trials, imply `"binomial"`.
    link : str, optional
        For the binomial `"logit"` (the default), `"probit"` or `"cloglog"`. Counts and gamma have `"log"`.
    offset : str or array, optional
        What is added to the linear predictor, or its column. A formula says `offset(log(years))`.
    trials : str or array, optional
        The number of trials, when the response counts successes. A formula says `cbind(dead, alive) ~`.
    absorb : str or list of str
        Factors whose effects every model has and none reports. A formula says `y ~ x | firm + year`.
    unit, time : str, optional
        The columns that `lag` and `diff` go by.
    vcov : {"iid", "hc1", "hc3", "hac"}
        The kind of standard errors: the usual ones, two that allow for unequal variances, or Newey and West's.
    cluster : str, array, or a list of two, optional
        What the errors are clustered by.
    intercept : bool, default True
        Whether every model has an intercept. A formula says `- 1`.
    variance : {"unbiased", "ml", "smallest"} or float
        The error variance in `sawa` and `cp`. A number is also the dispersion in `qaic`.
    convention : {"r", "statsmodels", "sas"}
        Whose constants the reported scores have. It never changes a ranking.
    time_limit : float, optional
        Seconds, after which the best answer so far is returned.
    threads : int, optional
        The default is all cores.
    executor : dask.distributed.Client or concurrent.futures.Executor, optional
        Where to run the work.
    progress : bool, optional
        Whether a long run shows its progress. By default it does, and with no terminal only after ten seconds.
    seed : int or numpy.random.Generator, optional
        One seed gives one result, on any threads or executor. The searches draw nothing, and need none.
    sep, decimal, encoding, sheet, header, rows, na, dayfirst, categorical, numeric, drop
        How to read the data, where that is not plain from the data itself.
    """

    response: str | None = None
    criterion: CriterionLike | Sequence[CriterionLike] = "auto"
    keep: str | Sequence[str] = ()
    requires: Mapping[str, str | Sequence[str]] | None = None
    min_size: int | None = None
    max_size: int | None = None
    weights: Any = None
    family: str | None = None
    link: str | None = None
    offset: Any = None
    trials: Any = None
    absorb: str | Sequence[str] = ()
    unit: str | None = None
    time: str | None = None
    vcov: str = "iid"
    cluster: Any = None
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

    @property
    def clusters(self) -> tuple[Any, ...]:
        """Each way of clustering, as a column's name or as labels for the rows."""
        given = self.cluster
        if given is None:
            return ()
        if getattr(given, "ndim", 1) == 2:
            return tuple(column for _, column in pd.DataFrame(given).items())
        several = isinstance(given, list | tuple) and len(given) <= _MOST_NAMES
        return tuple(given) if several and all(isinstance(way, str) or np.ndim(way) for way in given) else (given,)

    @property
    def errors(self) -> Errors:
        """What standard errors are to allow for."""
        names = (way if isinstance(way, str) else getattr(way, "name", None) for way in self.clusters)
        clusters = tuple(name if isinstance(name, str) else "the given labels" for name in names)
        return Errors("cluster" if clusters else self.vcov, clusters)

    @property
    def specification(self) -> Specification:
        """What the design is built from, beside the formula and the data."""
        shared = {each.name: getattr(self, each.name) for each in fields(Specification) if hasattr(self, each.name)}
        absorbs = family_named(self.family or "gaussian").absorbs
        shared.update(cluster=self.clusters, absorb_kept=absorbs, ordered=self.vcov == "hac")
        return Specification(**shared)

    def __post_init__(self) -> None:
        require_choice("vcov", self.vcov, KINDS)
        if self.family is not None:
            family_named(self.family, self.link)
        if len(self.clusters) > 2:
            raise RegselectError(f"{option('cluster')} takes one or two columns, not {len(self.clusters)}.")
        if self.clusters and self.vcov in ("hc3", "hac"):
            raise RegselectError(
                f"{option('cluster')} and {option('vcov', self.vcov)} ask for different standard errors. Give one."
            )
        for name, least in ("min_size", 0), ("max_size", 0), ("threads", 1):
            if getattr(self, name) is not None:
                require_whole(name, getattr(self, name), least)
        if self.max_size is not None and (self.min_size or 0) > self.max_size:
            raise RegselectError(
                f"No model meets {option('min_size', self.min_size)} and {option('max_size', self.max_size)}."
            )
        if self.time_limit is not None and not (_is_number(self.time_limit) and self.time_limit >= 0):
            raise RegselectError(f"{option_name('time_limit')} must be a number of seconds, not {self.time_limit!r}.")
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


READ_OPTIONS = {each.name for each in fields(ReadOptions)}
DEFAULTS = {each.name: each.default for each in (*fields(Options), *fields(ReadOptions)) if each.name != "read"}


def require_whole(name: str, value: Any, least: int, most: float = math.inf) -> None:
    """Refuse an option that is not a whole number in its range."""
    if not (isinstance(value, Integral) and _is_number(value) and least <= int(value) <= most):
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise RegselectError(f"{option_name(name)} must be a whole number {span}, not {value!r}.")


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
