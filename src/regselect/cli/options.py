"""The command-line form of each shared keyword, as arguments of `add_argument`."""

from argparse import BooleanOptionalAction
from typing import Any

from regselect.criteria import CONVENTIONS, CRITERIA

Option = dict[str, Any]


def number_or_word(text: str) -> float | str:
    """For an option that takes either."""
    try:
        return float(text)
    except ValueError:
        return text


def option(metavar: str, help: str, **more: Any) -> Option:
    """An option that takes a value."""
    return {"metavar": metavar, "help": help, **more}


MODELS: dict[str, Option] = {
    "criterion": option(
        "NAME",
        f"auto (the default), {', '.join(CRITERIA)}, or a penalty per coefficient",
        action="extend",
        type=lambda text: [number_or_word(word.strip()) for word in text.split(",")],
    ),
    "top": option("N", "how many models to show (default 10)", type=int),
    "keep": option("TERM", "a term that every model contains; repeatable", action="append"),
    "requires": option(("TERM", "OTHER"), "TERM enters only with OTHER; repeatable", action="append", nargs=2),  # type: ignore[arg-type]
    "min_size": option("N", "the fewest coefficients, not counting the intercept and kept terms", type=int),
    "max_size": option("N", "the most such coefficients", type=int),
    "treatment": option("TERM", "estimate the effect of this term, allowing for the choice of the others"),
    "variance": option(
        "KIND", "for sawa and cp: unbiased (the default), ml, smallest, or a number", type=number_or_word
    ),
    "convention": option("NAME", f"whose constants the scores have: {', '.join(CONVENTIONS)} (default r)"),
}
FITTING: dict[str, Option] = {
    "family": option("NAME", "gaussian (the default), binomial, poisson, negbin or gamma"),
    "link": option("NAME", "for binomial: logit (the default), probit or cloglog"),
    "offset": option("COLUMN", "add this column to the linear predictor, with coefficient 1"),
    "trials": option("COLUMN", "for binomial: the number of trials behind each count of successes"),
    "weights": option("COLUMN", "precision weights"),
    "intercept": {"action": BooleanOptionalAction, "help": "fit an intercept (the default)"},
    "absorb": option("COLUMN", "give every model the fixed effects of this factor; repeatable", action="append"),
    "unit": option("COLUMN", "lag and diff stay within each value of this column"),
    "time": option("COLUMN", "lag and diff go by this column, not by the order of the rows"),
    "vcov": option("KIND", "the standard errors: iid (the default), hc1, hc3 or hac"),
    "cluster": option("COLUMN", "cluster the errors by this column; give it twice for two-way", action="append"),
}
READING: dict[str, Option] = {
    "sep": option("CHAR", "the separator between cells"),
    "decimal": option("CHAR", "the decimal mark"),
    "encoding": option("NAME", "the text encoding, if it is not UTF-8"),
    "sheet": option("NAME", "the sheet of a workbook"),
    "header": option("N", "the line or sheet row that holds the names, from 1", type=int),
    "rows": option("FIRST:LAST", "the lines or sheet rows that hold the data, as in 4: or 2:120"),
    "dayfirst": {"action": BooleanOptionalAction, "help": "whether 01/02/2024 is in February"},
    "na": option("TEXT", "a mark for a missing value; repeatable", action="append"),
    "categorical": option("COLUMN", "fit this column as a factor; repeatable", action="append"),
    "numeric": option("COLUMN", "read this column as numbers, whatever its labels; repeatable", action="append"),
    "drop": option("COLUMN", "leave this column out; repeatable", action="append"),
}
RUNNING: dict[str, Option] = {
    "time_limit": option("SECONDS", "then stop with the best answer so far", type=float),
    "threads": option("N", "the default is all cores", type=int),
    "executor": option("ADDRESS", "run on the Dask cluster whose scheduler is here"),
    "seed": option("N", "makes any random draws repeatable", type=int),
    "progress": {"action": BooleanOptionalAction, "help": "show the progress of a long run (the default)"},
}
GROUPS = {"models": MODELS, "fitting": FITTING, "reading": READING, "running": RUNNING}
OUTPUTS: dict[str, Option] = {
    "json": {"action": "store_true", "help": "print one JSON object"},
    "csv": option("OUT.csv", "print the main table as CSV, or also write it to this file", nargs="?", const="-"),
    "output": option("OUT", "write to this file instead of printing"),
    "report": option("OUT.html", "also write a self-contained page"),
    "predict": option("NEW", "print a prediction for each row of this file, as CSV"),
    "save": option("MODEL.json", "also save the chosen model, for regselect predict"),
    "table": option(
        "OUT", "print the models side by side, or also write that as .txt, .tex, .docx or .html", nargs="?", const="-"
    ),
    "inference": {"action": "store_true", "help": "add intervals and p-values that allow for the search"},
}


def flags(keyword: str) -> list[str]:
    """The spellings of a keyword's option, the usual one first."""
    spellings = [keyword.replace("_", "-"), keyword, *(["scheduler"] if keyword == "executor" else [])]
    return [f"--{spelling}" for spelling in dict.fromkeys(spellings)]
