"""Predictions for new rows, as `regselect predict` and `--predict` both give them."""

import os
from argparse import SUPPRESS, Namespace
from collections.abc import Iterator
from typing import Any

import pandas as pd

from regselect.cli.options import option
from regselect.cli.outputs import STANDARD
from regselect.display import export
from regselect.errors import RegselectError
from regselect.keywords import new_data_options
from regselect.results.model import estimates_of
from regselect.results.scored import model_of

OPTIONS = {
    "id": option("COLUMN", "copy this column of the new rows to the predictions; repeatable", action="append"),
    "interval": option("KIND", "add bounds for the mean, or for a new observation", choices=("mean", "observation")),
    "level": option("P", "the confidence level of the bounds (default 0.95)", type=float),
    "scale": option("SCALE", "response (the default), or link", choices=("response", "link")),
}
_SHARED_WITH_NEW_ROWS = ("sep", "decimal", "encoding", "na", "dayfirst", "threads")  # of the fitting file's options


def add_arguments(group: Any) -> None:
    """Add the options that say what to predict."""
    for name, spec in OPTIONS.items():
        group.add_argument(f"--{name}", default=SUPPRESS, **spec)


def check(args: Namespace) -> None:
    """Refuse a file that is missing, or an option that would do nothing, before a search that may be long."""
    new, idle = args.predict, [name for name in ("id", "interval", "scale") if name in args]
    if new is None and idle:
        raise RegselectError(f"--{idle[0]} applies to predictions. Add --predict NEW.csv, or leave it out.")
    if new not in (None, STANDARD) and not os.path.exists(os.path.expanduser(new)):
        raise RegselectError(f"Cannot predict from {new!r}: there is no such file. Check the path.")
    if "forecast" in args and idle:
        raise RegselectError(f"--forecast gives each row's response, with bounds for it. Leave out --{idle[0]}.")
    if "level" in args and not (_interval(args) or args.inference):
        raise RegselectError("--level applies to bounds. Ask for some, as with --interval mean, or leave it out.")
    if not 0 < level(args) < 1:
        raise RegselectError(f"--level must lie between 0 and 1, as in 0.95, not {args.level:g}.")


def level(args: Namespace) -> float:
    """The confidence level of any bounds."""
    return getattr(args, "level", 0.95)


def csv(result: Any, args: Namespace) -> Iterator[bytes]:
    """The predictions as CSV, a batch of rows at a time."""
    return export.csv_parts(_batches(result, args))


def record(result: Any, args: Namespace) -> dict[str, Any]:
    """The predictions as keys of a JSON object."""
    frame, ids = pd.concat(_batches(result, args)), _ids(args)
    numbers = frame.iloc[:, len(ids) :].to_numpy().T
    keys = dict(zip(("predictions", "predictions_lower", "predictions_upper"), numbers, strict=False))
    if ids:
        keys["ids"] = frame.iloc[:, : len(ids)].fillna("").to_dict("list")
    if interval := _interval(args):
        keys |= {"interval": interval, "level": level(args)}
    return keys


def _batches(result: Any, args: Namespace) -> Iterator[pd.DataFrame]:
    """Frames of any ID columns, the prediction, and any bounds, whose names say what they bound."""
    given, ids = vars(args), _ids(args)
    predictor = result if hasattr(result, "predict") else result.best
    choices = {name: given[name] for name in ("interval", "level", "scale") if name in given}
    reading = {name: given[name] for name in given.get("for_new_rows", _SHARED_WITH_NEW_ROWS) if name in given}
    if interval := _interval(args):
        names = ["prediction", f"{interval}_lower", f"{interval}_upper"]
    elif given.get("scale") == "link":
        names = ["linear_predictor"]
    else:
        names = [estimates_of(model_of(result)).encoder.response]
    try:
        if "forecast" in given:
            frames = [predictor.forecast(args.predict, level(args), **reading)]
        else:
            frames = predictor.predict_batches(args.predict, verbatim=ids, **choices, **new_data_options(reading))
        for frame in frames:
            yield frame.set_axis([*ids, *names], axis=1)
    except RegselectError as error:
        raise RegselectError(f"Cannot predict from {args.predict!r}. {error}") from error


def _interval(args: Namespace) -> str | None:
    return "observation" if "forecast" in args else getattr(args, "interval", None)


def _ids(args: Namespace) -> list[str]:
    return list(dict.fromkeys(getattr(args, "id", ())))
