"""The commands that say how sure a choice is."""

from argparse import BooleanOptionalAction

from regselect.cli.command import Command
from regselect.cli.options import MODELS, number_or_word, option
from regselect.methods.average import average
from regselect.methods.bootstrap import bootstrap
from regselect.methods.simulate import simulate
from regselect.methods.truth import ERRORS
from regselect.methods.validate import validate
from regselect.results.bootstrap import Bootstrap


def _mean_if_possible(result: Bootstrap) -> str | None:
    """There are no bounds for predictions with absorbed effects, nor where the coefficients have none."""
    return "mean" if result.scoring.design.absorbed is None and result.intervals().notna().any(axis=None) else None


AVERAGE = Command(
    "average",
    average,
    "average over all models, weighted by a criterion",
    ("mtcars.csv --response mpg", "mtcars.csv --response mpg --criterion schwarz --prior beta-binomial --json"),
    {
        "prior": option("PRIOR", "each term's prior probability, or beta-binomial", type=number_or_word),
        "g": option("G", "weight the models by Zellner's prior: a number, uip or bric", type=number_or_word),
        "draws": option("N", "sample this many models, even if all could be summed", type=int),
    },
)
BOOTSTRAP = Command(
    "bootstrap",
    bootstrap,
    "repeat the selection on resamples, for its stability and for intervals",
    ("mtcars.csv --response mpg --seed 1", "longley.csv --response y --block 4 --max-size 3 --draws 200"),
    {
        "draws": option("N", "how many resamples (default 1000, or fewer for wide data)", type=int),
        "resample": option("WHAT", "rows (the default) or residuals"),
        "cluster": option("COLUMN", "resample the whole clusters that this column names", action="append"),
        "block": option("N", "resample runs of this many consecutive rows", type=int),
    },
    default_interval=_mean_if_possible,
)
SIMULATE = Command(
    "simulate",
    simulate,
    "see how each criterion fares on responses simulated for your design",
    ("mtcars.csv --response mpg --truth 'mpg ~ wt + qsec + am' --seed 1",),
    {
        "truth": option("FORMULA", "the true model, fitted to the data; without it the response is the true mean"),
        "sd": option("NUMBER", "the errors' standard deviation (default: as the truth estimates it)", type=float),
        "errors": option("NAME", f"{', '.join(ERRORS)} (default normal)"),
        "draws": option("N", "how many responses (default 1000, or fewer for wide data)", type=int),
        "criterion": MODELS["criterion"] | {"help": "all (the default), or names or penalties, between commas"},
    },
    outputs=("report",),
)
VALIDATE = Command(
    "validate",
    validate,
    "measure how well the whole selection predicts rows that it has not seen",
    ("mtcars.csv --response mpg --criterion all --seed 1", "longley.csv --response y --rolling --folds 4 --max-size 2"),
    {
        "folds": option("N", "into how many parts the rows are split (default 10)", type=int),
        "rolling": {
            "action": BooleanOptionalAction,
            "help": "predict later periods from earlier ones (the default with --time or lags)",
        },
        "criterion": MODELS["criterion"] | {"help": MODELS["criterion"]["help"] + "; also all, or several"},
        "cluster": option("COLUMN", "hold out the whole clusters that this column names", action="append"),
    },
    outputs=("report",),
)
