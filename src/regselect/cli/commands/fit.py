"""The command that fits one named model."""

from regselect.cli.command import MODEL_OUTPUTS, Command
from regselect.cli.options import MODELS
from regselect.methods.fit import fit

FIT = Command(
    "fit",
    fit,
    "fit the one model that you name",
    ("mtcars.csv --formula 'mpg ~ wt + hp' --vcov hc3", "mtcars.csv --formula 'mpg ~ wt + C(cyl)' --save cars.json"),
    {"criterion": MODELS["criterion"] | {"help": "the score that comes first in --json and in a saved model"}},
    outputs=MODEL_OUTPUTS,
)
