"""Every operator, function, method and constant of the language. A formula can compute nothing else."""

import operator
from collections.abc import Callable
from difflib import get_close_matches
from enum import Enum
from functools import cache, partial
from inspect import Parameter, Signature, signature
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regselect.errors import RegselectError
from regselect.formula.functions import factors, lags, learned, rowwise
from regselect.formula.functions.values import constants, is_missing, numbers, scalars
from regselect.formula.syntax import COMPARISONS, Call


class Kind(Enum):
    """Each value is the number of parameters that come before the formula's own arguments."""

    ROW_WISE = 0  # its value in a row depends on that row alone
    LEARNED = 1  # it learns a TransformState from the fitting data, and is row by row from then on
    ACROSS_ROWS = 2  # its value comes from other rows, by a Timeline, or from the history in its TransformState


class Builtin(NamedTuple):
    apply: Callable[..., Any]
    kind: Kind = Kind.ROW_WISE
    is_attribute: bool = False  # written without brackets

    def kind_of(self, call: Call) -> Kind:
        """C(a) has nothing to learn, unless a reference level must be checked against all the rows."""
        return Kind.ROW_WISE if call.function == "C" and len(call.args) + len(call.keywords) == 1 else self.kind


def _synonyms(names: str, meaning: Any) -> dict[str, Any]:
    return dict.fromkeys(names.split(), meaning)


def _date_members(names: str, apply: Callable[..., Any] = lambda name, x: rowwise.date_part(name, x)) -> dict[str, Any]:
    return {f".dt.{name}": partial(apply, name) for name in names.split()}


_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "truediv", "%": "mod", "**": "pow"}
_TESTS = dict(zip(COMPARISONS, ("eq", "ne", "lt", "le", "gt", "ge"), strict=True))
_UFUNCS = {name: f for name, f in vars(np).items() if isinstance(f, np.ufunc) and not f.signature and f.nout == 1}
_PLAIN = "sqrt abs exp exp2 expm1 log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
_DATE_PARTS = """year quarter month day hour minute second microsecond nanosecond date time dayofweek day_of_week
    weekday dayofyear day_of_year days_in_month daysinmonth is_leap_year is_month_start is_month_end is_quarter_start
    is_quarter_end is_year_start is_year_end days seconds microseconds nanoseconds"""

_ROW_WISE: dict[str, Callable[..., Any]] = {
    **{symbol: partial(rowwise.arithmetic, getattr(operator, name)) for symbol, name in _ARITHMETIC.items()},
    **{symbol: partial(rowwise.compare, getattr(operator, name)) for symbol, name in _TESTS.items()},
    **{f"np.{name}": rowwise.of_numbers(ufunc, ufunc.nin) for name, ufunc in _UFUNCS.items()},
    **{f"np.{name}": rowwise.of_numbers(getattr(np, name)) for name in ("sinc", "nan_to_num", "i0")},
    **{name: rowwise.of_numbers(_UFUNCS[name]) for name in [*_PLAIN.split(), "floor", "ceil", "trunc", "sign"]},
    "//": partial(rowwise.arithmetic, rowwise.floor_divide),
    "&": rowwise.both,
    "|": rowwise.either,
    ":": rowwise.sequence,
    "c": constants,
    "I": lambda x: x,
    "log": rowwise.log,
    "ceiling": rowwise.of_numbers(np.ceil),
    ".abs": rowwise.of_numbers(np.abs),
    "round": rowwise.round_as_r,
    **_synonyms("np.round np.around .round", rowwise.round_as_numpy),
    **_synonyms("np.fix as.integer", rowwise.of_numbers(np.trunc)),
    "pmin": partial(rowwise.extreme, np.minimum, np.fmin),
    "pmax": partial(rowwise.extreme, np.maximum, np.fmax),
    ".clip": rowwise.clip,
    "np.clip": lambda a, a_min=None, a_max=None: rowwise.clip(a, a_min, a_max),
    **_synonyms("ifelse np.where", rowwise.ifelse),
    **_synonyms("np.isin .isin", rowwise.is_in),
    ".between": rowwise.between,
    "np.interp": lambda x, xp, fp: np.interp(numbers(x), scalars(xp, "xp"), scalars(fp, "fp")),
    "np.digitize": lambda x, bins: rowwise.or_missing(np.digitize(numbers(x), scalars(bins, "bins")), x),
    **_synonyms("is.na .isna .isnull", lambda x: numbers(is_missing(x))),
    **_synonyms(".notna .notnull", lambda x: 1 - numbers(is_missing(x))),
    ".fillna": lambda x, value: rowwise.ifelse(numbers(is_missing(x)), value, x),
    ".astype": factors.astype,
    "factor": factors.factor,
    "as.factor": lambda x: factors.factor(x),
    "Treatment": lambda reference=None: reference,
    "contr.treatment": lambda *, base=None: base,
    **_synonyms("as.Date np.datetime64", rowwise.as_date),
    "np.timedelta64": rowwise.duration,
    **_date_members("day_name month_name normalize isocalendar total_seconds"),
    **_date_members("to_period floor ceil round strftime", lambda name, x, freq: rowwise.date_part(name, x, freq)),
}
_ATTRIBUTES: dict[str, Callable[..., Any]] = {
    **_date_members(_DATE_PARTS),
    **{f".{name}": partial(rowwise.calendar_part, name) for name in ("year", "week", "day")},
}
_LEARNED: dict[str, Callable[..., Any]] = {
    **{
        prefix + name: partial(learned.summary, getattr(pd.Series, name))
        for prefix in ("", ".", "np.", "np.nan")
        for name in ("mean", "median", "sum", "min", "max")
    },
    "min": partial(learned.extreme, pd.Series.min),
    "max": partial(learned.extreme, pd.Series.max),
    **_synonyms("sd .std", partial(learned.spread, pd.Series.std)),
    **_synonyms("var .var", partial(learned.spread, pd.Series.var)),
    **_synonyms("np.std np.nanstd", partial(learned.spread, pd.Series.std, ddof=0)),
    **_synonyms("np.var np.nanvar", partial(learned.spread, pd.Series.var, ddof=0)),
    "quantile": learned.quantile,
    **_synonyms(".quantile np.quantile np.nanquantile", lambda state, x, q=0.5: learned.quantile(state, x, q)),
    "np.percentile": lambda state, x, q: learned.quantile(state, x, [p / 100 for p in scalars(q, "percentages")]),
    "center": lambda state, x: learned.scale(state, x, scale=False),
    "scale": learned.scale,
    "standardize": partial(learned.scale, ddof=0),
    "poly": learned.poly,
    "bs": learned.bs,
    **_synonyms("cr cs", partial(learned.cubic_spline, False)),
    "cc": partial(learned.cubic_spline, True),
    "C": factors.categorical,
    "relevel": factors.relevel,
    "cut": factors.cut,
    "as.numeric": factors.as_numeric,
}
_ACROSS_ROWS = _synonyms("lag .shift", lags.lag) | _synonyms("diff .diff", lags.diff)

FUNCTIONS = {
    **{name: Builtin(apply) for name, apply in _ROW_WISE.items()},
    **{name: Builtin(apply, is_attribute=True) for name, apply in _ATTRIBUTES.items()},
    **{name: Builtin(apply, Kind.LEARNED) for name, apply in _LEARNED.items()},
    **{name: Builtin(apply, Kind.ACROSS_ROWS) for name, apply in _ACROSS_ROWS.items()},
}
TRUTHS = {*COMPARISONS, "&", "|", ".isin", "np.isin", ".between", "is.na", ".isna", ".isnull", ".notna", ".notnull"}
CONSTANTS: dict[str, float | str | bool | None] = {
    **_synonyms("TRUE True", True),
    **_synonyms("FALSE False", False),
    **_synonyms("NULL None Treatment contr.treatment", None),
    **_synonyms("pi np.pi", np.pi),
    **_synonyms("Inf np.inf", np.inf),
    **_synonyms("NA np.nan", np.nan),
    "np.e": np.e,
    **{name: name for name in ("int", "float", "str")},
}

_CONTRASTS = "Sum Helmert Diff Poly contr.sum contr.helmert contr.poly contr.diff contr.SAS"
_ADVICE = {
    **_synonyms(_CONTRASTS, "Only treatment contrasts are offered. Leave the contrast out: it changes no fit."),
    "ns": "For a natural spline use cr(x, df=4, constraints='center').",
    "offset": "Add it as a term of its own, as in y ~ x + offset(log(years)).",
    "cbind": "It gives a response's successes and failures, as in cbind(dead, alive) ~ x.",
    "Q": 'It takes a name in quotes, as in Q("second x").',
    "~": "A formula has one ~.",
}


def not_offered(name: str, otherwise: RegselectError | None = None) -> RegselectError:
    """The error for a name that the language lacks."""
    if name in _ADVICE:
        return RegselectError(f"A formula cannot have {name} here. {_ADVICE[name]}")
    owner, dot, last = name.rpartition(".")
    alike = [known.rpartition(".")[2] for known in FUNCTIONS if known.rpartition(".")[:2] == (owner, dot)]
    hint = "".join(f" Did you mean {owner + dot + near!r}?" for near in get_close_matches(last, alike, 1, 0.65))
    return otherwise or RegselectError(
        f"Formulas have no function {name!r}.{hint} For what they do not offer, compute the column first."
    )


def check_call(name: str, n_args: int, keywords: list[str]) -> None:
    """Refuse arguments that the function has no use for."""
    parameters = _parameters(name)
    try:
        parameters.bind(*range(n_args), **{key.replace(".", "_"): None for key in keywords})
        fits = len({key.replace(".", "_") for key in keywords}) == len(keywords)
    except TypeError:
        fits = False
    if not fits:
        forms: dict[Any, str] = {Parameter.VAR_POSITIONAL: "...", Parameter.KEYWORD_ONLY: "{}="}
        wanted = [forms.get(p.kind, "{}").format(key.replace("na_", "na.")) for key, p in parameters.parameters.items()]
        wanted = wanted[1:] if name.startswith(".") else wanted
        raise RegselectError(f"The arguments of {name}() in the formula do not fit. Write {name}({', '.join(wanted)}).")


@cache
def _parameters(name: str) -> Signature:
    apply, kind, _ = FUNCTIONS[name]
    return signature(partial(apply, *range(kind.value)))
