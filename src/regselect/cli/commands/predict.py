"""The command that predicts from a saved model. It imports no search, and so no compiler."""

from argparse import SUPPRESS, ArgumentParser

from regselect.cli import predictions
from regselect.cli.command import Command
from regselect.cli.options import READING, RUNNING
from regselect.keywords import NewDataKeywords
from regselect.results.model import load


def _model_and_rows(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="MODEL.json", help="a model that --save wrote")
    parser.add_argument("predict", metavar="FILE", help="new rows: a data file, a folder, or - for standard input")
    group = parser.add_argument_group("predict")
    predictions.add_arguments(group)
    ahead = "the rows are the periods after the fitting data: predict each from those before it, with bounds"
    group.add_argument("--forecast", action="store_true", default=SUPPRESS, help=ahead)
    group = parser.add_argument_group("reading")
    for name in NewDataKeywords.__annotations__:
        group.add_argument(f"--{name}", default=SUPPRESS, **(READING | RUNNING)[name])
    parser.set_defaults(for_new_rows=tuple(NewDataKeywords.__annotations__))


PREDICT = Command(
    "predict",
    load,
    "predict any number of new rows from a saved model",
    ("cars.json new.csv", "cars.json new.csv --id name --interval observation --output predictions.csv"),
    arguments=_model_and_rows,
    outputs=(),
    tabular=False,
)
