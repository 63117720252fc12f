"""The commands that search for the best models."""

from regselect.cli.command import MODEL_OUTPUTS, Command
from regselect.cli.options import MODELS, option
from regselect.methods.select import best_subsets, select
from regselect.methods.stepwise import stepwise

SELECT = Command(
    "select",
    select,
    "find the best models by a criterion, with proof",
    (
        "mtcars.csv --response mpg",
        "mtcars.csv --formula 'mpg ~ wt * hp + C(cyl)' --keep wt",
        "mtcars.csv --response mpg --criterion all --report cars.html",
        "mtcars.csv --response mpg --criterion aic --top 3 --json",
    ),
    {"criterion": MODELS["criterion"] | {"help": MODELS["criterion"]["help"] + "; also all, or several"}},
    outputs=(*MODEL_OUTPUTS, "inference"),
)
SUBSETS = Command(
    "subsets",
    best_subsets,
    "find the best fit of each size",
    ("hald.csv --response y", "mtcars.csv --response mpg --top 2 --max-size 4 --criterion cp"),
    {"top": option("N", "how many models of each size (default 1)", type=int)},
    outputs=MODEL_OUTPUTS,
)
STEPWISE = Command(
    "stepwise",
    stepwise,
    "add or drop one term at a time, without proof",
    ("mtcars.csv --response mpg", "mtcars.csv --response mpg --direction backward --convention sas"),
    {
        "direction": option("WAY", "both (the default), forward or backward"),
        "top": option("N", "how many of the path's models to give in --json and --csv (default 10)", type=int),
    },
    outputs=MODEL_OUTPUTS,
)
