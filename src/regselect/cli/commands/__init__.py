"""Every command. Each is imported when it is needed, so that one which does not search never loads the kernels."""

from importlib import import_module

from regselect.cli.command import Command

HOMES = {  # in the order of `--help`
    "select": "search",
    "subsets": "search",
    "stepwise": "search",
    "average": "uncertainty",
    "bootstrap": "uncertainty",
    "simulate": "uncertainty",
    "validate": "uncertainty",
    "compare": "compare",
    "fit": "fit",
    "predict": "predict",
    "rules": "rules",
}


def load(name: str) -> Command:
    """A command by name."""
    return getattr(import_module(f"{__name__}.{HOMES[name]}"), name.upper())
