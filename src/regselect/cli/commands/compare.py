"""The command that compares given models."""

from argparse import ArgumentParser

from regselect.cli.command import MODEL_OUTPUTS, Command, file_argument
from regselect.methods.compare import compare


def _file_and_formulas(parser: ArgumentParser) -> None:
    file_argument(parser)
    parser.add_argument("models", metavar="FORMULA", nargs="+", help="two or more, such as 'mpg ~ wt + hp'")


COMPARE = Command(
    "compare",
    compare,
    "compare the models that you name, by every criterion",
    (
        "mtcars.csv 'mpg ~ wt' 'mpg ~ wt + hp'",
        "mtcars.csv 'mpg ~ wt + hp' 'mpg ~ wt + C(cyl)' --criterion schwarz --json",
    ),
    arguments=_file_and_formulas,
    outputs=MODEL_OUTPUTS,
)
