"""Predictions for new rows, as `regselect predict` and `--predict` both give them."""

import os
from argparse import SUPPRESS, Namespace
from collections.abc import Iterator
from typing import Any

import pandas as pd

from regselect.cli.options import option
from regselect.cli.outputs import STANDARD
from regselect.errors import RegselectError

OPTIONS = {
    "id": option("COLUMN", "copy this column of the new rows to the predictions; repeatable", action="append"),
    "interval": option("KIND", "add bounds for the mean, or for a new observation", choices=("mean", "observation")),
    "level": option("P", "the confidence level of the bounds (default 0.95)", type=float),
    "scale": option("SCALE", "response (the default), or link", choices=("response", "link")),
}


def add_arguments(group: Any) -> None:
    """Add the options that say what to predict."""
    for name, spec in OPTIONS.items():
        group.add_argument(f"--{name}", default=SUPPRESS, **spec)


def check(args: Namespace) -> None:
    """Refuse a file that is missing, or an option that would do nothing, before a search that may be long."""
    if args.predict is None:
        if idle := [name for name in OPTIONS if name in args]:
            raise RegselectError(f"--{idle[0]} applies to predictions. Add --predict NEW.csv, or leave it out.")
    elif args.predict != STANDARD and not os.path.exists(os.path.expanduser(args.predict)):
        raise RegselectError(f"Cannot predict from {args.predict!r}: there is no such file. Check the path.")
    elif "level" in args and "interval" not in args:
        raise RegselectError("--level applies to bounds. Add --interval mean or --interval observation.")
    elif not 0 < getattr(args, "level", 0.95) < 1:
        raise RegselectError(f"--level must lie between 0 and 1, as in 0.95, not {args.level:g}.")


def batches(predictor: Any, args: Namespace) -> Iterator[pd.DataFrame]:
    """Frames of any ID columns, the prediction, and any bounds, whose names say what they bound."""
    interval = getattr(args, "interval", None)
    try:
        if interval:
            frame = predictor.predict_intervals(
                args.predict, getattr(args, "level", 0.95), observation=interval == "observation"
            )
            yield frame.rename(columns={"lower": f"{interval}_lower", "upper": f"{interval}_upper"})
        else:
            yield predictor.predict(args.predict).to_frame()
    except RegselectError as error:
        raise RegselectError(f"Cannot predict from {args.predict!r}. {error}") from error


def record(predictor: Any, args: Namespace) -> dict[str, Any]:
    """The same, as keys of a JSON object."""
    frame, ids = pd.concat(batches(predictor, args)), getattr(args, "id", [])
    numbers = frame.iloc[:, len(ids) :].to_numpy().T
    keys = dict(zip(("predictions", "predictions_lower", "predictions_upper"), numbers, strict=False))
    if ids:
        keys["ids"] = frame.iloc[:, : len(ids)].astype("string").to_dict("list")
    if "interval" in args:
        keys |= {"interval": args.interval, "level": getattr(args, "level", 0.95)}
    return keys
