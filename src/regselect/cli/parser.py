"""The parser that holds all the commands."""

import io
import sys
from argparse import Action, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import regselect
from regselect import datasets
from regselect.cli.commands import HOMES, load
from regselect.cli.outputs import show
from regselect.errors import RegselectError, unknown
from regselect.wording import capitalised

_FIRST_RUN = "datasets mtcars | regselect select - --response mpg"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise RegselectError(f"{message}. See '{self.prog} --help'.")


class _CommandParser(_Parser):
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Refuse what is left over here, where the command's own options are known."""
        parsed, rest = super().parse_known_args(args, namespace)
        if rest and rest[0].startswith("--"):
            raise unknown("option", rest[0].partition("=")[0], self._option_string_actions)
        if rest:
            self.error(f"unexpected argument {rest[0]!r}. Quote a formula, and repeat an option for each value")
        return parsed, rest


class _Version(Action):
    """Looks the version up only when asked, as that takes a while."""

    def __call__(self, parser: ArgumentParser, *_: Any) -> None:
        show(f"regselect {regselect.__version__}\n")
        parser.exit()


def run(argv: Sequence[str] | None) -> None:
    """Parse the arguments and do what they say."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    argv = sys.argv[1:] if argv is None else argv
    first = argv[0] if argv else ""
    names = [first] if first in HOMES else [] if first in ("datasets", "--version") else list(HOMES)
    args = build(names).parse_args(argv)
    args.run(args)


def build(names: Iterable[str] = HOMES) -> ArgumentParser:
    """The parser, with `datasets` and the commands that are named."""
    loaded = [load(name) for name in names]
    examples = [_FIRST_RUN, *(f"{command.name} {command.examples[0]}" for command in loaded)]
    parser = _Parser(prog="regselect", **_help("find the provably best regression model", examples))
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True, parser_class=_CommandParser)
    for command in loaded:
        examples = [f"{command.name} {example}" for example in command.examples]
        child = commands.add_parser(command.name, help=command.summary, **_help(command.summary, examples))
        command.configure(child)
        child.set_defaults(run=command.run)
    summary = "print a bundled data set as CSV"
    child = commands.add_parser("datasets", help=summary, **_help(summary, [_FIRST_RUN, "datasets hald > hald.csv"]))
    child.add_argument("name", metavar="NAME", help=", ".join(datasets.NAMES))
    child.set_defaults(run=lambda args: show(datasets.csv_text(args.name).encode()))
    return parser


def _help(summary: str, examples: Iterable[str]) -> dict[str, Any]:
    return {
        "description": f"{capitalised(summary)}.",
        "epilog": "examples:" + "".join(f"\n  regselect {example}" for example in examples),
        "formatter_class": RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }
